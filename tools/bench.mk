# `make bench` runs every benchmark; BENCH="sqlite redis" picks some, and BENCH=--list names them.
# See docs/performance.md.
.PHONY: bench
bench: all $(BUILD)/bench/baseline
	@SPENT_BUILD=$(abspath $(BUILD)) SPENT_TEST_TIMEOUT=900 PYTHONPATH=tests/live \
		$(PYTHON) tools/bench/run.py $(BENCH)

$(BUILD)/bench/baseline: tools/bench/baseline.c $(BUILD)/bench/baseline.bpf.o
	$(CC) $(SPENT_CPPFLAGS) $(SPENT_CFLAGS) $(LDFLAGS) -o $@ $< $(SPENT_LIBS)

$(BUILD)/bench/baseline.bpf.o: tools/bench/baseline.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

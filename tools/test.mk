# `make test` runs the unit tests, plain and sanitized, a short run of each fuzzer, and the live
# tests. See docs/testing.md.
PYTHON ?= /usr/bin/python3
UNIT ?= $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c))
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS ?= -seed=1 -runs=100000 -max_total_time=10
LIVE ?= tests/live

UNIT_PROGRAMS := $(UNIT:%=$(BUILD)/tests/unit/test_%)
FUZZ_PROGRAMS := $(FUZZ:%=$(BUILD)/tests/fuzz/fuzz_%)
TEST_SOURCES := $(wildcard tests/unit/*.c tests/fuzz/*.c)
TEST_HELPERS := $(patsubst %.c,$(BUILD)/%.o, \
	$(filter-out tests/unit/test_% tests/fuzz/fuzz_%,$(TEST_SOURCES)))

# One instrumented build serves the sanitized unit tests and the fuzzers.
SANITIZED = BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='-O1 -g -fno-omit-frame-pointer \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
# GLib's slice allocator would hide leaks and overruns. Sanitizer runtimes before clang 17 crash at
# random under the wider address randomisation of recent kernels.
RUN_TEST = G_SLICE=always-malloc G_DEBUG=fatal-criticals setarch -R

.PHONY: test test-unit test-sanitized test-fuzz test-live run-fuzzers
test:
	$(MAKE) test-unit
	$(MAKE) test-sanitized
	$(MAKE) test-fuzz
	$(MAKE) test-live

test-unit: $(UNIT_PROGRAMS)
	@failed=; for program in $^; do $(RUN_TEST) $$program || failed="$$failed $$program"; done; \
	test -z "$$failed" || { echo "failed:$$failed" >&2; exit 1; }

test-sanitized:
	$(MAKE) $(SANITIZED) test-unit

test-fuzz:
	$(MAKE) $(SANITIZED) run-fuzzers

run-fuzzers: $(FUZZ_PROGRAMS)
	@for program in $^; do $(RUN_TEST) tools/fuzz.sh $$program $(FUZZ_FLAGS) || exit 1; done

test-live: all
	SPENT_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(LIVE)

# Compilers for the tests of older function tables. Debian has none of them.
.PHONY: old-go
old-go:
	for version in 1.12 1.16 1.17; do test -e $(BUILD)/old-go/$$version/bin/go || \
		micromamba create -qy -p $(abspath $(BUILD))/old-go/$$version -c conda-forge \
			go-nocgo=$$version || exit 1; done

$(BUILD)/tests/helpers.a: $(TEST_HELPERS)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(BUILD)/tests/helpers.a $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SPENT_LIBS) -lcmocka

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/helpers.a $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(SPENT_LIBS) -lcmocka

-include $(TEST_SOURCES:%.c=$(BUILD)/%.d)

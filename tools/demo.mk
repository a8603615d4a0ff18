# `make demo` starts a small threaded program, attaches to it by PID and shows its table.
.PHONY: demo
demo: all $(BUILD)/bakery
	@tools/demo/run.sh $(BUILD)

$(BUILD)/bakery: tools/demo/bakery.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -pthread -o $@ $<

# What the exporters are built from besides C: pprof's messages, and the files of the HTML page.
PAGE := user/export/page
PAGE_SCRIPTS := $(addprefix $(PAGE)/,common.js table.js histogram.js flame.js timeline.js main.js)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/export/%.proto
	@mkdir -p $(@D)
	protoc --proto_path=$(<D) --c_out=$(@D) $(<F)

$(BUILD)/generated/pprof.pb-c.o: $(BUILD)/generated/pprof.pb-c.c
	$(CC) $(SPENT_CPPFLAGS) $(SPENT_CFLAGS) -w -c -o $@ $<

CORE_OBJECTS += $(BUILD)/generated/pprof.pb-c.o
$(BUILD)/core.a: $(BUILD)/generated/pprof.pb-c.o
$(BUILD)/user/export/pprof.o: $(BUILD)/generated/pprof.pb-c.h

PAGE_STRINGS := $(addprefix $(BUILD)/generated/page.,html.inc css.inc js.inc)
$(BUILD)/generated/page.html.inc: $(PAGE)/page.html
$(BUILD)/generated/page.css.inc: $(PAGE)/page.css
$(BUILD)/generated/page.js.inc: $(PAGE_SCRIPTS)
$(PAGE_STRINGS):
	@mkdir -p $(@D)
	sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' $^ >$@

$(BUILD)/user/export/html.o: $(PAGE_STRINGS)

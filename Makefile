# Builds build/spent. Tests, linters, benchmarks and packaging are in tools/*.mk.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
CFLAGS ?= -O2 -g
MULTIARCH := $(shell uname -m)-linux-gnu

PACKAGES := glib-2.0 libbpf libelf libdw json-c libzstd liblzma zlib smartcols ncursesw \
	libprotobuf-c
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wpointer-arith $(WERROR)
SPENT_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DSPENT_VERSION='"$(VERSION)"' \
	-Iuser -Iinclude -Ibpf -isystem $(BUILD)/generated $(PACKAGE_FLAGS) $(CPPFLAGS)
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%, \
	$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)))
SPENT_CFLAGS = $(WARNINGS) -fPIC -fvisibility=hidden -fstack-protector-strong -pthread $(CFLAGS)
SPENT_LIBS = -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lZydis -liberty -lm -pthread

SOURCES := $(sort $(wildcard user/*/*.c user/*/*/*.c))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter user/cli/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out user/cli/%,$(SOURCES)))
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter $(WERROR) -Ibpf \
	-idirafter /usr/include/$(MULTIARCH)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/spent

$(BUILD)/spent: $(CLI_OBJECTS) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SPENT_LIBS)

$(BUILD)/core.a: $(CORE_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(SPENT_CPPFLAGS) $(SPENT_CFLAGS) -MD -MP -c -o $@ $<

$(filter $(BUILD)/user/kernel/%,$(CORE_OBJECTS)): | $(SKELETONS)

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

clean:
	$(RM) -r $(BUILD)

include $(wildcard tools/*.mk)
-include $(CLI_OBJECTS:.o=.d) $(CORE_OBJECTS:.o=.d)

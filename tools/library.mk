# libspent, shared and static: user/api/ with as much of the rest as it uses.
SONAME := libspent.so.0
OBJCOPY ?= objcopy
API_OBJECTS := $(filter $(BUILD)/user/api/%,$(CORE_OBJECTS))

all: $(BUILD)/$(SONAME) $(BUILD)/libspent.so $(BUILD)/libspent.a

# GLib keeps pointers to our strings, so the library is never unloaded.
$(BUILD)/$(SONAME): $(API_OBJECTS) $(BUILD)/core.a user/api/libspent.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,nodelete \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(filter-out %.map,$^) $(SPENT_LIBS)

$(BUILD)/libspent.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# One object, so that our inner names can be local and clash with none of the caller's.
$(BUILD)/libspent.o: $(API_OBJECTS) $(BUILD)/core.a
	$(LD) -r -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='spent_*' $@

$(BUILD)/libspent.a: $(BUILD)/libspent.o
	$(AR) rcs $@ $<

# A stop would load in pairs what its start has just stored singly, which waits for the cache.
$(BUILD)/user/api/table.o: SPENT_CFLAGS += -fno-tree-slp-vectorize

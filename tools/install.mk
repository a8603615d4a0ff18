# `make install`, `make uninstall` and `make deb`.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SHARE = $(DESTDIR)$(PREFIX)/share
LIBRARIES = $(DESTDIR)$(LIBDIR)

HEADERS := $(wildcard include/spent/*.h)
MANUALS := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))
GUIDES := $(wildcard docs/*.*)
EXAMPLES := $(wildcard examples/*)
# The loader finds /usr/local/lib only through its cache.
REFRESH_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || $(LDCONFIG))
LDCONFIG ?= /sbin/ldconfig

.PHONY: install uninstall deb
install: all $(MANUALS)
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/spent
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include/spent" $(HEADERS)
	install -D -m 644 -t "$(LIBRARIES)" $(BUILD)/$(SONAME) $(BUILD)/libspent.a
	ln -sf $(SONAME) "$(LIBRARIES)/libspent.so"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@LIBS@|$(filter -l% -L% -pthread,$(SPENT_LIBS))|' user/api/spent.pc.in | \
		install -D -m 644 /dev/stdin "$(LIBRARIES)/pkgconfig/spent.pc"
	install -D -m 644 -t "$(SHARE)/man/man1" $(MANUALS)
	install -D -m 644 tools/completion.bash "$(SHARE)/bash-completion/completions/spent"
	install -D -m 644 -t "$(SHARE)/doc/spent" $(GUIDES)
	install -D -m 644 -t "$(SHARE)/doc/spent/examples" $(EXAMPLES)
	$(REFRESH_LOADER)

uninstall:
	$(RM) "$(DESTDIR)$(PREFIX)/bin/spent" "$(SHARE)/bash-completion/completions/spent"
	$(RM) $(patsubst %,"$(LIBRARIES)/%",$(SONAME) libspent.so libspent.a pkgconfig/spent.pc)
	$(RM) $(patsubst %,"$(SHARE)/man/man1/%",$(notdir $(MANUALS)))
	$(RM) -r "$(DESTDIR)$(PREFIX)/include/spent" "$(SHARE)/doc/spent"
	$(REFRESH_LOADER)

# A page's usage, options and examples are those of its command's --help.
$(BUILD)/man/spent-%.1: docs/man/spent-%.1.scd tools/manual.awk $(BUILD)/spent
	@mkdir -p $(@D)
	$(BUILD)/spent $* --help | awk -f tools/manual.awk - $< >$@.scd
	scdoc <$@.scd >$@

$(BUILD)/man/spent.1: docs/man/spent.1.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

# debhelper splits an installation into spent, libspent0 and libspent-dev, in $(BUILD)/deb.
DEB_TREE = $(BUILD)/deb/tree
# The contact is whoever builds the packages. Debian requires an address, so the default is a
# reserved one that reaches nobody.
MAINTAINER ?= $(or $(DEBFULLNAME),The spent authors) <$(or $(DEBEMAIL),maintainers@spent.example)>
deb: all $(MANUALS)
	$(RM) -r $(BUILD)/deb
	$(MAKE) -s install DESTDIR=$(DEB_TREE)/debian/tmp PREFIX=/usr \
		LIBDIR=/usr/lib/$(MULTIARCH)
	cp -r tools/debian $(DEB_TREE)
	cp LICENSE $(DEB_TREE)/debian/copyright
	sed -i 's|@MAINTAINER@|$(MAINTAINER)|; s|@VERSION@|$(VERSION)|; s|@DATE@|$(shell date -R)|' \
		$(DEB_TREE)/debian/control $(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && MAKEFLAGS= DEB_RULES_REQUIRES_ROOT=no DEB_BUILD_OPTIONS=noautodbgsym \
		debian/rules binary

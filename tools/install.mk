# `make install`, `make uninstall` and `make deb`. See docs/installing.md.
PREFIX ?= /usr/local
LUA_MODULES ?= $(PREFIX)/lib/lua/5.4
# Where Debian's python3 looks under /usr/local.
PYTHON_MODULES ?= $(PREFIX)/lib/$(notdir $(or $(realpath /usr/bin/python3),python3))/dist-packages
LIBRARY_FOLDER ?= lib
PKG_CONFIG_FOLDER ?= lib/pkgconfig
MAINTAINER ?= The Batten authors <batten@example.org>

# Both keep their layout, so that a script finds its data and a page its pictures.
SHARED_FILES = editor/batten.lua $(shell find scripts -type f ! -path '*/.journal/*')
DOC_FILES = README.md CHANGELOG.md LICENSE $(shell find docs -type f ! -name batten.1)

TO_PROGRAM = "$(DESTDIR)$(PREFIX)/bin/batten"
TO_CORE = "$(DESTDIR)$(PREFIX)/lib/batten"
TO_MODULE = "$(DESTDIR)$(LUA_MODULES)/batten.so"
TO_LIBRARY = "$(DESTDIR)$(PREFIX)/$(LIBRARY_FOLDER)"
TO_HEADER = "$(DESTDIR)$(PREFIX)/include/batten.h"
TO_PKG_CONFIG = "$(DESTDIR)$(PREFIX)/$(PKG_CONFIG_FOLDER)/batten.pc"
TO_PYTHON = "$(DESTDIR)$(PYTHON_MODULES)"
TO_MANUAL = "$(DESTDIR)$(PREFIX)/share/man/man1/batten.1"
TO_SHARED = "$(DESTDIR)$(PREFIX)/share/batten"
TO_DOCS = "$(DESTDIR)$(PREFIX)/share/doc/batten"

.PHONY: install uninstall deb

# $(call copy,FILES,FOLDER)
copy = for file in $(1); do install -D -m 644 $$file $(2)/$$file || exit; done

install: all
	install -D $(INSTALL_FLAGS) $(BUILD)/batten $(TO_PROGRAM)
	install -D $(INSTALL_FLAGS) -m 644 -t $(TO_CORE) $(PROGRAM_PARTS:%=$(BUILD)/%)
	install -D $(INSTALL_FLAGS) -m 644 $(BUILD)/batten.so $(TO_MODULE)
	install -D $(INSTALL_FLAGS) -m 644 -t $(TO_LIBRARY) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(TO_LIBRARY)/libbatten.so
	install -D -m 644 interp/library/batten.h $(TO_HEADER)
	sed 's/@VERSION@/$(VERSION)/; s|@LIBRARY_FOLDER@|$(LIBRARY_FOLDER)|' interp/library/batten.pc.in | \
	  install -D -m 644 /dev/stdin $(TO_PKG_CONFIG)
	install -D -m 644 -t $(TO_PYTHON) interp/library/batten.py
	install -D -m 644 docs/batten.1 $(TO_MANUAL)
	@$(call copy,$(SHARED_FILES),$(TO_SHARED))
	@$(call copy,$(DOC_FILES),$(TO_DOCS))
	ln -sfn ../../batten/scripts $(TO_DOCS)/scripts

# A file that someone else put among ours stays, with its folder.
uninstall:
	rm -f $(TO_PROGRAM) $(addprefix $(TO_CORE)/,$(PROGRAM_PARTS)) $(TO_MODULE) $(TO_MANUAL) $(TO_DOCS)/scripts
	rm -f $(TO_LIBRARY)/$(SONAME) $(TO_LIBRARY)/libbatten.so $(TO_HEADER) $(TO_PKG_CONFIG)
	rm -f $(TO_PYTHON)/batten.py $(TO_PYTHON)/__pycache__/batten.*.pyc
	@rm -f $(addprefix $(TO_SHARED)/,$(SHARED_FILES)) $(addprefix $(TO_DOCS)/,$(DOC_FILES))
	@for folder in $(TO_CORE) $(TO_SHARED) $(TO_DOCS); do [ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

VERSION = $(shell sed -n 's/.*BT_VERSION "\(.*\)"/\1/p' interp/registry.h)
ARCHITECTURE = $(shell dpkg --print-architecture)
DEB ?= $(BUILD)/batten_$(VERSION)_$(ARCHITECTURE).deb
STAGE = $(BUILD)/debian/batten
STAGED_DOCS = $(STAGE)/usr/share/doc/batten

# Debian wants a library on the loader's path in a package of its own, so this one's is in a private folder.
# dpkg-shlibdeps insists on a file debian/control, and warns of the module's calls into Lua, which its host supplies.
# It cannot follow libbatten's path to OpenBLAS, and is not shown that file: the core links the same libraries.
deb: ready
	@tools/setup deb
	rm -rf $(BUILD)/debian
	@$(MAKE) --silent --old-file=all install INSTALL_FLAGS=--strip DESTDIR=$(STAGE) PREFIX=/usr \
	  LUA_MODULES=/usr/lib/$(MULTIARCH)/lua/5.4 PYTHON_MODULES=/usr/lib/python3/dist-packages \
	  LIBRARY_FOLDER=lib/batten PKG_CONFIG_FOLDER=share/pkgconfig
	gzip -9n $(STAGE)/usr/share/man/man1/batten.1
	cat LICENSE tools/debian/linked | install -m 644 /dev/stdin $(STAGED_DOCS)/copyright
	printf 'batten (%s) unstable; urgency=medium\n\n  * CHANGELOG.md lists the changes.\n\n -- %s  %s\n' \
	  $(VERSION) "$(MAINTAINER)" "$$(date -R -r CHANGELOG.md)" | gzip -9n | install -m 644 /dev/stdin $(STAGED_DOCS)/changelog.gz
	install -D -m 644 tools/debian/lintian-overrides $(STAGE)/usr/share/lintian/overrides/batten
	install -d $(STAGE)/DEBIAN
	touch $(BUILD)/debian/control
	cd $(BUILD) && dpkg-shlibdeps --warnings=0 debian/batten/usr/bin/batten $$(find debian/batten -name 'batten*.so')
	sed -e 's/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$(ARCHITECTURE)/; s/@MAINTAINER@/$(MAINTAINER)/' \
	  -e "s/@SIZE@/$$(du -sk $(STAGE) | cut -f1)/; s/@LINKED@/$$(sed 's/^shlibs:Depends=//' $(BUILD)/debian/substvars)/" \
	  tools/debian/control >$(STAGE)/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build $(STAGE) "$(DEB)"

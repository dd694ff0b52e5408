# `make lint` runs every check below; `make format` rewrites the C files in the project's layout.
# Layout and luacheck cover all code; gcc's and clang's warnings, clang-tidy and the type check cover the source.
FORMATTED := $(shell find interp modules tests -name '*.[ch]')
LUA_LANGUAGE_SERVER ?= $(or $(shell command -v lua-language-server),build/lua-language-server/bin/lua-language-server)
TIDY_UNIT := $(lastword $(UNITS))
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(C_FILES) $(HOST_FILES) $(LIBRARY_FILES))

.PHONY: lint lint-format lint-lua lint-warnings lint-tidy lint-types format
lint:
	@tools/setup build lint
	@$(MAKE) --no-print-directory lint-format lint-lua lint-warnings lint-tidy lint-types

format:
	clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-lua:
	luacheck --quiet --no-color .

lint-warnings:
	@$(MAKE) --silent BUILD=$(BUILD)/strict/gcc CC=gcc CFLAGS="-O2 -Werror" all
	@$(MAKE) --silent BUILD=$(BUILD)/strict/clang CC=clang CFLAGS="-O2 -Werror" all

lint-tidy: $(TIDY_STAMPS)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(FORMATTED))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) $(if $(filter %.simd.c,$<),$(UNIT_$(TIDY_UNIT)) -DBT_UNIT=$(TIDY_UNIT)) \
	  >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

# The server needs absolute paths, and draws its progress with carriage returns even into a file.
TYPES := $(abspath $(BUILD))/types
lint-types: $(LUA_LANGUAGE_SERVER)
	@mkdir -p $(TYPES)
	@$< --check $(CURDIR) --checklevel=Warning --logpath=$(TYPES)/log --metapath=$(TYPES)/meta >$(TYPES)/report; \
	  status=$$?; sed 's/.*\r//; s/\x1b\[[0-9;]*m//g' $(TYPES)/report; exit $$status

build/lua-language-server/bin/lua-language-server:
	tools/conda-install build/lua-language-server lua-language-server

# Builds, in build/: batten (the program, with two parts that it loads), batten.so (the module for stock Lua 5.4),
# libbatten.so (the C API) and python/batten.py.
BUILD ?= build
CFLAGS ?= -O2 -g
LUA ?= lua5.4
LUA_PACKAGE ?= lua5.4
SPEC ?= tests

# Debian keeps each threading variant of OpenBLAS in its own folder. Ours must be the OpenMP one, so that the
# process has one thread pool. It is loaded first, so CHOLMOD's calls reach it too, whatever the system's default.
MULTIARCH := $(shell $(CC) -print-multiarch 2>/dev/null)
BLAS_LIB ?= /usr/lib/$(MULTIARCH)/openblas-openmp
BLAS_INCLUDE ?= /usr/include/$(MULTIARCH)/openblas-openmp

INCLUDES = -I. -Imodules -isystem $(BLAS_INCLUDE) -isystem /usr/include/suitesparse \
  $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LUA_PACKAGE) 2>/dev/null))
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -fopenmp -Wall -Wextra $(INCLUDES)
# Error-free sums and the random stream depend on each operation rounding as written.
COMPILE = $(CC) $(LANGUAGE) -fPIC -fvisibility=hidden -fno-math-errno -ffp-contract=off $(CPPFLAGS) $(CFLAGS) -MMD -MP
LIBS = -L$(BLAS_LIB) -Wl,--disable-new-dtags,-rpath,$(BLAS_LIB) -Wl,--as-needed \
  -lopenblas -lcholmod -lsleef -lnlopt -lcminpack -ljansson -lmd -lpng -lunistring -lz -lminizip -lexpat -lm
LUA_LIBS = $(shell pkg-config --libs $(LUA_PACKAGE))
# Never unloaded: OpenMP's threads outlive the Lua state that started them.
LINK_SHARED = $(CC) -shared -fopenmp -Wl,-z,nodelete $(CFLAGS) $(LDFLAGS)

# A file named *.simd.c is compiled once for each vector unit; base/simd.h picks among them at run time.
UNITS := baseline $(if $(filter x86_64%,$(MULTIARCH)),avx2 avx512)
UNIT_baseline :=
UNIT_avx2 := -mavx2 -mfma
UNIT_avx512 := -mavx512f -mavx512dq -mavx512vl -mavx2 -mfma -mprefer-vector-width=512

C_FILES := $(sort $(wildcard interp/*.c) $(shell find modules -name '*.c'))
SIMD_FILES := $(filter %.simd.c,$(C_FILES))
HOST_FILES := $(sort $(wildcard interp/host/*.c))
LIBRARY_FILES := $(sort $(wildcard interp/library/*.c))
LUA_FILES := $(filter-out %/types.lua,$(sort $(shell find interp modules -name '*.lua')))
HELP_PAGES := $(sort $(wildcard modules/help/pages/*.txt))
OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(SIMD_FILES),$(C_FILES))) $(BUILD)/obj/embedded.o \
  $(foreach unit,$(UNITS),$(SIMD_FILES:%.simd.c=$(BUILD)/obj/%.$(unit).o))
HOST_OBJECTS := $(HOST_FILES:%.c=$(BUILD)/obj/%.o)
LIBRARY_OBJECTS := $(LIBRARY_FILES:%.c=$(BUILD)/obj/%.o)
# Its number changes only if batten.h breaks a program that was linked before.
SONAME := libbatten.so.0

.PHONY: all reference ready demo test sanitize clean
all: $(BUILD)/batten $(BUILD)/batten.so $(BUILD)/libbatten.so $(BUILD)/python/batten.py

# main.c and editor.c say why the program is in parts.
MAIN_OBJECT := $(BUILD)/obj/interp/host/main.o
EDITOR_OBJECT := $(BUILD)/obj/interp/host/editor.o
PROGRAM_PARTS := batten-core.so batten-editor.so
$(BUILD)/batten: $(MAIN_OBJECT) $(BUILD)/obj/modules/base/quota.o | $(PROGRAM_PARTS:%=$(BUILD)/%)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/batten-core.so: $(filter-out $(MAIN_OBJECT) $(EDITOR_OBJECT),$(HOST_OBJECTS)) $(OBJECTS)
	$(LINK_SHARED) -o $@ $^ $(LIBS) $(LUA_LIBS)

$(BUILD)/batten-editor.so: $(EDITOR_OBJECT)
	$(CC) -shared -Wl,-z,nodelete $(CFLAGS) $(LDFLAGS) -o $@ $^ -ledit $(LUA_LIBS)

$(BUILD)/batten.so: $(OBJECTS)
	$(LINK_SHARED) -o $@ $^ $(LIBS)

# The host may have another OpenBLAS under the same soname, as NumPy does, and the loader would hand us that one.
# Linking an empty library whose soname is the full path of ours makes the loader open that file.
$(BUILD)/obj/blas_path.so:
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-soname,$(BLAS_LIB)/libopenblas.so.0 -o $@ -x c /dev/null

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(OBJECTS) $(BUILD)/obj/blas_path.so
	$(LINK_SHARED) -Wl,-soname,$(SONAME),--no-as-needed -o $@ $^ $(filter-out -lopenblas,$(LIBS)) $(LUA_LIBS)

$(BUILD)/libbatten.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

# In a folder of its own, where Python cannot take batten.so for it.
$(BUILD)/python/batten.py: interp/library/batten.py
	install -D -m 644 $< $@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

define unit_rule
$(BUILD)/obj/%.$(1).o: %.simd.c
	@mkdir -p $$(@D)
	$$(COMPILE) -O3 -fno-trapping-math $$(UNIT_$(1)) -DBT_UNIT=$(1) -c $$< -o $$@
endef
$(foreach unit,$(UNITS),$(eval $(call unit_rule,$(unit))))

$(BUILD)/embedded.c: tools/embed.lua tools/pages.lua $(LUA_FILES) $(HELP_PAGES)
	@mkdir -p $(@D)
	@$(LUA) tools/embed.lua $@ $(LUA_FILES) $(HELP_PAGES)

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

# Rewrites the two files that are made from modules/help/pages/.
reference: $(BUILD)/batten
	$(BUILD)/batten tools/reference.lua

# Installs what is missing, then builds in a new make, which sees the compiler and libraries just installed.
ready:
	@tools/setup build test
	@$(MAKE) --silent $(if $(filter -j%,$(MAKEFLAGS)),,--jobs=$(shell nproc)) all

demo: ready
	$(BUILD)/batten scripts/examples/demo.lua

# The pictures in the README and the docs.
images: $(patsubst %,docs/images/%.svg,curve surface peaks relaxation) docs/images/deblur.png docs/images/tomography.png
docs/images/%.svg: scripts/examples/%.lua $(BUILD)/batten
	$(BUILD)/batten $< $@
docs/images/%.png: scripts/examples/%.lua $(BUILD)/batten | pngquant
	$(BUILD)/batten $< $@
	pngquant --nofs --strip --force --output $@ 64 $@

test: ready
	$(BUILD)/batten tests/run.lua $(SPEC)

# The suite under AddressSanitizer and UBSan. Stock Lua can load that batten.so only with the runtime preloaded.
sanitize:
	@STOCK_LUA="env LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) $(LUA)" \
	  ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
	  $(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize test \
	  CFLAGS="-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"

clean:
	rm -rf $(BUILD)

include tools/gallery.mk tools/install.mk tools/lint.mk tests/bench/bench.mk tests/fuzz/fuzz.mk
-include $(OBJECTS:.o=.d) $(HOST_OBJECTS:.o=.d) $(LIBRARY_OBJECTS:.o=.d)

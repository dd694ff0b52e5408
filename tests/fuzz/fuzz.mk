# make fuzz [PARSER="name ..."] [DURATION=seconds each]. Inputs and finds stay in build/fuzz/NAME.
PARSER ?= delimited cell asc gzip xlsx sheet npy pgm png json model
DURATION ?= 120
FUZZ_CFLAGS := -O1 -g -Wno-pass-failed \
  -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz
fuzz:
	@tools/setup build fuzz
	@$(MAKE) --silent CC=clang MULTIARCH=$(MULTIARCH) BUILD=$(BUILD)/fuzz CFLAGS="$(FUZZ_CFLAGS)" $(BUILD)/fuzz/fuzzer
	@set -e; for parser in $(PARSER); do \
	  folder=$(BUILD)/fuzz/$$parser; mkdir -p $$folder/inputs; printf '%s: ' $$parser; \
	  FUZZ_PARSER=$$parser FUZZ_FOLDER=$$folder OMP_NUM_THREADS=1 ASAN_OPTIONS=allocator_may_return_null=1 \
	    nice $(BUILD)/fuzz/fuzzer -max_total_time=$(DURATION) -max_len=8192 -timeout=10 -artifact_prefix=$$folder/ \
	    $$folder/inputs 2>$$folder/log || { grep -av -e '^#' -e NEW_FUNC $$folder/log; exit 1; }; \
	  tail -n 1 $$folder/log; \
	done

$(BUILD)/fuzzer: $(BUILD)/obj/tests/fuzz/harness.o $(OBJECTS)
	$(CC) -fopenmp $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS) $(LUA_LIBS)

# make bench [ROW="name ..."] [SIZE=n] [PEERS=folder]
PEERS ?= build/peers

.PHONY: bench
bench: ready
	@tools/setup bench
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PEERS="$(abspath $(PEERS))" SIZE="$(SIZE)" \
	  $(BUILD)/batten tests/bench/run.lua $(ROW)

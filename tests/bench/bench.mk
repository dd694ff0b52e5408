# make bench [ROW="name ..."] [SIZE=n] [PEERS=folder]
PEERS ?= build/peers

.PHONY: bench
bench: ready
	@tools/setup bench
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PEERS="$(abspath $(PEERS))" SIZE="$(SIZE)" \
	  $(BUILD)/batten tests/bench/run.lua $(ROW)

# make matrix [CELLS="spline huber ..."] [SIZE=n] [FROM=script|require|python]
FROM ?= script

.PHONY: matrix
matrix: ready
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE FROM="$(FROM)" SIZE="$(SIZE)" $(BUILD)/batten tests/bench/matrix.lua $(CELLS)

dofile "tests/bench/rows/huber/ours.lua"

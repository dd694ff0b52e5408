"""A Python peer's side of a row: see side.lua, and timing.lua for the rule."""
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

FOLDER, RUNS, BUDGET = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])


def read(name):
    return np.load(f"{FOLDER}/{name}.npy")


def sites(*names):
    return np.column_stack([read(name) for name in names])


def at_places(z):
    """The entries of a signal that signals.lua asks for."""
    return np.asarray(z)[read("places").astype(int) - 1]


def in_blocks(work, count, block):
    """The results of work(slice) over range(count), on all cores."""
    slices = [slice(start, min(start + block, count)) for start in range(0, count, block)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, slices))


def report(job, answers):
    times = []
    while len(times) < RUNS and sum(times) < BUDGET:
        result = None
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    print("seconds", min(times))
    np.savetxt(sys.stdout, answers(result), fmt="%.17g")

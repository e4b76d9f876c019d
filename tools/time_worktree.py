"""Times a ready worktree of a checkout: python tools/time_worktree.py CHECKOUT. It prints medians of three tries."""

import os
import statistics
import sys
import tempfile
import time

from stoprule.worktrees import files
from stoprule.worktrees.pool import Pool


def one_try(checkout):
    """The bytes copied, and the seconds for a new worktree and for a whole unit in a reused one."""
    pool = Pool(checkout, "timing", "", {}, "", 60, False, print, lambda group, alive: None)
    began = time.perf_counter()
    pool.ready(worktree := pool.take("HEAD", None), {})
    made = time.perf_counter()
    pool.offer(worktree)
    pool.give_back(worktree)
    pool.ready(worktree := pool.take("HEAD", None), {})
    reused = time.perf_counter()
    size = sum(files.size(f"{worktree.root}/{name}") for name in worktree.copied)
    pool.give_back(worktree)
    pool.close()
    return size, made - began, reused - made


with tempfile.TemporaryDirectory() as folder:
    os.environ["STOPRULE_HOME"] = f"{folder}/state"
    tries = [one_try(os.path.realpath(sys.argv[1])) for _ in range(3)]
size, new, reused = map(statistics.median, zip(*tries, strict=True))
print(f"{files.in_words(size)} copied; new {new:.2f} s; reused {reused:.2f} s; load {os.getloadavg()[0]:.1f}")

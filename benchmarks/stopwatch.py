"""Runs a command, and prints its seconds by the clock, its seconds of CPU and its peak bytes of memory.

A child's peak starts at its parent's size, so the parent must be this small process and not the benchmark.
"""

import os
import sys
import time

started_s = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))

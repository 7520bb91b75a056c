"""Running whole processes for the benchmarks, and printing their tables."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial

CLOSECALL = (sys.executable, "-m", "closecall")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(*command, cache=None, cores=None):
    """Wall time and peak memory of one process. Without a `cache` folder, closecall compiles from nothing."""
    pin = cores and partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as output:
        environment = os.environ | {"CLOSECALL_CACHE": str(cache or empty)}
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command], env=environment, stdout=output, stderr=output, preexec_fn=pin
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            sys.exit(output.read().decode(errors="replace"))
    return Cost(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def print_table(headers, rows):
    print()
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)

"""Running whole processes for the benchmarks, and printing their tables."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CLOSECALL = (sys.executable, "-m", "closecall")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def sum_resident(pid):
    """Return the megabytes that a process and its descendants hold now, where /proc tells."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / (1 << 20) + sum(map(sum_resident, children))


def measure(*command, cache=None, cores=None):
    """Wall time and peak memory of a process with its workers. Without a `cache` folder, all is compiled anew."""
    pin = cores and partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as output:
        environment = os.environ | {"CLOSECALL_CACHE": str(cache or empty)}
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command], env=environment, stdout=output, stderr=output, preexec_fn=pin
        )
        together = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            together = max(together, sum_resident(process.pid))
            time.sleep(0.02)
        _, status, usage = ended
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            sys.exit(output.read().decode(errors="replace"))
    return Cost(seconds, max(together, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)))


def print_table(headers, rows):
    print()
    for row in (headers, ["---"] * len(headers), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)

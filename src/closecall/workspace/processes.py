"""The processes that jobs run in. One waits with its libraries loaded, so that a click need not wait for them."""

import subprocess
import sys
import threading
from pathlib import Path

_lock = threading.Lock()
_spares: list[subprocess.Popen[bytes]] = []


def _start_process() -> subprocess.Popen[bytes]:
    # With -P, no file in the current folder stands in for a module. In a session of its own, a job outlasts Ctrl-C.
    return subprocess.Popen(
        [sys.executable, "-P", "-Xutf8", "-m", "closecall.workspace.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def prepare_spare() -> None:
    """It ends by itself when this process does, since its input is then closed."""
    with _lock:
        if not _spares:
            _spares.append(_start_process())


def hand_over(home: Path, job: str) -> None:
    with _lock:
        spare = _spares.pop() if _spares else None
    process = spare if spare and spare.poll() is None else _start_process()

    def follow() -> None:
        process.wait()
        prepare_spare()

    assert process.stdin
    with process.stdin as pipe:
        pipe.write(f"{job}\n{home}".encode(errors="surrogateescape"))
    threading.Thread(target=follow, daemon=True).start()

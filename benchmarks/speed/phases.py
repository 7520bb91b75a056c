"""Time one command's phases in a fresh process, which must import nothing heavy before this starts its clock.

python -m benchmarks.speed.phases COMMAND DATA OPTIONS_JSON RESULT.json [all]
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

# What `auto` imports only once it needs them.
LATE = ("closecall.forecasters.auto.blend", "lightgbm", "scipy.optimize")


def main(command, data, options, result, everything=None):
    seconds, options = {}, json.loads(options)

    def timed(name, work):
        started = time.perf_counter()
        outcome = work()
        seconds[name] = time.perf_counter() - started
        return outcome

    def imports():
        for module in ["closecall.forecasters.nets.lstm"] if "models" in options or command == "tune" else LATE:
            import_module(module)
        return getattr(import_module("closecall"), command)

    function = timed("imports", imports)
    outcome = timed("first", lambda: function(data, **options))
    if everything:
        timed("writing", lambda: outcome.save(Path(result).with_suffix("")))
        timed("reading", lambda: import_module("closecall").read_bars(data))
        # The compiled code is now in memory, so the difference from the first call is what compiling took.
        timed("second", lambda: function(data, **options))
    Path(result).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])

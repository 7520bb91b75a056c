"""The report's size, the time to write it against a whole `forecast`, and the time to open it in Chromium.

python -m benchmarks.reporting [--sizes-only]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import closecall
from benchmarks.running import CLOSECALL, measure, print_table
from tests.support.pages import DRAWN, chromium, crowded, minutes, panel, rendered

# A whole process writes one report, so its first one is what counts.
FIRST_REPORT = """
import sys, time, closecall
from tests.support.pages import rendered
run = closecall.forecast(sys.argv[1], sys.argv[2])
started = time.perf_counter()
open(sys.argv[3] + ".html", "wb").write(rendered(run))
open(sys.argv[3], "w").write(str(time.perf_counter() - started))
"""


def cases():
    yield "1 stock, 4,000 bars", closecall.forecast(panel(1, 4000), "ridge")
    yield "1 stock, 100,000 bars", closecall.forecast(minutes(100_000), "ridge")
    yield "50 stocks, 4,000 bars, horizon 5", closecall.forecast(panel(50, 4000), "ridge", horizon=5)
    yield "500 stocks, 1,000 bars", closecall.forecast(panel(500, 1000), "drift")
    run = closecall.compare(panel(130, 2500), "ridge")
    yield "130 stocks", run
    yield "130 stocks, 18 models", crowded(run, 18)


def opening_seconds(browser, path):
    tab, started = browser.new_page(), time.perf_counter()
    tab.goto(path.as_uri(), wait_until="commit")
    times = []
    for sign in (".chart .main-svg", DRAWN):
        tab.wait_for_selector(sign, state="attached", timeout=120_000)
        times.append(f"{time.perf_counter() - started:.1f}")
    tab.close()
    return times


def shares(folder):
    bars, took = folder / "bars.csv", folder / "seconds"
    panel(1, 4000).to_csv(bars, index=False)
    for model in ("auto", "fusion"):
        whole = measure(*CLOSECALL, "forecast", bars, "--model", model, "--out", folder / model).seconds
        measure(sys.executable, "-c", FIRST_REPORT, bars, model, took)
        own = float(took.read_text())
        yield f"`forecast --model {model}`, cold", f"{whole:.1f}", f"{own:.2f}", f"{own / whole:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes-only", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows, paths = [], []
        for index, (name, run) in enumerate(cases()):
            paths.append(Path(folder, f"{index}.html"))
            started = time.perf_counter()
            size = paths[-1].write_bytes(rendered(run))
            rows.append([name, f"{size / 1e6:.1f}", f"{time.perf_counter() - started:.2f}"])
        if args.sizes_only:
            print_table(["Report", "MB"], [row[:2] for row in rows])
            return
        with chromium() as browser:
            rows = [row + opening_seconds(browser, path) for row, path in zip(rows, paths, strict=True)]
        print_table(["Report", "MB", "Seconds to write", "To the first chart", "To the last"], rows)
        print_table(["Run", "Seconds", "The report's", "Share"], list(shares(Path(folder))))


if __name__ == "__main__":
    main()

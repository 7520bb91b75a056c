"""How long the app keeps a user waiting, in Chromium, beside the commands that do the same work.

python -m benchmarks.app [--shared FOLDER] [--repeats 5]
"""

import argparse
import os
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.market_data import SHARED, read_tables
from benchmarks.running import CLOSECALL, measure, print_table
from tests.support.app import started
from tests.support.pages import DRAWN, chromium

PAINTED = "performance.timeOrigin + performance.getEntriesByName('first-contentful-paint')[0].startTime"
# Until the frame after a click has been painted.
CLICK = """async (selector) => {
  const start = performance.now();
  document.querySelector(selector).click();
  while (document.body.ariaBusy === "true") await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def write_stocks(folder, count, shared):
    folder.mkdir()
    tables = ((symbol, table) for symbol, table in read_tables("cn", shared) if table["date"].max().year >= 2023)
    for symbol, table in islice(tables, count):
        table.tail(2500).to_csv(folder / f"{symbol}.csv", index=False)
    return sorted(folder.iterdir())


def time_first_evening(tab, home, files):
    """Return the seconds from the start to the first page, from the drop to the forecast and to its charts."""
    start = time.perf_counter()
    tab.set_default_timeout(600_000)
    with started(home) as address:
        tab.goto(address)
        first = time.perf_counter() - start
        # A person takes at least this long to find a file.
        time.sleep(3)
        start = time.time()
        tab.locator(".drop input").first.set_input_files(files)
        tab.wait_for_function(f"() => document.querySelector({DRAWN!r})", polling=20)
        drawn = time.time() - start
        return first, tab.evaluate(PAINTED) / 1000 - start, drawn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder, rows = Path(scratch), []
        files = write_stocks(folder / "bars", 500, args.shared)
        for turn, file in enumerate(files[: args.repeats]):
            os.environ["CLOSECALL_CACHE"] = str(folder / f"cache{turn}")
            with browser.new_page() as tab:
                own = time_first_evening(tab, folder / f"home{turn}", [file])
            inspect = measure(*CLOSECALL, "inspect", file).seconds
            forecast = measure(*CLOSECALL, "forecast", file, "--model=market", "--out", folder / f"out{turn}").seconds
            rows.append((*own, inspect, forecast))
        first, dropped, drawn, inspect, forecast = map(median, zip(*rows, strict=True))
        _, many, _ = time_first_evening(tab := browser.new_page(), folder / "many", files)
        together = measure(*CLOSECALL, "forecast", folder / "bars", "--model=market", "--out", folder / "out").seconds
        pairs = {
            "First page, against `inspect`": (first, inspect),
            "One dropped file, against `forecast --model market`": (dropped, forecast),
            "The same, with every chart drawn": (drawn, forecast),
            "500 dropped files, against the same": (many, together),
        }
        print_table(
            ["", "App, s", "Command, s", "Ratio"],
            [(name, f"{own:.2f}", f"{other:.2f}", f"{own / other:.2f}") for name, (own, other) in pairs.items()],
        )
        clicks = {"Sorting": "th:nth-child({}) button", "Opening a stock": "tr[data-symbol]:nth-child({})"}
        print_table(
            ["Among 500 rows", "ms"],
            [
                (name, f"{median(tab.evaluate(CLICK, selector.format(place)) for place in (2, 4, 5, 7, 9)):.0f}")
                for name, selector in clicks.items()
            ],
        )


if __name__ == "__main__":
    main()

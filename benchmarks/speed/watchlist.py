import pandas as pd

from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.speed.inputs import write_list

STOCKS, EVENINGS = 50, 3
ONE = "One stock"


def _lines(args, folder):
    stocks = args.stocks or write_list(folder / "stocks", STOCKS)
    first = min(stocks.iterdir())
    dates = pd.read_csv(first)["date"].iloc[-EVENINGS - 1 :].tolist()
    for repeat in range(args.seeds):
        out, cache, model = (folder / f"{name}{repeat}" for name in ("out", "cache", "model"))
        forecast = (*CLOSECALL, "forecast", "--horizon", 5, "--out", out)

        def line(name, cost, out=out):
            return name, cost.seconds, cost.megabytes, (out / "report.html").stat().st_size / 1e6

        yield line(ONE, measure(*CLOSECALL, "forecast", first, "--out", out))
        yield line("The list", measure(*CLOSECALL, "forecast", stocks, "--out", out))
        yield line("One stock, horizon 5", measure(*forecast, first, cache=cache))
        training = measure(*forecast, stocks, "--end", dates[0], "--save", model, cache=f"{cache}-list")
        yield line("The list, horizon 5", training)
        for date in dates[1:]:
            evening = measure(*forecast, stocks, "--end", date, "--load", model, cache=f"{cache}-list")
            yield line("The list, an evening with `--load`", evening)


def watchlist(args, folder):
    """fifty stocks against one: training, and the evenings after"""
    runs = pd.DataFrame(_lines(args, folder), columns=["run", "seconds", "megabytes", "page"]).groupby(
        "run", sort=False
    )
    medians = runs["seconds"].median()
    rows = [
        [
            name,
            f"{medians[name]:.1f}",
            f"{medians[name] / medians[ONE]:.2f}",
            f"{most.megabytes:,.0f}",
            f"{most.page:.1f}",
        ]
        for name, most in runs.max().iterrows()
    ]
    print_table(["Run", "Seconds, median", "Times one stock's", "Peak MB", "Report, MB"], rows)

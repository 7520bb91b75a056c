"""How true the loaded returns are, on real bars whose true returns are known.

python benchmarks/returns.py DATA [adjusted] [pairs] [masks] [wrong] [--tuning]

DATA is the shared data folder, with `tools/market.py` beside it. The thresholds were chosen on the first 100 stocks
of one shuffle of the A-shares (--tuning). The figures are for the next 200.
"""

import argparse
import runpy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.data.load import load_bars

PRICES = ["open", "high", "low", "close"]
HALF_A_POINT = 0.005
Stocks = dict[str, pd.DataFrame]


def load_market(data: Path, market: str) -> Stocks:
    table = runpy.run_path(str(data.parent / "tools" / "market.py"))["load"](market, data / "market")
    stocks = {symbol: bars.drop(columns="symbol").set_index("date") for symbol, bars in table.groupby("symbol")}
    return {symbol: stocks[symbol] for symbol in np.random.default_rng(0).permutation(sorted(stocks)).tolist()}


def adjust(bars: pd.DataFrame, method: str) -> pd.DataFrame:
    """Export bars as Eastmoney would: prices in cents, volume in lots, and no previous close.

    The market has only previous closes, so an ex-date of over 8% is taken for whole tenths of a bonus share, and the
    rest for cash. With "all cash" there are no bonus shares.
    """
    before, after = bars["close"].shift().fillna(bars["pre_close"]).to_numpy(), bars["pre_close"].to_numpy()
    shares = np.where(before / after > 1.087, np.floor(before / after * 10 + 0.13) / 10, 1)
    if "ratio" in method or "all cash" in method:
        shares = before / after if "ratio" in method else np.ones(len(bars))
    scale = shares.cumprod()
    added = ((before - after * shares) * scale / shares).cumsum()
    prices = bars[PRICES].mul(scale, axis=0).add(added, axis=0)
    if not method.startswith("additive"):
        prices = (prices - added[-1]) / scale[-1]
    exported = prices.round(2).assign(volume=(bars["volume"] / 100).round(), amount=bars["amount"])
    return exported.drop(columns="amount") if "no amount" in method else exported


def read_returns(source: pd.DataFrame | Path, symbol: str | None = None) -> pd.Series:
    try:
        return np.expm1(load_bars(source, symbol=symbol)[0].frame["log_return"])
    except DataError:
        return pd.Series(index=pd.DatetimeIndex([]), dtype=float)


def count_errors(found: pd.Series, true: pd.Series) -> Counter[str]:
    errors = (found.reindex(true.index) - true).abs()
    return Counter(returns=len(true), off=int((errors > HALF_A_POINT).sum()), lost=int(errors.isna().sum()))


def compute_truth(bars: pd.DataFrame) -> pd.Series:
    return (bars["close"] / bars["pre_close"] - 1).iloc[1:]


def format_row(label: str, counts: Counter[str]) -> str:
    shares = (f"{counts[key]:,} ({counts[key] / counts['returns']:.3%})" for key in ("off", "lost"))
    return f"| {label} | {counts['returns']:,} | {' | '.join(shares)} |"


def measure_adjusted(stocks: Stocks) -> Iterator[str]:
    for method in ("subtractive", "additive", "subtractive, all cash", "subtractive, no amount", "ratio"):
        counts = (count_errors(read_returns(adjust(b, method), s), compute_truth(b)) for s, b in stocks.items())
        yield format_row(f"{len(stocks)} stocks, {method}", sum(counts, Counter()))


def measure_pairs(data: Path) -> Iterator[str]:
    """An unadjusted file gives no true return on an ex-date, so those count as off though they may be right."""
    pairs = {f"cases/{code}.SZ.csv": f"{code}.SZ" for code in ("000505", "000597", "000928")}
    pairs["formats/akshare_600519_qfq_negative.csv"] = pairs["formats/tongdaxin_600519_qfq_negative.txt"] = "600519.SH"
    for name, symbol in pairs.items():
        found, true = read_returns(data / name), read_returns(data / "cases" / f"{symbol}_raw.csv").dropna()
        yield format_row(name, count_errors(found, true.loc[: found.index[-1]]))


def measure_masks(stocks: Stocks, market: str) -> Iterator[str]:
    """Count the true returns that are masked or refused, ex-dates aside."""
    for label, dropped in (("with", []), ("without", ["pre_close"])):
        counts = Counter[str]()
        for symbol, bars in stocks.items():
            is_ordinary = np.isclose(bars["pre_close"], bars["close"].shift(), rtol=1e-9)[1:]
            counts += count_errors(read_returns(bars.drop(columns=dropped), symbol), compute_truth(bars)[is_ordinary])
        yield format_row(f"{len(stocks):,} {market} stocks as traded, {label} pre_close", counts)


def measure_wrong(folder: Path) -> Iterator[str]:
    truths = np.expm1(pd.read_csv(folder / "TRUE_RETURNS.csv", index_col="date", parse_dates=True))
    for name in pd.read_csv(folder / "EXPECTED.tsv", sep="\t")["file"]:
        found, true = read_returns(folder / name), truths[name.split("/")[0]].dropna()
        yield format_row(name, count_errors(found, true)) if len(found) else f"| {name} | refused | | |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["adjusted", "pairs", "masks", "wrong"])
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    data, chosen = arguments.data.resolve(), slice(100) if arguments.tuning else slice(100, 300)
    parts = {
        "adjusted": lambda: measure_adjusted(dict(list(load_market(data, "cn").items())[chosen])),
        "pairs": lambda: measure_pairs(data),
        "masks": lambda: (row for market in ("cn", "us") for row in measure_masks(load_market(data, market), market)),
        "wrong": lambda: measure_wrong(data / "wrong-returns"),
    }
    print("| Input | Returns | Off by over half a point | Lost |\n|---|---|---|---|")
    for part in arguments.parts:
        for row in parts[part]():
            print(row, flush=True)


if __name__ == "__main__":
    main()

"""Forecasts made by another tool, as rows of the predictions table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from closecall.backtest.settings import BacktestSettings
from closecall.commands.common.spec import MAX_HORIZON
from closecall.commands.compare.spec import CompareSpec
from closecall.core.errors import DataError, SettingError
from closecall.data.bars import Bars
from closecall.data.forecasts import read_forecasts
from closecall.data.parsing.symbols import parse_symbol
from closecall.evaluation.predictions import COLUMNS
from closecall.forecasters.learner import QUANTILES
from closecall.forecasters.registry import NAIVE

_PRICES = ["forecast", *QUANTILES]
_KEY = ["symbol", "as_of", "horizon"]


def _refuse(wrong: pd.Series, source: str, problem: str) -> None:
    if wrong.any():
        raise DataError(f"{source}, row {wrong.idxmax()}: {problem}")


def _match_symbols(table: pd.DataFrame, stocks: list[Bars], source: str) -> pd.Series:
    known = [bars.symbol for bars in stocks]
    # A single stock whose own name is no symbol, such as `prices`, answers to any one name.
    is_any_name = "symbol" not in table or (table["symbol"].nunique() == 1 and not stocks[0].instrument.exchange)
    if len(known) == 1 and is_any_name:
        return pd.Series(known[0], table.index)
    if "symbol" not in table:
        raise DataError(
            f"{source} has no column `symbol`, and there are {len(known)} stocks. Add it, or pass --symbol."
        )
    meanings = {text: [text, *(each.symbol for each in parse_symbol(text))] for text in table["symbol"].unique()}
    return table["symbol"].map(
        {text: next((one for one in may if one in known), None) for text, may in meanings.items()}
    )


def _add_outcomes(table: pd.DataFrame, bars: Bars, source: str) -> pd.DataFrame:
    """Give one stock's rows their outcomes. Those outside its bars have none, and are left out."""
    frame = bars.frame
    table = table[(table["as_of"] >= frame.index[0].normalize()) & (table["target_date"] <= frame.index[-1])]
    start, stop = (pd.Series(frame.index.get_indexer(table[name]), table.index) for name in ("as_of", "target_date"))
    _refuse(
        (start < 0) | (stop < 0),
        source,
        f"{bars.symbol} has no bar on that as_of or target_date. "
        "Use the dates (and times) of the bars that `closecall inspect` writes.",
    )
    _refuse(stop - start > MAX_HORIZON, source, f"it looks more than {MAX_HORIZON} bars ahead. Check its dates.")
    close, returns = frame["close"].to_numpy()[start], frame["log_return"]
    total, unknown = returns.fillna(0).cumsum().to_numpy(), returns.isna().cumsum().to_numpy()
    outcome = np.where(unknown[stop] == unknown[start], total[stop] - total[start], np.nan)
    # With a `last_close` of its own, the table may quote prices in other terms than the bars do.
    prices = table[_PRICES].mul((close / table["last_close"]).fillna(1), axis=0)
    if not 0.5 < np.median((prices["forecast"] / close).to_numpy() if len(table) else 1) < 2:
        raise DataError(
            f"{source} forecasts about {prices['forecast'].median():.4g} where {bars.symbol} closed near "
            f"{np.median(close):.4g}. Give prices, not returns or scaled values; "
            "or add the `last_close` that they start from."
        )
    _refuse((prices <= 0).any(axis=1), source, "a price is not above zero. Correct it, or delete the row.")
    ranges = prices[list(QUANTILES)]
    _refuse((ranges < ranges.cummax(axis=1)).any(axis=1), source, "its quantiles do not rise. Check their columns.")
    return table.assign(**prices, horizon=stop - start, last_close=close, actual=close * np.exp(outcome))


def load_outside_forecasts(spec: CompareSpec, stocks: list[Bars], taken: list[str]) -> pd.DataFrame:
    """`taken` are the names of the run's own models."""
    if spec.predictions is None:
        return pd.DataFrame(columns=COLUMNS)
    if not isinstance(spec.predictions, str | pd.DataFrame):
        raise SettingError(f"predictions should be a path or a DataFrame, not {spec.predictions!r:.40}.")
    given = Path(spec.predictions) if isinstance(spec.predictions, str) else spec.predictions
    table, source = read_forecasts(given, ["last_close", *QUANTILES, "p_up"])
    # The last close is always scored anew, so closecall's own predictions.csv can be given.
    table = table[table["model"] != NAIVE]
    table = table.assign(symbol=_match_symbols(table, stocks, source)).reindex(columns=COLUMNS)
    _refuse(table["model"].isin(taken), source, "its model has the name of one in this run. Rename it.")
    _refuse(
        table["target_date"] <= table["as_of"],
        source,
        "target_date is not after as_of, the last close that the forecast knew.",
    )
    _refuse(
        table.dropna(subset="symbol").duplicated(["symbol", "model", "as_of", "target_date"]),
        source,
        "it repeats an earlier forecast's model and dates. Keep one.",
    )
    parts = [_add_outcomes(table[table["symbol"] == bars.symbol], bars, source) for bars in stocks]
    if (matched := pd.concat(parts).dropna(subset="actual")).empty:
        raise DataError(f"No forecast in {source} has an outcome in these bars. Check its symbols and dates.")
    return matched.sort_values(["symbol", "model", "as_of", "horizon"], kind="stable", ignore_index=True)


def adapt_spec(spec: CompareSpec, outside: pd.DataFrame) -> CompareSpec:
    """Unless told otherwise, the test begins where the outside forecasts do, and looks as far ahead."""
    if outside.empty:
        return spec
    spec = replace(spec, horizon=spec.horizon or int(outside["horizon"].max()))
    if not (spec.test_start or spec.refit_dates):
        first = outside["as_of"].min()
        if spec.folds == 1:
            spec = replace(spec, refit_dates=(first.to_pydatetime(),))
        else:
            # Folds are cut from a date, so with intraday bars they begin on the next day.
            spec = replace(spec, test_start=(first + pd.Timedelta(days=1)).date())
    if BacktestSettings(**spec.backtest).horizon not in set(outside["horizon"]):
        spec = replace(spec, backtest=spec.backtest | {"horizon": int(outside["horizon"].min())})
    return spec


def keep_shared_dates(predictions: pd.DataFrame, first_run: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows for which every model has a forecast, so that all are scored on the same dates."""
    counts = first_run.groupby(_KEY).size()
    shared = counts.index[counts == first_run["model"].nunique()]
    if shared.empty:
        raise DataError("The models have no date and horizon in common. Score those that differ in runs of their own.")
    if lost := sorted(set(first_run["symbol"]) - set(shared.get_level_values("symbol"))):
        raise DataError(f"Not every model has forecasts for {lost[0]}. Add them, or leave that stock out of the bars.")
    return predictions[pd.MultiIndex.from_frame(predictions[_KEY]).isin(shared)].reset_index(drop=True)

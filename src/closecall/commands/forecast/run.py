"""The next closes, with the track record of the model that gives them."""

from pathlib import Path

import pandas as pd

from closecall.commands.common.evening import read_evening
from closecall.commands.common.function import command
from closecall.commands.common.notices import find_old_bars, measure_age
from closecall.commands.common.output import check_output
from closecall.commands.forecast.holdings import assess_holdings
from closecall.commands.forecast.journal import record_forecasts
from closecall.commands.forecast.outlook import Outlook
from closecall.commands.forecast.positions import match_holdings
from closecall.commands.forecast.reasons import rank_current
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.saved_model import apply_saved_model
from closecall.commands.forecast.spec import HOLDINGS_FILES, ForecastSpec
from closecall.commands.forecast.table import CURRENT, add_statuses
from closecall.commands.forecast.training import train_model
from closecall.core.parallel import use_workers
from closecall.data.cleaning.staleness import find_stale_stocks
from closecall.data.holdings import read_holdings
from closecall.data.skipped import Skipped
from closecall.forecasters.archive import save_model
from closecall.journal.live import LiveRecord


def _is_holdings_file(spec: ForecastSpec, skipped: Skipped) -> bool:
    """It may well lie among the price files."""
    return (
        isinstance(spec.holdings, str) and skipped.kind == "unreadable" and skipped.source == Path(spec.holdings).name
    )


def _join_dates(outlook: Outlook, current: pd.DataFrame, held: list[str]) -> pd.DataFrame:
    """Return the model's forecasts of the held stocks, on the test's dates and the latest."""
    tested = outlook.evaluation.predictions
    tested = tested[tested["symbol"].isin(held) & (tested["model"] == outlook.plan.models[0])]
    return pd.concat([tested, current[tested.columns]], ignore_index=True) if len(tested) else current


def run_forecast(spec: ForecastSpec) -> ForecastResult:
    """Returns:
        A ForecastResult, whose `forecast` table has the next closes.

    Example:
        >>> import closecall
        >>> from arch.data import sp500
        >>> result = closecall.forecast(sp500.load(), "ridge", horizon=5, start="2016-01-01")
        >>> result.forecast.query("model == 'ridge'")["horizon"].tolist()
        [1, 2, 3, 4, 5]
    """
    rows = None if spec.holdings is None else read_holdings(spec.holdings)
    if rows is not None:
        check_output(spec, spec.out, HOLDINGS_FILES)
    with use_workers(spec.jobs, spec.ray):
        evening = read_evening(spec)
        stocks, saved = evening.stocks, evening.saved
        positions, faults = match_holdings(rows or [], stocks)
        held = [position.bars.symbol for position in positions]
        outlook = apply_saved_model(spec, stocks, saved, held) if saved else train_model(spec, stocks, held)
    latest, skipped = outlook.latest, [each for each in evening.skipped if not _is_holdings_file(spec, each)]
    table = add_statuses(latest.forecast, find_stale_stocks(stocks), evening.early, skipped)
    current = table[(table["status"] == CURRENT) & (table["model"] == outlook.plan.models[0])]
    standing = rank_current(latest.scores, current["symbol"])
    names = {each.symbol or each.source: each.name for each in skipped} | {bars.symbol: bars.name for bars in stocks}
    table = table.assign(name=table["symbol"].map(names)).join(
        standing[["rank", "percentile"]].astype({"rank": "Int64"}), on="symbol"
    )
    levels, reasons = (
        each[each["symbol"].isin(current["symbol"])].reset_index(drop=True) for each in (latest.levels, latest.reasons)
    )
    holdings = None if rows is None else assess_holdings(positions, faults, _join_dates(outlook, current, held), levels)
    if spec.save:
        save_model(outlook.model, Path(spec.save))
    # Before the other files, which can all be made again.
    live = record_forecasts(Path(spec.out), table, levels, holdings, stocks, spec.end) if spec.out else LiveRecord()
    return ForecastResult(
        spec=spec,
        stocks=outlook.evaluation.stocks,
        plan=outlook.plan,
        evaluation=outlook.evaluation,
        forecast=table,
        model=outlook.model,
        saved_verdict=outlook.saved_verdict,
        skipped=skipped,
        levels=levels,
        reasons=reasons,
        standing=standing,
        holdings=holdings,
        early=evening.early,
        # With --end, the past was asked for.
        old_bars=[] if spec.end else find_old_bars(table[table["status"] == CURRENT], stocks),
        age=measure_age(saved, stocks) if saved else None,
        live=live,
    )


forecast = command(ForecastSpec)(run_forecast)

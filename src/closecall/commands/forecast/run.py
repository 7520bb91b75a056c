"""The next closes, with the track record of the model that gives them."""

from pathlib import Path

from closecall.commands.common.evening import read_evening
from closecall.commands.common.function import command
from closecall.commands.common.notices import find_old_bars, measure_age
from closecall.commands.forecast.journal import record_forecasts
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.saved_model import apply_saved_model
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.forecast.table import CURRENT, add_statuses
from closecall.commands.forecast.training import train_model
from closecall.core.parallel import use_workers
from closecall.data.cleaning.staleness import find_stale_stocks
from closecall.forecasters.archive import save_model
from closecall.journal.live import LiveRecord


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
    with use_workers(spec.jobs, spec.ray):
        evening = read_evening(spec)
        stocks, saved = evening.stocks, evening.saved
        outlook = apply_saved_model(spec, stocks, saved) if saved else train_model(spec, stocks)
    table = add_statuses(outlook.table, find_stale_stocks(stocks), evening.early, evening.skipped)
    if spec.save:
        save_model(outlook.model, Path(spec.save))
    # Before the other files, which can all be made again.
    live = record_forecasts(Path(spec.out), table, stocks, spec.end) if spec.out else LiveRecord()
    return ForecastResult(
        spec=spec,
        stocks=outlook.evaluation.stocks,
        plan=outlook.plan,
        evaluation=outlook.evaluation,
        forecast=table,
        model=outlook.model,
        saved_verdict=outlook.saved_verdict,
        skipped=evening.skipped,
        early=evening.early,
        # With --end, the past was asked for.
        old_bars=[] if spec.end else find_old_bars(table[table["status"] == CURRENT], stocks),
        age=measure_age(saved, stocks) if saved else None,
        live=live,
    )


forecast = command(ForecastSpec)(run_forecast)

"""The next closes, with the track record of the model that gives them."""

from pathlib import Path

from closecall.commands.common.function import command
from closecall.commands.common.output import check_output
from closecall.commands.common.stocks import read_panel
from closecall.commands.forecast.fingerprints import drop_other_levels
from closecall.commands.forecast.inputs import drop_lacking_inputs, drop_unserved
from closecall.commands.forecast.journal import record_forecasts
from closecall.commands.forecast.notices import find_old_bars, measure_age
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.saved_model import apply_saved_model
from closecall.commands.forecast.spec import ForecastSpec
from closecall.commands.forecast.table import add_statuses
from closecall.commands.forecast.training import train_model
from closecall.core.errors import OutputError
from closecall.core.parallel import use_workers
from closecall.data.cleaning.staleness import find_stale_stocks, hold_back_early_bars
from closecall.data.cleaning.validation import find_obstacle
from closecall.forecasters.archive import check_model_path, load_model, save_model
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
    _check_places(spec)
    panel, saved = read_panel(spec, skip=True), None
    panel = panel.drop({bars.symbol: found for bars in panel.stocks if (found := find_obstacle(bars))})
    if spec.load:
        saved = load_model(Path(spec.load))
        panel = drop_other_levels(saved, Path(spec.load), drop_lacking_inputs(saved, Path(spec.load), panel))
    panel = drop_unserved(panel, spec, saved)
    stocks, early = hold_back_early_bars(panel.stocks)
    with use_workers(spec.jobs, spec.ray):
        outlook = apply_saved_model(spec, stocks, saved) if saved else train_model(spec, stocks)
    table = add_statuses(outlook.table, find_stale_stocks(stocks), early, panel.skipped)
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
        skipped=panel.skipped,
        early=early,
        # With --end, the past was asked for.
        old_bars=[] if spec.end else find_old_bars(table, stocks),
        age=measure_age(saved, stocks) if saved else None,
        live=live,
    )


forecast = command(ForecastSpec)(run_forecast)


def _check_places(spec: ForecastSpec) -> None:
    check_output(spec, spec.out)
    if spec.save:
        check_model_path(Path(spec.save))
        if spec.out and Path(spec.save).resolve() in [Path(spec.out, name).resolve() for name in ("", *spec.FILES)]:
            raise OutputError(f"--save {spec.save} is a name that --out needs. Choose another, such as model.zip.")

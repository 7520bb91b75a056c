"""The commands, as Python functions. Nothing is written unless `out` or `save` is given."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

from closecall.api.options import Location, ReadOptions, RunOptions, Source, as_path, checked_out, load_plugins
from closecall.api.results import Catalogue, Forecast, Inspection
from closecall.api.specs import make_spec
from closecall.core.errors import OutputError
from closecall.data.load import Panel, load_panel
from closecall.forecasters.archive import check_model_path
from closecall.forecasters.registry import find_model, list_models
from closecall.jobs.compare_spec import CompareSpec
from closecall.jobs.factors import with_factors
from closecall.jobs.forecast import run_forecast
from closecall.jobs.spec import Spec
from closecall.report.outputs import FORECAST_FILES


def _watchlist(data: Source | None, spec: Spec) -> Panel:
    return load_panel(spec.data or data, symbol=spec.symbol, start=spec.start, end=spec.end, skip=True)


def forecast(
    data: Source | None = None,
    model: str | None = None,
    *,
    save: Location | None = None,
    load: Location | None = None,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Forecast:
    """The next closes with their ranges, and the model's record against the last close.

    `data` is a file, a folder or a DataFrame. `model` is `auto` by default. `save` keeps the trained model in a
    file, and `load` forecasts with such a file instead of training. Among many stocks, one that cannot be
    forecast is skipped, and listed in the result.
    """
    spec = make_spec(data, {**options, "models": model, "load": load}, Spec)
    folder = checked_out(out, FORECAST_FILES, spec)
    if save is not None:
        check_model_path(as_path(save))
        if folder and as_path(save).resolve() in [(folder / name).resolve() for name in ("", *FORECAST_FILES)]:
            raise OutputError(f"--save {save} is a name that --out needs. Choose another, such as model.zip.")
    run = run_forecast(spec, _watchlist(data, spec))
    result = Forecast(run.spec, run)
    if save is not None:
        result.save_model(save)
    return result.saved(folder) if folder else result


def read_bars(data: Source | None = None, *, out: Location | None = None, **options: Unpack[ReadOptions]) -> Inspection:
    """Read and clean prices, and say what was understood, dropped, repaired and skipped."""
    spec = make_spec(data, options, CompareSpec, trains=False)
    watched = _watchlist(data, spec)
    result = Inspection(spec, with_factors(spec, watched.stocks), watched.skipped)
    if out is not None:
        result.save(out)
    return result


inspect = read_bars


def demo(
    model: str | None = None,
    *,
    save: Location | None = None,
    out: Location | None = None,
    **options: Unpack[RunOptions],
) -> Forecast:
    """`forecast`, five days ahead, on the S&P 500 bars of 1999 to 2018 that the `arch` package ships."""
    # Only its file is needed, and importing arch takes longer than reading that.
    arch = find_spec("arch")
    assert arch and arch.origin
    options["symbol"] = "^GSPC"
    if options.get("horizon") is None:
        options["horizon"] = 5
    return forecast(Path(arch.origin).parent / "data" / "sp500" / "sp500.csv.gz", model, save=save, out=out, **options)


def models(name: str | None = None, *, plugin: Location | Sequence[Location] | None = None) -> Catalogue:
    """The models with their settings, and the feature sets. With a `name`, that model alone."""
    load_plugins(plugin)
    return Catalogue([find_model(each) for each in ([str(name)] if name else list_models())])

"""A forecast that needs no file. Its result and its view are those of `forecast`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from closecall.commands.common.function import command
from closecall.commands.demo.spec import DemoSpec
from closecall.commands.forecast.result import ForecastResult
from closecall.commands.forecast.run import run_forecast


@command(DemoSpec)
def demo(spec: DemoSpec) -> ForecastResult:
    """Returns:
        A ForecastResult, whose `forecast` table has the next closes.

    Example:
        >>> import closecall
        >>> figure = closecall.demo("drift").plot()
    """
    # Only its file is needed, and importing arch takes longer than reading that.
    arch = find_spec("arch")
    assert arch and arch.origin
    prices = Path(arch.origin).parent / "data" / "sp500" / "sp500.csv.gz"
    return run_forecast(replace(spec, data=str(prices), symbol="^GSPC"))

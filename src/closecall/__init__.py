"""Forecast a stock's next closes, with ranges that hold and a verdict against the last close."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from closecall.core.errors import CloseCallError

if TYPE_CHECKING:
    from closecall.api.commands import demo, forecast, inspect, models, read_bars
    from closecall.api.compare import compare
    from closecall.api.fetch import fetch
    from closecall.api.rank import rank
    from closecall.api.reproduce import reproduce
    from closecall.api.select import select
    from closecall.api.tune import tune

__all__ = [
    "CloseCallError",
    "compare",
    "demo",
    "fetch",
    "forecast",
    "inspect",
    "models",
    "rank",
    "read_bars",
    "reproduce",
    "select",
    "tune",
]
_OWN_MODULE = ("compare", "fetch", "rank", "reproduce", "select", "tune")


def __getattr__(name: str) -> Any:
    # The commands load pandas, which `closecall --help` should not wait for.
    if name in __all__:
        return getattr(import_module(f"closecall.api.{name if name in _OWN_MODULE else 'commands'}"), name)
    raise AttributeError(f"module 'closecall' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

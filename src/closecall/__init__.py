"""Forecast a stock's next closes, with ranges that hold and a verdict against the last close."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from closecall.core.errors import CloseCallError

if TYPE_CHECKING:
    from closecall.commands.compare.result import CompareResult
    from closecall.commands.compare.run import compare
    from closecall.commands.demo.run import demo
    from closecall.commands.fetch.result import FetchResult
    from closecall.commands.fetch.run import fetch
    from closecall.commands.forecast.result import ForecastResult
    from closecall.commands.forecast.run import forecast
    from closecall.commands.inspect.result import InspectResult
    from closecall.commands.inspect.run import inspect, read_bars
    from closecall.commands.models.result import ModelsResult
    from closecall.commands.models.run import models
    from closecall.commands.pretrain.result import PretrainResult
    from closecall.commands.pretrain.run import pretrain
    from closecall.commands.rank.result import RankResult
    from closecall.commands.rank.run import rank
    from closecall.commands.reproduce.result import ExportResult, ReproduceResult
    from closecall.commands.reproduce.run import reproduce
    from closecall.commands.select.result import SelectResult
    from closecall.commands.select.run import select
    from closecall.commands.sentiment.result import SentimentResult
    from closecall.commands.sentiment.run import sentiment
    from closecall.commands.tune.result import TuneResult
    from closecall.commands.tune.run import tune
    from closecall.webapp.launch import app

__all__ = [
    "CloseCallError", "CompareResult", "ExportResult", "FetchResult", "ForecastResult", "InspectResult", "ModelsResult",
    "PretrainResult", "RankResult", "ReproduceResult", "SelectResult", "SentimentResult", "TuneResult",
    "app", "compare", "demo", "fetch", "forecast", "inspect", "models", "pretrain", "rank", "read_bars", "reproduce",
    "select", "sentiment", "tune",
]  # fmt: skip
_COMMAND_OF = {"read_bars": "inspect", "ExportResult": "reproduce"}


def __getattr__(name: str) -> Any:
    # The commands load pandas, which `closecall --help` should not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'closecall' has no attribute {name!r}")
    if name == "app":
        return import_module("closecall.webapp.launch").app
    command = _COMMAND_OF.get(name, name.removesuffix("Result").lower())
    return getattr(import_module(f"closecall.commands.{command}.{'run' if name.islower() else 'result'}"), name)


def __dir__() -> list[str]:
    return __all__

"""Which settings a search varies, and over what. As written in TOML, each is a list of values or a range."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import Field, create_model, model_validator

from closecall.core.errors import SettingError, reject_name
from closecall.core.settings import Settings
from closecall.forecasters.learner import Span
from closecall.forecasters.registry import Model

Distributions = dict[str, BaseDistribution]
# A value for each searched setting.
Point = dict[str, Any]
EXAMPLE = "window = [5, 10, 20] or learning_rate = {low = 0.001, high = 0.01, log = true}"


class Range(Settings):
    low: float
    high: float
    log: bool = False
    step: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _is_searchable(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low = {self.low:g} should be below high = {self.high:g}. For one value, use --set")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("log = true needs a low above zero and no step. Change those, or drop log")
        steps = (self.high - self.low) / self.step if self.step else 0
        if abs(steps - round(steps)) > 1e-9:
            raise ValueError(f"steps of {self.step:g} from {self.low:g} miss high = {self.high:g}. Move one of them")
        return self


def get_default_space(model: Model) -> dict[str, Any]:
    return {name: asdict(values) if isinstance(values, Span) else list(values) for name, values in model.space.items()}


def parse_space(model: Model, written: Mapping[str, Any]) -> dict[str, Any]:
    """Return the space in one spelling, so that the order of its settings and values changes no result."""
    return {name: _parse_values(model, name, values) for name, values in sorted(written.items())}


def _parse_values(model: Model, name: str, values: Any) -> Any:
    if name not in model.settings.model_fields:
        raise reject_name(f"{model.name} setting in the space", name, model.settings.model_fields)
    field, kind = model.settings.model_fields[name], f"{model.name} space"
    # Rules between settings are left to each trial: heads = 3 may suit one width and not another.
    alone = create_model("Alone", __base__=Settings, **{name: Annotated[field.annotation, field]})  # type: ignore[call-overload]

    def parse(value: Any) -> Any:
        return getattr(alone.parse({name: value}, f"value in the {kind}:"), name)

    if isinstance(values, list | tuple) and values:
        return sorted({parse(value) for value in values}, key=lambda value: (value is None, value))
    if not isinstance(values, Mapping) or not {"low", "high"} <= values.keys():
        raise SettingError(f"The {kind} has {name} = {values!r}. Give a list or a range, as in {EXAMPLE}.")
    span = Range.parse(values, f"{name} range option")
    low, high = parse(span.low), parse(span.high)
    if isinstance(low, bool) or (isinstance(low, int) and (span.step or 1) % 1):
        raise SettingError(f"{name} takes whole values, which this range does not give. List them, as in {EXAMPLE}.")
    step = {"step": type(low)(span.step)} if span.step else {}
    return {"low": low, "high": high, "log": span.log, **step}


def list_ranges(space: Mapping[str, Any]) -> dict[str, Span]:
    return {name: Span(each["low"], each["high"]) for name, each in space.items() if not isinstance(each, list)}


def make_distributions(space: Mapping[str, Any]) -> Distributions:
    return {name: _make_distribution(values) for name, values in space.items()}


def _make_distribution(values: Any) -> BaseDistribution:
    if isinstance(values, list):
        return CategoricalDistribution(values)
    return IntDistribution(**values) if isinstance(values["low"], int) else FloatDistribution(**values)

"""Models by name. A built-in one is imported on first use, so that a run pays only for the libraries it needs."""

import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from closecall.core.errors import SettingError, is_built_in, reject_name
from closecall.core.settings import Settings
from closecall.forecasters import baselines, nets
from closecall.forecasters.learner import Learner, Space

NAIVE = "naive"
AUTO = "auto"
MARKET = "market"
L = TypeVar("L", bound=type[Learner[Any]])


@dataclass(frozen=True)
class Model:
    name: str
    summary: str
    settings: type[Settings]
    space: Space
    build: Callable[[Any], Learner[Any]]


_MODELS: dict[str, Model] = {}
_MODULES = {AUTO: "closecall.forecasters.auto.blend", MARKET: "closecall.forecasters.pretrained.model"} | {
    module.name.replace("_", "-"): f"{package.__name__}.{module.name}"
    for package in (baselines, nets)
    for module in pkgutil.iter_modules(package.__path__)
}


def is_reserved(name: str) -> bool:
    return name in _MODULES


def add_model(name: str, doc: str | None, settings: type[Settings], space: Space, build: Callable[..., Any]) -> None:
    if is_reserved(name) and not is_built_in(getattr(build, "keywords", {}).get("network", build)):
        raise SettingError(f"{name} is the name of a built-in model. Choose another.")
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise SettingError(f"A model cannot be named {name!r}. Use lower-case letters, digits and hyphens.")
    _MODELS[name] = Model(name, (doc or "").strip().partition("\n")[0], settings, space, build)


def register_learner(name: str, settings: type[Settings] = Settings) -> Callable[[L], L]:
    def register(learner: L) -> L:
        add_model(name, learner.__doc__, settings, learner.space, learner)
        return learner

    return register


def list_models() -> list[str]:
    return list(dict.fromkeys([NAIVE, *_MODULES, *_MODELS]))


def find_model(name: str) -> Model:
    if name in _MODULES:
        import_module(_MODULES[name])
    if name not in _MODELS:
        raise reject_name("model", name, list_models())
    return _MODELS[name]


def make_learner(name: str, settings: Mapping[str, Any], rows: int = 0) -> Learner[Any]:
    """Settings that are not given take the defaults for that many training rows."""
    model = find_model(name)
    defaults = model.settings.for_rows(rows) | model.settings.for_given(settings)
    return model.build(model.settings.parse({**defaults, **settings}, f"{name} setting"))

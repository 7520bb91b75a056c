"""Any regressor with scikit-learn's interface, as a model."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, create_model

from closecall.core.errors import SettingError, blame_user_code
from closecall.forecasters.learner import State
from closecall.forecasters.registry import add_model, is_reserved
from closecall.forecasters.tabular.learner import Split, TabularLearner, TabularSettings


@dataclass(frozen=True)
class Estimator(TabularLearner[TabularSettings]):
    estimator: Any
    name: str

    is_savable = False

    def learn(self, x: np.ndarray, y: np.ndarray, split: Split, seed: int) -> State:
        from sklearn.base import clone

        with blame_user_code(f"The estimator {self.name}", ""):
            own = clone(self.estimator).set_params(**self.settings.model_dump(exclude={"window"}))
            unseeded = [
                key for key, value in own.get_params().items() if key.endswith("random_state") and value is None
            ]
            return {"estimator": own.set_params(**dict.fromkeys(unseeded, seed)).fit(x, y)}

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        with blame_user_code(f"The estimator {self.name}", ""):
            return np.asarray(parameters["estimator"].predict(x), float).reshape(len(x))


def _parse_text(value: Any) -> Any:
    """The command line gives text."""
    with suppress(TypeError, ValueError):
        return json.loads(value)
    return value


def register_estimator(name: str, estimator: Any) -> None:
    """Make a scikit-learn regressor available as a model. Its plain parameters become the model's settings."""
    if isinstance(estimator, type) or not all(hasattr(estimator, each) for each in ("fit", "predict", "get_params")):
        raise SettingError(f"{estimator!r:.60} is no model. Give a name, or a scikit-learn regressor such as Lasso().")
    # A config has no way to write None.
    fields: dict[str, Any] = {
        key: (Annotated[Any, BeforeValidator(_parse_text)], Field(value, exclude_if=lambda each: each is None))
        for key, value in estimator.get_params().items()
        if isinstance(value, int | float | str | None) and value == value and not hasattr(TabularSettings, key)
        if key != "window"
    }
    settings = create_model("EstimatorSettings", __base__=TabularSettings, **fields)
    build = partial(Estimator, estimator=deepcopy(estimator), name=name)
    add_model(name, f"Your {type(estimator).__name__}.", settings, {"window": (1, 2, 5, 10, 20)}, build)


def name_estimators(models: Sequence[Any]) -> list[str]:
    """Register the estimators among some models' names, each under its class's name."""
    names = [model for model in models if isinstance(model, str)]
    for place, model in enumerate(models):
        if not isinstance(model, str):
            name = "-".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", type(model).__name__)).lower()
            name = f"my-{name}" if is_reserved(name) else name
            names.insert(place, name := f"{name}-{place + 1}" if name in names else name)
            register_estimator(name, model)
    return names

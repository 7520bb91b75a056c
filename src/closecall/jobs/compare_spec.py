"""Everything that decides a comparison. The `run.toml` of `compare` is one of these."""

from typing import Any

import pandas as pd
from pydantic import Field, InstanceOf

from closecall.forecasters.registry import NAIVE
from closecall.jobs.spec import Spec

# By name: a `model`, and its `features` and settings. See `jobs.variants`.
Variants = dict[str, dict[str, Any]]


class CompareSpec(Spec):
    variants: Variants = Field(default_factory=dict)
    seeds: int = Field(1, ge=1, le=100)
    baseline: str | None = None
    predictions: str | InstanceOf[pd.DataFrame] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        if self.models or not (self.variants or self.predictions is not None):
            return super().names
        return tuple(self.variants or [NAIVE])

    @property
    def is_experiment(self) -> bool:
        return bool(self.variants or self.baseline or self.seeds > 1)


COMPARE_ONLY = tuple(name for name in CompareSpec.model_fields if name not in Spec.model_fields)

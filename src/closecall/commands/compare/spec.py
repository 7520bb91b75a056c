from dataclasses import dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import inherit, option
from closecall.commands.common.spec import SCORE_FILES, RecipeSpec, RunSpec

VARIANT_FILES, MATRIX = ("variants.csv", "runs.csv"), "matrix.csv"


@dataclass(frozen=True, kw_only=True, eq=False)
class CompareSpec(RunSpec, RecipeSpec):
    """Score models on dates that they have not seen, and test each against the last close."""

    FILES = (*SCORE_FILES, *VARIANT_FILES)

    models: tuple[str, ...] = inherit(
        RunSpec, "models", name="models", help="Names, as in ridge,lstm. The default is auto, or else the variants."
    )
    variants: dict[str, dict[str, Any]] = option(
        'Models under names of your own, as in {"wide": {"model": "lstm", "units": 64}}.',
        {},
        fronts=("python", "config"),
    )
    seeds: int = option("Repeat each model with this many seeds, for a mean and a deviation.", 1, ge=1, le=100)
    baseline: str | None = option("The model or variant to test the others against.")
    predictions: Any = option(
        "Another tool's forecasts to score: a table of model, as_of, target_date and forecast.", form=forms.TABLE
    )
    matrix: bool = option("Also write matrix.csv: the inputs, outcomes and splits, for a model of your own.", False)
    chart_models: tuple[str, ...] = option(
        "The models to draw against the actual prices. The default is the best four.", (), forms.NAMES
    )

    @property
    def names(self) -> tuple[str, ...]:
        if self.models or not (self.variants or self.predictions is not None):
            return super().names
        return tuple(self.variants or ["naive"])

    @property
    def is_experiment(self) -> bool:
        return bool(self.variants or self.baseline or self.seeds > 1)

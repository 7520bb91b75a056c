"""The form of a study's file: its recipe, its stocks, and the figures that it published."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from closecall.commands.common.config import read_toml
from closecall.commands.common.forms import parse_day
from closecall.commands.common.variants import Variants, resolve_variants
from closecall.core.errors import reject_name
from closecall.core.settings import Settings
from closecall.core.text import Language
from closecall.forecasters.registry import AUTO, NAIVE, Model, find_model

Day = Annotated[date, BeforeValidator(parse_day)]
Score = Literal[
    "mse", "rmse", "mae", "mape", "msle", "r2", "direction", "ic", "sharpe",
    "mse_min_max", "mae_min_max", "mse_z_score", "mae_z_score", "r2_explained",
]  # fmt: skip
# By variant or search.
Figures = dict[str, dict[Score, float]]

# One network that learns the scaled price by plain Adam, with none of the trainer's own aids.
TEXTBOOK = {
    "target": "price",
    "scaling": "min-max",
    "learning_rate": 0.001,
    "patience": 0,
    "stop_on": "last",
    "seeds": 1,
    "shared_steps": 1,
    "sparsity": 0,
    "averaging": 0,
    "l2": 0,
    "gradient_clip": 0,
    "quantile_weight": 0,
}
IMPROVED, STEPS = "improved", ("step-target", "step-scaling", "step-stopping")
_FOLDER = Path(__file__).with_name("studies")


class Case(Settings):
    """One stock of a study. Each is trained on its own."""

    symbol: str
    start: Day
    end: Day
    # As the study counts them, if it does.
    rows: int | None = Field(None, ge=1)
    # Values that differ for this stock.
    variants: Variants = Field(default_factory=dict)
    published: Figures = Field(default_factory=dict)
    # The inputs that the study's committee rejected.
    rejected: tuple[str, ...] = ()

    @property
    def is_studied(self) -> bool:
        return True


class OwnCase(Case):
    """A stock of the user's, which the study says nothing of."""

    @property
    def is_studied(self) -> bool:
        return False


class Search(Settings):
    """A tuner. Its winner is scored as a variant, under the search's name."""

    variant: str
    search: str
    trials: int = Field(ge=1)
    particles: int | None = None
    literal: bool = False
    space: dict[str, Any]
    # For the trials alone. The winner is trained as its variant is.
    trial_settings: dict[str, Any] = Field(default_factory=dict)
    # Without any, all the study's.
    symbols: tuple[str, ...] = ()


class FunctionTests(Settings):
    runs: int = Field(30, ge=2, le=1000)
    dimensions: int = Field(10, ge=1, le=1000)
    evaluations: int = Field(3000, ge=20, le=1_000_000)


class Study(Settings):
    title: str
    scores: tuple[Score, ...] = Field(min_length=1)
    notes: dict[Language, str] = Field(default_factory=dict)
    # The test is the last `test_bars` bars, or else the last `test_share` of them.
    test_share: float = Field(0.2, gt=0, lt=1)
    test_bars: int | None = Field(None, ge=1)
    # The inputs of every variant that names none. With `committee`, the candidates that it votes on.
    features: str
    committee: bool = False
    # For every network, over the textbook trainer's settings.
    networks: dict[str, Any] = Field(default_factory=dict)
    variants: Variants = Field(min_length=1)
    # The network that the study is about. Without one, it is the first.
    main: str | None = None
    # For the networks that are trained closecall's way, over its defaults.
    improved: dict[str, Any] = Field(default_factory=dict)
    searches: dict[str, Search] = Field(default_factory=dict)
    functions: FunctionTests | None = None
    cases: tuple[Case, ...] = Field(min_length=1)
    # Published: each score's deviation over a variant's runs, and the value of a sweep that did best by a score.
    deviations: Figures = Field(default_factory=dict)
    best: dict[str, dict[Score, int | float]] = Field(default_factory=dict)
    # Smaller recipes by name. Each is laid over the tables above.
    budgets: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        symbols = [case.symbol for case in self.cases]
        if len(set(symbols)) < len(symbols):
            raise ValueError("two cases have the same symbol. Keep one of them")
        if taken := {AUTO, NAIVE, *self.variants} & {*self.searches} or {AUTO, NAIVE} & {*self.variants}:
            raise ValueError(f"the name {min(taken)} is taken. Give the variant or the search another")
        varied = [name for case in self.cases for name in case.variants]
        varied += [self.main] if self.main else []
        varied += [*self.deviations, *self.best, *(search.variant for search in self.searches.values())]
        for kind, names, known in (
            ("variant", varied, [*self.variants]),
            ("variant", [name for case in self.cases for name in case.published], [*self.variants, *self.searches]),
            ("stock", [symbol for search in self.searches.values() for symbol in search.symbols], symbols),
        ):
            if strangers := [name for name in names if name not in known]:
                raise reject_name(f"{kind} of this study", strangers[0], known)
        return self

    def build_variants(self, case: Case, features: str) -> Variants:
        """Make the variants for `compare`. What all share goes to those that name a model; the rest inherit it."""
        variants: Variants = {}
        for name, values in self.variants.items():
            own = values | case.variants.get(name, {})
            if own.get("model") not in variants:
                own = {"features": features} | (TEXTBOOK | self.networks if self.is_network(name) else {}) | own
            variants[name] = {"model": own["model"]} | own
        return variants

    def is_network(self, name: str) -> bool:
        return "epochs" in self.get_model(name).settings.model_fields

    @property
    def main_variant(self) -> str | None:
        """A sweep or a set of draws is no one network."""
        single = (
            name for name in self.variants if list not in map(type, resolve_variant(self.variants, name).values())
        )
        return next((name for name in single if self.is_network(name) and self.main in (None, name)), None)

    def get_model(self, name: str) -> Model:
        return find_model(resolve_variant(self.variants, name)["model"])


def resolve_variant(variants: Variants, name: str) -> dict[str, Any]:
    """Return a variant's values, with those that it takes from earlier ones."""
    return resolve_variants(variants, {})[name]


def list_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def find_study(name: str) -> Path:
    """Find one of ours by its name, or a user's own by its path."""
    ours = list_studies()
    if name.lower() not in ours and not name.lower().endswith(".toml"):
        raise reject_name("study", name, ours)
    return ours.get(name.lower(), Path(name))


def load_study(name: str) -> Study:
    return Study.parse(read_toml(find_study(name)), "study option")

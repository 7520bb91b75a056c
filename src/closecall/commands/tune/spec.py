from dataclasses import dataclass
from typing import Any

from closecall.commands.common import forms
from closecall.commands.common.options import CALL, CONFIG, inherit, option
from closecall.commands.common.spec import SCORE_FILES, RecipeSpec, RunSpec

DEFAULT_TRIALS = 30
# A budget that is given replaces the config's whole budget, and the layout that went with it.
_BUDGET = ("trials", "minutes", "paced_for")


@dataclass(frozen=True, kw_only=True, eq=False)
class TuneSpec(RunSpec, RecipeSpec):
    """Search a model's settings, then score the winner once on dates that the search never saw.

    The search is saved in the results' folder as it goes. One that was stopped goes on when it is run again.
    """

    FILES = ("best.toml", "trials.csv", *SCORE_FILES)

    models: tuple[str, ...] = inherit(RunSpec, "models", default=("lstm",), help="The model to tune.")
    search: str = option("One of dmpso, pso, random, bayes, hyperband and grid.", "dmpso")
    trials: int | None = option(
        f"Stop after this many. One trial is one fit. The default is {DEFAULT_TRIALS}, or the whole grid.",
        displaces=_BUDGET,
        ge=1,
        le=100_000,
    )
    minutes: float | None = option("Start no trial after this long.", displaces=_BUDGET, gt=0, le=1e6)
    space: dict[str, Any] | str | None = option(
        "What to search: a TOML file with lines such as window = [5, 10, 20], or in Python a dict. "
        "The default is the model's own.",
        form=forms.SPACE,
    )
    particles: int | None = option("The size of a swarm. The default leaves at least ten iterations.", ge=2, le=1000)
    literal: bool = option("Use the published form of dmpso, which drifts toward zero. It is for reproductions.", False)
    trial_seeds: int = option("How many networks a trial averages. The winner gets all its seeds.", 1, ge=1, le=100)
    trial_patience: int = option("The most epochs that a trial waits for a gain. The winner waits in full.", 4, ge=1)
    fresh: bool = option("Discard the saved search, and start again.", False, fronts=CALL)
    paced_for: int | None = option(
        "The number of trials that the search was laid out for, which a later budget does not change.",
        fronts=CONFIG,
        ge=1,
        le=100_000,
    )

"""Everything that decides a search. The `run.toml` of `tune` is one of these."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from closecall.core.errors import reject_name
from closecall.jobs.spec import Spec
from closecall.search.methods import NAMES, SWARMS

DEFAULT_TRIALS = 30


class TuneSpec(Spec):
    models: tuple[str, ...] = ("lstm",)
    search: str = "dmpso"
    trials: int | None = Field(None, ge=1, le=100_000)
    minutes: float | None = Field(None, gt=0, le=1e6)
    # The number of trials that the search was laid out for, which a later, larger budget does not change.
    paced_for: int | None = Field(None, ge=1, le=100_000)
    particles: int | None = Field(None, ge=2, le=1000)
    literal: bool = False
    # A trial only has to rank its point, so it gets at most these `seeds` and this `patience`. The winner gets all.
    trial_seeds: int = Field(1, ge=1, le=100)
    trial_patience: int = Field(4, ge=1)
    # Without one, the model's own.
    space: dict[str, Any] | None = None

    @field_validator("search")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.lower() not in NAMES:
            raise reject_name("search", name, NAMES)
        return name.lower()

    @model_validator(mode="after")
    def _options_suit_search(self) -> Self:
        if self.literal and self.search != "dmpso":
            raise ValueError(f"--literal is a form of dmpso, not of {self.search}. Drop it")
        if self.particles and self.search not in SWARMS:
            raise ValueError(f"--particles sizes a swarm, and {self.search} has none. Drop it")
        return self

"""The settings of pretraining. Reading them loads no JAX."""

from pydantic import Field

from closecall.core.settings import Settings

# A round is what is run at once on the device, and what the progress bar counts.
STEPS_A_ROUND = 50
# The defaults for going on from weights that have already learnt from a market.
FINE_TUNING = {"learning_rate": 0.0001, "weight_decay": 0, "batch_size": 256, "epochs": 1}


class PretrainSettings(Settings):
    members: int = Field(3, ge=1, le=32, description="networks that are averaged, each from its own random start")
    units: int = Field(128, ge=1, le=2048, description="in each of the two hidden layers")
    rounds: int = Field(250, ge=1, le=1_000_000, description=f"the most that are run, of {STEPS_A_ROUND} batches each")
    epochs: float = Field(3, gt=0, le=1000, description="the most passes over the bars, which ends a small run sooner")
    batch_size: int = Field(1024, ge=1, le=65_536)
    learning_rate: float = Field(0.003, gt=0, le=1, description="at its peak")
    weight_decay: float = Field(0.35, ge=0, le=10)
    half_life: float = Field(4, ge=0.1, le=1000, description="the age, in years, at which a bar is drawn half as often")

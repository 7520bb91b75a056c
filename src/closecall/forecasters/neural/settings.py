"""The settings of the one trainer. Each network adds those of its own shape."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from closecall.core.settings import Settings
from closecall.forecasters.learner import MANY_ROWS, VALIDATION_SHARE, Space, Span
from closecall.forecasters.neural.pretrained import NetworkFile, load_network
from closecall.forecasters.pretrained.weights_setting import NONE
from closecall.forecasters.scaling import Scaling

Window = Annotated[int, Field(ge=1, le=2000, description="bars that a forecast reads, at least")]
L2 = Annotated[float, Field(ge=0, description="adds l2 * weight to each gradient")]
Sparsity = Annotated[float, Field(ge=0, description="pull of each input's gate toward zero; 0 removes the gates")]
Seeds = Annotated[int, Field(ge=1, le=100, description="networks trained and averaged")]
Width = Annotated[int, Field(ge=1, le=2048)]
Depth = Annotated[int, Field(ge=1, le=12)]
Dropout = Annotated[float, Field(ge=0, lt=1)]

# These also decide what a trained network reads and gives.
_READING = ("shared_steps", "within_window", "quantile_weight", "seeds")
TRAINING_SPACE: Space = {"window": (5, 10, 20, 40), "learning_rate": Span(5e-4, 2e-2, log=True)}


class TrainingSettings(Settings):
    window: Window = 16
    shared_steps: int = Field(16, ge=1, le=512, description="steps of each sequence that give a loss; 1 is textbook")
    within_window: bool = Field(False, description="share steps only in the window's later half, and read no more")
    batch_size: int = Field(128, ge=1, le=8192, description="forecasts in a batch")
    epochs: int = Field(
        60, ge=0, le=100_000, description="most passes over the training rows; 0 keeps `weights` as they are"
    )
    patience: int = Field(10, ge=0, description="epochs without gain before stopping; 0 never stops")
    stop_on: Literal["loss", "mse", "mae", "last"] = Field("loss", description="picks the epoch that is kept")
    learning_rate: float = Field(0.005, gt=0, description="Adam's")
    decay: float = Field(1.0, gt=0, le=1, description="multiplies the rate every decay_every epochs")
    decay_every: int = Field(10, ge=1, description="epochs")
    l2: L2 = 2e-3
    sparsity: Sparsity = 3e-3
    averaging: float = Field(0.95, ge=0, lt=1, description="memory of the running average of weights that is kept")
    gradient_clip: float = Field(1.0, ge=0, description="largest gradient norm; 0 never clips")
    quantile_weight: float = Field(1.0, ge=0, description="weight of the quantile loss; 0 trains on MSE alone")
    seeds: Seeds = 4
    target: Literal["return", "price"] = Field("return", description="return over volatility, or the scaled price")
    scaling: Scaling = Field("clipped", description="of the inputs and of a price target")
    validation: float = Field(VALIDATION_SHARE, gt=0, le=0.5, description="share of training dates held out")
    weights: NetworkFile = Field(NONE, description="to start from: a file that `closecall pretrain --model` saved")

    @classmethod
    def for_rows(cls, rows: int) -> dict[str, Any]:
        if rows < MANY_ROWS:
            return {}
        # More rows bear weaker penalties, and fill an epoch with so many steps that few epochs are needed.
        batch = min(1 << (rows // 100).bit_length(), 2048)
        return {"batch_size": batch, "epochs": 20, "patience": 3, "learning_rate": 0.003, "l2": 3e-4, "sparsity": 3e-4}

    @classmethod
    def for_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Pretrained weights bring their shape, and are only nudged: a penalty would undo what they have learnt."""
        if given.get("weights", NONE) == NONE:
            return {}
        stored = load_network(str(given["weights"])).facts.settings
        shape = select_architecture(stored) | {name: stored[name] for name in _READING if name in stored}
        own = {name: value for name, value in shape.items() if name in cls.model_fields}
        return own | {"learning_rate": 3e-4, "l2": 0, "sparsity": 0}


def select_architecture(values: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out all that only says how a network is trained."""
    return {
        name: value for name, value in values.items() if name == "window" or name not in TrainingSettings.model_fields
    }


ATTENTION_SPACE: Space = {**TRAINING_SPACE, "width": (16, 32, 64), "heads": (1, 2, 4), "layers": (1, 2)}


class AttentionSettings(TrainingSettings):
    window: Window = 10
    layers: Depth = Field(1, description="of the encoder")
    width: Width = Field(16, description="of the embedding")
    heads: int = Field(2, ge=1, description="of attention")
    feedforward: Width = Field(32, description="width of the feed-forward layers")
    dropout: Dropout = Field(0.0, description="share dropped after each block")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            fitting = ", ".join(str(heads) for heads in range(1, 17) if self.width % heads == 0)
            raise ValueError(f"heads = {self.heads} does not divide width = {self.width}. Use one of {fitting}")
        return self

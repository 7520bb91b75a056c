"""A vintage is a set of weights with the last date that it has seen. It is stored as one safetensors file."""

import datetime
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from closecall.core.errors import ModelFileError
from closecall.core.weights_file import read_weights, write_weights
from closecall.forecasters.pretrained.network import KNOTS, LEVELS, RANKER, split_members, weight_shapes

SHIPPED = Path(__file__).with_name("weights")
# A network that has learnt from fewer bars may have learnt them by heart.
TRUSTED_BARS = 1_000_000
_KEY, _OFFSETS = "closecall-vintage", "offsets"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Record(_Frozen):
    """How a vintage did on one market at one horizon, on dates after those it has seen. Shares are fractions."""

    market: str
    horizon: int
    first_date: datetime.date
    last_date: datetime.date
    stocks: int
    dates: int
    rows: int
    # One less its mean squared error over the last close's, on log returns.
    skill: float
    # The same without forecasts made from a close at a limit, which cannot be traded; None if no others were made.
    skill_without_limits: float | None
    right_directions: float
    coverage80: float
    pinball: float


class Metadata(_Frozen):
    format: Literal[1] = 1
    # No input and no outcome that it learnt from is later than this.
    seen_until: datetime.date
    inputs: tuple[str, ...]
    # Those whose stocks it learnt from.
    markets: tuple[str, ...]
    stocks: int
    bars: int
    seed: int
    settings: dict[str, int | float]
    # The percentiles of its score over its last years, from 0 to 100: of other stocks, and of A-shares.
    percentiles: tuple[tuple[float, ...], tuple[float, ...]]
    records: tuple[Record, ...] = ()

    @property
    def trusted_markets(self) -> tuple[str, ...]:
        """Those on which it is used before it has shown anything."""
        return self.markets if self.bars >= TRUSTED_BARS else ()


@dataclass(frozen=True)
class Vintage:
    # Each array has the members of the ensemble on its first axis.
    weights: Mapping[str, np.ndarray]
    # (2, KNOTS * LEVELS): what calibration adds to the quantiles of other stocks, and of A-shares.
    offsets: np.ndarray
    metadata: Metadata

    def __post_init__(self) -> None:
        members, _, units = self.weights["first"].shape
        both = (weight_shapes(len(self.metadata.inputs), units, prefix) for prefix in ("", RANKER))
        shapes = {name: (members, *shape) for own in both for name, shape in own.items()}
        shapes[_OFFSETS] = (2, len(KNOTS) * len(LEVELS))
        if not members or shapes != {name: array.shape for name, array in self.arrays.items()}:
            raise ValueError("its arrays do not fit the network")
        if not all(np.isfinite(array).all() for array in self.arrays.values()):
            raise ValueError("some weights are not numbers")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], metadata: Metadata) -> "Vintage":
        return cls({name: array for name, array in arrays.items() if name != _OFFSETS}, arrays[_OFFSETS], metadata)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """With the metadata, these are all there is to store."""
        return {**self.weights, _OFFSETS: self.offsets}

    @cached_property
    def members(self) -> list[dict[str, np.ndarray]]:
        return split_members({name: array.astype(float) for name, array in self.weights.items()})

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256(str(self.seen_until).encode())
        for _, array in sorted(self.arrays.items()):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def __reduce__(self) -> tuple[type["Vintage"], tuple[object, ...]]:
        # Without the cached `members`, which would triple what goes to another process.
        return Vintage, (self.weights, self.offsets, self.metadata)

    @property
    def seen_until(self) -> np.datetime64:
        return np.datetime64(self.metadata.seen_until, "D")


def save_vintage(vintage: Vintage, path: Path) -> None:
    write_weights(path, _KEY, vintage.metadata.model_dump_json(), vintage.arrays)


def load_vintage(path: Path) -> Vintage:
    with reading_weights(path):
        text, arrays = read_weights(path, _KEY)
        return Vintage.from_arrays(arrays, Metadata.model_validate_json(text))


@contextmanager
def reading_weights(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise ModelFileError(f"{path} does not exist. Check the path, or pretrain a network and save it.") from error
    except (OSError, KeyError, TypeError, ValueError) as error:
        detail = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise ModelFileError(
            f"{path} is damaged, or holds no pretrained network ({detail}). Restore it, or pretrain it again."
        ) from error


@cache
def load_shipped() -> tuple[Vintage, ...]:
    """Load the vintages that come with the package, oldest first."""
    return tuple(sorted(map(load_vintage, SHIPPED.glob("*.safetensors")), key=lambda each: each.metadata.seen_until))


def choose_vintages(vintages: Sequence[Vintage], dates: np.ndarray) -> np.ndarray:
    """Return, for each close, the position of the latest vintage that saw nothing after it, or -1 if all did."""
    ends = np.array([each.seen_until for each in vintages], "datetime64[D]")
    order = np.argsort(ends, kind="stable")
    return np.append(-1, order)[np.searchsorted(ends[order], dates.astype("datetime64[D]"), side="right")]

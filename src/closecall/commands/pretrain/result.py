from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.result import Result
from closecall.commands.pretrain.spec import PretrainSpec
from closecall.data.skipped import Skipped
from closecall.forecasters.neural.pretrained import NetworkFacts
from closecall.forecasters.pretrained.vintages import Metadata, Record


@dataclass(frozen=True, repr=False, eq=False)
class PretrainResult(Result):
    """What a network has learnt from, and how it did afterwards.

    Attributes:
        skipped: The files that could not be used, each with its `reason`.
    """

    spec: PretrainSpec
    metadata: Metadata | NetworkFacts
    skipped: list[Skipped]

    @property
    def record(self) -> pd.DataFrame:
        """Its scores on the bars after `end`, by market and horizon. It is empty if there were none."""
        return pd.DataFrame([each.model_dump() for each in self.metadata.records], columns=list(Record.model_fields))

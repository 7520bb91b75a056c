from dataclasses import dataclass

import pandas as pd

from closecall.commands.common.result import Result
from closecall.features.catalogue import SETS
from closecall.forecasters.registry import Model


@dataclass(frozen=True, repr=False, eq=False)
class ModelsResult(Result):
    """The models and features that can be named."""

    listed: list[Model]

    @property
    def models(self) -> pd.DataFrame:
        """Each model, with a line on what it is."""
        return pd.DataFrame([(model.name, model.summary) for model in self.listed], columns=["model", "summary"])

    @property
    def settings(self) -> pd.DataFrame:
        """Each model's settings, with their defaults and the values that `tune` searches."""
        rows = [
            (model.name, name, field.default, field.description, str(model.space.get(name, "")))
            for model in self.listed
            for name, field in model.settings.model_fields.items()
        ]
        return pd.DataFrame(rows, columns=["model", "setting", "default", "meaning", "search"], dtype=object)

    @property
    def feature_sets(self) -> pd.DataFrame:
        """The sets that `features` takes, with their parts."""
        rows = [(name, parts.replace(",", ", ")) for name, parts in SETS.items()]
        return pd.DataFrame(rows, columns=["set", "features"])

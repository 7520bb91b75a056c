from typing import Any

import numpy as np
from pydantic import Field

from closecall.core.parallel import checkpoint
from closecall.forecasters.learner import MANY_ROWS, Span, State
from closecall.forecasters.registry import register_learner
from closecall.forecasters.tabular.learner import Split, TabularLearner, TabularSettings
from closecall.forecasters.tabular.trees import Tree, pack, sum_trees


class BoostingSettings(TabularSettings):
    trees: int = Field(500, ge=1, le=10_000, description="at most; the later training rows decide how many")
    leaves: int = Field(8, ge=2, le=512, description="of each tree")
    leaf_size: int = Field(40, ge=1, description="fewest rows in a leaf")
    learning_rate: float = Field(0.05, gt=0, le=1, description="the weight of each tree")
    column_share: float = Field(0.7, gt=0, le=1, description="of the columns that each tree sees")
    l2: float = Field(20.0, ge=0, description="the penalty on leaf values")

    @classmethod
    def for_rows(cls, rows: int) -> dict[str, Any]:
        larger = {"leaves": 31, "leaf_size": min(rows // 300, 1000), "column_share": 0.3, "l2": 100}
        return larger if rows >= MANY_ROWS else {}


@register_learner("lightgbm", BoostingSettings)
class LightGBM(TabularLearner[BoostingSettings]):
    """Boosted trees, by LightGBM."""

    spans = (3, 10, 20, 60)
    space = {
        "leaves": Span(2, 64, log=True),
        "leaf_size": Span(10, 300, log=True),
        "learning_rate": Span(0.01, 0.2, log=True),
        "column_share": Span(0.3, 1),
    }

    def _make_options(self, seed: int) -> dict[str, Any]:
        settings = self.settings
        return {
            "num_leaves": settings.leaves,
            "min_data_in_leaf": settings.leaf_size,
            "learning_rate": settings.learning_rate,
            "feature_fraction": settings.column_share,
            "lambda_l2": settings.l2,
            "bagging_fraction": 0.7,
            "bagging_freq": 1,
            "max_bin": 31,
            "boost_from_average": False,
            "seed": seed,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }

    def prepare(self, x: np.ndarray, seed: int) -> Any:
        import lightgbm

        return lightgbm.Dataset(x, params=self._make_options(seed)).construct()

    def learn(self, x: Any, y: np.ndarray, split: Split, seed: int) -> State:
        import lightgbm

        options = self._make_options(seed)
        parts = (np.flatnonzero(part) for part in (np.ones(len(y), bool), *split))
        whole, earlier, later = (x.subset(rows.tolist()).construct().set_label(y[rows]) for rows in parts)
        callbacks: list[Any] = [lambda _: checkpoint(), lightgbm.early_stopping(30, verbose=False)]
        trial = lightgbm.train(options, earlier, self.settings.trees, valid_sets=[later], callbacks=callbacks)
        final = lightgbm.train(options, whole, max(trial.best_iteration, 1), callbacks=callbacks[:1])
        return pack(flatten_tree(tree["tree_structure"]) for tree in final.dump_model()["tree_info"])

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        return sum_trees(parameters, x)


def flatten_tree(root: dict[str, Any]) -> Tree:
    nodes, entries = [root], []
    for node in nodes:
        if "leaf_value" in node:
            entries.append((-1, -1, 0, 0.0, float(node["leaf_value"])))
        else:
            entries.append((len(nodes), len(nodes) + 1, node["split_feature"], float(node["threshold"]), 0.0))
            nodes += [node["left_child"], node["right_child"]]
    return Tree(*map(np.array, zip(*entries, strict=True)))

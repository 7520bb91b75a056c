import numpy as np
from pydantic import Field

from closecall.core.parallel import checkpoint
from closecall.forecasters.learner import Span, State
from closecall.forecasters.registry import register_learner
from closecall.forecasters.tabular.learner import Split, TabularLearner, TabularSettings
from closecall.forecasters.tabular.trees import Tree, pack, sum_trees

# Rows drawn for each tree, at most. It keeps a forest on many stocks quick and small.
_MOST_ROWS = 20_000
_TREES_AT_ONCE = 10


class ForestSettings(TabularSettings):
    trees: int = Field(100, ge=1, le=5000, description="in the forest")
    leaf_size: int = Field(40, ge=1, description="fewest rows in a leaf")
    column_share: float = Field(0.4, gt=0, le=1, description="of the columns tried at each split")


@register_learner("random-forest", ForestSettings)
class RandomForest(TabularLearner[ForestSettings]):
    """A random forest, by scikit-learn."""

    spans = (3, 10, 20, 60)
    space = {"window": (1, 2, 5, 10), "leaf_size": Span(5, 300, log=True), "column_share": Span(0.1, 1)}

    def learn(self, x: np.ndarray, y: np.ndarray, split: Split, seed: int) -> State:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            min_samples_leaf=self.settings.leaf_size,
            max_features=self.settings.column_share,
            max_samples=min(len(x), _MOST_ROWS),
            random_state=seed,
            warm_start=True,
        )
        # A few trees at a time give the same forest, and can be stopped.
        for trees in (*range(_TREES_AT_ONCE, self.settings.trees, _TREES_AT_ONCE), self.settings.trees):
            checkpoint()
            forest.set_params(n_estimators=trees).fit(x, y)
        return pack(
            Tree(tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.value.ravel())
            for tree in (each.tree_ for each in forest.estimators_)
        )

    def apply(self, parameters: State, x: np.ndarray) -> np.ndarray:
        return sum_trees(parameters, x) / len(parameters["roots"])

"""Fitted trees as plain arrays. A saved model then needs neither pickle nor the library that grew them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from closecall.forecasters.learner import State


class Tree(NamedTuple):
    """One entry a node, the root first and children after their parents. A leaf's children are -1."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


def pack(trees: Iterable[Tree]) -> State:
    trees = list(trees)
    sizes = np.array([len(tree.left) for tree in trees])
    nodes = {name: np.concatenate(parts) for name, parts in zip(Tree._fields, zip(*trees, strict=True), strict=True)}
    return {"roots": sizes.cumsum() - sizes, **nodes}


def sum_of_trees(packed: State, x: np.ndarray) -> np.ndarray:
    total = np.zeros(len(x))
    for root in packed["roots"]:
        node, walking = np.full(len(x), root), np.arange(len(x))
        # Asking for a later node, not just any, means that even a damaged tree cannot loop.
        while len(walking := walking[packed["left"][node[walking]] + root > node[walking]]):
            at = node[walking]
            goes_left = x[walking, packed["feature"][at]] <= packed["threshold"][at]
            node[walking] = np.maximum(root + np.where(goes_left, packed["left"][at], packed["right"][at]), at + 1)
        total += packed["value"][node]
    return total

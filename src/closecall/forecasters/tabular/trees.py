"""Fitted trees as plain arrays. A saved model then needs neither pickle nor the library that grew them."""

from collections.abc import Iterable
from itertools import pairwise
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


def sum_trees(packed: State, x: np.ndarray) -> np.ndarray:
    left, right, feature, value = (packed[name].tolist() for name in ("left", "right", "feature", "value"))
    columns, total, roots = np.ascontiguousarray(x.T), np.zeros(len(x)), packed["roots"].tolist()
    for root, end in pairwise([*roots, len(left)]):
        # One pass in order hands each node's rows to its children, so even a damaged tree cannot loop.
        rows_at = {root: np.arange(len(x))}
        for node in range(root, end):
            if (rows := rows_at.pop(node, None)) is None or not len(rows):
                continue
            if left[node] < 0:
                total[rows] += value[node]
            else:
                goes_left = columns[feature[node]][rows] <= packed["threshold"][node]
                rows_at[root + left[node]], rows_at[root + right[node]] = rows[goes_left], rows[~goes_left]
    return total

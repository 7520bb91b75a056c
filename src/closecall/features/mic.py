"""The maximal information coefficient.

`approximate` is the estimator of Reshef et al. (Science 334, 2011): split one axis into equal counts, find the best
columns on the other by dynamic programming, then swap the axes. `equicharacteristic` is MICe, which lets only the
axis with fewer parts be optimised, and so finds less in noise.
"""

from typing import Literal

import numpy as np
from scipy.special import xlogy

Estimator = Literal["approximate", "equicharacteristic"]


def _find_run_edges(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def _equipartition(edges: np.ndarray, parts: int) -> np.ndarray:
    """Return the edges of at most `parts` parts, as equal in count as they can be without splitting a run."""
    # A run joins a part if that brings the part nearer to its fair share, which is if its middle lies within it.
    middles, chosen = (edges[:-1] + edges[1:]) / 2, [0]
    while chosen[-1] < len(middles):
        start = edges[chosen[-1]]
        share = (edges[-1] - start) / (parts - len(chosen) + 1)
        chosen.append(max(int(middles.searchsorted(start + share)), chosen[-1] + 1))
    return edges[chosen]


def _find_clump_edges(rows: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Return the only cuts worth trying: never inside a stretch of one row, and never between tied points."""
    lowest, highest = np.minimum.reduceat(rows, ties[:-1]), np.maximum.reduceat(rows, ties[:-1])
    return ties[_find_run_edges(np.where(lowest == highest, lowest, -1 - np.arange(len(lowest))))]


def _maximize_information(rows: np.ndarray, cuts: np.ndarray, columns: int) -> np.ndarray:
    """Return the most mutual information with `rows` that 2, 3, ... `columns` columns between `cuts` can have."""
    counts = np.zeros((rows.max() + 1, len(cuts)), int)
    np.add.at(counts, (rows, np.repeat(np.arange(1, len(cuts)), np.diff(cuts))), 1)
    count_log_count = xlogy(np.arange(len(rows) + 1), np.arange(len(rows) + 1))

    def pair_up(totals: np.ndarray) -> np.ndarray:
        return count_log_count[np.abs(totals[:, None] - totals)]

    # A column's count times its entropy. These add up over columns, so the least total is a shortest path.
    cost = pair_up(cuts) - sum(map(pair_up, counts.cumsum(axis=1)))
    cost[np.triu_indices(len(cuts), 1)] = np.inf
    least, information = cost[:, 0], []
    for _ in range(columns - 1):
        least = (cost + least).min(axis=1)
        information.append((cost[-1, 0] - least[-1]) / len(rows))
    return np.array(information)


def _score_grids(x: np.ndarray, y: np.ndarray, cells: float, clumps: int, estimator: Estimator) -> np.ndarray:
    """Return the normalised scores with equal counts on y, indexed by (rows - 2, columns - 2)."""
    by_x, by_y = np.argsort(x), np.argsort(y)
    x_ties, y_ties, y_ranks = _find_run_edges(x[by_x]), _find_run_edges(y[by_y]), np.argsort(by_y)[by_x]
    most = int(cells / 2)
    scores = np.full((most - 1, most - 1), np.nan)
    for parts in range(2, most + 1):
        sizes, columns = np.diff(_equipartition(y_ties, parts)), int(cells / parts)
        rows = np.repeat(np.arange(len(sizes)), sizes)[y_ranks]
        cuts = _find_clump_edges(rows, x_ties)
        if len(cuts) - 1 > clumps * columns:
            cuts = _equipartition(cuts, clumps * columns)
        if estimator == "equicharacteristic":
            columns = min(columns, parts)
        ceiling = np.log(np.minimum(np.arange(2, columns + 1), max(len(sizes), 2)))
        scores[parts - 2, : columns - 1] = _maximize_information(rows, cuts, columns) / ceiling
    return scores


def compute_characteristic_matrix(
    x: np.ndarray, y: np.ndarray, cells: float | None = None, clumps: int = 15, estimator: Estimator = "approximate"
) -> np.ndarray:
    """Return the score of each grid of at most `cells` cells (by default n^0.6), NaN for larger grids.

    For each column allowed, at most `clumps` places to cut are tried.
    """
    cells = max(min(cells, len(x)) if cells else len(x) ** 0.6, 4)
    even_y, even_x = _score_grids(x, y, cells, clumps, estimator), _score_grids(y, x, cells, clumps, estimator).T
    if estimator == "equicharacteristic":
        # Each grid is scored one way only, and a square one has its equal counts on x.
        np.fill_diagonal(even_y, np.nan)
    return np.fmax(even_y, even_x)


def mic(
    x: np.ndarray, y: np.ndarray, cells: float | None = None, clumps: int = 15, estimator: Estimator = "approximate"
) -> float:
    """Score a relation from 0 for none to 1 for a noiseless one of any shape."""
    return float(np.nanmax(compute_characteristic_matrix(x, y, cells, clumps, estimator)))

"""Whether an input says more about the next return than chance would.

A vote only ranks, so it passes most of any set, even of pure noise. Here each input is tested: as a slope, as a
curve, through its recent past, and multiplied by another. Every term is tested against the next bar alone, whose
surprises do not overlap, so a slowly drifting input gains nothing by its persistence. Summing an input over the
horizon stands in for summing the returns (Hodrick, 1992).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri

from closecall.features.dataset import Dataset

_LAGS, _SPANS, _WAVES, _TAIL = (1, 2, 3, 4), (3, 5, 10, 20), np.arange(2, 9), 0.1
# The chance that any product of two useless inputs passes.
_PRODUCT_LEVEL = 0.05
_SHORTLIST = 30
# A term with this share of the best one's evidence is as good, for all that the data can tell.
_AS_GOOD = 0.8


@dataclass(frozen=True)
class Effects:
    """For each input, whether it shows an effect."""

    alone: np.ndarray
    # Beyond the stronger effects of other inputs.
    added: np.ndarray


def standardize(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(axis=0)
    return centred / np.where(np.ptp(values, axis=0) > 0, centred.std(axis=0), np.inf)


def squash(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a column around its median over `rows`, with wild values drawn in. An unknown value becomes zero."""
    known = values[rows][np.isfinite(values[rows])].astype(float)
    distances = np.abs(known - (centre := np.median(known)))
    return np.nan_to_num(np.tanh((values - centre) / (4 * np.median(distances[distances > 0]))))


def _build_terms(data: Dataset, rows: np.ndarray, column: int) -> np.ndarray:
    """Return (terms, rows): first the latest value and its shortest sum, which also enter the products."""
    values, first = squash(data.matrix[:, column], rows), data.first[rows]
    total = np.concatenate([[0], values.cumsum()])
    spans = sorted({*_SPANS, max(data.horizon, _SPANS[0])})
    sums = [total[rows + 1] - total[np.maximum(rows + 1 - span, first)] for span in spans]
    lags = [values[np.maximum(rows - lag, first)] for lag in _LAGS]
    place = pd.Series(values[rows]).rank(pct=True).to_numpy(np.float32)
    curves = [*np.cos(np.pi * _WAVES[:, None] * place), place < _TAIL, place > 1 - _TAIL]
    return standardize(np.array([values[rows], *sums, *lags, *curves]).T).T.astype(np.float32)


def _measure_evidence(terms: np.ndarray, unexplained: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Return each term's squared t statistic. Stocks move together, so each date counts once."""
    by_date = terms * unexplained
    if len(days) < len(unexplained):
        by_date = np.add.reduceat(by_date, days, axis=1)
    # The robust variance is itself noisy for a rare event, so it may only add to the plain one.
    variance = np.maximum(np.einsum("ij,ij->i", by_date, by_date), unexplained @ unexplained + 1e-6)
    return by_date.sum(axis=1) ** 2 / variance


def _shortlist_products(factors: np.ndarray, unexplained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest products of two factors, and which two. Only these are ever built."""
    squares = factors * factors
    rough = np.triu(((factors * unexplained) @ factors.T) ** 2 / (squares @ squares.T + 1e-6), 1)
    pairs = np.column_stack(np.unravel_index(np.argsort(-rough, axis=None)[:_SHORTLIST], rough.shape))
    return standardize((factors[pairs[:, 0]] * factors[pairs[:, 1]]).T).T, pairs


def find_effects(data: Dataset, rows: np.ndarray, levels: np.ndarray) -> Effects:
    """Take the best term that passes, remove what it explains, and go on until none passes.

    `levels` is, for each input, the chance allowed that it passes although it is useless.
    """
    rows, count = rows[np.argsort(data.dates[rows], kind="stable")], len(data.names)
    days = np.unique(data.dates[rows], return_index=True)[1]
    terms = np.array([_build_terms(data, rows, column) for column in range(count)])
    each, factors = terms.shape[1], terms[:, :2].reshape(2 * count, -1)
    terms, owners = terms.reshape(count * each, -1), np.arange(count).repeat(each)
    # Half of an input's level goes to its slope, and half to all its other terms.
    bars = chdtri(1, np.outer(levels, [0.5, *[0.5 / (each - 1)] * (each - 1)])).ravel()
    product_bar = chdtri(1, _PRODUCT_LEVEL / (count * (2 * count - 1)))

    unexplained = standardize((data.steps[rows, 0] / data.volatility[rows]).clip(-4, 4)).astype(np.float32)
    alone = (_measure_evidence(terms, unexplained, days) > bars).reshape(count, each).any(axis=1)
    added, found = np.zeros(count, bool), np.empty((0, len(rows)), np.float32)
    # An input may act through several terms.
    for _ in range(4 * count):
        products, pairs = _shortlist_products(factors, unexplained)
        evidence = np.concatenate([_measure_evidence(part, unexplained, days) for part in (terms, products)])
        margins = evidence - np.append(bars, [product_bar] * len(pairs))
        if margins[best := int(margins.argmax())] <= 0:
            break
        as_good = (margins > 0) & (evidence >= _AS_GOOD * evidence[best])
        added[np.vstack([np.column_stack([owners, owners]), pairs // 2])[as_good]] = True
        term = terms[best] if best < len(terms) else products[best - len(terms)]
        term = term - found @ term @ found
        found = np.vstack([found, term / np.linalg.norm(term)])
        unexplained = unexplained - found[-1] * (found[-1] @ unexplained)
    return Effects(alone, added)

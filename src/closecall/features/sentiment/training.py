"""Training the scorer on labelled texts, from nothing or from the weights that it has."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import optimize, sparse, special

from closecall.features.sentiment.ngrams import list_ngrams
from closecall.features.sentiment.scorer import CLASSES, Scorer

_PENALTY, _SMOOTHING = 0.3, 2.0
# The weakest n-grams beyond this many are dropped, which keeps the file under 4 MB.
_MOST_KEYS = 260_000


def make_blank(variants: np.ndarray) -> Scorer:
    return Scorer(np.zeros(0, np.int64), np.zeros((1, len(CLASSES))), variants)


def train_scorer(start: Scorer, texts: pa.Array, labels: np.ndarray, groups: np.ndarray | int = 0) -> Scorer:
    """Each label of each group of texts counts equally. The penalty pulls toward the `start`."""
    keys, rows, sizes = list_ngrams(texts, start.variants)
    known = pd.Index(np.union1d(start.keys, keys))
    prior = np.zeros((len(known) + 1, len(CLASSES)))
    prior[[*known.get_indexer(start.keys), -1]] = start.weights
    counts = sparse.csr_array((sizes[rows], (rows, known.get_indexer(keys))), (len(texts), len(known)))
    x, wanted = sparse.hstack([counts, np.ones((len(texts), 1))], "csr"), labels[:, None] == CLASSES
    importance = (
        1 / pd.Series(labels).groupby([labels, np.broadcast_to(groups, len(labels))]).transform("size").to_numpy()
    )
    importance = (importance / importance.mean())[:, None]
    # An n-gram that leans to one label by its counts alone is penalised less, after Wang and Manning (2012).
    shares = (x > 0).T @ (wanted * importance) + _SMOOTHING
    room = np.sqrt(0.1 + np.log(shares / shares.sum(axis=0))[:, wanted.any(axis=0)].std(axis=1, keepdims=True))

    def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        change = flat.reshape(prior.shape)
        logs = special.log_softmax(x @ (prior + room * change), axis=1)
        gradient = room * (x.T @ (importance * (np.exp(logs) - wanted))) + _PENALTY * change
        return _PENALTY * flat @ flat / 2 - (importance * logs)[wanted].sum(), gradient.ravel()

    best = optimize.minimize(compute_loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options={"maxiter": 60})
    weights = prior + room * best.x.reshape(prior.shape)
    kept = np.sort(np.argsort(-np.ptp(weights[:-1], axis=1), kind="stable")[:_MOST_KEYS])
    return Scorer(known.to_numpy()[kept], weights[[*kept, -1]], start.variants)

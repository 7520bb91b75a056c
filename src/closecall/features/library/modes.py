"""Splitting one window into its modes. Other processes do this, so it imports nothing that would slow their start."""

import numpy as np

PARTS = 3
# With fewer turns there is nothing to sift, and the library fails.
_FEWEST_TURNS = 10


@np.errstate(invalid="ignore")
def split_by_vmd(path: np.ndarray) -> np.ndarray:
    from vmdpy import VMD

    modes, _, frequencies = VMD(path, alpha=200, tau=0, K=PARTS, DC=0, init=1, tol=0.01)
    return np.asarray(modes[np.argsort(-frequencies[-1]), -1])


def split_by_ceemdan(path: np.ndarray) -> np.ndarray:
    from pyemd_rs import ceemdan

    moves = np.sign(np.diff(path))
    if np.count_nonzero(np.diff(moves[moves != 0])) < _FEWEST_TURNS:
        return np.full(PARTS, np.nan)
    modes, _ = ceemdan(path, trials=20, max_imf=PARTS, seed=0)
    return np.append(modes[:, -1], np.zeros(PARTS))[:PARTS]

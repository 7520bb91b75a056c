"""The verdict's test, worked out another way."""

import numpy as np
from scipy import stats
from scipy.fft import dct

from closecall.evaluation.significance import count_cosines


def standard_error(values, horizon):
    terms = dct(np.asarray(values), norm="ortho")[1 : count_cosines(len(values), horizon) + 1]
    return np.sqrt(np.mean(terms**2) / len(values))


def p_better(gain, horizon, loss):
    statistic = (np.mean(gain) - 0.00005 * loss) / standard_error(gain, horizon)
    return stats.t.sf(statistic, count_cosines(len(gain), horizon))

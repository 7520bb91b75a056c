"""Cutting time into a past to learn from and a future to be judged on."""

import numpy as np

from closecall.core.errors import SettingError

TEST_SHARE = 0.15


def format_date(moment: np.datetime64) -> str:
    """Return a date in ISO form, with its time only if it has one."""
    return str(np.datetime_as_string(moment, unit="s")).removesuffix("T00:00:00").replace("T", " ")


def find_split_date(dates: np.ndarray, share: float) -> np.datetime64:
    """Return the last date before the final `share` of the distinct dates."""
    # As integers they sort many times faster.
    distinct = np.unique(dates.view(np.int64)).view(dates.dtype)
    return distinct[max(len(distinct) - max(round(share * len(distinct)), 1) - 1, 0)]


def choose_refit_dates(dates: np.ndarray, test_start: np.datetime64 | None, folds: int) -> list[np.datetime64]:
    """Return the last date that each fold's fit may see. Its forecasts are made from that close on."""
    distinct = np.unique(dates)
    if test_start is None:
        first = int(np.searchsorted(distinct, find_split_date(distinct, TEST_SHARE)))
    elif distinct[0] < test_start <= distinct[-1]:
        first = int(np.searchsorted(distinct, test_start)) - 1
    else:
        raise SettingError(
            f"--test-start {format_date(test_start)} is outside the bars, which run from {format_date(distinct[0])} to "
            f"{format_date(distinct[-1])}. Choose a date between them that leaves bars to learn from."
        )
    origins = distinct[first:-1]
    if folds > max(len(origins), 1):
        raise SettingError(f"--folds {folds} is more than the {len(origins)} test dates. Use fewer folds.")
    return [distinct[first], *(part[0] for part in np.array_split(origins, folds)[1:])]


def find_latest(dates: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Return for each moment the index of the last of the ascending dates that is not after it, or -1."""
    return np.searchsorted(dates, moments.astype(dates.dtype), side="right") - 1

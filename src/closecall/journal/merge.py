"""Taking in a changed `journal.csv`. What was issued stays as issued, and what the user added stays too."""

import numpy as np
import pandas as pd

from closecall.core.errors import DataError
from closecall.journal.table import KEY, TYPES, Journal, cast_columns

_OUTCOME = ["actual", "provisional", "settled_on", "settled_close"]
_PRICES = ["last_close", "forecast", "q10", "q90"]


def merge(stored: pd.DataFrame, edited: Journal, source: str) -> Journal:
    """Entries that the file has lost come back, and those that only the file has are added."""
    entries = edited.table[~_find_repeats(edited.table)]
    places = _match_rows(entries, stored)
    known, strange = entries[places >= 0].set_axis(places[places >= 0]), entries[places < 0]
    _check_new(strange, stored.drop(index=known.index), source)

    own = [name for name in entries if name not in TYPES]
    table = stored.reindex(columns=[*TYPES, *own]).astype(dict.fromkeys(own, "str"))
    table.loc[known.index, own] = known[own]
    ours = stored.loc[known.index]
    same = np.isclose(ours["last_close"], known["last_close"], rtol=0.01)
    filled_in = known.index[same & ours["actual"].isna() & (known["actual"] > 0)]
    table.loc[filled_in, _OUTCOME] = known.loc[filled_in, _OUTCOME]
    return Journal(cast_columns(pd.concat([table, strange], ignore_index=True)), edited.remarks)


def add_pending(table: pd.DataFrame, pending: pd.DataFrame) -> pd.DataFrame:
    """Add those of the entries that it lacks."""
    both = cast_columns(pd.concat([table, pending], ignore_index=True))
    repeated = both.duplicated([*KEY, "last_return"]) & (both.index >= len(table))
    return both[~repeated].reset_index(drop=True)


def _find_repeats(entries: pd.DataFrame) -> np.ndarray:
    repeated = entries.duplicated(KEY, keep=False).to_numpy(copy=True)
    repeated[repeated] = entries[repeated].duplicated()
    return repeated


def _match_rows(entries: pd.DataFrame, stored: pd.DataFrame) -> np.ndarray:
    """Return each entry's position among the stored, or -1. Those with one key pair off by their closes."""
    both = pd.concat([stored[[*KEY, "last_close"]], entries[[*KEY, "last_close"]]], ignore_index=True)
    keys = both.groupby(KEY, sort=False).ngroup().to_numpy()
    names = []
    for part in np.split(np.arange(len(both)), [len(stored)]):
        ranks = both["last_close"].iloc[part].fillna(0).groupby(keys[part]).rank(method="first")
        names.append(pd.Index(keys[part] * len(both) + ranks.to_numpy(int) - 1))
    return np.asarray(names[0].get_indexer(names[1]))


def _check_new(strange: pd.DataFrame, missing: pd.DataFrame, source: str) -> None:
    """An entry that is new to us must be whole, and must not be a lost one whose symbol or date was changed."""
    needed = strange[[*_PRICES, "target_date"]]
    broken = needed.isna().any(axis=1) | ~(strange["last_close"] > 0) | (strange["target_date"] <= strange["as_of"])
    if broken.any():
        raise DataError(
            f"{source}, row {broken.idxmax()}: a forecast needs a target_date after its as_of, and a "
            f"{', '.join(_PRICES)} above zero."
        )
    if strange.empty or missing.empty:
        return
    pairs = pd.merge_asof(
        strange.reset_index(names="row").sort_values("q90"),
        missing.assign(twin=missing["q90"]).sort_values("q90"),
        on="q90",
        by=["model", "horizon"],
        direction="nearest",
        suffixes=("", "_kept"),
    )
    twins = pairs[
        np.isclose(pairs[_PRICES], pairs[[*(f"{name}_kept" for name in _PRICES[:-1]), "twin"]], rtol=1e-5).all(axis=1)
    ]
    if len(twins):
        entry = twins.sort_values("row").iloc[0]
        raise DataError(
            f"{source}, row {entry['row']}: the forecast issued for {entry['symbol_kept']} on "
            f"{entry['as_of_kept']:%Y-%m-%d} now reads as one for {entry['symbol']} on {entry['as_of']:%Y-%m-%d}."
        )

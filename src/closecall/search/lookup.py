"""Finding a search among those saved in a folder."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from closecall.search.store import JOURNAL, list_changes


def locate_search(folder: Path, identity: Mapping[str, Any], trials: int) -> Path:
    """Return the subfolder of the search that has this identity and was laid out for as many trials, or a new one.

    So a search under another budget is neither refused nor lost.
    """
    for path in sorted(folder.glob(f"search-*/{JOURNAL}")):
        # A damaged search is nobody's, and must not stop the others from being found.
        with suppress(Exception):
            [study] = JournalStorage(JournalFileBackend(str(path))).get_all_studies()
            if not list_changes(study.user_attrs["identity"], identity) and study.user_attrs["paced_for"] == trials:
                return path.parent
    return folder / f"search-{hashlib.sha256(json.dumps([identity, trials]).encode()).hexdigest()[:16]}"

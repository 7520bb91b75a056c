"""Sparing the program an import that it never uses."""

import sys
import threading
from importlib.abc import MetaPathFinder


class _HideSklearn(MetaPathFinder):
    """Tells LightGBM, and nobody else, that scikit-learn is absent."""

    def __init__(self) -> None:
        self._asker = threading.local()

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "lightgbm.compat":
            self._asker.is_lightgbm = True
        elif name == "sklearn" and vars(self._asker).pop("is_lightgbm", False):
            raise ModuleNotFoundError(name=name)


def skip_lightgbm_wrappers() -> None:
    """LightGBM loads scikit-learn for its optional estimator classes, which is a quarter of a forecast's time.

    Only a process that runs none of the user's code may do without them.
    """
    sys.meta_path.insert(0, _HideSklearn())

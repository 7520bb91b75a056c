"""Libraries that only an extra installs."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from closecall.core.errors import SettingError


def check_extra(module: str, extra: str) -> None:
    if not find_spec(module):
        raise SettingError(f'This needs the extra named {extra}. In the checkout, run: pip install ".[{extra}]"')


def import_extra(module: str, extra: str) -> Any:
    check_extra(module, extra)
    return import_module(module)

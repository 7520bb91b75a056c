"""Variants: models under names of their own, which may inherit from each other."""

from typing import Any

from closecall.core.errors import SettingError
from closecall.forecasters.registry import NAIVE, find_model

# By name: a `model`, and its `features` and settings.
Variants = dict[str, dict[str, Any]]


def resolve_variants(variants: Variants, settings: Variants) -> Variants:
    """Fill in what each variant inherits, so that its `model` is a real one. `settings` outrank its own."""
    resolved: Variants = {}
    for name, values in variants.items():
        if name == NAIVE or not name.strip():
            raise SettingError(f"A variant cannot be named {name!r}. Rename it.")
        if not isinstance(parent := values.get("model"), str):
            raise SettingError(f'The variant {name} names no model. Add a line such as model = "lstm".')
        inherited = resolved.get(parent) or {"model": find_model(parent).name}
        resolved[name] = inherited | values | settings.get(name, {}) | {"model": inherited["model"]}
    return resolved

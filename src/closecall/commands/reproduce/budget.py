"""Running a study on less than its own recipe, and saying exactly what was changed."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from closecall.commands.common.study import IMPROVED, Study, resolve_variant
from closecall.core.errors import SettingError, reject_name
from closecall.forecasters.neural.settings import TrainingSettings

FULL, QUICK, CHANGED = "full", "quick", "changed"
_SEARCH_SIZES = ("trials", "particles")


@dataclass(frozen=True)
class Departure:
    """A value that is not the study's."""

    # A variant, a search, or `functions`.
    part: str
    setting: str
    # One for each stock on which it differs.
    studied: list[Any]
    used: Any


def _overlay(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: _overlay(below.get(key), value) for key, value in above.items()}


def _apply_changes(study: Study, changes: Mapping[str, Any]) -> Study:
    values = _overlay(study.model_dump(), dict(changes))
    # A change holds for every stock, so it also replaces the value that one has for itself.
    for case in values["cases"]:
        for name, own in case["variants"].items():
            for setting in changes.get("variants", {}).get(name, ()):
                own.pop(setting, None)
    return Study.parse(values, "study option")


def _list_settings(study: Study, part: str) -> list[str]:
    if part == IMPROVED and part not in study.variants:
        return [*TrainingSettings.model_fields]
    if part in study.searches:
        return [*_SEARCH_SIZES, *study.get_model(study.searches[part].variant).settings.model_fields]
    return [*study.get_model(part).settings.model_fields, *resolve_variant(study.variants, part).keys() & {"draws"}]


def _is_varied(study: Study, part: str, name: str) -> bool:
    if part in study.searches:
        return name in study.searches[part].space
    return isinstance(resolve_variant(study.variants, part).get(name), list)


def _apply_setting(study: Study, key: str, value: Any) -> Study:
    """Without a part's name, a setting is for every variant and search that has it and does not vary it."""
    part, _, name = key.rpartition(".")
    name, parts = name.replace("-", "_"), [*study.variants, *study.searches]
    if part and part not in (*parts, IMPROVED):
        raise reject_name("variant or search of this study", part, [*parts, IMPROVED])
    parts = [part] if part else parts
    if not (having := [each for each in parts if name in _list_settings(study, each)]):
        raise reject_name(
            "setting", name, dict.fromkeys(known for each in parts for known in _list_settings(study, each))
        )
    if name == "particles":
        having = [each for each in having if study.searches[each].particles] or having
    # The command line gives text.
    with suppress(TypeError, ValueError):
        value = json.loads(value)
    if name in ("draws", *_SEARCH_SIZES) and not (type(value) is int and value > 0):
        raise SettingError(f"--set {key}={value} should be a whole number above zero, as in --set {key}=4.")
    if part == IMPROVED and part not in study.variants:
        return _apply_changes(study, {IMPROVED: {name: value}})
    meant = [each for each in having if part or not _is_varied(study, each, name)]
    for_search = {name: value} if name in _SEARCH_SIZES else {"trial_settings": {name: value}}
    variants = {each: {name: value} for each in meant if each in study.variants}
    return _apply_changes(
        study, {"variants": variants, "searches": {each: for_search for each in meant if each in study.searches}}
    )


def apply_budget(study: Study, budget: str, settings: Mapping[str, Any]) -> Study:
    if budget != FULL and budget not in study.budgets:
        raise reject_name("budget", budget, [FULL, *study.budgets])
    study = _apply_changes(study, study.budgets.get(budget, {}))
    for key, value in sorted(settings.items(), key=lambda item: "." in item[0]):
        study = _apply_setting(study, key, value)
    return study


def _list_values(study: Study) -> Iterator[tuple[tuple[str, str], Any]]:
    for case in study.cases:
        variants = study.build_variants(case, study.features)
        parts = {name: resolve_variant(variants, name) for name in variants}
        for name, search in study.searches.items():
            parts[name] = {
                f"trial {key}": value
                for key, value in (parts[search.variant] | search.trial_settings).items()
                if key not in search.space
            }
            parts[name] |= search.space | search.model_dump(include={"search", "literal", *_SEARCH_SIZES})
            parts[name]["stocks"] = list(search.symbols or (each.symbol for each in study.cases))
        parts.setdefault(IMPROVED, study.improved)
        parts["functions"] = study.functions.model_dump() if study.functions else {}
        yield from (((part, key), value) for part, values in parts.items() for key, value in values.items())


def _collect_values(study: Study) -> dict[tuple[str, str], dict[str, Any]]:
    """Collect them by part and setting. Each is keyed by its text, since a list cannot be a key."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for key, value in _list_values(study):
        found.setdefault(key, {})[str(value)] = value
    return found


def find_departures(study: Study, used: Study) -> list[Departure]:
    studied = _collect_values(study)
    return [
        Departure(*key, [*studied.get(key, {}).values()], next(iter(values.values())))
        for key, values in _collect_values(used).items()
        if values.keys() != studied.get(key, {}).keys()
    ]

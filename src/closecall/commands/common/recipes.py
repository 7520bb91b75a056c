"""A study's networks trained closecall's way: the steps that lead there, and `--recipe`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from closecall.commands.common.config import read_space_file
from closecall.commands.common.study import IMPROVED, STEPS, Study, load_study, resolve_variant
from closecall.commands.common.variants import Variants
from closecall.core.errors import SettingError
from closecall.features.names import remove_levels
from closecall.forecasters.neural.settings import select_architecture


def improve(values: dict[str, Any]) -> dict[str, Any]:
    """Keep a variant's network and inputs, and leave the training to the defaults."""
    return select_architecture(values) | {"features": remove_levels(values["features"])}


def name_improved(study: Study, variant: str) -> str:
    """Return the improved network that stands beside a variant. For anything but a network, that is the main one."""
    is_own = variant != study.main_variant and variant in study.variants and study.is_network(variant)
    return f"{IMPROVED}-{variant.removeprefix('study-')}" if is_own else IMPROVED


def derive_variants(study: Study, variants: Variants) -> Variants:
    """Return the steps from the main network's recipe to `improved`, and each other published network improved."""
    if (main := study.main_variant) is None:
        return {}
    published = {name_improved(study, name): name for case in study.cases for name in case.published} | {IMPROVED: main}
    found = {name: improve(resolve_variant(variants, own)) | study.improved for name, own in published.items()}
    target, scaling, stopping = STEPS
    steps: Variants = {
        target: {"model": main, "target": "return"},
        scaling: {"model": target, "features": found[IMPROVED]["features"], "scaling": "clipped"},
        stopping: found[IMPROVED] | {"seeds": 1},
    }
    return steps | found


def apply_recipe(spec: Any, *, has_models: bool) -> Any:
    """What the user sets outranks the recipe. In a comparison, it joins the other models under the study's name."""
    study = load_study(spec.recipe)
    if (main := study.main_variant) is None:
        raise SettingError(f"The study {spec.recipe} has no network. Choose another --recipe.")
    values = improve(resolve_variant(study.build_variants(study.cases[0], study.features), main))
    features = spec.features or values["features"]
    if hasattr(spec, "variants"):
        name, others = Path(spec.recipe).stem, spec.names if has_models or spec.variants else ()
        # A study may be named after its network.
        name = f"study-{name}" if name == values["model"] else name
        return replace(spec, variants=spec.variants | {name: values | {"features": features}}, models=(name, *others))
    if has_models or getattr(spec, "load", None):
        raise SettingError("--recipe names the model itself. Drop --model and --load, or drop --recipe.")
    model, searched = values["model"], ["model", "features"]
    if hasattr(spec, "space"):
        searched += read_space_file(Path(spec.space)) if isinstance(spec.space, str) else spec.space or ["window"]
    settings = {name: value for name, value in values.items() if name not in searched}
    settings = spec.model_settings | {model: settings | spec.model_settings.get(model, {})}
    return replace(spec, models=(model,), features=features, model_settings=settings)

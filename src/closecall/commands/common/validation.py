"""Checking a spec's values by their types and limits. It loads no heavy library."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from closecall.commands.common.spec import Spec
from closecall.core.settings import explain_invalid

S = TypeVar("S", bound=Spec)
_make_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def check_spec(kind: type[S], parsed: Mapping[str, Any]) -> S:
    with explain_invalid("option"):
        spec: S = _make_adapter(kind).validate_python(parsed)
    return spec

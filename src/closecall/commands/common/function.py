"""A command's Python function, with the signature and the help of its spec."""

import textwrap
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, formatannotation, getdoc
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from closecall.commands.common.options import Option, list_options
from closecall.commands.common.request import build_spec
from closecall.commands.common.result import Result
from closecall.commands.common.spec import Spec
from closecall.report.translation import translate_errors

P = ParamSpec("P")
S = TypeVar("S", bound=Spec)
R = TypeVar("R", bound=Result, covariant=True)


class Function(Protocol[P, R]):
    """For editors: the first form offers the options, and the second allows every way of giving them."""

    @overload
    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R: ...
    @overload
    def __call__(self, *arguments: Any, **keywords: Any) -> R: ...


class _Shown(str):
    """A type that `help()` shows without quotes."""

    __repr__ = str.__str__


def command(kind: Callable[P, S]) -> Callable[[Callable[[S], R]], Function[P, R]]:
    """Turn a function of a spec into one that takes the spec's options, and writes its result under `out`."""
    spec = cast(type[S], kind)
    options = list_options(spec, "python")
    parameters = [_make_parameter(option) for option in options]
    positional = Signature([each for each in parameters if each.kind != Parameter.KEYWORD_ONLY])
    nothing = {option.name: () for option in options if option.is_many}

    def decorate(run: Callable[[S], R]) -> Function[P, R]:
        @wraps(run)
        def function(*arguments: Any, **keywords: Any) -> R:
            named = {name: keywords.pop(name) for name in positional.parameters if name in keywords}
            with translate_errors(keywords.get("lang")):
                built = build_spec(spec, nothing | positional.bind(*arguments, **named).arguments | keywords)
            with translate_errors(built.lang):
                result = run(built)
                result.write_out()
            return result

        helps = (
            textwrap.fill(f"{each.name}: {each.describe()}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for each in options
        )
        function.__doc__ = "\n".join([f"{getdoc(spec)}\n\nArgs:", *helps, "", getdoc(run) or ""])
        function.__name__ = function.__qualname__ = spec.__name__.removesuffix("Spec").lower()
        # Tools that follow these would show the function of a spec.
        del function.__wrapped__, function.__annotations__
        returned = _Shown(formatannotation(run.__annotations__["return"]).rpartition(".")[2])
        vars(function)["__signature__"] = Signature(parameters, return_annotation=returned)
        return function

    return decorate


def _make_parameter(option: Option) -> Parameter:
    shown = _Shown(option.form.python if option.form else formatannotation(option.type).removesuffix(" | None"))
    if option.is_required:
        many = Parameter.VAR_POSITIONAL if option.is_many else Parameter.POSITIONAL_OR_KEYWORD
        return Parameter(option.name, many, annotation=shown)
    kind = Parameter.POSITIONAL_OR_KEYWORD if "python" in option.positional else Parameter.KEYWORD_ONLY
    default = (",".join(option.default) or None) if isinstance(option.default, tuple | dict) else option.default
    return Parameter(option.name, kind, default=default, annotation=shown)

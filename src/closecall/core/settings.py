"""Frozen, typed settings that refuse what they do not know."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from closecall.core.errors import SettingError, reject_name


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def for_rows(cls, rows: int) -> dict[str, Any]:
        """The defaults that change with the number of training rows."""
        return {}

    @classmethod
    def for_given(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that follow from the settings that are given."""
        return {}

    @classmethod
    def parse(cls, values: Mapping[str, Any], kind: str) -> Self:
        """Check a user's values. `kind` names them in a message, such as "lstm setting"."""
        for key in values:
            if key not in cls.model_fields:
                raise reject_name(kind, key, cls.model_fields)
        with explain_invalid(kind):
            return cls.model_validate(values)


@contextmanager
def explain_invalid(kind: str) -> Iterator[None]:
    """Turn pydantic's first complaint into one message."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not problem["loc"]:
            raise SettingError(f"Bad {kind}s: {rule}.") from error
        raise SettingError(f"Bad {kind} {problem['loc'][0]} = {problem['input']!r}: {rule}.") from error

"""Text that users type and read."""

from typing import Literal

Language = Literal["en", "zh"]


def make_printable(text: str) -> str:
    """Put a space for each control code, which a terminal would obey and a document would refuse."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def split_list(text: str) -> list[str]:
    """Return the items of a list typed with commas, Chinese ones included."""
    return [part.strip() for part in text.replace("，", ",").split(",") if part.strip()]

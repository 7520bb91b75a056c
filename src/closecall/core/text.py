"""Users' text, made safe to show."""


def make_printable(text: str) -> str:
    """Put a space for each control code, which a terminal would obey and a document would refuse."""
    return "".join(letter if letter.isprintable() else " " for letter in text)

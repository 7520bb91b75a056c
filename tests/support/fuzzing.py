"""Seeded damage. `CLOSECALL_FUZZ=50 pytest -k fuzz` tries 50 times as many cases as CI does."""

import copy
import os
import random
import re
from contextlib import suppress

from closecall import CloseCallError

_TIMES = float(os.environ.get("CLOSECALL_FUZZ", 1))
ODD_TEXT = [
    *("", " ", "-", ".", ",", ";", "|", "\t", '"', "'", "=", "#", "%", "(", "\x00", "\x1a", "\x85", "\ufeff", "\u2028"),
    *("0", "-1", "99999", "9" * 25, "1e999", "e9", "nan", "inf", "-inf", "²", "٣", "５", "万", "年", "é", "true"),
    *("0000-00-00", "9999-12-31", "1700-01-01", "24:60", "+99:99", "Z", "Mar", "../x", "{0}", "[/b]"),
]
ODD_VALUES = [
    *(0, -1, 1, 2, 2000, 2**31, 2**63, -(10**400), 0.5, -0.0, 1e308, float("inf"), float("nan"), True, False),
    *([], [[]], [0], [{}], ["x", "x"], {}, {"x": 1}, {"x": {}}, "naive", "auto", "os.system", *ODD_TEXT),
]


def fuzz(name, count, attempt):
    """Call `attempt` with seeded generators. It may return or be refused; all else fails, and names its seed.

    Returns how many returned, so that a test can show that its checks were reached.
    """
    failures, returned = {}, 0
    for number in range(round(count * _TIMES)):
        try:
            with suppress(CloseCallError):
                attempt(random.Random(f"{name} {number}"))
                returned += 1
        except Exception as error:
            error.add_note(f"Seed: '{name} {number}'")
            failures.setdefault((type(error), re.sub(r"[-\d]+", "", str(error))[:30]), error)
    if failures:
        raise ExceptionGroup(f"{len(failures)} kinds of failure", list(failures.values()))
    return returned


def spliced(rng, content, start=0, stop=None):
    """The bytes, with one stretch between `start` and `stop` cut out, overwritten, repeated or added to."""
    stop = len(content) if stop is None else stop
    at = rng.randrange(start, stop)
    patch = rng.choice([rng.choice(ODD_TEXT).encode()] * 3 + [b"", rng.randbytes(1), content[at:stop][:9] * 2])
    return content[:at] + patch + content[min(at + rng.choice([0, 1, len(patch), len(patch), 8, 9999]), stop) :]


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def altered(rng, document, odd=ODD_VALUES):
    """A copy of nested dicts and lists, with one value deleted, repeated, or replaced by an odd or a misplaced one."""
    document = copy.deepcopy(document)
    places = list(_places(document))
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    kind = rng.random()
    if kind < 0.15:
        del holder[key]
    elif kind < 0.3:
        holder[key] = holder[key] * 2 if isinstance(holder[key], list) else copy.deepcopy(other[other_key])
    else:
        holder[key] = rng.choice(odd)
    return document

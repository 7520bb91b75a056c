from dataclasses import dataclass

from closecall.commands.common.spec import ReadSpec


@dataclass(frozen=True, kw_only=True, eq=False)
class InspectSpec(ReadSpec):
    """Show what was read from price files, and what was dropped, repaired or skipped."""

    FILES = ("bars.csv",)

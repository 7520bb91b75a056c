"""Read prices as every other command would, and train nothing."""

from closecall.commands.common.factors import join_spec_factors
from closecall.commands.common.function import command
from closecall.commands.common.stocks import read_panel
from closecall.commands.inspect.result import InspectResult
from closecall.commands.inspect.spec import InspectSpec
from closecall.core.errors import SettingError


@command(InspectSpec)
def inspect(spec: InspectSpec) -> InspectResult:
    """Returns:
        An InspectResult, whose `bars` table has the cleaned prices and their true returns.

    Example:
        >>> import closecall
        >>> from arch.data import sp500
        >>> len(closecall.inspect(sp500.load(), start="2018-01-01").bars)
        251
    """
    if spec.settings:
        raise SettingError(f"--set {next(iter(spec.settings))} is for a model, and this command trains none. Drop it.")
    panel = read_panel(spec, skip=True)
    return InspectResult(spec, join_spec_factors(spec, panel.stocks), panel.skipped)


read_bars = inspect

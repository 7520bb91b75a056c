"""One folder a command, each with the same four parts.

- `spec` declares its options. It imports no heavy library, so that `--help` answers at once.
- `run` is its Python function, which turns a spec into a result.
- `result` holds what was found, and names the files that it is saved as.
- `view` lays a result out as blocks. It computes no statistic and stores nothing.
"""

from importlib import import_module

from closecall.commands.common.spec import Spec

COMMANDS = (
    "forecast", "compare", "rank", "inspect", "demo", "fetch", "tune", "select", "pretrain", "reproduce", "sentiment",
    "models",
)  # fmt: skip


def find_spec(command: str) -> type[Spec]:
    spec: type[Spec] = getattr(import_module(f"{__name__}.{command}.spec"), f"{command.title()}Spec")
    return spec

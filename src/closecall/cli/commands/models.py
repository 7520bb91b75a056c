from pathlib import Path

import closecall


def models(name: str | None = None, /, *, plugin: tuple[Path, ...] = ()) -> None:
    """List the models, their settings and the feature sets.

    Args:
        name: A model whose settings to explain.
        plugin: A Python file whose networks and features to list too.
    """
    from closecall.cli.screen import display

    display(closecall.models(name, plugin=plugin).blocks())

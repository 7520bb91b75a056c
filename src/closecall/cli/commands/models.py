import closecall


def models(name: str | None = None, /) -> None:
    """List the models, their settings and the feature sets.

    Args:
        name: A model whose settings to explain.
    """
    from closecall.cli.screen import display

    display(closecall.models(name).blocks())

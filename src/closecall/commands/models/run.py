from closecall.commands.common.function import command
from closecall.commands.models.result import ModelsResult
from closecall.commands.models.spec import ModelsSpec
from closecall.forecasters.registry import find_model, list_models


@command(ModelsSpec)
def models(spec: ModelsSpec) -> ModelsResult:
    """Returns:
        A ModelsResult, with the tables `models`, `settings` and `feature_sets`.

    Example:
        >>> import closecall
        >>> "alpha" in closecall.models("ridge").settings["setting"].tolist()
        True
    """
    return ModelsResult(spec, [find_model(name) for name in ([spec.name] if spec.name else list_models())])

"""Train the network of the `market` model on the user's own market."""

from pathlib import Path

from closecall.commands.common.function import command
from closecall.commands.pretrain.market import stream_stocks
from closecall.commands.pretrain.result import PretrainResult
from closecall.commands.pretrain.spec import PretrainSpec
from closecall.core.errors import ModelFileError, OutputError
from closecall.core.files import check_writable
from closecall.data.skipped import Skipped
from closecall.forecasters.pretrained import pretraining
from closecall.forecasters.pretrained.records import measure_records
from closecall.forecasters.pretrained.settings import PretrainSettings
from closecall.forecasters.pretrained.vintages import load_vintage, save_vintage


@command(PretrainSpec)
def pretrain(spec: PretrainSpec) -> PretrainResult:
    """Returns:
        A PretrainResult, whose `record` table says how the network did after `end`.

    Example:
        >>> import closecall, pathlib, tempfile
        >>> from arch.data import sp500
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "network.safetensors")
        ...     result = closecall.pretrain(sp500.load(), file, end="2015-12-31", settings={"members": 1})
        >>> result.record["horizon"].tolist()
        [1, 5]
    """
    settings = PretrainSettings.parse({key.replace("-", "_"): each for key, each in spec.settings.items()}, "setting")
    _check_place(path := Path(spec.save))
    checkpoint, skipped = path.with_name(f"{path.name}.checkpoint"), list[Skipped]()
    stocks = stream_stocks(spec, skipped)
    vintage = pretraining.pretrain(stocks, end=spec.end, seed=spec.seed, settings=settings, checkpoint=checkpoint)
    if spec.end:
        (vintage,) = measure_records([vintage], stream_stocks(spec, []))
    save_vintage(vintage, path)
    checkpoint.unlink(missing_ok=True)
    return PretrainResult(spec, vintage.metadata, skipped)


def _check_place(path: Path) -> None:
    check_writable(path.parent)
    try:
        if path.exists():
            load_vintage(path)
    except ModelFileError as error:
        raise OutputError(f"{path} exists and holds no pretrained network. Choose another name for --save.") from error

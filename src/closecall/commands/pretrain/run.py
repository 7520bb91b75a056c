"""Train the network of the `market` model on the user's own market."""

from contextlib import suppress
from pathlib import Path

from closecall.commands.common.function import command
from closecall.commands.pretrain.market import stream_stocks
from closecall.commands.pretrain.network import pretrain_network
from closecall.commands.pretrain.result import PretrainResult
from closecall.commands.pretrain.spec import PretrainSpec
from closecall.core.errors import ModelFileError, OutputError, SettingError
from closecall.core.files import check_writable
from closecall.core.parallel import use_workers
from closecall.data.skipped import Skipped
from closecall.forecasters.neural.pretrained import load_network, save_network
from closecall.forecasters.pretrained import pretraining
from closecall.forecasters.pretrained.model import MarketSettings
from closecall.forecasters.pretrained.records import measure_records
from closecall.forecasters.pretrained.settings import FINE_TUNING, PretrainSettings
from closecall.forecasters.pretrained.vintages import Vintage, load_vintage, save_vintage
from closecall.forecasters.pretrained.weights_setting import NONE, load_weights
from closecall.forecasters.registry import MARKET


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
    path, skipped = Path(spec.save), list[Skipped]()
    if len(spec.models) > 1:
        raise SettingError(f"pretrain takes one model, not {', '.join(spec.models)}. Pick one with --model.")
    _check_place(path)
    if spec.models == (MARKET,):
        return PretrainResult(spec, _pretrain_market(spec, path, skipped).metadata, skipped)
    with use_workers():
        network = pretrain_network(spec, stream_stocks(spec, skipped))
    save_network(network, path)
    return PretrainResult(spec, network.facts, skipped)


def _pretrain_market(spec: PretrainSpec, path: Path, skipped: list[Skipped]) -> Vintage:
    if spec.features or spec.horizon:
        raise SettingError("market has inputs and horizons of its own. Drop --features and --horizon.")
    given = {key.removeprefix(f"{MARKET}.").replace("-", "_"): each for key, each in spec.settings.items()}
    start = pretraining.choose_start(load_weights(MarketSettings(weights=given.pop("weights", NONE)).weights), spec.end)
    settings = PretrainSettings.parse((FINE_TUNING if start else {}) | given, "setting")
    checkpoint, stocks = path.with_name(f"{path.name}.checkpoint"), stream_stocks(spec, skipped)
    vintage = pretraining.pretrain(
        stocks, end=spec.end, seed=spec.seed, settings=settings, checkpoint=checkpoint, start=start
    )
    if spec.end:
        (vintage,) = measure_records([vintage], stream_stocks(spec, []))
    save_vintage(vintage, path)
    checkpoint.unlink(missing_ok=True)
    return vintage


def _check_place(path: Path) -> None:
    check_writable(path.parent)
    for load in (load_vintage, load_network) if path.exists() else ():
        with suppress(ModelFileError):
            load(path)
            return
    if path.exists():
        raise OutputError(f"{path} exists and holds no pretrained network. Choose another name for --save.")

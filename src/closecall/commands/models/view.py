"""The models, their settings and the features, for `closecall models`."""

import pandas as pd

from closecall.commands.models.result import ModelsResult
from closecall.features.catalogue import RAW
from closecall.features.registry import FEATURES
from closecall.report.blocks import Block, Paragraph, Table
from closecall.report.phrases import Phrases


def _tabulate(table: pd.DataFrame) -> Table:
    rows = [[str(cell) for cell in row] for row in table.itertuples(index=False)]
    return Table([name.capitalize() for name in table], rows, set(range(table.shape[1])))


def summarize(result: ModelsResult, say: Phrases) -> list[Block]:
    """Show one model in full, or all of them in brief."""
    models, settings = result.listed, result.settings
    if len(models) == 1:
        title = Paragraph(f"{models[0].name}: {models[0].summary}", "title")
        return [title, _tabulate(settings.drop(columns="model")) if len(settings) else Paragraph("It has no settings.")]
    names = settings.groupby("model")["setting"].agg(list)
    common = [name for name in names["lstm"] if name in names["transformer"] and name in names["cnn-bilstm"]]
    own = names.map(
        lambda listed: [name for name in listed if name not in common] if set(common) < set(listed) else listed
    )
    table = result.models
    features = [name + (f" ({', '.join(one.lines)})" if len(one.lines) > 1 else "") for name, one in FEATURES.items()]
    return [
        _tabulate(table.assign(settings=table["model"].map(own.str.join(", ")).fillna(""))),
        Paragraph(f"Every network also takes: {', '.join(common)}."),
        Paragraph("`closecall models NAME` explains a model's settings. Change one with --set KEY=VALUE.", "quiet"),
        _tabulate(result.feature_sets),
        Paragraph(f"Features: {', '.join(features)}."),
        Paragraph(
            f"Features are scale-free; add {RAW} for the charted value. Example: --features base,+rsi,-gap", "quiet"
        ),
    ]

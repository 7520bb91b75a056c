"""The models, their settings and the features, for `closecall models`."""

import pandas as pd

from closecall.features.catalogue import RAW, SETS
from closecall.features.registry import FEATURES
from closecall.forecasters.registry import Model
from closecall.report.blocks import Block, Paragraph, Table


def model_table(models: list[Model]) -> pd.DataFrame:
    return pd.DataFrame([(model.name, model.summary) for model in models], columns=["model", "summary"])


def setting_table(models: list[Model]) -> pd.DataFrame:
    lines = [
        (model.name, name, field.default, field.description, str(model.space.get(name, "")))
        for model in models
        for name, field in model.settings.model_fields.items()
    ]
    return pd.DataFrame(lines, columns=["model", "setting", "default", "meaning", "search"], dtype=object)


def set_table() -> pd.DataFrame:
    return pd.DataFrame([(name, parts.replace(",", ", ")) for name, parts in SETS.items()], columns=["set", "features"])


def _words(table: pd.DataFrame) -> Table:
    rows = [[str(cell) for cell in row] for row in table.itertuples(index=False)]
    return Table([name.capitalize() for name in table], rows, set(range(table.shape[1])))


def describe(models: list[Model]) -> list[Block]:
    """One model in full, or all of them in brief."""
    settings = setting_table(models)
    if len(models) == 1:
        title = Paragraph(f"{models[0].name}: {models[0].summary}", "title")
        return [title, _words(settings.drop(columns="model")) if len(settings) else Paragraph("It has no settings.")]
    names = settings.groupby("model")["setting"].agg(list)
    common = [name for name in names["lstm"] if name in names["transformer"] and name in names["cnn-bilstm"]]
    own = names.map(
        lambda listed: [name for name in listed if name not in common] if set(common) < set(listed) else listed
    )
    table = model_table(models)
    features = [name + (f" ({', '.join(one.lines)})" if len(one.lines) > 1 else "") for name, one in FEATURES.items()]
    return [
        _words(table.assign(settings=table["model"].map(own.str.join(", ")).fillna(""))),
        Paragraph(f"Every network also takes: {', '.join(common)}."),
        Paragraph("`closecall models NAME` explains a model's settings. Change one with --set KEY=VALUE.", "quiet"),
        _words(set_table()),
        Paragraph(f"Features: {', '.join(features)}."),
        Paragraph(
            f"Features are scale-free; add {RAW} for the charted value. Example: --features base,+rsi,-gap", "quiet"
        ),
    ]

"""Scores in a study's own units, beside those that it published."""

from typing import Any

import numpy as np
import pandas as pd

from closecall.commands.common.recipes import name_improved
from closecall.commands.common.study import IMPROVED, STEPS, Study, resolve_variant
from closecall.data.bars import Bars
from closecall.evaluation.factor_effect import WITHOUT
from closecall.forecasters.registry import AUTO, NAIVE

_BESIDE = ["published", "here", "last_close", "auto"]
_HIGHER_IS_BETTER = ("r2", "direction", "ic", "sharpe")


def add_scaled_scores(scores: pd.DataFrame, bars: Bars) -> pd.DataFrame:
    """The studies scale by all their rows. Here that only sets the unit of a score, and reaches no model."""
    close = bars.frame["close"].to_numpy()
    for name, unit in (("min_max", np.ptp(close)), ("z_score", close.std())):
        scores = scores.assign(**{f"mse_{name}": scores["mse"] / unit**2, f"mae_{name}": scores["mae"] / unit})
    return scores


def _compute_explained(table: pd.DataFrame) -> float:
    """Divide the forecasts' spread about the mean close by the closes' own. It can exceed 1, and rewards a bias."""
    actual = table["actual"].to_numpy()
    return np.mean((table["forecast"] - actual.mean()) ** 2) / (actual.var() or np.nan)


def compute_scores(metrics: pd.DataFrame, predictions: pd.DataFrame, bars: Bars) -> pd.DataFrame:
    explained = {model: _compute_explained(table) for model, table in predictions.groupby("model")}
    return add_scaled_scores(metrics, bars).assign(r2_explained=metrics["model"].map(explained))


def compare_figures(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each published figure. A study that has none gets one for each of its main network's scores."""
    found, columns = scores.set_index(["symbol", "model"]), [*_BESIDE, IMPROVED]
    is_bare = study.main_variant and not any(case.published for case in study.cases)
    unpublished: dict[Any, Any] = {study.main_variant: dict.fromkeys(study.scores)} if is_bare else {}
    rows = [
        (
            *(case.symbol, model, score, figure),
            *(found[score].get((case.symbol, each)) for each in (model, NAIVE, AUTO, name_improved(study, model))),
        )
        for case in study.cases
        for model, figures in (case.published or unpublished).items()
        for score, figure in figures.items()
    ]
    return pd.DataFrame(rows, columns=["symbol", "model", "score", *columns]).astype(dict.fromkeys(columns, float))


def tabulate_steps(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    """Each step adds one change to the one before it."""
    steps = {
        study.main_variant or "": "recipe",
        **{name: name.removeprefix("step-") for name in STEPS},
        IMPROVED: "seeds",
    }
    order = pd.DataFrame(
        [*steps.items(), (NAIVE, "last close")] if study.main_variant else [], columns=["model", "step"]
    )
    table = scores[["symbol"]].drop_duplicates().merge(order.astype(str), how="cross").merge(scores)
    return table[["symbol", "step", "model", "mse", "rmse", "mae", "mape", "r2", "skill"]]


def measure_stability(study: Study, runs: pd.DataFrame) -> pd.DataFrame:
    """Return each score's standard deviation over all stocks and draws, for the variants that have draws."""
    # Only a variant's first run is backtested.
    deviations = runs.drop(columns="sharpe").groupby("model").std(numeric_only=True)
    counts, rows = runs["model"].value_counts(), []
    for model in (name for name in study.variants if "draws" in resolve_variant(study.variants, name)):
        published = study.deviations.get(model, {})
        for score in dict.fromkeys([*published, *study.scores]):
            if score in deviations:
                found = deviations[score][[model, NAIVE, AUTO]]
                rows.append((model, counts[model], score, published.get(score), *found))
    return pd.DataFrame(rows, columns=["model", "runs", "score", *_BESIDE]).astype({"published": float})


def select_sweep(scores: pd.DataFrame, sweep: str) -> pd.DataFrame:
    """Return a sweep's rows, with the `point` that each stands for, such as window=5."""
    rows = scores[scores["model"].str.startswith(f"{sweep} ") & ~scores["model"].str.endswith(WITHOUT)]
    return rows.assign(point=rows["model"].str.removeprefix(f"{sweep} "))


def _find_best_point(points: pd.DataFrame, score: str) -> str:
    return points["point"][points[score].idxmax() if score in _HIGHER_IS_BETTER else points[score].idxmin()]


def find_best_points(study: Study, scores: pd.DataFrame) -> pd.DataFrame:
    """Find where each sweep did best. As in the studies, that is judged on the test, so it is no fair choice."""
    rows = [
        (symbol, sweep, score, figure, _find_best_point(points, score))
        for sweep, figures in study.best.items()
        for symbol, points in select_sweep(scores, sweep).groupby("symbol", sort=False)
        for score, figure in figures.items()
        if points[score].notna().any()
    ]
    return pd.DataFrame(rows, columns=["symbol", "model", "score", "published", "here"])

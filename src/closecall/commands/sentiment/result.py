from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from closecall.commands.common.forms import Location, to_path
from closecall.commands.common.output import check_output, describe_moves, write_output
from closecall.commands.common.result import Result
from closecall.commands.sentiment.spec import DAILY, ROWS, SentimentSpec
from closecall.core.spreadsheet import to_csv
from closecall.data.bars import Bars
from closecall.report.blocks import Block, Paragraph
from closecall.report.charts.figure import make_figure
from closecall.report.html import Page

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A tone nearer to zero than this counts as neutral.
LEANING, TRAILING_DAYS, _EXAMPLES = 0.3, 7, 5


@dataclass(frozen=True)
class Agreement:
    """With the table's own labels, positive against negative."""

    rows: int
    balanced_accuracy: float


@dataclass(frozen=True, repr=False, eq=False)
class SentimentResult(Result):
    """The tone of posts or headlines. Every tone is a model's label, and not a person's.

    Attributes:
        rows: The table's rows in order, with `tone`, `tone_status` and `is_repost`.
        daily: By symbol and date, the mean `tone`, the `count` and the `disagreement`, without reposts.
        agreement: If the table has labels, how often the scorer agreed before any training on them.
    """

    spec: SentimentSpec
    rows: pd.DataFrame
    daily: pd.DataFrame
    agreement: Agreement | None
    # The stock to draw beside the tone, if one was given.
    stocks: list[Bars]
    # What was scored in each row.
    texts: pd.Series

    @cached_property
    def shares(self) -> dict[str, float]:
        tones = self.rows["tone"].dropna()
        return {"positive": (tones > LEANING).mean(), "negative": (tones < -LEANING).mean(), "mean": tones.mean()}

    @cached_property
    def unscored(self) -> pd.Series:
        """By status, how many rows have no tone."""
        return self.rows.loc[self.rows["tone"].isna(), "tone_status"].astype(str).value_counts()

    @cached_property
    def extremes(self) -> pd.DataFrame:
        """The most positive and the most negative texts."""
        tones = self.rows["tone"][~self.texts.duplicated()]
        chosen = pd.concat([tones[tones > 0].nlargest(_EXAMPLES), tones[tones < 0].nsmallest(_EXAMPLES)[::-1]])
        return pd.DataFrame({"text": self.texts[chosen.index], "tone": chosen})

    @cached_property
    def trailing(self) -> pd.DataFrame:
        """For each day from where the posts thicken, the last week's mean tone and posts a day, over all stocks."""
        sums = self.daily.assign(tone=self.daily["tone"] * self.daily["count"]).groupby("date")[["tone", "count"]].sum()
        # A few old threads would take up most of a chart.
        sums = sums[sums["count"].cumsum() > 0.01 * sums["count"].sum()].asfreq("D", fill_value=0)
        week = sums.rolling(TRAILING_DAYS, 1).mean()
        return week.assign(tone=week["tone"] / week["count"].replace(0, np.nan))

    @property
    def page(self) -> Page:
        """The sections of report.html."""
        return Page(self._say("sentiment_title", count=len(self.rows)), self._view.compose(self, self._say), self._say)

    def plot(self) -> "Figure":
        """Return the daily tone as a Plotly figure, or without dates the spread of the tones."""
        return make_figure(self._view.draw(self, self._say), [], 0)

    def save(self, folder: Location) -> None:
        """Write the command's files in a folder."""
        check_output(self.spec, path := to_path(folder))
        tables = {ROWS: self.rows} | ({DAILY: self.daily} if len(self.daily) else {})
        write_output(path, self.spec, {name: to_csv(table) for name, table in tables.items()}, self.page)

    def write_out(self) -> None:
        if self.spec.out:
            self.save(self.spec.out)

    def describe_out(self) -> list[Block]:
        text = self._say("wrote", first=ROWS, count=1 + bool(len(self.daily)), folder=self.spec.out)
        return [*describe_moves(Path(self.spec.out or ""), self._say), Paragraph(text, "quiet")]

"""Three-line tables for LaTeX."""

import re
from collections.abc import Sequence

from closecall.core.text import make_printable
from closecall.report.paper.tables import CaptionedTable

_ROWS_ON_A_PAGE, _LETTERS_ON_A_LINE = 40, 50
_TEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After a row's end, a bracket or a star would be read as an option of it.
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "×": r"$\times$", "²": "$^2$"}
)
_PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx,longtable}. For Chinese, add \\usepackage{ctex} and run XeLaTeX.\n"
    "% Copy one table, or take them all with \\input{tables}.\n"
)


def _tex(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", make_printable(text).translate(_TEX))
    return re.sub(r"(?<![^\s}(])-(?=\d)", "$-$", escaped)


def _tex_table(one: CaptionedTable) -> list[str]:
    table, caption = one.table, rf"\caption{{{_tex(one.caption)}}}"
    columns = ["l" if index in table.wordy else "r" for index in range(len(table.rows[0]))]
    if max(len(row[-1].encode()) for row in table.rows) > _LETTERS_ON_A_LINE:
        columns[-1] = r"p{0.7\linewidth}"
    header, *rows = (" & ".join(map(_tex, row)) + r" \\" for row in (table.headers, *table.rows))
    top = [r"\toprule", *([header, r"\midrule"] if table.headers else [])]
    notes = [rf"\par\smallskip{{\footnotesize\raggedright {_tex(note)}\par}}" for note in one.notes]
    if len(rows) > _ROWS_ON_A_PAGE:
        start = [r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}", rf"\begin{{longtable}}{{{''.join(columns)}}}"]
        heads = [caption + r" \\", *top, r"\endfirsthead", *top, r"\endhead", r"\bottomrule", r"\endfoot"]
        return [*start, *heads, *rows, r"\end{longtable}\endgroup", *notes]
    return [
        *(r"\begin{table}[htbp]", r"\centering", caption, r"\smallskip"),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *(rf"\begin{{tabular}}{{{''.join(columns)}}}", *top, *rows, r"\bottomrule", r"\end{tabular}}"),
        *(*notes, r"\end{table}"),
    ]


def render_latex(tables: Sequence[CaptionedTable]) -> bytes:
    return "\n".join([_PREAMBLE, *("\n".join(_tex_table(one)) + "\n" for one in tables)]).encode()

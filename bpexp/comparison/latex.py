"""The table of scores and ranks as LaTeX, for a paper to \\input. It needs no package, and is in English."""

from collections.abc import Sequence

from bpexp.comparison.messages import iter_conclusions
from bpexp.comparison.sweep_comparison import SweepComparison
from bpexp.comparison.tables import build_score_table, format_cell
from bpexp.export.latex_escaping import escape_latex
from bpexp.report.blocks import Cell

_SYMBOL_REPLACEMENTS = str.maketrans(
    {
        **{"%": r"\%", "_": r"\_", "<": "$<$", "−": "$-$", "–": "--", "±": r"$\pm$", "×": r"$\times$"},
        **{"χ": r"$\chi$", "²": "${}^2$", "⁻": "${}^-$"},
        **{superscript: f"${{}}^{digit}$" for digit, superscript in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    }
)
_TABLE_START = r"""% Made by bpexp. For Chinese names, load ctex and say \newcommand{\hanzi}[2]{#1} first.
\providecommand{\rare}[2]{{\scriptsize[U+#2]}}
\providecommand{\hanzi}[2]{\rare{#1}{#2}}
\begin{table}[htbp]
\centering\small"""
_TABLE_END = r"""% With graphicx loaded, a table that is too wide is shrunk to fit.
\leavevmode\ifdefined\resizebox\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\box0}\fi\fi\box0
\end{table}
"""


def render_latex_table(comparison: SweepComparison) -> str:
    """Return a `table` environment with a row for each data set, and the best score of each in bold."""
    table = build_score_table(comparison)
    rank_matrix = comparison.rank_statistics.rank_matrix
    dataset_rows = table.rows[: len(rank_matrix)]
    summary_rows = table.rows[len(rank_matrix) :]
    metric_labels = {_convert_to_latex(row[1]) for row in dataset_rows}
    has_metric_column = len(metric_labels) > 1

    def format_row(name: str, metric_label: str, cells: Sequence[str]) -> str:
        leading_cells = [name, metric_label] if has_metric_column else [name]
        return " & ".join([*leading_cells, *cells]) + r" \\"

    lines = [
        r"\hline",
        format_row("Data set", "Metric", list(map(escape_latex, comparison.labels))),
        r"\hline",
    ]
    for (name, metric_label, *scores), ranks in zip(dataset_rows, rank_matrix, strict=True):
        cells = [
            rf"\textbf{{{cell}}}" if rank == ranks.min() else cell
            for cell, rank in zip(map(_convert_to_latex, scores), ranks, strict=True)
        ]
        lines.append(format_row(escape_latex(str(name)), _convert_to_latex(metric_label), cells))
    if summary_rows:
        lines.append(r"\hline")
    for row in summary_rows:
        name_cell, metric_cell, *cells = map(_convert_to_latex, row)
        lines.append(format_row(name_cell, metric_cell, cells))

    caption = [] if has_metric_column else [f"{metric_labels.pop()}."]
    caption.append(_convert_to_latex(table.caption))
    if comparison.supports_rank_tests:
        caption.extend(map(_convert_to_latex, iter_conclusions(comparison)))
    alignments = ("ll" if has_metric_column else "l") + "r" * len(comparison.labels)
    return "\n".join(
        [
            _TABLE_START,
            rf"\caption{{{' '.join(caption)}}}",
            rf"\setbox0=\hbox{{\begin{{tabular}}{{{alignments}}}",
            *lines,
            r"\hline",
            r"\end{tabular}}",
            _TABLE_END,
        ]
    )


def _convert_to_latex(cell: Cell) -> str:
    """Convert text that bpexp wrote. Users' text must go through `escape_latex` instead."""
    return format_cell(cell, "en").translate(_SYMBOL_REPLACEMENTS)

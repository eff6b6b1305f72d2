"""The selection of blocks for the redacted report, which is the one that a tracking server receives."""

import re
from collections.abc import Iterable

from bpexp.i18n import translate
from bpexp.report.blocks import Block, Chart, TextBlock

REDACTED_FOOTER = translate(
    "This copy is redacted: it shows no row of the data and no local path. "
    "The sweep directory has the complete report."
)

# The charts and tables that show only aggregates of many rows. Any that is not listed is withheld.
# The table of columns is not: its minima and maxima are cells, and an outlier is the most revealing one.
_AGGREGATE_BLOCK_NAMES = frozenset(
    {
        "best_trials",
        "calibration",
        "classes",
        "configurations",
        "confusion",
        "error_ahead",
        "error_by_epoch",
        "error_by_time",
        "errors",
        "factors",
        "fitness",
        "goal_map",
        "growth",
        "importance",
        "network",
        "precision_recall",
        "race",
        "rivals",
        "roc",
        "score",
        "score_map",
        "scores_by_split",
        "search_budget",
        "search_history",
        "search_importance",
        "search_parallel",
        "search_slices",
        "search_trials",
        "steps_ahead",
        "test_scores",
        "training",
        "trainings",
    }
)
_TARGET_SUFFIX_PATTERN = r"_\d+$"


def select_aggregate_blocks(blocks: Iterable[Block], *, include_charts: bool) -> list[Block]:
    """Return the text among `blocks`, and the tables and charts that show no individual row."""
    return [
        block for block in blocks if _is_aggregate(block) and (include_charts or not isinstance(block, Chart))
    ]


def _is_aggregate(block: Block) -> bool:
    if isinstance(block, TextBlock):
        return True
    return re.sub(_TARGET_SUFFIX_PATTERN, "", block.name) in _AGGREGATE_BLOCK_NAMES

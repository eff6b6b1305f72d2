"""A sweep in the dashboard: its name and description, and its runs' names and colours."""

import re
from collections import defaultdict
from pathlib import PurePath
from typing import Any

from bpexp.common.settings import format_value
from bpexp.i18n import Language
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.storage.sweep_plan import SweepPlan
from bpexp.tracking.mlflow_internals import RUN_NAME_DISPLAY_WIDTH
from bpexp.tracking.run_data import MAX_TAG_LENGTH

# Stored text must not depend on which command logged it, and a tracking server may be shared.
STORE_LANGUAGE: Language = "en"

_MAX_PREFERRED_NAME_LENGTH = RUN_NAME_DISPLAY_WIDTH + 6
# What can start a link, an image, HTML or emphasis. An underscore after a letter or digit cannot.
_MARKDOWN_SYNTAX = r"[\\`*\]]|[<>~&]\S|\S[<>]|(?<![A-Za-z0-9])_"
# After the first three, each is the colour of medium lightness that is farthest from all those before it.
# Any two differ by at least 20 in CIEDE2000.
_RUN_COLOURS = (
    *("#0069d2", "#e11e1e", "#00963c", "#f0b43c", "#ff96f0", "#00d2f0", "#870069", "#694b00", "#005a5a"),
    *("#ffa596", "#a53cff", "#a5b4f0", "#96d200", "#f01e87", "#96c3a5", "#96875a", "#2d4b0f", "#782d2d"),
    *("#001ed2", "#ff7800"),
)


def format_experiment_name(sweep: SweepDirectory) -> str:
    """Return the directory's name, prefixed with the data file's if it is named after a sweep file."""
    data_file = PurePath(sweep.schema.name)
    if data_file.suffix and data_file.stem not in sweep.plan.name:
        return f"{data_file} · {sweep.name}"
    return sweep.name


def format_experiment_description(summary: Summary) -> str:
    """Return the verdict as Markdown that fits in a tag, and that also reads well as plain text."""
    paragraphs = [
        " ".join(map(_quote_markdown_syntax, message.render(STORE_LANGUAGE).split()))
        for message in (summary.recommendation, *summary.verdict, *summary.warnings)
    ]
    description = "\n\n".join(paragraphs)
    if len(description) <= MAX_TAG_LENGTH:
        return description
    return description[:MAX_TAG_LENGTH].rpartition(" ")[0]  # so that no code span is left open


def _quote_markdown_syntax(word: str) -> str:
    """Return `word` as a code span if Markdown could interpret it, as it could a user's column name.

    Backslash escapes would be visible: the list of experiments shows the description unrendered.
    """
    if not re.search(_MARKDOWN_SYNTAX, word):
        return word
    code = word.rstrip(".,:;")
    return "`" + code.replace("`", "'") + "`" + word.removeprefix(code)


def build_run_names(plan: SweepPlan) -> list[str]:
    """Return a name for each configuration, in the most verbose style whose displayed prefixes are unique."""
    labels = [configuration.label for configuration in plan.configurations]
    keyed_names = []
    value_names = []
    for settings in _select_distinguishing_settings(plan):
        keyed_names.append(" ".join(_format_short_setting(key, value) for key, value in settings.items()))
        value_names.append(" ".join(_format_short_value(value) for value in settings.values()))
    abbreviated_names = [_abbreviate_name(name) for name in value_names]
    for names in (labels, keyed_names, value_names, abbreviated_names):
        displayed_prefixes = [name[:RUN_NAME_DISPLAY_WIDTH] for name in names]
        if _has_unique_names(displayed_prefixes) and max(map(len, names)) <= _MAX_PREFERRED_NAME_LENGTH:
            return names
    return value_names if _has_unique_names(value_names) else labels


def _select_distinguishing_settings(plan: SweepPlan) -> list[dict[str, Any]]:
    """Return each configuration's case and the settings that vary within that case.

    The sampled values of a tuned candidate are replaced by the trial's number.
    """
    is_tuned = plan.has_tuned_candidates
    swept_settings = [
        configuration.candidate_settings if is_tuned else configuration.settings
        for configuration in plan.configurations
    ]
    values_by_case_and_key: dict[tuple[Any, str], set[str]] = defaultdict(set)
    for settings in swept_settings:
        for key, value in settings.items():
            values_by_case_and_key[settings.get("case"), key].add(format_value(value))
    distinguishing_settings = [
        {
            key: value
            for key, value in settings.items()
            if key == "case" or len(values_by_case_and_key[settings.get("case"), key]) > 1
        }
        for settings in swept_settings
    ]
    if is_tuned:
        for trial_indices in plan.group_by_candidate(range(len(plan.configurations))):
            if len(trial_indices) > 1:
                for trial_number, index in enumerate(trial_indices):
                    distinguishing_settings[index]["trial"] = f"#{trial_number}"
    return distinguishing_settings


def _format_short_value(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else format_value(value)


def _format_short_setting(key: str, value: Any) -> str:
    """Return `hidden=8` for `net.hidden=8`. A string value, such as rprop, needs no key."""
    if isinstance(value, str):
        return _format_short_value(value)
    return f"{key.rpartition('.')[2]}={_format_short_value(value)}"


def _abbreviate_name(name: str) -> str:
    """Truncate each word to three letters if `name` is too long to be displayed."""
    if len(name) <= RUN_NAME_DISPLAY_WIDTH:
        return name
    return re.sub(r"([a-z]{3})[a-z]+", r"\1", name)


def _has_unique_names(names: list[str]) -> bool:
    return "" not in names and len(set(names)) == len(names)


def get_run_colour(index: int) -> str:
    """Return the `#rrggbb` colour at `index` of a repeating palette. MLflow's own colours are random."""
    return _RUN_COLOURS[index % len(_RUN_COLOURS)]

"""The History screen: every sweep in the output directory, to open, compare, extend or rerun."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.layout import (
    HISTORY_TITLE,
    Step,
    format_sweep_url,
    get_page_language,
    get_query_parameters,
    get_workspace,
    localise,
    open_frame,
)
from bpexp.app.screens.setting_labels import MAIN_QUESTIONS, SETTING_LABELS
from bpexp.app.sweep_form import format_setting_arguments
from bpexp.app.sweep_progress import SweepStatus, get_sweep_status
from bpexp.app.workspace import Workspace
from bpexp.errors import InputError
from bpexp.i18n import Translatable, join_messages, translate, translate_in_context
from bpexp.report.labels import translate_term
from bpexp.report.report_data import ReportData
from bpexp.storage.lookup import list_sweep_directories
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.summary.phrases import format_configuration_name, format_model_score_name

_SWEEPS_PER_PAGE = 25
_COMPARE_LABEL = translate_in_context("app button", "Compare")
_EXTEND_LABEL = translate_in_context("app button", "Extend")
_STATUS_LABELS = {
    SweepStatus.RUNNING: translate_in_context("sweep status", "Running"),
    SweepStatus.STOPPED: translate_in_context("sweep status", "Stopped"),
    SweepStatus.FINISHED: translate("Finished"),
    None: translate_in_context("sweep status", "Unreadable"),
}


@dataclass(frozen=True)
class _Entry:
    sweep: SweepDirectory
    status: SweepStatus | None  # None if the directory is damaged
    title: Translatable
    outcome: Translatable


async def show_history_screen() -> None:
    workspace = get_workspace()
    with open_frame(HISTORY_TITLE, {Step.DATA: "/"}):
        directory = workspace.output_directory
        widgets.draw_title(
            HISTORY_TITLE,
            translate("The sweeps in {directory}", directory=directory.resolve()),
        )
        sweeps = (await asyncio.to_thread(list_sweep_directories, directory))[::-1]
        if not sweeps:
            with html.section().classes("drop-zone"):
                html.h2(localise(translate("No sweep yet")))
                widgets.draw_button(translate("Start with your data"), "/", "primary")
            return
        page_count = -(-len(sweeps) // _SWEEPS_PER_PAGE)
        page_text = get_query_parameters().get("page", "1")
        page_number = min(max(int(page_text), 1), page_count) if page_text.isdecimal() else 1
        visible_sweeps = sweeps[(page_number - 1) * _SWEEPS_PER_PAGE :][:_SWEEPS_PER_PAGE]
        entries = await asyncio.to_thread(lambda: [_load_entry(sweep, workspace) for sweep in visible_sweeps])
        selected_names: set[str] = set()

        def select(name: str, is_selected: bool | None) -> None:
            (selected_names.add if is_selected else selected_names.discard)(name)
            compare_button.props["disabled"] = len(selected_names) < 2

        with widgets.open_card(), html.div().classes("history"):
            for entry in entries:
                _draw_entry(entry).on_value_change(
                    lambda event, name=entry.sweep.name: select(name, event.value)
                )
        widgets.draw_pagination(
            page_number, page_count, lambda number: ui.navigate.to(f"/history?page={number}")
        )
        with html.div().classes("action-bar"):
            html.span(localise(translate("Tick two or more sweeps to compare them."))).classes("plan muted")
            compare_button = widgets.draw_button(
                _COMPARE_LABEL,
                lambda: ui.navigate.to(
                    f"/compare?{urlencode({'sweep': sorted(selected_names)}, doseq=True)}"
                ),
                "primary",
                "compare_arrows",
            ).props("disabled")


def _load_entry(sweep: SweepDirectory, workspace: Workspace) -> _Entry:
    try:
        plan = sweep.plan
        status = get_sweep_status(
            sweep, has_running_job=not sweep.is_finalised and bool(workspace.find_running_job(sweep.name))
        )
        question: Translatable = ""
        if sweep_file := plan.overrides.get("sweep"):
            name = sweep_file if plan.experiment_name else plan.name
            question = MAIN_QUESTIONS[name][1] if name in MAIN_QUESTIONS else translate_term(name)
        title = join_messages(plan.experiment_name or "", sweep.schema.name, question, separator=" · ")
        if status is SweepStatus.FINISHED:
            return _Entry(sweep, status, title, _describe_outcome(sweep))
        progress = translate(
            "{count:,} of {total:,} configurations",
            count=len(sweep.find_last_rungs()),
            total=plan.configuration_count,
        )
        return _Entry(sweep, status, title, progress)
    except InputError as error:
        return _Entry(sweep, None, sweep.name, error.args[0])


def _describe_outcome(sweep: SweepDirectory) -> Translatable:
    report_data = ReportData(sweep)
    best = report_data.summary.best
    metric = report_data.task.primary_metric
    score: Translatable = ""
    if best.committee:
        label = format_model_score_name(metric, sweep.plan.repeat_count)
        score = join_messages(label, metric.format_score(best.committee.get(metric.name)))
    name = "" if sweep.plan.blend else format_configuration_name(sweep.plan, best.index)
    return join_messages(score, name, separator=" · ")


def _draw_entry(entry: _Entry) -> ui.checkbox:
    """Draw one sweep, and return the check box that selects it."""
    sweep = entry.sweep
    is_finished = entry.status is SweepStatus.FINISHED
    with html.div().classes("history-row"):
        checkbox = ui.checkbox()
        checkbox.props["aria-label"] = sweep.name
        checkbox.set_enabled(is_finished)
        with html.div():
            url = format_sweep_url(sweep.name, "result" if is_finished else "training")
            ui.link(localise(entry.title), url).classes("history-title")
            html.p(localise(entry.outcome))
            if entry.status:
                created = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(sweep.plan.created))
                tags = [f"{key}={text}" for key, text in sweep.plan.tags.items()]
                html.p(" · ".join([created, *tags])).classes("muted")
        with html.div().classes("chips"):
            html.span(localise(_STATUS_LABELS[entry.status])).classes(
                f"badge badge-{entry.status or 'damaged'}"
            )
            if is_finished:
                widgets.draw_button(_EXTEND_LABEL, partial(_open_extend_dialog, sweep), "quiet", "add")
                rerun = partial(widgets.start_training, ["rerun", sweep.display_path.as_posix()])
                widgets.draw_button(translate_in_context("app button", "Rerun"), rerun, "quiet", "replay")
    return checkbox


def _open_extend_dialog(sweep: SweepDirectory) -> None:
    plan = sweep.plan
    swept_keys = [key for key in plan.axes if key != "case"] or ([] if plan.axes else ["net.hidden"])

    def extend() -> None:
        settings = {key: field.value.strip() for key, field in fields.items() if field.value.strip()}
        widgets.start_training(["extend", sweep.display_path.as_posix(), *format_setting_arguments(settings)])

    description = translate(
        "Give further values, such as 48,64, or a higher total of repeats. Finished trainings are reused."
    )
    with ui.dialog(value=True) as dialog, widgets.open_card(_EXTEND_LABEL, description) as card:
        card.classes("dialog")
        fields = {
            key: ui.input(localise(SETTING_LABELS.get(key, key))).props("outlined dense stack-label")
            for key in (*swept_keys, "repeats")
        }
        fields["repeats"].props["placeholder"] = str(plan.repeat_count)
        with html.div().classes("chips"):
            widgets.draw_button(translate_in_context("app button", "Train"), extend, "primary", "play_arrow")
            widgets.draw_button(translate_in_context("app button", "Cancel"), dialog.close, "quiet")
    dialog.on("hide", dialog.delete)


async def show_comparison_screen() -> None:
    workspace = get_workspace()
    with open_frame(_COMPARE_LABEL, {Step.DATA: "/"}):
        names = ui.context.client.request.query_params.getlist("sweep")
        sweeps = [workspace.open_sweep(name) for name in names]
        widgets.draw_title(_COMPARE_LABEL, " · ".join(names))
        await ui.context.client.connected()
        job = workspace.ensure_job("compare", sweeps, [], get_page_language())
        if await widgets.wait_for_job(job, translate("Comparing…")):
            # The command logs the file URL of its report.
            report_path = job.read_stderr().rpartition("/comparisons/")[2].splitlines()[0]
            widgets.draw_frame(f"/files/comparisons/{report_path}", _COMPARE_LABEL)

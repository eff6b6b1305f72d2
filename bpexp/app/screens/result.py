"""The Result screen, and the link from it to the MLflow dashboard."""

import asyncio
from functools import partial

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.layout import (
    Step,
    draw_error,
    format_file_url,
    format_sweep_url,
    format_use_url,
    get_page_language,
    get_workspace,
    list_sweep_step_urls,
    localise,
    open_frame,
)
from bpexp.app.screens.search_card import draw_search_card
from bpexp.app.sweep_progress import SweepStatus, get_sweep_status
from bpexp.i18n import join_messages, translate, translate_in_context
from bpexp.metrics.definitions import Metric
from bpexp.report.glossary import format_metric_definition
from bpexp.report.labels import PREDICTOR_LABELS
from bpexp.report.report_data import ReportData
from bpexp.storage.schema import SweepFile
from bpexp.storage.summary import Summary
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.tracking.environment import configure_mlflow, get_configured_tracking_uri

_MAX_TILE_COUNT = 4
_REPORT_TITLE = translate_in_context("app", "Report")
_DASHBOARD_TITLE = translate("MLflow dashboard")


async def show_result_screen(name: str) -> None:
    with open_frame(Step.RESULT, list_sweep_step_urls(name)):
        sweep = get_workspace().open_sweep(name)
        if get_sweep_status(sweep, has_running_job=False) is not SweepStatus.FINISHED:
            widgets.replace_location(format_sweep_url(name, "training"))
            return
        report_data = await asyncio.to_thread(ReportData, sweep, get_page_language())
        summary = report_data.summary
        widgets.draw_title(sweep.schema.name, sweep.name)
        _draw_headline(summary)
        if summary.best.committee:
            metrics = dict.fromkeys((report_data.task.primary_metric, *report_data.task.reported_metrics))
            _draw_score_tiles(summary, list(metrics), len(sweep.schema.targets))
            _draw_baselines(summary, report_data.task.primary_metric)
        with html.div().classes("chips"):
            use_label = translate("Use this model")
            widgets.draw_button(use_label, format_use_url(sweep), "primary", "bolt")
            if (sweep.path / SweepFile.REPORT).is_file():
                report_url = format_file_url(name, SweepFile.REPORT)
                link = widgets.draw_button(translate("Open the report"), report_url, icon="description")
                link.props("target=_blank")
            widgets.draw_button(_DASHBOARD_TITLE, format_sweep_url(name, "dashboard"), icon="insights").props(
                "target=_blank"
            )
        await draw_search_card(report_data)
        with widgets.open_card(_REPORT_TITLE):
            _draw_report(html.div().classes("stack"), sweep)
        with widgets.open_card(translate("The equivalent command")):
            widgets.draw_command([*sweep.plan.command, *sweep.plan.plugin_arguments])
        if sweep.plan.rerun_of:
            await _draw_rerun_outcome(sweep)


def _draw_headline(summary: Summary) -> None:
    with widgets.open_card() as card:
        first_line, *other_lines = localise(summary.recommendation).splitlines()
        html.p(first_line).classes("headline")
        for line in (*other_lines, *map(localise, summary.verdict)):
            html.p(line)
        for warning in summary.warnings:
            widgets.draw_notice(warning, "warning")
    card.classes("card-accent")


def _draw_score_tiles(summary: Summary, metrics: list[Metric], target_count: int) -> None:
    best = summary.best
    defined_metrics = [metric for metric in metrics if best.committee.get(metric.name) is not None]
    with html.div():
        html.h2(localise(translate("The model's scores on test rows")))
        if target_count > 1:
            text = translate("Over all {count} targets. The report scores each one.", count=target_count)
            html.p(localise(text)).classes("muted")
    with html.div().classes("tiles"):
        for metric in defined_metrics[:_MAX_TILE_COUNT]:
            with html.div().classes("tile") as tile:
                tile.props["title"] = localise(format_metric_definition(metric))
                html.span(localise(metric.label)).classes("muted")
                html.strong(metric.format_score(best.committee[metric.name]))
                if interval := best.interval.get(metric.name):
                    low, high = map(metric.format_score, interval)
                    text = translate("95% CI {low} to {high}", low=low, high=high)
                    html.span(localise(text)).classes("muted")


def _draw_baselines(summary: Summary, metric: Metric) -> None:
    if not summary.baselines:
        return
    scores = {"committee": summary.best.committee, **summary.baselines}
    values = {name: value for name, entry in scores.items() if (value := entry.get(metric.name)) is not None}
    max_value = max(values.values(), default=0) or 1
    title = translate("Against the baselines, on the same test rows")
    direction = translate("Higher is better.") if metric.higher_is_better else translate("Lower is better.")
    with (
        widgets.open_card(title, join_messages(format_metric_definition(metric), direction)),
        html.div().classes("bars"),
    ):
        for name in sorted(values, key=values.__getitem__, reverse=metric.higher_is_better):
            widgets.draw_bar(
                PREDICTOR_LABELS[name],
                values[name] / max_value,
                metric.format_score(values[name]),
                is_highlighted=name == "committee",
            )


def _draw_report(container: ui.element, sweep: SweepDirectory) -> None:
    with container:
        has_report = (sweep.path / SweepFile.REPORT).is_file()
        if not has_report or sweep.load_report_options().language != get_page_language():
            label = translate("Write the report in English")
            icon = "translate" if has_report else "description"
            with html.div():
                widgets.draw_button(label, partial(_write_report, container, sweep), icon=icon)
        if has_report:
            widgets.draw_frame(format_file_url(sweep.name, SweepFile.REPORT), _REPORT_TITLE)


async def _write_report(container: ui.element, sweep: SweepDirectory) -> None:
    with container.clear():
        job = get_workspace().ensure_job("report", [sweep], [], get_page_language(), is_outdated=True)
        if await widgets.wait_for_job(job, translate("Drawing the report")):
            _draw_report(container, sweep)


async def _draw_rerun_outcome(sweep: SweepDirectory) -> None:
    """Show whether a rerun was identical, which its command prints last. It goes below the title."""
    job = get_workspace().find_latest_job(sweep.name)
    if not job or job.load_record().arguments[0] != "rerun":
        return
    with widgets.open_card(translate("Rerun of {sweep}", sweep=sweep.plan.rerun_of)) as card:
        card.move(target_index=1)
        await widgets.wait_until_job_ends(job, translate("Comparing…"))
        widgets.draw_notice(
            job.read_stdout().strip(), "info" if job.load_status().exit_code == 0 else "warning"
        )


async def show_dashboard_screen(name: str) -> None:
    """Start `bpexp ui` unless it is running, and go to the sweep's experiment."""
    workspace = get_workspace()
    with open_frame(_DASHBOARD_TITLE, list_sweep_step_urls(name)):
        sweep = workspace.open_sweep(name)
        widgets.draw_title(_DASHBOARD_TITLE)
        busy_indicator = widgets.draw_busy(translate("Starting the dashboard..."))
        await ui.context.client.connected()
        job = workspace.dashboard_job
        if not job.is_running:
            job.start(["ui", f"out={workspace.options.out}", "--lang", get_page_language()])
        while job.is_running and not job.read_stdout():
            await asyncio.sleep(widgets.POLL_INTERVAL_SECONDS)
        if printed_url := job.read_stdout().strip():
            widgets.replace_location(await asyncio.to_thread(_find_experiment_url, sweep, printed_url))
        else:
            busy_indicator.delete()
            draw_error(widgets.describe_job_failure(job))


def _find_experiment_url(sweep: SweepDirectory, latest_experiment_url: str) -> str:
    if get_configured_tracking_uri():  # a server may be slow or unreachable
        return latest_experiment_url
    configure_mlflow()
    from bpexp.tracking.experiments import find_dashboard_url
    from bpexp.tracking.store import TrackingStore

    with TrackingStore(sweep.path.parent) as store:
        server_url = latest_experiment_url.partition("#")[0]
        return find_dashboard_url(store.client, [sweep], server_url, is_customised=True)

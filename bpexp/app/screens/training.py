"""The Training screen: a sweep's progress, error curves and ranking, with Stop and Resume."""

import asyncio

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.charts import build_curve_options
from bpexp.app.jobs import Job, JobStatus, TrialCurve
from bpexp.app.layout import (
    Step,
    draw_error,
    format_sweep_url,
    get_page_language,
    get_workspace,
    list_sweep_step_urls,
    localise,
    open_frame,
)
from bpexp.app.sweep_progress import InterimRanking, SweepStatus, build_interim_ranking, get_sweep_status
from bpexp.i18n import Translatable, join_messages, pluralise, translate, translate_in_context
from bpexp.report.labels import CONFIGURATION, WEIGHTS
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.summary.phrases import format_configuration_name

_REFRESH_INTERVAL_SECONDS = 0.7
_STOP_LABEL = translate_in_context("app button", "Stop")
_LOG_TITLE = translate_in_context("app", "Log")


async def show_job_screen(job_id: str) -> None:
    """Wait until the job has created its sweep directory, and go on to that sweep."""
    with open_frame(Step.TRAINING, {Step.DATA: "/"}):
        job = get_workspace().find_job(job_id)
        widgets.draw_title(Step.TRAINING.value)
        with widgets.open_card() as card:
            widgets.draw_busy(
                translate(
                    "Reading the data and planning. The first run on a computer "
                    "takes longer, since it also compiles."
                ),
                job,
            )
            with html.div():
                widgets.draw_button(_STOP_LABEL, lambda: asyncio.to_thread(job.stop), "danger", "stop")
        await ui.context.client.connected()
        while job.is_running and not job.load_status().sweep_name:
            await asyncio.sleep(widgets.POLL_INTERVAL_SECONDS)
        if sweep_name := job.load_status().sweep_name:
            widgets.replace_location(format_sweep_url(sweep_name, "training") + "?follow=1")
            return
        with card.clear():
            if job.load_status().exit_code is None:
                widgets.draw_notice(translate("Stopped before any training."))
            else:
                draw_error(widgets.describe_job_failure(job))
            with html.div():
                widgets.draw_button(
                    translate_in_context("app button", "Back"), ui.navigate.back, icon="arrow_back"
                )


async def show_training_screen(name: str) -> None:
    workspace = get_workspace()
    with open_frame(Step.TRAINING, list_sweep_step_urls(name)):
        screen = _TrainingScreen(workspace.open_sweep(name))
        await ui.context.client.connected()
        await screen.refresh()
        ui.timer(_REFRESH_INTERVAL_SECONDS, screen.refresh, immediate=False)


class _TrainingScreen:
    def __init__(self, sweep: SweepDirectory) -> None:
        self._sweep = sweep
        self._status: SweepStatus | None = None
        self._ranking: InterimRanking | None = None
        self._displayed_progress: tuple[int, int] | None = None
        # Whether to go on to the result when the sweep finishes, which a later visit should not do.
        self._is_following = "follow" in ui.context.client.request.query_params
        widgets.draw_title(sweep.schema.name, sweep.name)
        with widgets.open_card():
            with html.div().classes("progress-heading"):
                self._progress_label = ui.label().classes("progress-text").props("role=status")
                self._action_container = html.div()
            self._progress_bar = html.progress().props("max=1 value=0")
            self._progress_bar.props["aria-label"] = localise(Step.TRAINING.value)
            self._activity_label = ui.label().classes("muted")
            self._notice_container = html.div().classes("stack")
        self._subset = "val" if sweep.splits.count_rows("val") else "train"
        with html.div().classes("split-view"):
            with widgets.open_card(translate("Error curves")):
                self._chart = ui.echart(build_curve_options([], self._subset, ()), renderer="svg").classes(
                    "chart"
                )
            with widgets.open_card(translate("Leaderboard")):
                self._ranking_container = html.div()
                with self._ranking_container:
                    text = translate("A configuration appears here when its repeats are done.")
                    html.p(localise(text)).classes("muted")
        with widgets.open_card(), widgets.open_fold(_LOG_TITLE):
            self._log = ui.label().classes("log")

    async def refresh(self) -> None:
        job = get_workspace().find_latest_job(self._sweep.name)
        running_job = job if job and job.is_running else None
        status = get_sweep_status(self._sweep, has_running_job=bool(running_job))
        if status is SweepStatus.FINISHED and self._is_following:
            self._is_following = False
            ui.navigate.history.replace(format_sweep_url(self._sweep.name, "training"))
            ui.navigate.to(format_sweep_url(self._sweep.name, "result"))
            return
        self._is_following = status is not SweepStatus.FINISHED
        if status is not self._status:
            self._status = status
            self._draw_actions(job, is_stoppable=bool(running_job))
        if job:
            self._log.text = job.read_stderr()
        activity = running_job.load_progress() if running_job else None
        self._activity_label.text = localise(activity) if activity else ""
        await self._show_progress(running_job.load_status() if running_job else JobStatus())

    async def _show_progress(self, job_status: JobStatus) -> None:
        plan = self._sweep.plan
        if plan.studies or plan.budget_seconds:  # a sampler adds configurations, and a budget drops some
            plan = self._sweep.reload_plan()
        finished_indices = set(self._sweep.list_finished_indices())
        stored_indices = self._sweep.find_last_rungs().keys()
        partial_counts = [
            count for index, count in job_status.trial_counts.items() if index not in stored_indices
        ]
        completed_count = self._sweep.count_stored_trainings() + sum(partial_counts)
        total_count = plan.training_count
        progress = self._describe_progress(completed_count, total_count)
        if pruned_count := len(stored_indices - finished_indices):
            pruned = pluralise(
                "{count:,} configuration pruned", "{count:,} configurations pruned", pruned_count
            )
            progress = join_messages(progress, pruned, separator=" · ")
        self._progress_label.text = localise(progress)
        self._progress_bar.props["value"] = completed_count / total_count
        if self._displayed_progress == (len(finished_indices), completed_count):
            return
        self._displayed_progress = (len(finished_indices), completed_count)

        curves: list[tuple[Translatable, TrialCurve]] = []
        if finished_indices:
            ranking = await asyncio.to_thread(build_interim_ranking, self._sweep.path, len(finished_indices))
            curves = [(item.name, item.curve) for item in ranking.configurations if item.curve]
            if ranking is not self._ranking:
                self._ranking = ranking
                self._draw_ranking(ranking)
        latest_curve = job_status.latest_curve
        if latest_curve and latest_curve.configuration_index not in finished_indices:
            curves.append((format_configuration_name(plan, latest_curve.configuration_index), latest_curve))
        self._chart.options.update(build_curve_options(curves, self._subset, finished_indices))
        self._chart.update()

    def _describe_progress(self, completed_count: int, total_count: int) -> Translatable:
        if self._status is SweepStatus.FINISHED:
            return translate("Finished")
        counts = {"completed": completed_count, "total": total_count}
        if self._status is SweepStatus.STOPPED:
            return translate("Stopped, with {completed:,} of {total:,} trainings saved", **counts)
        if completed_count < total_count:
            return translate("{completed:,} of {total:,} trainings", **counts)
        return translate("Testing the model and writing the report…")

    def _draw_actions(self, job: Job | None, is_stoppable: bool) -> None:
        self._notice_container.clear()
        with self._action_container.clear():
            if self._status is SweepStatus.FINISHED:
                widgets.draw_button(
                    translate("See the result"),
                    format_sweep_url(self._sweep.name, "result"),
                    "primary",
                )
            elif self._status is SweepStatus.STOPPED:
                widgets.draw_button(
                    translate_in_context("app button", "Resume"),
                    self._resume,
                    "primary",
                    "play_arrow",
                )
                if job and job.load_status().exit_code:
                    with self._notice_container:
                        draw_error(widgets.describe_job_failure(job))
            elif job and is_stoppable:
                widgets.draw_button(_STOP_LABEL, lambda: asyncio.to_thread(job.stop), "danger", "stop")
                with self._notice_container:
                    text = translate("You can close this tab: training goes on.")
                    html.p(localise(text)).classes("muted")
            else:
                with self._notice_container:
                    widgets.draw_notice(translate("It was started from a terminal, where Ctrl-C stops it."))

    def _resume(self) -> None:
        workspace = get_workspace()
        if not workspace.find_running_job(self._sweep.name):
            arguments = ["resume", self._sweep.display_path.as_posix()]
            workspace.start_training_job(arguments, get_page_language(), self._sweep.name)
            self._status = None  # so that the actions are redrawn even if it fails at once

    def _draw_ranking(self, ranking: InterimRanking) -> None:
        rows = [
            (str(rank), item.name, item.score, f"{item.weight_count:,}")
            for rank, item in enumerate(ranking.configurations, start=1)
        ]
        with self._ranking_container.clear():
            widgets.draw_table(
                ("#", CONFIGURATION, ranking.score_label, WEIGHTS), rows, highlighted_row_index=0
            )

"""A form's number of trainings and its duration, as the Data and Question screens show them."""

from nicegui import html

from bpexp.app.layout import localise
from bpexp.app.preview import DataPreview
from bpexp.errors import InputError
from bpexp.i18n import Message, pluralise, translate
from bpexp.sweeps.planning.estimate import SweepEstimate, estimate_sweep


def estimate_preview(preview: DataPreview, job_count: int | None) -> SweepEstimate | InputError:
    """Return the sweep's estimate, or the reason why it cannot run. Call it on a worker thread."""
    if preview.error:
        return preview.error
    assert preview.spec and preview.data
    try:
        return estimate_sweep(preview.spec, preview.data, job_count)
    except InputError as error:
        return error


def draw_estimate(estimate: SweepEstimate) -> None:
    html.strong(localise(_describe_size(estimate)))
    html.span(localise(_describe_duration(estimate.seconds))).classes("muted")


def _describe_size(estimate: SweepEstimate) -> Message:
    if estimate.training_count != estimate.configuration_count * estimate.repeat_count:
        return translate(
            "{count:,} trainings ({configuration_count:,} configurations, with pruning)",
            count=estimate.training_count,
            configuration_count=estimate.configuration_count,
        )
    return pluralise(
        "{count:,} training ({configuration_count:,} × {repeat_count:,} repeats)",
        "{count:,} trainings ({configuration_count:,} × {repeat_count:,} repeats)",
        estimate.training_count,
        configuration_count=estimate.configuration_count,
        repeat_count=estimate.repeat_count,
    )


def _describe_duration(seconds: float) -> Message:
    if seconds < 90:
        return translate("roughly {count} seconds", count=max(round(seconds / 10), 1) * 10)
    if seconds < 90 * 60:
        return translate("roughly {count} minutes", count=round(seconds / 60))
    return translate("roughly {count:,} hours", count=round(seconds / 3600))

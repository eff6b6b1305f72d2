"""The Methods section: a paragraph for a thesis, the automatic choices, and how to reproduce it."""

from collections.abc import Iterator
from dataclasses import replace

from bpexp.common.quoting import format_command_line
from bpexp.common.settings import format_value
from bpexp.data.decisions import format_abridged_notes
from bpexp.i18n import Message, translate, translate_in_context
from bpexp.report.blocks import Block, ReportTable, TextBlock, make_paragraph
from bpexp.report.labels import VALUE
from bpexp.report.report_data import ReportData
from bpexp.report.sections.methods_text import describe_methods
from bpexp.storage.provenance import format_git_state
from bpexp.storage.sweep_plan import SweepPlan

_SETTING = translate_in_context("report label", "Setting")


def build_blocks(report_data: ReportData) -> Iterator[Block]:
    """Yield the section's text, and the recommended configuration's settings for the workbook."""
    yield make_paragraph(*describe_methods(report_data))
    yield from _build_decision_blocks(report_data)
    yield from _build_reproduction_blocks(report_data)
    config = report_data.get_configuration(report_data.best_row).config
    rows = [[key, format_value(value)] for key, value in config.to_flat_settings().items()]
    yield ReportTable("settings", "", [_SETTING, VALUE], rows)


def _build_decision_blocks(report_data: ReportData) -> Iterator[Block]:
    """Yield the automatic choices. The Data section gives the warnings."""
    choices = [
        replace(decision, override=()) if decision.is_routine else decision
        for decision in report_data.directory.decisions
        if decision.override or decision.is_routine
    ]
    if choices:
        yield TextBlock("heading", [translate("What was chosen automatically")])
        yield TextBlock("points", format_abridged_notes(choices))


def _build_reproduction_blocks(report_data: ReportData) -> Iterator[Block]:
    plan = report_data.plan
    yield TextBlock("heading", [translate("How to reproduce it")])
    yield TextBlock("code", [format_command_line([*plan.command, *plan.plugin_arguments])])
    if provenance_lines := list(_describe_provenance(plan)):
        yield TextBlock("points", provenance_lines)
    yield make_paragraph(translate("To train again and compare:"))
    yield TextBlock(
        "code", [format_command_line(["rerun", report_data.directory.name, *plan.plugin_arguments])]
    )


def _describe_provenance(plan: SweepPlan) -> Iterator[Message]:
    """Yield a line for each part of the provenance that the sweep recorded."""
    provenance = plan.provenance
    if git := provenance.git:
        yield translate("Git repository: {state}", state=format_git_state(git))
    if provenance.bpexp_git:
        yield translate(
            "bpexp {version}: {state}",
            version=plan.environment.get("bpexp", ""),
            state=format_git_state(provenance.bpexp_git),
        )
    if provenance.data_sha256:
        yield translate("SHA-256 of the data as read: {digest}", digest=provenance.data_sha256)

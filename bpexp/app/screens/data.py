"""The Data screen: how the file is read, with a control beside every guess."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from functools import partial

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.column_roles import ColumnRole, assign_role, get_column_roles
from bpexp.app.estimates import draw_estimate, estimate_preview
from bpexp.app.layout import Step, draw_error, get_query_parameters, get_workspace, localise, open_frame
from bpexp.app.preview import ColumnProfile, DataPreview, load_preview
from bpexp.app.screens.column_list import ROLE_LABELS, draw_column_header, draw_profile
from bpexp.app.screens.file_controls import FILE_CONTROLS, MATRIX_CONTROLS, list_control_options
from bpexp.app.screens.override_labels import describe_override, describe_setting
from bpexp.app.screens.start import draw_data_drop_zone
from bpexp.app.sweep_form import FORECAST_SWEEP, SweepForm
from bpexp.common.quoting import quote_arguments
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError, SheetSelectionError
from bpexp.i18n import render, translate

_COLUMNS_PER_PAGE = 20
_PREVIEW_ROW_COUNT = 12
_COLUMN_SETTING_PATTERN = re.compile(r"data\.(target|inputs|ignore|categorical|group|time|weight)\b")
_EXTRA_FILE_LABELS = {
    "data.test_path": translate("Add a test file"),
    "data.target_path": translate("Add a file of targets"),
}


async def show_data_screen() -> None:
    form = SweepForm().update(get_query_parameters())
    if not form.has_data:
        ui.navigate.to("/")
        return
    with open_frame(Step.DATA, {Step.DATA: "/", Step.QUESTION: form.format_url("/question")}) as links:
        screen = _DataScreen(form, links[Step.QUESTION])
        await ui.context.client.connected()
        await screen.load(form)


class _DataScreen:
    def __init__(self, form: SweepForm, question_link: ui.link) -> None:
        self._form = form
        self._preview = DataPreview()
        self._question_link = question_link
        self._page_number = 1
        self._are_options_open = False
        self._container = html.div().classes("stack")
        with self._container:
            widgets.draw_title(form.data_name)
            widgets.draw_busy(translate("Reading the data…"))

    async def load(self, form: SweepForm) -> None:
        self._form = form
        self._question_link.props["href"] = form.format_url("/question")
        self._container.props("aria-busy=true inert")  # its controls still refer to the previous form
        preview = await asyncio.to_thread(load_preview, form, get_workspace())
        if form is not self._form:  # a later change has replaced it
            return
        has_no_inputs = any(decision.kind is DecisionKind.NO_INPUTS for decision in preview.decisions)
        if has_no_inputs and "sweep" not in form.settings:  # only its own past can predict the target
            form = form.update({"sweep": FORECAST_SWEEP})
            ui.navigate.history.replace(form.format_url("/data"))
            await self.load(form)
            return
        self._preview = preview
        self._container.clear()
        with self._container.props(remove="aria-busy inert"):
            self._draw()
            await self._show_action_bar()

    async def _change(self, form: SweepForm) -> None:
        if form != self._form:
            with self._container:  # the control that calls this is about to be deleted
                ui.navigate.history.push(form.format_url("/data"))
                await self.load(form)

    def _draw(self) -> None:
        preview = self._preview
        widgets.draw_title(self._form.data_name, *preview.describe_data())
        error_key = _locate_error(preview)
        self._draw_changes()
        if preview.error and not error_key:
            draw_error(preview.error)
            if not preview.table:  # no setting is likely to help
                draw_data_drop_zone(translate("Drop another file here"))
        decisions_by_column: dict[str | None, list[Decision]] = {}
        names = set(preview.column_names)
        for decision in preview.decisions:
            column = decision.column if decision.column in names else None
            decisions_by_column.setdefault(column, []).append(decision)
        self._draw_file_card(decisions_by_column.get(None, []), error_key)
        if names:
            with widgets.open_card():
                if preview.error and error_key == "columns":
                    draw_error(preview.error)
                self._draw_columns(decisions_by_column)
        ui.run_javascript("restoreFocus()")

    async def _show_action_bar(self) -> None:
        form = self._form
        with html.div().classes("action-bar data-actions"):
            widgets.draw_button(translate("Other data"), "/", "quiet", "arrow_back")
            if not self._preview.data:
                return
            plan_container = html.div().classes("plan")
            widgets.draw_button(translate("Choose a question"), form.format_url("/question"), icon="tune")
            train_button = widgets.draw_train_button(lambda: form)
        estimate = await asyncio.to_thread(estimate_preview, self._preview, get_workspace().options.jobs)
        if plan_container.is_deleted:
            return
        with plan_container:
            if isinstance(estimate, InputError):
                draw_error(estimate)
                train_button.props("disabled")
            else:
                draw_estimate(estimate)

    def _draw_file_card(self, decisions: list[Decision], error_key: str | None) -> None:
        """Draw the decisions on the whole file. Its controls are folded until they are needed."""
        if "data.path" not in self._form.settings:
            if decisions:
                with widgets.open_card():
                    self._draw_decisions(decisions)
            return
        self._are_options_open |= error_key not in (None, "columns") or any(
            key in self._form.settings for key in FILE_CONTROLS
        )
        with widgets.open_card() as card:
            self._draw_decisions(item for item in decisions if item.override or not item.is_routine)
            title = translate("How the data is read: sheet, headings, encoding, more files")
            with widgets.open_fold(title, self._are_options_open):
                self._draw_decisions(item for item in decisions if item.is_routine and not item.override)
                self._draw_file_controls(error_key)
        card.classes("card-compact")

    def _draw_changes(self) -> None:
        """Draw each setting that the user has changed, as a button that restores its default."""
        changes = {
            key: value for key, value in self._form.settings.items() if key not in ("data", "data.path")
        }
        if not changes:
            return
        with html.div().classes("chips"):
            html.span(localise(translate("Your settings:"))).classes("muted")
            for key, value in changes.items():
                text = localise(describe_setting(key, value))
                restore_default = partial(self._change, self._form.update({key: None}))
                chip = widgets.draw_button(text, restore_default, "quiet", "close").classes("chip")
                chip.props["title"] = text
                chip.props["aria-label"] = localise(translate("Remove {setting}", setting=text))

    def _draw_decisions(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            with html.div().classes("decision" + (" muted" if decision.is_routine else "")):
                examples = " ".join(f"“{example}”" for example in decision.examples)
                html.span(f"{localise(decision.evidence)} {examples}")
                if decision.override:
                    change = partial(self._change, self._form.apply_overrides(decision.override))
                    button = widgets.draw_button(describe_override(decision), change, "quiet").classes("chip")
                    button.props["title"] = quote_arguments(decision.override)

    def _draw_file_controls(self, error_key: str | None) -> None:
        controls = MATRIX_CONTROLS | FILE_CONTROLS if error_key in MATRIX_CONTROLS else FILE_CONTROLS
        with html.div().classes("fields"):
            for key, label in controls.items():
                options, is_editable = list_control_options(key, self._preview)
                value = self._form.settings.get(key, "")
                if len(options) == 1 and not value and key != error_key:
                    continue
                with html.div().classes("field-with-error" if key == error_key else ""):
                    select = ui.select(
                        {value: value} | {option: localise(text) for option, text in options.items()},
                        label=localise(label),
                        value=value,
                        new_value_mode="add-unique" if is_editable else None,
                        key_generator=(lambda text: text) if is_editable else None,
                        on_change=lambda event, key=key: self._change(self._form.update({key: event.value})),
                    )
                    select.props(f"outlined dense options-dense data-focus-key={key}")
                    if self._preview.error and key == error_key:
                        draw_error(self._preview.error)
        with html.div().classes("chips"):
            for key, label in _EXTRA_FILE_LABELS.items():
                if key not in self._form.settings:
                    widgets.draw_file_input(label, self._form.format_url("/data"), key, "quiet")

    def _draw_columns(self, decisions_by_column: Mapping[str | None, list[Decision]]) -> None:
        names = self._preview.column_names
        roles = get_column_roles(self._preview)
        indices = list(range(len(names)))
        page_count = -(-len(names) // _COLUMNS_PER_PAGE)
        if page_count > 1:  # the columns that need a look come first
            indices.sort(
                key=lambda index: (
                    roles[names[index]] is not ColumnRole.TARGET,
                    roles[names[index]] is ColumnRole.INPUT and names[index] not in decisions_by_column,
                )
            )
        page_container = html.div().classes("stack")

        def draw_page(page_number: int) -> None:
            self._page_number = page_number
            visible_indices = indices[(page_number - 1) * _COLUMNS_PER_PAGE :][:_COLUMNS_PER_PAGE]
            with page_container.clear():
                with html.div().classes("columns"):
                    draw_column_header()
                    for index in visible_indices:
                        profile = self._preview.build_profile(index)
                        self._draw_column(index, roles[names[index]], profile, decisions_by_column)
                html.h3(localise(translate("The first rows")))
                cells = [self._preview.list_cells(index, _PREVIEW_ROW_COUNT) for index in visible_indices]
                widgets.draw_table([names[index] for index in visible_indices], zip(*cells, strict=True))

        draw_page(min(self._page_number, page_count))
        widgets.draw_pagination(self._page_number, page_count, draw_page)

    def _draw_column(
        self,
        index: int,
        role: ColumnRole,
        profile: ColumnProfile,
        decisions_by_column: Mapping[str | None, list[Decision]],
    ) -> None:
        name = self._preview.column_names[index]
        with html.div().classes(f"column-row role-{role}"):
            html.strong(name).classes("column-name")
            select = ui.select(
                {option.value: localise(label) for option, label in ROLE_LABELS.items()},
                value=role.value,
                on_change=lambda event: self._change(
                    assign_role(self._form, self._preview, name, ColumnRole(event.value))
                ),
            )
            select.props(f"outlined dense options-dense data-focus-key=role-{index}")
            select.props["aria-label"] = localise(translate("Role of {column}", column=name))
            select.set_enabled(self._preview.table is not None)  # a built-in data set's roles are fixed
            draw_profile(profile)
            if name in decisions_by_column:
                with html.div().classes("column-decisions"):
                    self._draw_decisions(decisions_by_column[name])


def _locate_error(preview: DataPreview) -> str | None:
    """Return the key of the file control that the error names, "columns" for a role, or else None."""
    error: InputError | None = preview.error
    if not (error and preview.source and preview.source.path):
        return None
    text = render(error.args[0], "en")
    is_matrix_error = isinstance(error, SheetSelectionError) and "data.target=NAME" in text
    controls = MATRIX_CONTROLS | FILE_CONTROLS if is_matrix_error else FILE_CONTROLS
    if key := next((key for key in controls if key in text), None):
        return key
    if isinstance(error, SheetSelectionError) and (len(error.sheet_names) > 1 or preview.source.sheet):
        return "data.sheet"
    return "columns" if preview.table and _COLUMN_SETTING_PATTERN.search(text) else None

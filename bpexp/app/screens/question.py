"""The Question screen: which sweep to run, with which settings."""

import asyncio
import re
from functools import partial
from typing import Any

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.estimates import draw_estimate, estimate_preview
from bpexp.app.layout import (
    Step,
    draw_error,
    get_page_language,
    get_query_parameters,
    get_workspace,
    localise,
    open_frame,
)
from bpexp.app.preview import load_preview
from bpexp.app.screens.setting_labels import MAIN_QUESTIONS, SECTION_TITLES, SETTING_LABELS
from bpexp.app.setting_fields import SECTIONS, SettingField, list_setting_fields
from bpexp.app.sweep_form import SweepForm
from bpexp.app.workspace import Workspace
from bpexp.common.settings import format_value
from bpexp.config.config_tree import flatten_config
from bpexp.config.option_descriptions import describe_group_options
from bpexp.errors import InputError
from bpexp.i18n import render, translate
from bpexp.sweeps.planning.estimate import SweepEstimate

_TYPING_DELAY_SECONDS = 0.5
_NO_SWEEP_DESCRIPTION = translate("One network, or every combination of the values that you give below.")


async def show_question_screen() -> None:
    form = SweepForm().update(get_query_parameters())
    if not form.has_data:
        ui.navigate.to("/")
        return
    step_urls = {Step.DATA: form.format_url("/data"), Step.QUESTION: form.format_url("/question")}
    with open_frame(Step.QUESTION, step_urls) as links:
        form.build_overrides(get_workspace())  # rejects a forged URL
        screen = _QuestionScreen(form, links)
        await ui.context.client.connected()
        await screen.update_plan()


class _QuestionScreen:
    def __init__(self, form: SweepForm, step_links: dict[Step, ui.link]) -> None:
        self._form = form
        self._step_links = step_links
        self._controls: dict[str, ui.element] = {}
        self._section_containers: dict[str, ui.element] = {}
        widgets.draw_title(translate("What do you want to find out?"), form.data_name)
        self._question_container = html.div().classes("stack")
        self._draw_questions()
        hint = translate(
            "Optional. Give several values, such as 4,8,16, and each combination is trained and compared."
        )
        with widgets.open_card(translate("Settings"), hint), html.div():
            for section in SECTIONS:
                is_changed = any(field.key in form.settings for field in list_setting_fields(section, form))
                with widgets.open_fold(SECTION_TITLES[section], is_open=is_changed):
                    self._section_containers[section] = html.div().classes("fields")
                self._draw_section(section)
        with widgets.open_card(translate("The equivalent command")):
            self._command_container = html.div()
        with html.div().classes("action-bar"):
            self._plan_container = html.div().classes("plan").props("aria-live=polite")
            self._train_button = widgets.draw_train_button(lambda: self._form)

    async def update_plan(self) -> None:
        """Show the command, and the sweep's size or the reason why it cannot run."""
        form = self._form
        workspace = get_workspace()
        with self._command_container.clear():
            arguments = form.build_arguments(workspace)
            widgets.draw_command(workspace.complete_training_arguments(arguments, get_page_language()))
        with self._plan_container.clear():
            widgets.draw_busy(translate("Planning…"))
        self._train_button.props(remove="disabled")
        outcome = await asyncio.to_thread(_estimate_form, form, workspace)
        if form is not self._form:  # a later change has replaced it
            return
        with self._plan_container.clear():
            self._mark_invalid_fields(outcome if isinstance(outcome, InputError) else None)
            if isinstance(outcome, InputError):
                draw_error(outcome)
                self._train_button.props("disabled")
                return
            estimate, defaults = outcome
            draw_estimate(estimate)
        for key, control in self._controls.items():
            control.props["placeholder"] = defaults.get(key, "")

    def _mark_invalid_fields(self, error: InputError | None) -> None:
        """Mark the fields whose keys `error` names, and open the first one's section."""
        words = re.findall(r"\w+(?:\.\w+|(?==))", render(error.args[0], "en")) if error else []
        for key, control in self._controls.items():
            control.props["error"] = key in words
        ui.run_javascript("revealInvalidField()")

    async def _change(self, key: str, value: str | None, *, is_typed: bool = False) -> None:
        form = self._form = self._form.update({key: value})
        with self._plan_container:  # the control that calls this may be deleted
            ui.navigate.history.replace(form.format_url("/question"))
            self._step_links[Step.DATA].props["href"] = form.format_url("/data")
            self._step_links[Step.QUESTION].props["href"] = form.format_url("/question")
            if key == "sweep":
                self._draw_questions()
            elif key in SECTIONS:
                self._draw_section(key)
            if is_typed:
                await asyncio.sleep(_TYPING_DELAY_SECONDS)
            if form is self._form:
                await self.update_plan()

    def _draw_questions(self) -> None:
        descriptions = describe_group_options("sweep", get_workspace().config_directory)
        selected_name = self._form.sweep_name
        with self._question_container.clear():
            with html.div().classes("choices"):
                for name, (icon, title) in MAIN_QUESTIONS.items():
                    with html.button().classes("choice") as card:
                        ui.icon(icon)
                        html.strong(localise(title))
                        html.span(localise(descriptions.get(name, _NO_SWEEP_DESCRIPTION))).classes("muted")
                    card.props(f"aria-pressed={str(name == selected_name).lower()} data-focus-key={name}")
                    card.on("click", partial(self._change, "sweep", name), [])
            options = {
                name: localise(text) or name
                for name, text in descriptions.items()
                if name not in MAIN_QUESTIONS
            }
            ui.select(
                options,
                label=localise(translate("Other questions")),
                value=selected_name if selected_name in options else None,
                on_change=lambda event: self._change("sweep", event.value),
            ).props("outlined dense data-focus-key=sweep")
        if ui.context.client.has_socket_connection:
            ui.run_javascript("restoreFocus()")

    def _draw_section(self, section: str) -> None:
        """Draw the fields of `section`. A group's own control is kept, since its menu may be open."""
        container = self._section_containers[section]
        for key, control in list(self._controls.items()):
            if key != section and control in container.default_slot.children:
                self._controls.pop(key).delete()
        with container:
            for field in list_setting_fields(section, self._form):
                if field.key not in self._controls:
                    self._controls[field.key] = self._draw_field(field)

    def _draw_field(self, field: SettingField) -> ui.element:
        key = field.key
        label = f"{localise(SETTING_LABELS[key])} ({key})" if key in SETTING_LABELS else key
        value = self._form.settings.get(key, "")
        control: ui.element
        if field.choices:
            selected = value.split(",") if value else []
            options = {name: name for name in selected}
            options |= {
                name: f"{name}: {localise(text)}" if text else name for name, text in field.choices.items()
            }

            async def select(event: Any) -> None:
                await self._change(key, ",".join(event.value or ()) if field.is_sweepable else event.value)

            control = ui.select(
                options,
                label=label,
                value=selected if field.is_sweepable else value or None,
                multiple=field.is_sweepable,
                with_input=True,
                clearable=True,
                on_change=select,
            ).props("use-chips options-dense" if field.is_sweepable else "options-dense")
            control.classes("field-wide" if field.is_group else "")
        else:
            control = ui.input(label, value=value)
            control.on_value_change(lambda event: self._change(key, event.value.strip(), is_typed=True))
            if field.hint:
                control.props["hint"] = localise(field.hint)
        return control.props("outlined dense stack-label hide-bottom-space")


def _estimate_form(
    form: SweepForm, workspace: Workspace
) -> tuple[SweepEstimate, dict[str, str]] | InputError:
    """Return the sweep's estimate and the value expression that each setting has, or else the error."""
    preview = load_preview(form, workspace)
    estimate = estimate_preview(preview, workspace.options.jobs)
    if isinstance(estimate, InputError):
        return estimate
    assert preview.spec and preview.data
    config = flatten_config(preview.spec.build_display_config("job"))
    values = {
        key.removesuffix(".name"): format_value(value) for key, value in config.items() if value is not None
    }
    values["split"] = preview.data.split_settings.name
    return estimate, values | preview.spec.format_axis_overrides()

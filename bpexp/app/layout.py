"""The frame that every screen shares, and the language and workspace of the current page."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from fastapi import Request
from nicegui import app, html, ui

from bpexp.app.sweep_form import SweepForm
from bpexp.app.workspace import Workspace
from bpexp.errors import InputError
from bpexp.i18n import LANGUAGES, Language, Message, Translatable, render, translate, translate_in_context

if TYPE_CHECKING:
    from bpexp.storage.sweep_directory import SweepDirectory

# static/app.js sets these cookies.
_LANGUAGE_COOKIE = "bpexp_language"
_THEME_COOKIE = "bpexp_theme"
_LANGUAGE_NAMES: dict[Language, str] = {"en": "English", "zh": "中文"}
_LANGUAGE_TAGS: dict[Language, str] = {"en": "en-US", "zh": "zh-CN"}
_HEAD_HTML = '<link rel="stylesheet" href="/static/app.css"><script src="/static/app.js"></script>'


class Step(Enum):
    DATA = translate_in_context("app", "Data")
    QUESTION = translate_in_context("app", "Question")
    TRAINING = translate_in_context("app", "Training")
    RESULT = translate_in_context("app", "Result")
    USE = translate_in_context("app", "Use")


HISTORY_TITLE = translate_in_context("app", "History")


def get_workspace() -> Workspace:
    return cast(Workspace, app.state.workspace)


def detect_language(request: Request) -> Language:
    """Return the language that the user has switched to, or else the browser's first supported one."""
    accepted_tags = request.headers.get("accept-language", "").split(",")
    for tag in (request.cookies.get(_LANGUAGE_COOKIE, ""), *accepted_tags):
        for language in LANGUAGES:
            if tag.strip().lower().startswith(language):
                return language
    return "en"


def get_page_language() -> Language:
    return detect_language(ui.context.client.request)


def get_query_parameters() -> dict[str, str]:
    return dict(ui.context.client.request.query_params)


def localise(text: Translatable | InputError) -> str:
    """Render `text` in the page's language. `str(message)` would use the process's, which pages share."""
    return render(text.args[0] if isinstance(text, InputError) else text, get_page_language())


def format_sweep_url(sweep_name: str, screen: str) -> str:
    return f"/sweeps/{quote(sweep_name)}/{screen}"


def format_use_url(sweep: SweepDirectory) -> str:
    """Return the URL of the tab that the Use screen opens with."""
    return format_sweep_url(sweep.name, "use/forecast" if sweep.schema.is_time_series else "use/predict")


def format_file_url(sweep_name: str, relative_path: str) -> str:
    return f"/files/sweeps/{quote(sweep_name)}/{quote(relative_path)}"


def list_sweep_step_urls(sweep_name: str) -> dict[Step, str]:
    """Return a sweep's steps. Data and Question reopen its settings, to ask something else of its data."""
    workspace = get_workspace()
    urls = {Step.DATA: "/"}
    with suppress(InputError):  # the screen reports it
        sweep = workspace.open_sweep(sweep_name)
        urls[Step.TRAINING] = format_sweep_url(sweep_name, "training")
        if sweep.is_finalised:
            urls[Step.RESULT] = format_sweep_url(sweep_name, "result")
            urls[Step.USE] = format_use_url(sweep)
        if form := SweepForm.from_overrides(sweep.plan.overrides, workspace):
            urls |= {Step.DATA: form.format_url("/data"), Step.QUESTION: form.format_url("/question")}
    return urls


@contextmanager
def open_frame(current: Step | Message, step_urls: Mapping[Step, str]) -> Iterator[dict[Step, ui.link]]:
    """Draw the header, enter the main area, and yield the links of the steps that have a URL.

    `current` is the screen's step, or its title if it is not one. An `InputError` from the block is shown.
    """
    request = ui.context.client.request
    title = current.value if isinstance(current, Step) else current
    ui.page_title(f"{localise(title)} · bpexp")
    ui.add_head_html(_HEAD_HTML)
    ui.dark_mode({"dark": True, "light": False}.get(request.cookies.get(_THEME_COOKIE, "")))
    ui.query("html").props(f"lang={_LANGUAGE_TAGS[get_page_language()]}")
    with html.header().classes("topbar"):
        ui.link("bpexp", "/").classes("brand")
        links = _draw_steps(current, step_urls)
        with html.div().classes("topbar-tools"):
            history_link = ui.link(localise(HISTORY_TITLE), "/history").classes("topbar-link")
            if current is HISTORY_TITLE:
                history_link.props("aria-current=page")
            _draw_switches()
    with html.div().classes("screen"):
        try:
            yield links
        except InputError as error:
            html.h1(localise(title))
            draw_error(error)


def draw_error(error: Translatable | InputError) -> None:
    with html.div().classes("notice notice-error").props("role=alert"):
        ui.icon("error_outline")
        html.div(localise(error))


def _draw_steps(current: Step | Message, step_urls: Mapping[Step, str]) -> dict[Step, ui.link]:
    links = {}
    with html.nav().classes("steps") as navigation:
        navigation.props["aria-label"] = localise(translate_in_context("app", "Steps"))
        for step in Step:
            element: ui.element
            if step in step_urls:
                element = links[step] = ui.link(localise(step.value), step_urls[step])
            else:
                element = html.span(localise(step.value))
            element.classes("step")
            if step is current:
                element.props("aria-current=step")
    return links


def _draw_switches() -> None:
    for language in LANGUAGES:
        if language != get_page_language():
            switch = html.button(_LANGUAGE_NAMES[language]).classes("topbar-link")
            switch.props(f"data-language={language} lang={_LANGUAGE_TAGS[language]}")
    with html.button().classes("topbar-link").props("data-theme-switch=1") as theme_switch:
        theme_switch.props["aria-label"] = localise(translate("Light or dark theme"))
        ui.icon("contrast")

"""The Use screen: a tab for each thing that can be done with a finished sweep's model."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.layout import Step, format_sweep_url, get_workspace, list_sweep_step_urls, localise, open_frame
from bpexp.app.tools import effects, exports, forecast, predict, recipe, what_if
from bpexp.data.dataset import Schema
from bpexp.errors import InputError
from bpexp.i18n import Message, translate, translate_in_context
from bpexp.storage.sweep_directory import SweepDirectory


class _Tool(NamedTuple):
    title: Message
    show: Callable[[SweepDirectory], Awaitable[None]]
    applies_to: Callable[[Schema], bool] = lambda _: True


def _is_table(schema: Schema) -> bool:
    return not schema.image_shape


_TOOLS = {
    "predict": _Tool(translate_in_context("app", "New rows"), predict.show_predict_tool),
    "forecast": _Tool(
        translate_in_context("app", "Forecast"),
        forecast.show_forecast_tool,
        lambda schema: schema.is_time_series,
    ),
    "what-if": _Tool(translate_in_context("app", "What if"), what_if.show_what_if_tool, _is_table),
    "effects": _Tool(translate_in_context("app", "Effects"), effects.show_effects_tool, _is_table),
    "recipe": _Tool(
        translate_in_context("app", "Best recipe"),
        recipe.show_recipe_tool,
        lambda schema: _is_table(schema) and not schema.is_time_series,
    ),
    "export": _Tool(translate_in_context("app", "Export"), exports.show_export_tool),
}


async def show_use_screen(name: str, tool: str) -> None:
    with open_frame(Step.USE, list_sweep_step_urls(name)):
        sweep = get_workspace().open_sweep(name)
        sweep.load_summary()  # rejects an unfinished sweep
        tools = {key: entry for key, entry in _TOOLS.items() if entry.applies_to(sweep.schema)}
        if tool not in tools:
            raise InputError(translate("This model has no such page."))
        widgets.draw_title(sweep.schema.name, sweep.name)
        with html.nav().classes("tabs"):
            for key, entry in tools.items():
                link = ui.link(localise(entry.title), format_sweep_url(name, f"use/{key}"))
                if key == tool:
                    link.props("aria-current=page")
        ui.context.client.on_connect(get_workspace().standby.ensure_started)
        await tools[tool].show(sweep)

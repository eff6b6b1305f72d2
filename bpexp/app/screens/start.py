"""The first screen: choose a file, paste cells, or take an example."""

from nicegui import html, ui

from bpexp.app import widgets
from bpexp.app.layout import Step, localise, open_frame
from bpexp.app.sweep_form import FORECAST_SWEEP, SweepForm
from bpexp.config.option_descriptions import OPTION_DESCRIPTIONS
from bpexp.i18n import Message, translate

# For each example: its icon, its title, and its settings.
_EXAMPLES = (
    ("scatter_plot", translate("Predict a quantity"), {"data": "diabetes"}),
    ("category", translate("Predict a class"), {"data": "wine"}),
    (
        "timeline",
        translate("Forecast a series"),
        {"data": "mackey_glass", "sweep": FORECAST_SWEEP},
    ),
)


def draw_data_drop_zone(title: Message) -> None:
    hint = translate("Excel, CSV, text, MATLAB .mat, Parquet and more, as it is: no need to tidy it.")
    widgets.draw_drop_zone(title, hint, url="/data", key="data.path", pasted_file_name="pasted.txt")


def show_start_screen() -> None:
    with open_frame(Step.DATA, {Step.DATA: "/"}):
        with html.div().classes("hero"):
            widgets.draw_title(
                translate("From a spreadsheet to a neural network"),
                translate(
                    "bpexp trains BP networks on your table, picks the best, and tells you how well it will "
                    "do on new data. Your file stays on this computer."
                ),
            )
        draw_data_drop_zone(translate("Drop your data here"))
        html.h2(localise(translate("Or take an example")))
        with html.div().classes("choices"):
            for icon, title, settings in _EXAMPLES:
                with ui.link(target=SweepForm(settings).format_url("/data")).classes("choice"):
                    ui.icon(icon)
                    html.strong(localise(title))
                    html.span(localise(OPTION_DESCRIPTIONS["data"][settings["data"]])).classes("muted")

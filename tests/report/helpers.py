"""Helpers that run a small sweep, and read its report's files."""

import csv
from html.parser import HTMLParser

import openpyxl

import bpexp
from bpexp.storage.sweep_directory import SweepDirectory

# Names that Excel, a browser, matplotlib, a Latin font or an XML writer could mishandle.
SPECIAL_COLUMN_NAMES = ["=1+1", "<script>alert(1)</script>", "Cost ($) in $_M^", "抗压强度(MPa)", "<r>&</r>"]


def run_sweep(output_directory, *overrides):
    """Run a sweep with its report, with three repeats unless `overrides` sets them."""
    if not any(override.startswith("repeats=") for override in overrides):
        overrides = (*overrides, "repeats=3")
    result = bpexp.sweep(*overrides, "jobs=1", "track=false", f"out={output_directory / 'runs'}")
    return SweepDirectory(result.folder)


class ReportPage(HTMLParser):
    """The start tags, as (name, attributes), and the text of a sweep's report.html."""

    def __init__(self, directory):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed((directory.path / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def list_figure_names(directory):
    return {path.stem for path in (directory.path / "figures").iterdir()}


def read_figure_csv(directory, figure_name):
    with (directory.path / "figures" / f"{figure_name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_sheet(directory, sheet_name):
    header, *rows = openpyxl.load_workbook(directory.path / "tables.xlsx")[sheet_name].values
    return [dict(zip(header, row, strict=True)) for row in rows]

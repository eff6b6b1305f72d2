"""A sweep stores the options of its report."""

from pathlib import Path

import matplotlib
import pytest

import bpexp
from bpexp.errors import InputError
from bpexp.i18n import use_language
from bpexp.report.style import use_figure_style
from bpexp.storage.report_options import ReportOptions
from bpexp.storage.sweep_directory import SweepDirectory
from tests.storage.stored_sweeps import snapshot_files

STYLE = "axes.facecolor: abcdef\n"


@pytest.fixture
def directory(restore_sweep):
    return SweepDirectory(restore_sweep("made"))


def has_chinese_report(directory):
    return b'<html lang="zh' in (directory.path / "report.html").read_bytes()


def has_styled_figures(directory):
    return b"#abcdef" in (directory.path / "figures/training.svg").read_bytes()


def test_saved_options_override_the_active_language(directory):
    options = ReportOptions(language="en", include_effects=True, include_pdf=True, style=STYLE)
    directory.save_report_options(options)
    with use_language("zh"):
        assert SweepDirectory(directory.path).load_report_options() == options


@pytest.mark.parametrize("language", ["en", "zh"])
def test_first_report_takes_the_active_language(directory, language):
    with use_language(language):
        assert directory.load_report_options() == ReportOptions(language=language)


@pytest.mark.parametrize(
    ("html", "figure_names", "expected"),
    [
        ('<html lang="en">', [], ReportOptions()),
        ('<html lang="zh-CN">', [".explained"], ReportOptions(language="zh", include_effects=True)),
        ("", ["training.pdf"], ReportOptions(include_pdf=True)),
    ],
)
def test_options_of_older_reports_are_inferred(directory, html, figure_names, expected):
    (directory.path / "report.html").write_text(html)
    (directory.path / "figures").mkdir()
    for name in figure_names:
        (directory.path / "figures" / name).touch()
    snapshot = snapshot_files(directory.path)
    with use_language("zh"):
        assert directory.load_report_options() == expected
    assert snapshot_files(directory.path) == snapshot


@pytest.mark.parametrize("content", ["{", '{"format": 3, "language": "fr"}'])
def test_damaged_options_are_inferred_with_a_warning(directory, content, capsys):
    (directory.path / "report.json").write_text(content)
    (directory.path / "report.html").write_text('<html lang="zh-CN">')
    assert directory.load_report_options() == ReportOptions(language="zh")
    assert "report.json" in capsys.readouterr().err


def test_stored_style_cannot_name_modules_to_import():
    with use_figure_style(f"{STYLE}backend: module://absent\nfigure.hooks: absent:hook"):
        assert matplotlib.rcParams["axes.facecolor"] == "#abcdef"
        assert matplotlib.rcParams["figure.hooks"] == []
        assert matplotlib.get_backend(auto_select=False) != "module://absent"


def test_invalid_stored_style_is_rejected():
    with pytest.raises(InputError, match="--style default"), use_figure_style("font.size: large print"):
        pass


@pytest.mark.slow
def test_options_persist_until_they_are_overridden(directory, command):
    style_path = Path("journal.mplstyle")
    style_path.write_text(STYLE)
    assert command("report", "latest", "--lang", "zh", "--style", style_path)[0] == 0
    style_path.write_text("font.size: large print")
    assert command("report", "latest", "--style", style_path)[0] == 2

    assert command("explain", "latest")[0] == 0
    assert directory.load_report_options() == ReportOptions("zh", True, include_pdf=True, style=STYLE)
    assert has_chinese_report(directory)
    assert has_styled_figures(directory)

    assert command("report", "latest", "--lang", "en", "--style", "default")[0] == 0
    assert directory.load_report_options() == ReportOptions("en", include_effects=True, include_pdf=True)
    assert not has_chinese_report(directory)
    assert not has_styled_figures(directory)


@pytest.mark.slow
def test_loaded_model_explain_keeps_the_stored_language(directory):
    directory.save_report_options(ReportOptions(language="zh"))
    bpexp.load(directory.path).explain()
    assert has_chinese_report(directory)
    assert directory.load_report_options() == ReportOptions(language="zh", include_effects=True)

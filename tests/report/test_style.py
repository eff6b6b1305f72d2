from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from bpexp.report import warm_up, write_report


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Glyph")
def test_style_file_applies_to_svg_and_pdf(sweep_copy, command, tmp_path):
    (tmp_path / "journal.mplstyle").write_text(
        "font.family: STIXGeneral\naxes.facecolor: abcdef\ntext.usetex: True"
    )
    assert command("report", sweep_copy.path, "--style", "journal.mplstyle")[0] == 0
    svg = (sweep_copy.path / "figures/training.svg").read_text(encoding="utf-8")
    assert "STIXGeneral" in svg
    assert "#abcdef" in svg
    assert b"STIXGeneral" in (sweep_copy.path / "figures/training.pdf").read_bytes()
    exit_code, _, stderr = command("report", sweep_copy.path, "--style", "absent.mplstyle")
    assert exit_code == 2
    assert "absent.mplstyle" in stderr


def test_user_rc_params_are_ignored_and_restored(sweep_copy):
    svg_path = sweep_copy.path / "figures/training.svg"
    expected_svg = svg_path.read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        expected_rc_params = dict(matplotlib.rcParams.copy())
        with ThreadPoolExecutor() as executor:
            for future in [executor.submit(warm_up), executor.submit(write_report, sweep_copy)]:
                future.result()
        assert dict(matplotlib.rcParams.copy()) == expected_rc_params
    assert svg_path.read_bytes() == expected_svg

"""The report's analysis of a search."""

import pytest

from bpexp.report.blocks import Chart
from bpexp.report.report_data import ReportData
from bpexp.report.sections import search_analysis
from bpexp.storage.search_history import SearchFigure
from tests.report.helpers import list_figure_names, read_figure_csv, read_sheet, run_sweep


@pytest.mark.slow
def test_report_shows_every_trial_of_a_search(tmp_path):
    sweep = run_sweep(
        tmp_path,
        *("data=sine", "split=random", "baselines=none", "train.epochs=10", "trials=6", "pruner=halving"),
        *(
            "algo=gd,momentum",
            "algo.lr=tag(log,interval(1e-3,1e4))",
            "algo.mc=interval(0,0.9)",
            "net.hidden=2,[2,2]",
        ),
    )
    summary = sweep.load_summary()
    assert list_figure_names(sweep) >= set(SearchFigure)
    importance = {
        row["Hyperparameter"]: float(row["Importance (%)"]) / 100
        for row in read_figure_csv(sweep, SearchFigure.IMPORTANCE)
    }
    assert importance == pytest.approx(summary.hyperparameter_importance)
    rows = read_sheet(sweep, "search_trials")
    assert [row["State"].lower() for row in rows] == [trial.state for trial in summary.search_history.trials]
    assert len(rows) == 24
    best_row = read_sheet(sweep, "best_trials")[0]
    assert best_row["Validation RMSE"] == pytest.approx(min(row["Validation RMSE"] for row in rows))
    assert "search_parallel" in (sweep.path / "report_redacted.html").read_text(encoding="utf-8")


def test_grid_of_two_keys_has_only_the_importance_chart(regression_sweep, xor_sweep):
    (chart,) = search_analysis.build_blocks(ReportData(regression_sweep))
    assert isinstance(chart, Chart)
    assert chart.name == SearchFigure.IMPORTANCE
    assert not list(search_analysis.build_blocks(ReportData(xor_sweep)))

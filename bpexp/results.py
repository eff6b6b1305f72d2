"""The results that the Python interface returns: of one sweep, and of a comparison."""

from __future__ import annotations  # otherwise inspect.signature would evaluate the lazily imported types

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bpexp.i18n import Language
from bpexp.report.notebook import render_result_html
from bpexp.storage.schema import SweepFile
from bpexp.storage.search_history import SearchHistory
from bpexp.storage.summary import BestConfiguration, Summary
from bpexp.storage.sweep_directory import SweepDirectory

if TYPE_CHECKING:
    import pandas as pd

    from bpexp.loaded_model import LoadedModel


class SweepResult:
    """A finished sweep. It prints as the command line's table and verdict.

    Attributes
    ----------
    folder : Path
        The sweep directory.
    report : Path
        The HTML report.
    summary : Summary
        The content of summary.json.
    best : BestConfiguration
        The selected configuration and its test scores.
    """

    def __init__(self, directory: SweepDirectory) -> None:
        self._directory = directory
        self.folder: Path = directory.path
        self.report: Path = directory.path / SweepFile.REPORT
        self.summary: Summary = directory.load_summary()
        self.best: BestConfiguration = self.summary.best

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row per trial, as in trials.csv."""
        import pandas as pd

        return pd.read_csv(self.folder / SweepFile.TRIALS, keep_default_na=False, na_values="")

    @cached_property
    def search_trials(self) -> pd.DataFrame:
        """One row per configuration, pruned and failed ones included, with its state, score and rank."""
        from bpexp.evaluation.dataframes import build_search_dataframe

        history, _ = self._search_analysis
        return build_search_dataframe(self._directory.plan, history)

    @cached_property
    def hyperparameter_importance(self) -> pd.DataFrame:
        """One row per swept key, the most important first. The column `importance` sums to 1."""
        import pandas as pd

        _, importance = self._search_analysis
        return pd.Series(importance, dtype=float).rename_axis("hyperparameter").to_frame("importance")

    @cached_property
    def _search_analysis(self) -> tuple[SearchHistory, dict[str, float]]:
        from bpexp.evaluation.search_findings import load_search_analysis

        return load_search_analysis(self._directory, self.summary)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """One row per epoch of each trial, with the training and validation MSE."""
        from bpexp.evaluation.dataframes import build_curves_dataframe

        return build_curves_dataframe(self._directory, self.trials)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The test rows, each with the prediction of networks that were not trained on it."""
        from bpexp.evaluation.dataframes import build_predictions_dataframe
        from bpexp.evaluation.sweep_model import load_final_model

        return build_predictions_dataframe(load_final_model(self._directory))

    @cached_property
    def model(self) -> LoadedModel:
        """The final model."""
        from bpexp.loaded_model import LoadedModel

        return LoadedModel.from_ensemble(self._directory.load_model(), self._directory)

    @property
    def model_uri(self) -> str:
        """The final model in MLflow, as `models:/MODEL_ID`, which `mlflow.register_model` takes."""
        from bpexp.tracking.lookup import find_model_uri

        return find_model_uri(self._directory)

    def __repr__(self) -> str:
        from bpexp.report.terminal import format_sweep_results

        return format_sweep_results(self._directory)

    def _repr_html_(self) -> str:
        from bpexp.report.terminal import SELECTED_MARKER, build_result_text

        report_path = self._directory.display_path / SweepFile.REPORT
        return render_result_html(build_result_text(self._directory), str(report_path), SELECTED_MARKER)


class Comparison:
    """A comparison of several sweeps. It prints as the command line's table and verdict.

    Attributes
    ----------
    sweeps : list of SweepResult
        The sweeps that are compared.
    ranks : DataFrame
        One row per candidate, with its ranks.
    report : Path
        The HTML report.
    """

    def __init__(
        self, directories: Sequence[SweepDirectory], output_directory: Path, language: Language = "en"
    ) -> None:
        import pandas as pd

        from bpexp.comparison.report import write_comparison_report
        from bpexp.comparison.sweep_comparison import SweepComparison

        self._comparison = SweepComparison(directories)
        self.sweeps = [SweepResult(directory) for directory in self._comparison.directories]
        self.ranks = pd.DataFrame(self._comparison.build_rank_columns())
        self.report: Path = write_comparison_report(self._comparison, output_directory, language)

    def __repr__(self) -> str:
        from bpexp.comparison.report import format_comparison_text

        return format_comparison_text(self._comparison)

    def _repr_html_(self) -> str:
        from bpexp.comparison.report import build_comparison_text

        return render_result_html(build_comparison_text(self._comparison), str(self.report))

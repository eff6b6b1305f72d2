"""The model that `bpexp.load` returns: an ensemble with its sweep directory and scikit-learn's interface."""

from __future__ import annotations  # or inspect.signature would evaluate the TYPE_CHECKING imports

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from bpexp.common.arguments import build_argument_error, validate_flag, validate_language, validate_path
from bpexp.common.listing import format_truncated_list
from bpexp.common.log import get_logger
from bpexp.errors import InputError
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.i18n import Language, Message, Translatable, pluralise, translate, translate_in_context
from bpexp.models.ensemble import Ensemble
from bpexp.storage.sweep_directory import SweepDirectory
from bpexp.sweeps.configuration_model import load_sweep_model

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.utils import Tags

    from bpexp.inspection.explanation import Explanation
    from bpexp.inspection.optimisation.solutions import InputOptimisationResult

logger = get_logger(__name__)

_MAX_DISPLAYED_NAMES = 30

StringOrSequence = str | Sequence[str]  # one value of a command-line option, or several


@dataclass(frozen=True, eq=False, repr=False)
class LoadedModel(Ensemble):
    """A trained model of a sweep. `sklearn.inspection` and shap accept it as a fitted estimator."""

    directory: SweepDirectory | None = field(kw_only=True)  # None for a registered model without its sweep
    detachment_reason: Message | None = field(default=None, kw_only=True)  # why `directory` is None
    configuration_index: int | None = field(default=None, kw_only=True)  # None is the sweep's final model

    @classmethod
    def from_ensemble(
        cls,
        ensemble: Ensemble,
        directory: SweepDirectory | None,
        configuration_index: int | None = None,
        detachment_reason: Message | None = None,
    ) -> LoadedModel:
        values = {attribute.name: getattr(ensemble, attribute.name) for attribute in fields(Ensemble)}
        return cls(
            **values,
            directory=directory,
            configuration_index=configuration_index,
            detachment_reason=detachment_reason,
        )

    @cached_property
    def diagnostics(self) -> ModelDiagnostics:
        if self.directory is None:
            raise InputError(self.detachment_reason)
        return ModelDiagnostics(load_sweep_model(self.directory, self.configuration_index), self)

    def predict_table(self, rows: Any) -> pd.DataFrame:
        """Compute all the columns that the `predict` command adds.

        Parameters
        ----------
        rows : DataFrame, array, list, dict, list of dicts, or path of a file
            The inputs.

        Returns
        -------
        DataFrame
            For each of `rows`: the predictions, their intervals or the class probabilities, and a note.
        """
        import pandas as pd

        from bpexp.models.prediction import build_prediction_table

        data = self.read_input_rows(Path(rows) if isinstance(rows, str) else rows)
        if self.directory is None:
            predictions = build_prediction_table(self, data)
        else:
            predictions = build_prediction_table(
                self, data, self.diagnostics.prediction_intervals, self.diagnostics.warning_domain
            )
        return pd.DataFrame(dict(predictions.columns)).set_axis(data.row_labels)

    def forecast(self, steps: int | None = None, *, future: Any = None, history: Any = None) -> pd.DataFrame:
        """Continue a time series past its last measured target, as the `forecast` command does.

        Parameters
        ----------
        steps : int, optional
            The number of steps. By default, that of the given rows with no target, or else one season.
        future : DataFrame, dict, list of dicts, or path of a file, optional
            The covariates' values for those steps. Any measured targets in it extend the history.
        history : DataFrame, dict, list of dicts, or path of a file, optional
            Newer observations. They replace the training data from their first time on.

        Returns
        -------
        DataFrame
            For each step: its time, and each target's forecast with its 95% prediction interval.
        """
        import pandas as pd

        from bpexp.evaluation.forecast import build_forecast

        columns, notes = build_forecast(self.diagnostics.sweep_model, self, steps, future, history)
        for note in notes:
            logger.info(note)
        return pd.DataFrame(dict(columns))

    def explain(self, lang: Language | None = None, report: bool = True) -> Explanation:
        """Compute each input's effect and importance, as the `explain` command does.

        Parameters
        ----------
        lang : {"en", "zh"}, optional
            The report's language. By default it stays as it is.
        report : bool, default True
            Whether to rewrite the sweep's report, which gains the figures of the sweep's final model.

        Returns
        -------
        Explanation
            Its `effects` and `importance` are DataFrames.
        """
        from bpexp.inspection.explanation import explain_model
        from bpexp.report import write_report

        if lang is not None:
            validate_language(lang)
        validate_flag("report", report)
        explanation = explain_model(self.diagnostics)
        if report:
            write_report(
                self.diagnostics.directory,
                lang,
                explanation=explanation if self.diagnostics.is_final_model else None,
            )
        return explanation

    def optimise(
        self,
        *,
        max: StringOrSequence = (),
        min: StringOrSequence = (),
        aim: StringOrSequence = (),
        where: StringOrSequence = (),
        fractional: StringOrSequence = (),
    ) -> InputOptimisationResult:
        """Search for the inputs that give the best predictions, as the `optimise` command does.

        Parameters
        ----------
        max, min : str or list of str
            What to maximise or minimise.
        aim : str or list of str
            Values to approach, such as "strength = 40".
        where : str or list of str
            Constraints, such as "cement <= 300".
        fractional : str or list of str
            Inputs that may take any value, although in the data they are integers or are tied to others.

        Returns
        -------
        InputOptimisationResult
            Its `table` holds the solutions, and `measured` the best rows of the data.

        Examples
        --------
        >>> model.optimise(max="strength", where=["age = 28", "cement <= 300"])
        """
        from bpexp.inspection.optimisation.solutions import optimise_inputs

        expressions_by_kind: dict[Any, StringOrSequence] = {"max": max, "min": min, "aim": aim}
        goals = [
            (kind, expression)
            for kind, expressions in expressions_by_kind.items()
            for expression in _to_string_list(expressions)
        ]
        return optimise_inputs(self.diagnostics, goals, _to_string_list(where), _to_string_list(fractional))

    optimize = optimise

    def export(self, path: str | Path, lang: Language = "en") -> Path:
        """Write the model as a standalone file, as the `export` command does.

        Parameters
        ----------
        path : str or Path
            The file to write. Its suffix selects the format.
        lang : {"en", "zh"}, default "en"
            The language of the what-if page. The other formats are in English.

        Returns
        -------
        Path
            The file that was written.
        """
        from bpexp.export.exporter import export_model

        validate_language(lang)
        output_path = validate_path("path", path)
        export_model(self.diagnostics, output_path, lang)
        return output_path

    def __repr__(self) -> str:
        networks = pluralise("{count:,} network", "{count:,} networks", self.network_count)
        return f"<bpexp model of {', '.join(self.task.target_names)}: {networks}, from {self._source_name}>"

    def _repr_html_(self) -> str:
        from bpexp.report.notebook import render_properties_html
        from bpexp.summary.architecture import describe_architecture

        names_by_label: dict[Message, Sequence[Translatable]] = {
            translate_in_context("model property", "Targets"): self.task.target_names,
            translate_in_context("model property", "Classes"): self.class_names,
            translate_in_context("model property", "Inputs"): [column.name for column in self.schema.inputs],
            translate_in_context("model property", "Networks"): [
                translate(
                    "{count:,} × {layers}",
                    count=len(component.networks),
                    layers=describe_architecture(self, component),
                )
                for component in self.components
            ],
            translate_in_context("model property", "Source"): [self._source_name],
        }
        return render_properties_html(
            (label, format_truncated_list(names, _MAX_DISPLAYED_NAMES, shorten_items=False))
            for label, names in names_by_label.items()
            if names
        )

    @property
    def _source_name(self) -> str:
        return self.directory.name if self.directory else "MLflow"

    # The estimator interface that scikit-learn's inspection tools and shap require.

    def __call__(self, rows: Any) -> np.ndarray:
        """Return the numbers for shap to explain: the predictions, or the class probabilities."""
        if not self.class_codes:
            return self.predict(rows)
        data = self.read_input_rows(rows)
        return self.compute_probabilities(self.predict_raw(data.x, data.y))

    def score(self, rows: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² for regression, or the accuracy for classification."""
        from sklearn.metrics import r2_score

        predictions = self.predict(rows)
        for parameter, values in (("y", y), ("sample_weight", sample_weight)):
            is_omitted = values is None and parameter != "y"
            if not is_omitted and np.shape(np.asarray(values, object))[:1] != (len(predictions),):
                raise build_argument_error(parameter, values, translate("one value for each row"))
        if not self.class_codes:
            try:
                return float(r2_score(y, predictions, sample_weight=sample_weight))
            except ValueError as error:
                raise InputError(
                    translate("The rows cannot be scored: {reason}", reason=str(error))
                ) from None
        y_true = np.ravel(y)
        if y_true.dtype.kind in "iuf":
            is_correct = predictions.astype(float) == y_true
        else:
            is_correct = predictions.astype(str) == y_true.astype(str)
        return float(np.average(is_correct, weights=sample_weight))

    def fit(self, rows: Any, y: Any = None) -> NoReturn:
        """Raise `InputError`. The method exists because scikit-learn requires it of an estimator."""
        raise InputError(
            translate("A loaded model is trained already. To train one, use BPRegressor or BPClassifier.")
        )

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.inputs)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_classifier = bool(self.class_codes)
        return Tags(
            "classifier" if is_classifier else "regressor",
            TargetTags(required=True, multi_output=self.task.is_multi_target),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True),
        )


def _to_string_list(value: StringOrSequence) -> list[str]:
    """Return one string, or a list or tuple of strings, as a list. Raise `InputError` for anything else."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return list(value)
    raise InputError(
        translate(
            'Goals and constraints are text, such as "strength = 40", and {value!r} is not.', value=value
        )
    )

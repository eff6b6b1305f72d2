"""The result of `explain`: feature importance, effect curves, an interaction surface and SHAP values."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bpexp.common.progress import iter_with_progress, track_progress
from bpexp.errors import InputError
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.i18n import Message, Translatable, translate
from bpexp.inspection import thresholds
from bpexp.inspection.descriptions import describe_curve, has_clear_effect
from bpexp.inspection.effects import EffectCurve, compute_ale_curve, select_features_by_importance
from bpexp.inspection.importance import FeatureImportance, compute_permutation_importance
from bpexp.inspection.interaction import InteractionSurface, compute_interaction_surface
from bpexp.inspection.shapley import ShapValues, compute_shap_values
from bpexp.inspection.support import DataSupport

if TYPE_CHECKING:
    import pandas as pd

_MIN_STD = 1e-300  # avoids 0 / 0 for a constant target


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """How a model's predictions depend on its inputs. Printing it gives a sentence for each effect curve.

    Attributes
    ----------
    importance : pandas.DataFrame
        The permutation importance of each input, or group of correlated inputs.
    effects : pandas.DataFrame
        The points of the effect curves.
    """

    diagnostics: ModelDiagnostics
    feature_importance: FeatureImportance
    effect_curves: list[EffectCurve]
    interaction_surface: InteractionSurface | None
    shap_values: ShapValues | None

    @property
    def importance(self) -> pd.DataFrame:
        """A row for each input or group, indexed by `input`, the most important first.

        `lower` and `upper` bound the 95% confidence interval of `importance`. `firm` is whether the rank is
        stable to within one position. With several targets, these four pool them in standard deviations, and
        `importance_TARGET`, `lower_TARGET`, `upper_TARGET` and `firm_TARGET` follow in each target's units.
        """
        pooled = self.feature_importance
        frame = _build_importance_frame(pooled)
        for target_name, importance in zip(self.diagnostics.output_names, pooled.by_target, strict=False):
            frame = frame.join(_build_importance_frame(importance).add_suffix(f"_{target_name}"))
        return frame

    @property
    def effects(self) -> pd.DataFrame:
        """A row for each `input`, each `value` on its curve, and each `target` or class.

        `answer` is the prediction. `lower` and `upper` are two standard deviations between networks from it.
        """
        import pandas as pd

        return pd.DataFrame(
            self.build_effect_rows(), columns=["input", "value", "target", "answer", "lower", "upper"]
        )

    @property
    def displayed_output_indices(self) -> list[int]:
        """The outputs to describe and plot: all of them, but of two classes only the minority class."""
        model = self.diagnostics.model
        labels = self.diagnostics.directory.dataset.labels
        if labels is not None and len(model.class_names) == 2:
            first_count, second_count = (int((labels == code).sum()) for code in model.class_codes)
            return [1 if second_count <= first_count else 0]
        return list(range(model.output_count))

    def build_effect_rows(self, output_indices: list[int] | None = None) -> list[list]:
        """Return the rows of `effects` for `output_indices`; by default, for all outputs."""
        output_names = self.diagnostics.output_names
        columns = self.diagnostics.model.columns
        return [
            [
                columns[curve.column_index].name,
                label,
                output_names[output_index],
                prediction,
                prediction - half_width,
                prediction + half_width,
            ]
            for output_index in output_indices or range(len(output_names))
            for curve in self.effect_curves
            for label, prediction, half_width in zip(
                self.get_grid_labels(curve),
                curve.predictions[:, output_index].tolist(),
                curve.band_half_width[:, output_index].tolist(),
                strict=True,
            )
        ]

    def get_grid_labels(self, curve: EffectCurve) -> list:
        """Return the grid values of `curve` as numbers, or as category names."""
        levels = self.diagnostics.model.columns[curve.column_index].levels
        return [levels[int(code)] for code in curve.grid_values] if levels else curve.grid_values.tolist()

    def describe_effects(self) -> list[Message]:
        """Return a sentence for each curve and target.

        For classes or many targets, each curve is described only for the output that it changes most.
        """
        output_indices = self.displayed_output_indices
        if self.diagnostics.model.class_names or len(output_indices) > thresholds.MAX_DESCRIBED_OUTPUT_COUNT:
            return [
                self._describe_curve(curve, self._find_max_effect_output(curve, output_indices))
                for curve in self.effect_curves
            ]
        return [
            self._describe_curve(curve, output_index)
            for output_index in output_indices
            for curve in self.effect_curves
        ]

    def __repr__(self) -> str:
        return "\n".join(map(str, self.describe_effects()))

    def _find_max_effect_output(self, curve: EffectCurve, output_indices: list[int]) -> int:
        """Return the output with the largest range along `curve`. Targets are compared in standard units."""
        ranges = np.ptp(curve.predictions, axis=0)
        if not self.diagnostics.model.class_names:
            y = self.diagnostics.directory.dataset.y[self.diagnostics.train_indices]
            ranges = ranges / np.maximum(y.std(axis=0), _MIN_STD)
        return output_indices[ranges[output_indices].argmax()]

    def _describe_curve(self, curve: EffectCurve, output_index: int) -> Message:
        model = self.diagnostics.model
        column = model.columns[curve.column_index]
        feature: Translatable = column.name
        if curve.moves_correlated_features:
            feature = translate("{name} (with its correlated inputs)", name=feature)
        output: Translatable = self.diagnostics.output_names[output_index]
        if model.class_names:
            output = translate("the probability of {name}", name=output)
        predictions = curve.predictions[:, output_index]
        max_effect = max(np.ptp(other.predictions[:, output_index]) for other in self.effect_curves)
        if not has_clear_effect(predictions, curve.band_half_width[:, output_index], max_effect):
            return translate("{feature}: no clear effect on {output}.", feature=feature, output=output)
        return describe_curve(
            feature,
            output,
            self.get_grid_labels(curve),
            predictions,
            is_categorical=bool(column.levels),
            is_probability=bool(model.class_names),
        )


@track_progress(translate("Explaining the model"))
def explain_model(
    diagnostics: ModelDiagnostics, max_curve_count: int | None = thresholds.DEFAULT_MAX_CURVE_COUNT
) -> Explanation:
    """Explain a model. The `max_curve_count` most important features get an effect curve; with None, all."""
    model = diagnostics.model
    if model.image_preprocessor:
        raise InputError(
            translate("An image model cannot be explained: its individual features have no meaning.")
        )
    if not np.isfinite(model.predict_raw_from_table(diagnostics.train_inputs)).all():
        raise InputError(
            translate("This model's training diverged, so there is nothing to explain. Try algo=auto.")
        )
    support = DataSupport(diagnostics)
    with track_progress(translate("Computing feature importance")):
        importance = compute_permutation_importance(support)
    ranked_column_indices = select_features_by_importance(support, importance)
    curve_indices = iter_with_progress(
        ranked_column_indices[:max_curve_count], translate("Computing feature effects")
    )
    effect_curves = [compute_ale_curve(support, index) for index in curve_indices]
    interaction_surface = compute_interaction_surface(support, ranked_column_indices, importance.groups)
    with track_progress(translate("Computing SHAP values")):
        shap_values = compute_shap_values(support, importance)
    return Explanation(
        diagnostics=diagnostics,
        feature_importance=importance,
        effect_curves=effect_curves,
        interaction_surface=interaction_surface,
        shap_values=shap_values,
    )


def _build_importance_frame(importance: FeatureImportance) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(
        {
            "importance": importance.values,
            "lower": importance.confidence_intervals[:, 0],
            "upper": importance.confidence_intervals[:, 1],
            "firm": importance.stable_rank_mask,
        },
        index=pd.Index(importance.names, name="input"),
    )

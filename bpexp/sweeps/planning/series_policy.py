"""The automatic choices for a time series: which lags to try, and how its final model is transformed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from bpexp.common.listing import format_truncated_list
from bpexp.common.settings import format_value
from bpexp.config.auto import FROM_DATA
from bpexp.config.preprocessing_config import PreprocessingConfig
from bpexp.config.sweep_spec import SweepSpec
from bpexp.data.dataset import Dataset
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.data.splits import SplitPlan
from bpexp.i18n import Message, join_messages, translate
from bpexp.models.preprocessing_cache import PreprocessingCache
from bpexp.preprocessing.exogeneity import find_responding_covariates
from bpexp.preprocessing.lags import build_history
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.sweeps.planning.data_derived_values import suggest_lag_counts
from bpexp.sweeps.planning.plan_decisions import build_column_decision

LagValue = int | list[int]  # a value of data.lags

_WITH_LAG_0 = translate("This applies only with lag 0.")
_WITHOUT_LAG_0 = translate("This applies only without lag 0.")


def choose_lag_values(
    spec: SweepSpec, dataset: Dataset, splits: SplitPlan
) -> tuple[list[LagValue], list[Decision]]:
    """Return the values for `data.lags=from_data`, and the decision on whether any of them has lag 0.

    Lag 0 is tried if the file ends with planned covariates, or if no covariate responds to the target.
    """
    if FROM_DATA not in spec.list_distinct_values("data.lags"):
        return [], []
    lag_counts = suggest_lag_counts(dataset)
    names = [column.name for column in dataset.schema.inputs]
    if not names:
        return [*lag_counts], []
    same_time_lags = [list(range(lag_count + 1)) for lag_count in lag_counts]
    history = build_history(dataset.x, dataset.y)[: splits.non_test_indices[-1] + 1]
    responding_names = list(compress(names, find_responding_covariates(history, dataset.y.shape[1])))

    if responding_names and not _has_planned_covariates(dataset):
        evidence = translate(
            "Same-time values (lag 0) are not tried, because the target's past predicts {columns}, which "
            "a forecast therefore cannot take as given.",
            columns=format_truncated_list(responding_names),
        )
        return [*lag_counts], [_build_lag_decision(evidence, alternative=same_time_lags)]
    evidence = translate(
        "Same-time values (lag 0) of {columns} are tried too. A score with lag 0 takes them as known, and "
        "forecast needs them for every step.",
        columns=format_truncated_list(names),
    )
    return [*lag_counts, *same_time_lags], [_build_lag_decision(evidence, alternative=lag_counts)]


def _has_planned_covariates(dataset: Dataset) -> bool:
    """Return whether the last row has every covariate and no target."""
    return bool(np.isnan(dataset.y[-1]).all() and not np.isnan(dataset.x[-1]).any())


def _build_lag_decision(evidence: Message, alternative: Sequence[LagValue]) -> Decision:
    expression = ",".join(map(format_value, alternative))
    return Decision(DecisionKind.SAME_TIME_COVARIATES, None, evidence, (f"data.lags={expression}",))


def describe_transforms(
    cache: PreprocessingCache, configurations: Sequence[PlannedConfiguration]
) -> Iterator[Decision]:
    """Yield the decisions of data.log=auto and data.difference=auto, if they selected any column."""
    if not cache.dataset.schema.is_time_series:
        return
    configs = [configuration.config.preprocessing for configuration in configurations]
    lag_spec = cache.get_preprocessed_data(configs[0]).lag_spec
    assert lag_spec
    if configs[0].log == "auto" and (names := _select_names(cache.dataset, lag_spec.log_transformed)):
        evidence = translate(
            "Logarithms are taken of {columns}, whose variance grows with the level.",
            columns=", ".join(names),
        )
        yield build_column_decision(DecisionKind.LOG_TRANSFORM, names, evidence, "data.log=false")

    tested_configs = {config.difference: config for config in configs if isinstance(config.difference, str)}
    for difference, config in tested_configs.items():
        for decision in _describe_differencing(cache, config):
            if len(tested_configs) == 1:
                yield decision
                continue
            scope = _WITH_LAG_0 if difference == "targets" else _WITHOUT_LAG_0
            yield replace(decision, evidence=join_messages(decision.evidence, scope))


def _describe_differencing(cache: PreprocessingCache, config: PreprocessingConfig) -> Iterator[Decision]:
    """Yield the decisions on the columns that are differenced: in the tests, and only in the final refit."""
    dataset = cache.dataset
    tested = cache.get_preprocessed_data(config).lag_spec
    assert tested
    if names := _select_names(dataset, tested.differenced):
        evidence = translate(
            "The networks learn the changes of {columns}, whose level drifts.", columns=", ".join(names)
        )
        yield build_column_decision(DecisionKind.DIFFERENCING, names, evidence, "data.difference=false")

    if not len(cache.splits.test_indices) or dataset.schema.test_row_count:
        return  # the refit adds no test row
    all_indices = np.union1d(cache.splits.non_test_indices, cache.splits.test_indices)
    refitted = cache.get_refit_data(config, all_indices).lag_spec
    assert refitted
    if names := _select_names(dataset, np.greater(refitted.differenced, tested.differenced)):
        evidence = translate(
            "The level of {columns} moves in the test rows. So the final model, which is refitted on all "
            "rows, learns the changes, although the tested networks learn the level.",
            columns=", ".join(names),
        )
        yield build_column_decision(DecisionKind.LEVEL_SHIFT, names, evidence, "data.difference=false")


def _select_names(dataset: Dataset, history_column_mask: Iterable[bool]) -> list[str]:
    columns = dataset.schema.targets + dataset.schema.inputs
    return [column.name for column in compress(columns, history_column_mask)]

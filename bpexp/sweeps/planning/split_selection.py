"""Choice of the split and of the groups that it keeps together. The data decide what the user has not set."""

from dataclasses import dataclass, replace

import numpy as np

from bpexp.common.arrays import BoolArray, IntArray
from bpexp.common.settings import ConfigTree, build_settings, list_group_options, load_defaults
from bpexp.config.inactive_settings import describe_no_effect
from bpexp.config.sweep_spec import SweepOptions, SweepSpec
from bpexp.data.builtin import BOOLEAN_DATASETS
from bpexp.data.dataset import Dataset
from bpexp.data.decisions import Decision
from bpexp.data.groups import (
    has_autocorrelated_targets,
    rank_timestamps,
)
from bpexp.data.row_order import has_serial_dependence
from bpexp.data.source import NO_TIME
from bpexp.data.splits import SplitPlan, SplitSettings, build_split_plan, resolve_row_count
from bpexp.data.thresholds import DEFAULT_FOLD_COUNT
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.sweeps.planning import thresholds
from bpexp.sweeps.planning.group_selection import (
    count_independent_samples,
    select_groups,
)
from bpexp.sweeps.planning.split_decisions import (
    describe_search_split,
    describe_series_split,
    describe_small_validation_set,
    describe_split,
)


@dataclass(frozen=True, kw_only=True)
class SplitRequest:
    """The unresolved settings that affect the split."""

    settings: ConfigTree  # the `split` section
    is_strategy_explicit: bool  # whether the user has selected split=
    explicit_names: frozenset[str]  # which of val, test and folds the user has set
    group_setting: str | list[str]  # data.group
    is_time_disabled: bool  # data.time=none
    is_builtin_data: bool
    has_test_path: bool
    has_train_size: bool  # whether split.train is set or swept

    @classmethod
    def from_spec(cls, spec: SweepSpec) -> SplitRequest:
        data = spec.shared_config["data"]
        explicit_names = {
            key.removeprefix("split.") for key in spec.explicit_keys if key.startswith("split.")
        }
        return cls(
            settings=spec.shared_config["split"],
            is_strategy_explicit=spec.has_explicit_split,
            explicit_names=frozenset(explicit_names - {"train"}),  # split.train is a data axis
            group_setting=data["group"],
            is_time_disabled=data["time"] == NO_TIME,
            is_builtin_data=not data["path"],
            has_test_path=bool(data["test_path"]),
            has_train_size=spec.has_train_size,
        )


@dataclass(frozen=True, eq=False)
class SplitSelection:
    settings: SplitSettings  # resolved
    splits: SplitPlan
    near_duplicate_columns: tuple[str, ...]  # the key of the near duplicates that `splits` keeps together
    decisions: tuple[Decision, ...]


def split_dataset(
    dataset: Dataset, usable_mask: BoolArray, request: SplitRequest, options: SweepOptions
) -> SplitSelection:
    """Split the rows in `usable_mask`."""
    schema = dataset.schema
    group_selection = select_groups(dataset, request.group_setting)
    groups = group_selection.groups

    strategy = request.settings["name"]
    if schema.is_time_series and strategy not in ("block", "none"):
        if request.is_strategy_explicit:
            raise InputError(
                translate(
                    "split={value} is not for a time series. With data.lags, use split=block.", value=strategy
                )
            )
        strategy = "block"
    elif not request.is_strategy_explicit:
        strategy = _choose_strategy(dataset, groups, request, options)
    # In a nested split, one repeat's validation rows are another's test rows, and a search reads them all.
    adaptive_setting = options.adaptive_setting if strategy == "nested" else None
    if adaptive_setting:
        if request.is_strategy_explicit:
            raise InputError(
                translate(
                    "{setting} cannot be used with split=nested: one repeat's validation rows are another's "
                    "test rows, so the test score would be optimistic. Use split=kfold, or omit split.",
                    setting=adaptive_setting,
                )
            )
        strategy = "kfold"

    splitter = _Splitter(dataset, usable_mask, groups, options)
    settings, splits, groups = splitter.build_split(strategy, request)

    decisions = []
    if schema.is_time_series and not request.is_strategy_explicit:
        decisions.append(describe_series_split())
    elif adaptive_setting:
        decisions.append(describe_search_split(adaptive_setting, splitter.find_override("random", request)))
    elif not request.is_strategy_explicit:
        alternative = "block" if strategy == "random" else "random"
        decisions.append(describe_split(strategy, splitter.find_override(alternative, request)))
    if strategy != "none":
        decisions += group_selection.describe_groups(groups, settings.is_ordered)
        validation_row_count = splits.count_rows("val")
        if not settings.is_cross_validated and 0 < validation_row_count < thresholds.MIN_VALIDATION_ROWS:
            override = splitter.find_larger_validation_override(settings, request)
            decisions.append(describe_small_validation_set(validation_row_count, override))
    holds_out_groups = strategy != "none" and not settings.is_ordered
    key_columns = group_selection.key_columns if holds_out_groups else ()
    return SplitSelection(settings, splits, key_columns, tuple(decisions))


@dataclass(frozen=True, eq=False)
class _Splitter:
    """Splits one data set. It tries each override before offering it, since a small table may reject it."""

    dataset: Dataset
    usable_mask: BoolArray
    groups: IntArray | None
    options: SweepOptions

    def build_split(
        self, strategy: str, request: SplitRequest
    ) -> tuple[SplitSettings, SplitPlan, IntArray | None]:
        """Return the resolved settings of `strategy`, its split, and the groups that it keeps together."""
        dataset = self.dataset
        options = self.options
        groups = self.groups
        test_row_count = dataset.schema.test_row_count
        settings = _build_split_settings(strategy, request, has_test_rows=bool(test_row_count))
        settings = _fill_fold_count(settings, count_independent_samples(dataset, groups), request, options)
        if settings.is_ordered:  # equal inputs that are far apart in the file would break the order
            groups = _build_ordered_groups(dataset, settings, has_explicit_groups=bool(request.group_setting))
        splits = build_split_plan(
            settings, self.usable_mask, dataset.labels, test_row_count, options.repeats, options.seed, groups
        )
        return settings, splits, groups

    def find_override(self, strategy: str, request: SplitRequest) -> tuple[str, ...]:
        """Return the arguments that select `strategy` and unset unused keys; none if it would fail."""
        defaults = load_defaults(f"split/{strategy}")
        explicit_names = request.explicit_names.intersection(defaults)
        override_request = replace(
            request,
            settings=defaults | {name: request.settings[name] for name in explicit_names},
            explicit_names=explicit_names,
            is_strategy_explicit=True,
        )
        try:
            self.build_split(strategy, override_request)
        except InputError:
            return ()
        unused_names = sorted(request.explicit_names - explicit_names)
        return (f"split={strategy}", *(f"split.{name}=null" for name in unused_names))

    def find_larger_validation_override(
        self, settings: SplitSettings, request: SplitRequest
    ) -> tuple[str, ...]:
        """Return the arguments that give enough validation rows; none if the data set is too small."""
        if not settings.is_ordered:
            return self.find_override("kfold", request)
        row_count = thresholds.MIN_VALIDATION_ROWS
        override_request = replace(request, settings=request.settings | {"val": row_count})
        try:
            _, splits, _ = self.build_split(settings.name, override_request)
        except InputError:
            return ()
        is_sufficient = row_count <= splits.count_rows("val") <= splits.count_rows("train")
        return (f"split.val={row_count}",) if is_sufficient else ()


def count_trailing_test_rows(request: SplitRequest, is_time_series: bool, row_count: int) -> int:
    """Return how many of a file's last rows are known to be test rows before its columns are parsed."""
    strategy = request.settings["name"]
    is_block_split = strategy == "block" or (is_time_series and strategy != "none")
    if not is_block_split or request.has_test_path:
        return 0
    settings = build_settings(SplitSettings, {"name": "block", "test": request.settings["test"]}, "split.")
    return resolve_row_count(settings.test, row_count, "split.test")


def _choose_strategy(
    dataset: Dataset, groups: IntArray | None, request: SplitRequest, options: SweepOptions
) -> str:
    """Return the default for split=, which must accept the `split.*` settings that the user has set."""
    row_count = dataset.splittable_row_count
    has_test_rows = bool(dataset.schema.test_row_count)
    explicit_names = request.explicit_names

    is_truth_table = request.is_builtin_data and dataset.schema.name in BOOLEAN_DATASETS
    has_explicit_size = any(request.settings.get(name) for name in explicit_names)
    if (is_truth_table or row_count < thresholds.MIN_ROWS_TO_SPLIT) and not has_explicit_size:
        return "none"

    can_split_in_order = not has_test_rows and "folds" not in explicit_names
    if can_split_in_order and (ordered_strategy := _choose_ordered_strategy(dataset, groups, request)):
        return ordered_strategy

    # A time-to-target comparison counts epochs, so it needs the training set size that other programs use.
    can_rotate_test_rows = not (
        has_test_rows or explicit_names & {"val", "test"} or options.rank_by == "goal"
    )
    sample_count = count_independent_samples(dataset, groups)
    is_small = sample_count < _get_min_samples_for_fixed_test_set(dataset, request) or _has_rare_class(
        dataset
    )
    if can_rotate_test_rows and is_small and options.repeats >= thresholds.MIN_FOLD_COUNT:
        return "nested"

    validation_row_count = resolve_row_count(load_defaults("split/random")["val"], row_count, "split.val")
    # Stacking weights are fitted on the validation rows, so they gain if every row is validated once.
    is_stacking = options.blend and options.repeats >= DEFAULT_FOLD_COUNT
    needs_folds = validation_row_count < thresholds.MIN_VALIDATION_ROWS or is_stacking
    return "kfold" if needs_folds and "val" not in explicit_names else "random"


def _get_min_samples_for_fixed_test_set(dataset: Dataset, request: SplitRequest) -> int:
    if request.has_train_size:
        return thresholds.MIN_LEARNING_CURVE_SAMPLES_FOR_FIXED_TEST_SET
    if dataset.schema.image_shape:
        return thresholds.MIN_IMAGES_FOR_FIXED_TEST_SET
    return thresholds.MIN_SAMPLES_FOR_FIXED_TEST_SET


def _choose_ordered_strategy(dataset: Dataset, groups: IntArray | None, request: SplitRequest) -> str | None:
    """Return "time" or "block" if rows depend on their neighbours in time or, without dates, in the file."""
    timestamp_count = 0 if dataset.times is None else len(set(rank_timestamps(dataset.times)))
    if timestamp_count >= thresholds.MIN_TIMESTAMPS_FOR_TIME_SPLIT:
        return "time" if has_autocorrelated_targets(dataset, groups) else None
    if request.is_time_disabled or request.is_builtin_data or dataset.schema.image_shape:
        return None
    return "block" if has_serial_dependence(dataset, groups) else None


def _has_rare_class(dataset: Dataset) -> bool:
    if dataset.labels is None:
        return False
    _, class_counts = np.unique(dataset.labels, return_counts=True)
    row_threshold = min(
        thresholds.RARE_CLASS_ROW_THRESHOLD, class_counts.max() / thresholds.RARE_CLASS_IMBALANCE_RATIO
    )
    return bool(class_counts.min() < row_threshold)


def _build_split_settings(strategy: str, request: SplitRequest, has_test_rows: bool) -> SplitSettings:
    """Type the settings of `strategy`, and reject an explicit setting that it does not use."""
    defaults = (
        load_defaults(f"split/{strategy}") if strategy in list_group_options("split") else request.settings
    )
    nonzero_names = sorted(name for name in request.explicit_names if request.settings.get(name))
    for name in nonzero_names:
        if name not in defaults:
            raise InputError(
                translate(
                    "{setting} has no effect with split={strategy}.",
                    setting=f"split.{name}",
                    strategy=strategy,
                )
            )
    if has_test_rows and (strategy == "nested" or "test" in nonzero_names):
        setting = "split=nested" if strategy == "nested" else "split.test"
        reason = translate("the test rows are those of data.test_path")
        raise InputError(describe_no_effect(setting, reason))
    values = {name: request.settings.get(name, default) for name, default in defaults.items()}
    return build_settings(SplitSettings, values | {"name": strategy}, "split.")


def _fill_fold_count(
    settings: SplitSettings, sample_count: int, request: SplitRequest, options: SweepOptions
) -> SplitSettings:
    """Fill in split.folds=null. An explicit split=kfold, or stacking, keeps one fold per repeat."""
    if settings.folds is not None:
        return settings
    if settings.is_nested:
        fold_count = DEFAULT_FOLD_COUNT
        if sample_count < thresholds.MIN_SAMPLES_FOR_DEFAULT_FOLD_COUNT and options.repeats >= 2 * fold_count:
            fold_count *= 2
        return replace(settings, folds=max(min(fold_count, options.repeats, sample_count), 2))
    if settings.is_kfold and not (request.is_strategy_explicit or options.blend):
        if thresholds.MIN_FOLD_COUNT <= options.repeats < DEFAULT_FOLD_COUNT:
            return replace(settings, folds=options.repeats)
        return replace(settings, folds=min(DEFAULT_FOLD_COUNT, sample_count - 1))
    return settings


def _build_ordered_groups(
    dataset: Dataset, settings: SplitSettings, has_explicit_groups: bool
) -> IntArray | None:
    """Return each row's group, numbered in file or time order. None is one row per group, in file order."""
    positions = np.arange(dataset.row_count)
    if settings.is_chronological:
        if dataset.times is None:
            raise InputError(
                translate("split=time needs a column of dates or times. Name it with data.time=.")
            )
        positions = rank_timestamps(dataset.times)
    groups = dataset.groups
    if groups is not None:
        group_sizes = np.maximum(np.bincount(groups), 1)
        group_centres = np.bincount(groups, positions) / group_sizes
        median_distance = np.median(np.abs(positions - group_centres[groups]))
        is_interleaved = median_distance > np.ptp(positions) / thresholds.GROUP_SPREAD_DIVISOR
        if has_explicit_groups or not is_interleaved:
            group_ranks = np.argsort(np.argsort(group_centres, kind="stable"))
            return group_ranks[groups]
    return positions if settings.is_chronological else None

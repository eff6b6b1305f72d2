"""The Methods paragraph, and its sentences on the split, model selection and the final model."""

from collections.abc import Iterator

from bpexp.evaluation.final_model import get_final_train_indices
from bpexp.i18n import Message, join_messages, pluralise, translate, translate_in_context
from bpexp.models.staged_training import compute_stage_row_counts
from bpexp.report.report_data import ReportData
from bpexp.report.sections.methods_search_text import describe_search
from bpexp.report.sections.methods_training_text import describe_preprocessing, describe_training
from bpexp.storage.findings import ModelSelection
from bpexp.storage.results import CROSSFIT, INLIER
from bpexp.storage.sweep_plan import PlannedConfiguration
from bpexp.summary.phrases import CLAUSE_SEPARATOR, describe_network


def describe_methods(report_data: ReportData) -> Iterator[Message]:
    """Yield the paragraph's sentences. They state only what the sweep directory records."""
    plan = report_data.plan
    config = report_data.get_configuration(report_data.best_row).config
    yield translate(
        "Feed-forward networks were trained by back-propagation with bpexp {version} (seed {seed}).",
        version=plan.environment.get("bpexp", ""),
        seed=plan.seed,
    )
    yield from _describe_split(report_data)
    yield from _describe_model_selection(report_data)
    yield from describe_preprocessing(report_data, config)
    yield from describe_training(report_data, config)
    is_cross_fitted = report_data.ranking_score.subset in (CROSSFIT, INLIER)
    if is_cross_fitted and config.train.max_fail and len(report_data.leaderboard_rows) > 1:
        yield translate(
            "For the ranking, each half of the validation set scored the epoch that the other half selected."
        )
    yield from _describe_final_model(report_data)


def _describe_split(report_data: ReportData) -> Iterator[Message]:
    splits = report_data.splits
    if key_columns := report_data.plan.near_duplicate_columns:
        yield translate(
            "Rows with the same {columns} formed a group, which was kept on one side of every split.",
            columns=", ".join(key_columns),
        )
    elif splits.groups is not None and not splits.is_ordered:
        yield translate("Each group of related rows was kept on one side of every split.")
    if report_data.summary.best.known_group_scores:
        yield translate(
            "For the score on known groups, the selected configuration was trained again on a split that "
            "divided the groups."
        )
    if report_data.plan.split.is_nested:
        yield translate(
            "By nested cross-validation, each row was tested once, in one of {fold_count} folds. Within a "
            "fold, each network was trained on about {train_count:,} rows and validated on about "
            "{validation_count:,}.",
            fold_count=splits.test_fold_count,
            train_count=splits.count_rows("train"),
            validation_count=splits.count_rows("val"),
        )
        return
    if "test" in report_data.split_names:
        yield translate(
            "A test set of {count:,} rows was held out {method}, and was not used for fitting or selection.",
            count=splits.count_rows("test"),
            method=_describe_holdout_method(report_data),
        )
    yield _describe_validation_split(report_data)


def _describe_holdout_method(report_data: ReportData) -> Message:
    if report_data.schema.test_row_count:
        return translate_in_context("test set was held out", "in a separate file")
    if report_data.splits.is_ordered:
        return translate_in_context("test set was held out", "from the end")
    if report_data.is_classification:
        return translate_in_context("test set was held out", "at random, stratified by class")
    return translate_in_context("test set was held out", "at random")


def _describe_validation_split(report_data: ReportData) -> Message:
    train_count = report_data.splits.count_rows("train")
    validation_count = report_data.splits.count_rows("val")
    if "val" not in report_data.split_names:
        return translate("Training used {count:,} rows, with no validation set.", count=train_count)
    if report_data.splits.is_ordered:
        return translate(
            "The first {train_count:,} rows were the training set and the next {validation_count:,} the "
            "validation set, so repeats differ only in their initial weights.",
            train_count=train_count,
            validation_count=validation_count,
        )
    if report_data.plan.split.is_kfold:
        return translate(
            "By k-fold cross-validation, each repeat held out one fold of about {count:,} rows as its "
            "validation set.",
            count=validation_count,
        )
    return translate(
        "Each repeat drew a training set of {train_count:,} rows and a validation set of "
        "{validation_count:,} at random.",
        train_count=train_count,
        validation_count=validation_count,
    )


def _describe_model_selection(report_data: ReportData) -> Iterator[Message]:
    plan = report_data.plan
    configuration_count = len(report_data.leaderboard_rows)
    if configuration_count == 1:
        yield pluralise(
            "The network was trained once.", "The network was trained {count:,} times.", plan.repeat_count
        )
        return
    yield from describe_search(plan, len(report_data.summary.pruned_rungs))
    yield pluralise(
        "Each of {configuration_count:,} configurations, differing in {keys}, was trained once on the same "
        "splits.",
        "Each of {configuration_count:,} configurations, differing in {keys}, was trained {count:,} times on "
        "the same splits.",
        plan.repeat_count,
        configuration_count=configuration_count,
        keys=", ".join(plan.axes),
    )
    yield _describe_selection_rule(report_data)
    if plan.split.is_nested:
        yield translate("For the test score, each fold made this selection from its own validation rows.")


def _describe_selection_rule(report_data: ReportData) -> Message:
    if report_data.summary.criterion == "goal":
        return translate(
            "They were ranked by the number of converged runs (those that reached the error goal), then by "
            "epochs, and by training error if no run converged."
        )
    metric_label = report_data.metric.label
    weight_counts = {report_data.get_configuration(row).weight_count for row in report_data.leaderboard_rows}
    if report_data.plan.repeat_count == 1 or len(weight_counts) == 1:
        return translate("The one with the best mean validation {metric} was selected.", metric=metric_label)
    if report_data.summary.uses_one_standard_error_rule:
        tolerance = translate("one paired standard error")
    else:
        tolerance = translate("half a standard error")
    return translate(
        "The one with the fewest weights within {tolerance} of the best mean validation {metric} was "
        "selected.",
        tolerance=tolerance,
        metric=metric_label,
    )


def _describe_final_model(report_data: ReportData) -> Iterator[Message]:
    model = report_data.model
    if report_data.plan.should_refit_after_test:
        yield _describe_refit_after_test(report_data)
    if report_data.plan.should_refit:
        yield translate(
            "Each selected network was then refitted with its validation set included, for as many epochs as "
            "it had kept: within each fold for the test, and on all rows for the final model."
        )
    if model.is_blend:
        yield _describe_stacking(report_data)
    elif report_data.plan.split.is_nested:
        yield translate(
            "The final model is an ensemble that averages these {count:,} networks, from all folds.",
            count=model.network_count,
        )
    elif model.network_count > 1:
        yield translate(
            "The final model is an ensemble that averages the outputs of these {count:,} networks.",
            count=model.network_count,
        )


def _describe_refit_after_test(report_data: ReportData) -> Message:
    config = report_data.get_configuration(report_data.best_row).config
    indices = get_final_train_indices(report_data.plan, report_data.splits, report_data.dataset)
    topology = report_data.model.components[0].topology
    row_count = config.count_augmented_rows(len(indices))
    is_staged = len(compute_stage_row_counts(config.train.first_rows, topology, row_count)) > 1
    has_tested_topology = topology.layer_sizes == tuple(report_data.summary.best.sizes)
    if is_staged and has_tested_topology and not report_data.schema.is_time_series:
        return translate("After testing, each network was trained for one more stage, on all rows.")
    return translate(
        "After testing, each network was refitted on all rows, for as many epochs as it had kept."
    )


def _describe_stacking(report_data: ReportData) -> Message:
    selection = next(
        finding for finding in report_data.summary.findings if isinstance(finding, ModelSelection)
    )
    components = [
        _format_component(report_data.plan.configurations[index], weight)
        for index, weight in selection.stacking_weights
    ]
    return translate(
        "The final model is a weighted ensemble of {count:,} networks: {components}. The stacking weights "
        "minimise the squared error on the validation set.",
        count=selection.network_count,
        components=join_messages(*components, separator=CLAUSE_SEPARATOR),
    )


def _format_component(configuration: PlannedConfiguration, weight: float) -> Message:
    return translate(
        "{weight:.0%} {label} ({network})",
        weight=weight,
        label=configuration.label,
        network=describe_network(configuration),
    )

"""The results of a comparison as messages."""

from collections.abc import Iterator, Sequence
from functools import partial

from bpexp.common.listing import format_truncated_list
from bpexp.comparison.candidates import DatasetSweeps
from bpexp.comparison.paired_tests import PairedComparison
from bpexp.comparison.sweep_comparison import SweepComparison
from bpexp.comparison.thresholds import PERMUTATION_COUNT, RANK_TEST_SIGNIFICANCE_LEVEL
from bpexp.i18n import Message, Translatable, join_messages, pluralise, translate, translate_in_context
from bpexp.report.labels import format_score_label
from bpexp.selection.policies import TimeToTargetPolicy, ValidationScorePolicy

# Candidates' labels may differ only at their ends, so they are not shortened.
_format_names = partial(format_truncated_list, max_count=8, shorten_items=False)
_MIN_PRINTED_P_VALUE = 0.001


def describe_ranking_metric(dataset: DatasetSweeps) -> Message:
    """Return the label of the score or cost that ranks the candidates on `dataset`."""
    if isinstance(dataset.policy, ValidationScorePolicy):
        label = format_score_label(dataset.policy.score)
        if dataset.has_tuned_candidates:
            label = translate("{score}, corrected for tuning", score=label)
        if dataset.omits_repeats:
            label = translate("{score}, repeats 1 to {count}", score=label, count=dataset.repeat_count)
        return label
    if dataset.policy == TimeToTargetPolicy("epochs"):
        return translate("Epochs to the goal")
    return translate("Evaluations to the goal")


def format_p_value(p_value: float) -> str:
    return f"< {_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"{p_value:.3f}"


def format_headline(comparison: SweepComparison) -> Message:
    """Return the sentences that say which candidate or sweep is best, and which always diverged."""
    diverged_names = [comparison.labels[index] for index in comparison.diverged_indices]
    if len(diverged_names) == len(comparison.labels):
        return translate("Every training diverged, so there is nothing to rank.")
    sentences = [
        _format_paired_headline(comparison)
        if comparison.paired_comparisons
        else _format_rank_headline(comparison)
    ]
    if diverged_names:
        sentences.append(translate("Diverged in every run: {names}.", names=_format_names(diverged_names)))
    return join_messages(*sentences)


def _format_rank_headline(comparison: SweepComparison) -> Message:
    dataset_count = len(comparison.dataset_groups)
    if len(comparison.labels) == 1:
        return pluralise(
            "One configuration on {count:,} data set, so there is nothing to rank.",
            "One configuration on {count:,} data sets, so there is nothing to rank.",
            dataset_count,
        )

    statistics = comparison.rank_statistics
    best_mean_rank = statistics.mean_ranks[0]
    leaders, inconclusive, worse = list[str](), list[str](), list[str]()
    for index, label in enumerate(comparison.labels):
        if index in comparison.diverged_indices:
            continue
        if statistics.mean_ranks[index] == best_mean_rank:
            leaders.append(label)
        elif dataset_count > 1 and statistics.is_significantly_different(0, index):
            worse.append(label)
        else:
            inconclusive.append(label)
    if dataset_count == 1:
        return translate(
            "First on {dataset}: {leaders}. A test of ranks needs several data sets.",
            dataset=comparison.dataset_groups[0].name,
            leaders=_format_names(leaders),
        )

    sentences = [
        translate(
            "The best mean rank over {dataset_count} data sets, {mean_rank:.2f}, goes to {leaders}.",
            dataset_count=dataset_count,
            mean_rank=best_mean_rank,
            leaders=_format_names(leaders),
        )
    ]
    if worse:
        names = _format_names(worse)
        sentences.append(translate("Significantly worse: {names}.", names=names))
    if inconclusive:
        names = _format_names(inconclusive)
        sentences.append(translate("Not significantly worse: {names}.", names=names))
    return join_messages(*sentences)


def iter_conclusions(comparison: SweepComparison) -> Iterator[Message]:
    """Yield the settings in which two paired sweeps differ, or the results of the rank tests."""
    if comparison.paired_comparisons:
        yield _describe_setting_differences(comparison.paired_comparisons)
    if not comparison.supports_rank_tests:
        return
    statistics = comparison.rank_statistics
    p_value = statistics.friedman_p_value
    relation = "" if p_value < _MIN_PRINTED_P_VALUE else "= "
    test_result = f"χ² = {statistics.friedman_statistic:.2f}, p {relation}{format_p_value(p_value)}"
    if p_value > RANK_TEST_SIGNIFICANCE_LEVEL:
        yield translate(
            "Friedman's test finds no significant difference between the candidates ({test_result}). That "
            "does not make them equal: more data sets may show one.",
            test_result=test_result,
        )
    else:
        yield translate(
            "By Friedman's test the candidates differ ({test_result}). By Nemenyi's, which corrects for "
            "multiple comparisons, two differ if their mean ranks are {critical_difference:.2f} apart.",
            test_result=test_result,
            critical_difference=statistics.critical_difference,
        )


def iter_warnings(comparison: SweepComparison) -> Iterator[Message]:
    """Yield each reason why the comparison may be incomplete or unfair."""
    if comparison.excluded_candidate_keys:
        yield translate(
            "Excluded, since they were not trained on every data set: {names}.",
            names=_format_names([comparison.format_label(key) for key in comparison.excluded_candidate_keys]),
        )
    confounding_keys = [] if comparison.paired_comparisons else comparison.find_confounding_keys()
    if confounding_keys:
        yield translate("The sweeps also differ in {keys}.", keys=_format_names(confounding_keys))
    for dataset in comparison.dataset_groups:
        if dataset.omits_repeats:
            yield pluralise(
                "The sweeps of {dataset} differ in repeats, so only the first {count:,} of each is compared.",
                "The sweeps of {dataset} differ in repeats, so only the first "
                "{count:,} of each are compared.",
                dataset.repeat_count,
                dataset=dataset.name,
            )
    untuned_labels = [
        label
        for label, candidate in zip(comparison.labels, comparison.candidates_by_dataset[0], strict=True)
        if not candidate.configuration.tuned_keys
    ]
    if 0 < len(untuned_labels) < len(comparison.labels):
        yield translate("Not tuned: {names}.", names=_format_names(untuned_labels))


def iter_method_descriptions(comparison: SweepComparison) -> Iterator[Message]:
    """Yield the sentences of the methods paragraph."""
    yield translate(
        "On each data set the candidates were ranked as a sweep ranks them, without using the test set."
    )
    if comparison.has_time_to_target_dataset:
        yield translate(
            "With an error goal, that is by how often they reached it, then by their median cost, and "
            "failing that by training error."
        )
    trial_counts = "/".join(map(str, comparison.tuning_trial_counts))
    plans = [directory.plan for directory in comparison.directories]
    if trial_counts and any(plan.is_adaptive for plan in plans):
        yield translate(
            "Each tuned candidate was scored by the best of {trial_counts} trials ({settings}), less a "
            "bootstrap estimate of the selection bias.",
            trial_counts=trial_counts,
            settings="; ".join(sorted({f"sampler={plan.sampler} pruner={plan.pruner}" for plan in plans})),
        )
    elif trial_counts:
        yield translate(
            "Each tuned candidate was scored by the best of {trial_counts} quasi-random trials, less a "
            "bootstrap estimate of the selection bias.",
            trial_counts=trial_counts,
        )
    if comparison.supports_rank_tests:
        yield translate(
            "Following Demšar (2006), ranks were compared by Friedman's test, with p from "
            "{permutation_count:,} permutations, and then by Nemenyi's test at the {level:.0%} level. Ties "
            "received their average rank.",
            permutation_count=PERMUTATION_COUNT,
            level=RANK_TEST_SIGNIFICANCE_LEVEL,
        )
    if comparison.paired_comparisons:
        yield translate(
            "Each pair was compared repeat by repeat, by a t-test with Nadeau and Bengio's (2003) variance "
            "and Bonferroni's correction for the number of pairs."
        )


def format_pair_winner(pair: PairedComparison) -> Translatable:
    """Return "A" or "B" for the significantly better sweep."""
    if pair.first.is_diverged and pair.second.is_diverged:
        return "–"
    if pair.winner is None:
        return translate_in_context("paired comparison", "not significant")
    return "A" if pair.winner is pair.first else "B"


def _format_paired_headline(comparison: SweepComparison) -> Message:
    pairs = comparison.paired_comparisons
    first_win_count = sum(pair.winner is pair.first for pair in pairs)
    second_win_count = sum(pair.winner is pair.second for pair in pairs)
    first_name, second_name = (directory.name for directory in comparison.directories)
    if not (first_win_count or second_win_count):
        return pluralise(
            "Neither sweep is significantly better, in {count:,} pair. A is {first}, and B is {second}.",
            "Neither sweep is significantly better, in {count:,} pairs. A is {first}, and B is {second}.",
            len(pairs),
            first=first_name,
            second=second_name,
        )
    return pluralise(
        "Of {count:,} pair, A ({first}) is significantly better in {first_wins}, and B ({second}) in "
        "{second_wins}.",
        "Of {count:,} pairs, A ({first}) is significantly better in {first_wins}, and B ({second}) in "
        "{second_wins}.",
        len(pairs),
        first=first_name,
        second=second_name,
        first_wins=first_win_count,
        second_wins=second_win_count,
    )


def _describe_setting_differences(pairs: Sequence[PairedComparison]) -> Message:
    differences = dict.fromkeys(
        (key, pair.first.settings[key], pair.second.settings[key])
        for pair in pairs
        for key in pair.first.find_differing_keys(pair.second)
    )
    if not differences:
        return translate("Their settings are the same.")
    clauses = (
        translate("{key} is {first} in A and {second} in B", key=key, first=first_value, second=second_value)
        for key, first_value, second_value in differences
    )
    return translate(
        "What differs: {differences}.", differences=join_messages(*clauses, separator=translate("; "))
    )

"""The report's labels for metrics, data subsets, stop reasons, predictors and settings."""

from dataclasses import dataclass

from bpexp.evaluation import baselines
from bpexp.i18n import (
    Language,
    Message,
    RenderedMessage,
    Translatable,
    join_messages,
    translate,
    translate_in_context,
)
from bpexp.metrics.definitions import Metric, MetricKey
from bpexp.storage.results import CROSSFIT, INLIER


@dataclass(frozen=True, eq=False)
class _CapitalisedMessage(Message):
    """`message`, with an initial capital in English."""

    message: Message

    def render(self, language: Language) -> str:
        text = self.message.render(language)
        return text[:1].upper() + text[1:] if language == "en" else text


ACTUAL = translate_in_context("report label", "Actual")
PREDICTED = translate_in_context("report label", "Predicted")
RESIDUAL = translate_in_context("report label", "Predicted − actual")
ENSEMBLE = translate_in_context("report label", "Ensemble")
BEST_SINGLE_NETWORK = translate_in_context("report label", "Best single network")
CONFIGURATION = translate_in_context("report label", "Configuration")
RECOMMENDED = translate_in_context("report label", "Recommended")
EPOCH = translate_in_context("report label", "Epoch")
EPOCHS = translate_in_context("report label", "Epochs")
SECONDS = translate_in_context("report label", "Seconds")
MODEL = translate_in_context("report label", "Model")
ROW = translate_in_context("report label", "Row")
ROWS = translate_in_context("report label", "Rows")
WEIGHTS = translate_in_context("report label", "Weights")
STANDARD_DEVIATION = translate_in_context("report label", "SD")
GRADIENT_EVALUATIONS = translate_in_context("report label", "Gradient evaluations")
SPLIT = translate_in_context("report label", "Split")
CLASS = translate_in_context("report label", "Class")
INPUT = translate_in_context("report label", "Input")
TARGET = translate_in_context("report label", "Target")
VALUE = translate_in_context("report label", "Value")
LOWER_BOUND = translate_in_context("report label", "Lower")
UPPER_BOUND = translate_in_context("report label", "Upper")
PRECISION = translate_in_context("report label", "Precision (%)")
RECALL = translate_in_context("report label", "Recall (%)")
UNDEFINED = translate_in_context("report label", "n/a")

_VALIDATION = translate_in_context("data subset", "Validation")
SPLIT_LABELS = {
    "train": translate_in_context("data subset", "Training"),
    "val": _VALIDATION,
    "test": translate_in_context("data subset", "Test"),
}
STOP_REASON_LABELS = {
    "goal": translate_in_context("stop reason", "goal"),
    "epochs": translate_in_context("stop reason", "epoch limit"),
    "min_grad": translate_in_context("stop reason", "small gradient"),
    "validation": translate_in_context("stop reason", "validation"),
    "mu_max": translate_in_context("stop reason", "damping limit"),
    "plateau": translate_in_context("stop reason", "plateau"),
    "time": translate_in_context("stop reason", "time limit"),
    "diverged": translate_in_context("stop reason", "diverged"),
}
PREDICTOR_LABELS: dict[str, Message] = {
    **{name: _CapitalisedMessage(label) for name, label in baselines.PREDICTOR_LABELS.items()},
    "committee": ENSEMBLE,
}

# Each completes "The inputs were …".
SCALER_DESCRIPTIONS = {
    "minmax": translate_in_context("scaling", "scaled to [−1, 1]"),
    "unit": translate_in_context("scaling", "scaled to [0, 1]"),
    "zscore": translate_in_context("scaling", "standardised"),
    "robust": translate_in_context(
        "scaling", "centred on the median, divided by the quantile range and soft-clipped by z/√(1 + (z/3)²)"
    ),
    "whiten": translate_in_context("scaling", "whitened"),
}

# Names that users type, for titles, headings and legends. In English they are shown as typed.
_TERMS = (
    # Built-in sweeps
    translate_in_context("setting term", "activation"),
    translate_in_context("setting term", "algorithms"),
    translate_in_context("setting term", "auto"),
    translate_in_context("setting term", "batch_mode"),
    translate_in_context("setting term", "depth"),
    translate_in_context("setting term", "digit_features"),
    translate_in_context("setting term", "error_goal"),
    translate_in_context("setting term", "generalisation"),
    translate_in_context("setting term", "hidden_units"),
    translate_in_context("setting term", "initialisation"),
    translate_in_context("setting term", "lags"),
    translate_in_context("setting term", "learning_rate"),
    translate_in_context("setting term", "learning_curve"),
    translate_in_context("setting term", "network_size"),
    translate_in_context("setting term", "normalisation"),
    translate_in_context("setting term", "plateaus"),
    translate_in_context("setting term", "textbook"),
    translate_in_context("setting term", "weight_search"),
    translate_in_context("setting term", "momentum"),
    # Settings
    translate_in_context("setting term", "net.hidden"),
    translate_in_context("setting term", "net.activation"),
    translate_in_context("setting term", "net.output"),
    translate_in_context("setting term", "case"),
    translate_in_context("setting term", "algo"),
    translate_in_context("setting term", "algo.lr"),
    translate_in_context("setting term", "algo.lr_hidden"),
    translate_in_context("setting term", "algo.mc"),
    translate_in_context("setting term", "algo.batch_size"),
    translate_in_context("setting term", "init"),
    translate_in_context("setting term", "init.scale"),
    translate_in_context("setting term", "norm"),
    translate_in_context("setting term", "train.epochs"),
    translate_in_context("setting term", "train.goal"),
    translate_in_context("setting term", "train.relative_goal"),
    translate_in_context("setting term", "train.weight_decay"),
    translate_in_context("setting term", "train.max_fail"),
    translate_in_context("setting term", "data.lags"),
    translate_in_context("setting term", "data.features"),
    translate_in_context("setting term", "data.virtual"),
    translate_in_context("setting term", "split.train"),
    # Values of settings, and names of cases
    translate_in_context("setting term", "linear"),
    translate_in_context("setting term", "none"),
    translate_in_context("setting term", "uniform"),
    translate_in_context("setting term", "restarts"),
    translate_in_context("setting term", "plain"),
    translate_in_context("setting term", "early_stopping"),
    translate_in_context("setting term", "weight_decay"),
    translate_in_context("setting term", "input_noise"),
    translate_in_context("setting term", "bayesian"),
    translate_in_context("setting term", "inputs_only"),
    translate_in_context("setting term", "targets_only"),
    translate_in_context("setting term", "steepness"),
    translate_in_context("setting term", "flat_spot"),
    translate_in_context("setting term", "decaying_rate"),
    translate_in_context("setting term", "cross_entropy"),
    translate_in_context("setting term", "gradients"),
    translate_in_context("setting term", "pixels"),
    translate_in_context("setting term", "zones"),
)
_TERM_BY_NAME = {term.render("en"): term for term in _TERMS}


def translate_term(name: str) -> Message:
    """Return the display name of a sweep, setting or value; `name` itself if it has no translation."""
    return _TERM_BY_NAME.get(name, RenderedMessage({"en": name}))


def translate_setting_value(key: str, value: str) -> Translatable:
    """Return the formatted `value` of `key` as tables show it. Algorithm names are not translated."""
    return value if key == "algo" else translate_term(value)


def format_score_label(score_key: MetricKey) -> Message:
    """Return a label such as "Accuracy (%)", or "Validation RMSE" if `score_key` has a subset."""
    metric = score_key.metric
    if score_key.subset == "test":
        label = translate("single-network test {metric}", metric=metric.label)
    elif score_key.subset == INLIER:
        label = translate("validation {metric} without outliers", metric=metric.label)
    else:
        subset = "val" if score_key.subset == CROSSFIT else score_key.subset
        label = join_messages(SPLIT_LABELS.get(subset, ""), metric.label)
    return format_column_title(label, metric)


def format_column_title(label: Message, metric: Metric) -> Message:
    """Return `label` with an initial capital and the unit of `metric`."""
    if metric.unit:
        label = translate_in_context("report label", "{label} (%)", label=label)
    return _CapitalisedMessage(label)

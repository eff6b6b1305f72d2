"""What `bpexp list` and the app say about the config groups and built-in options in conf/.

The descriptions are here, and not read from the YAML files, so that they can be translated.
"""

from pathlib import Path

from bpexp.i18n import Message, Translatable, translate

GROUP_TITLES: dict[str, Message] = {
    "sweep": translate("Sweeps (+sweep=NAME)"),
    "data": translate("Data sets (data=NAME, or data.path=FILE)"),
    "algo": translate("Algorithms (algo=NAME)"),
    "init": translate("Initial weights (init=NAME)"),
    "norm": translate("Scaling (norm=NAME)"),
    "split": translate("Splits (split=NAME)"),
}

# By group and option. A test checks that these are exactly the files in conf/.
OPTION_DESCRIPTIONS: dict[str, dict[str, Message]] = {
    "sweep": {
        "activation": translate("Which activation suits the hidden units?"),
        "algorithms": translate(
            "Which algorithm reaches an error goal soonest, from the same initial weights? Each is "
            "tuned first."
        ),
        "auto": translate(
            "Which is the best model for my data? Trains networks of several kinds, and blends those "
            "that help."
        ),
        "batch_mode": translate("Update after every sample, after a mini-batch, or once an epoch?"),
        "depth": translate("Does a second or third hidden layer help, and is one needed at all?"),
        "digit_features": translate("Which features recognise digits best, and does data augmentation help?"),
        "error_goal": translate(
            "Which algorithms still converge as the goal tightens? Each is tuned for each goal."
        ),
        "generalisation": translate("What best keeps an oversized network from overfitting?"),
        "hidden_units": translate("How many hidden units?"),
        "initialisation": translate("How should the weights be initialised, and how large?"),
        "lags": translate("How many past values does a forecast need?"),
        "learning_curve": translate(
            "Would more data help? Trains on a growing fraction of the training set, with the same "
            "validation and test sets."
        ),
        "learning_rate": translate(
            "Which learning rate is too slow for gradient descent, and which makes it diverge?"
        ),
        "momentum": translate("How much momentum helps, at a low and at a high learning rate?"),
        "network_size": translate(
            "How do the time and memory of LM, BFGS, SCG and Rprop grow with the weights?"
        ),
        "normalisation": translate("How much does scaling the inputs matter, and scaling the targets?"),
        "plateaus": translate(
            "Which textbook remedy gets a saturated network off its plateau? Each has its rate tuned."
        ),
        "textbook": translate(
            "How well does classic BP do: three layers of logistic units, trained sample by sample with "
            "two rates?"
        ),
        "weight_search": translate(
            "Do searched initial weights (GA-BP, PSO-BP) beat random restarts on the same budget, or a "
            "plain start?"
        ),
    },
    "data": {
        "breast_cancer": translate(
            "569 tumours, benign or malignant (Wolberg, Street and Mangasarian, UCI)."
        ),
        "diabetes": translate("The progression of 442 patients' disease (Efron and others); regression."),
        "digits": translate("1,797 handwritten digits of 8x8 pixels (Alpaydin and Kaynak, UCI)."),
        "encoder": translate("One-hot patterns to be passed through a narrow layer; all are trained on."),
        "iris": translate("150 flowers of 3 species (Fisher)."),
        "mackey_glass": translate("500 steps of the chaotic Mackey-Glass series, for forecasting."),
        "mnist": translate(
            "70,000 images of handwritten digits (LeCun, Cortes and Burges), downloaded once from OpenML."
        ),
        "parity": translate("Whether an odd number of bits is set; all patterns are trained on."),
        "printed_digits": translate(
            "Images of printed digits, rendered from the fonts that come with matplotlib."
        ),
        "sine": translate("y = sin(pi * periods * x) on [-1, 1], plus noise."),
        "spirals": translate("Two spirals, 194 points (Lang and Witbrock)."),
        "two_scales": translate("Two inputs and two targets, each pair a thousand times apart in scale."),
        "wine": translate("178 wines of 3 cultivars (Forina, UCI)."),
        "xor": translate("Exclusive or: 4 patterns, all trained on."),
    },
    "algo": {
        "adam": translate("Adam, on mini-batches."),
        "adamw": translate(
            "AdamW on a fixed schedule, with a learnt scale for each input. For noisy tables."
        ),
        "adaptive_lr": translate("Gradient descent with an adaptive learning rate (traingda)."),
        "adaptive_momentum": translate("An adaptive learning rate with momentum (traingdx)."),
        "ard": translate(
            "Bayesian regularisation with a prior for each input (automatic relevance determination)."
        ),
        "auto": translate(
            "Chosen once for a sweep: lm or scg by the networks' size; adamw, ard or lbfgs where they "
            "suit the data better."
        ),
        "bayes": translate("Levenberg-Marquardt with Bayesian regularisation (trainbr)."),
        "bfgs": translate("BFGS quasi-Newton (trainbfg)."),
        "cg": translate("Conjugate gradients with a line search (traincgp, traincgf, traincgb)."),
        "gd": translate("Gradient descent (MATLAB: traingd)."),
        "lbfgs": translate("Limited-memory BFGS."),
        "lm": translate("Levenberg-Marquardt (trainlm)."),
        "momentum": translate("Gradient descent with momentum (traingdm)."),
        "online": translate(
            'Standard BP, sample by sample in random order (trainr); with "net.hidden=[]" the delta rule.'
        ),
        "oss": translate("One-step secant (trainoss)."),
        "rprop": translate("Resilient BP (trainrp)."),
        "scg": translate("Scaled conjugate gradient (trainscg)."),
    },
    "init": {
        "ga": translate("A genetic algorithm searches for the initial weights (GA-BP)."),
        "glorot": translate("Glorot: variance 2 / (inputs + units)."),
        "lecun": translate("LeCun: variance 1 / inputs."),
        "nguyen_widrow": translate("Nguyen-Widrow (initnw): the hidden units partition the inputs' range."),
        "pso": translate("A particle swarm searches for the initial weights (PSO-BP)."),
        "restarts": translate("The best of as many random starts as ga and pso evaluate."),
        "uniform": translate("Every weight and bias from U(-scale, scale)."),
    },
    "norm": {
        "auto": translate("minmax; or robust, for a table with a long-tailed input and for algo=adamw."),
        "minmax": translate("To [-1, 1] (mapminmax)."),
        "none": translate("No scaling."),
        "robust": translate(
            "By the median and a quantile range, then soft-clipped to (-3, 3): robust to long tails and "
            "outliers."
        ),
        "unit": translate("To [0, 1]."),
        "whiten": translate(
            "Remove the mean, decorrelate, and equalise the variances (principal components)."
        ),
        "zscore": translate("To mean 0 and standard deviation 1 (mapstd)."),
    },
    "split": {
        "block": translate("In file order (a series: in time order): training, validation, test."),
        "kfold": translate("The test set is held out; each repeat validates on another fold of the rest."),
        "nested": translate(
            "Nested cross-validation: the test fold rotates, so every row is tested once, and all are "
            "trained on."
        ),
        "none": translate("Train on every row, and rank by reaching the goal."),
        "random": translate(
            "The test set is drawn once; each repeat draws its own validation set. Classes are stratified."
        ),
        "time": translate(
            "In the order of the table's dates: training, validation, test. The model is then refitted "
            "on all rows."
        ),
    },
}


def describe_group_options(group: str, config_directory: Path | None) -> dict[str, Translatable]:
    """Return the description of each option of `group`. A user's file replaces a built-in one of its name."""
    descriptions: dict[str, Translatable] = dict(OPTION_DESCRIPTIONS[group])
    if config_directory:
        for path in (config_directory / group).glob("*.yaml"):
            descriptions[path.stem] = _read_first_comment(path)
    return descriptions


def _read_first_comment(yaml_path: Path) -> str:
    for line in yaml_path.read_text(encoding="utf-8", errors="replace").splitlines():
        if line.startswith("#") and "@package" not in line:
            return line.lstrip("# ")
    return ""

"""The parameters, fitting and prediction that both estimators share."""

import multiprocessing
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bpexp.common.arrays import FloatArray
from bpexp.common.settings import ConfigTree, build_settings
from bpexp.config.auto import AlgorithmPreset, AutoChoices, choose_algorithm_by_size, choose_norm
from bpexp.config.config_tree import override_settings
from bpexp.config.data_traits import DataTraits
from bpexp.config.inactive_settings import reject_ineffective_settings
from bpexp.config.keys import reject_unknown_keys
from bpexp.config.resolver import load_default_settings, resolve_trial_config
from bpexp.config.trial_config import TrialConfig, UnitCount
from bpexp.errors import InputError
from bpexp.estimators.arrays import flatten_weights, merge_duplicate_rows, split_rows
from bpexp.estimators.parameters import convert_value_errors, validate_parameters
from bpexp.i18n import translate
from bpexp.models.capacity import validate_trial_memory
from bpexp.models.ensemble import FittedNetwork
from bpexp.models.fold import FoldSettings, build_fold
from bpexp.models.inference import NetworkPredictor
from bpexp.models.plain_rows import MAX_CELLWISE_ROW_COUNT, is_data_frame, to_plain_matrix
from bpexp.models.training import fit_network
from bpexp.nn.linalg import limit_blas_threads
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import MATLAB_ALIASES
from bpexp.optimizers.trainer import TrainingResult
from bpexp.plugins.lifecycle import collect_validated_plugins, register_serialised_plugins, serialise_plugins
from bpexp.plugins.registration import list_registered_plugins
from bpexp.preprocessing.scaling import NetworkScaling

_SETTINGS_SECTIONS = (
    "algo",
    "train",
    "init",
    "activation",
    "loss",
)  # each has a parameter <section>_settings
_VALIDATION_OPTIONS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}

NameOrCallable = str | Callable[..., Any]  # a component's name, or a plug-in function


@dataclass(frozen=True)
class _HiddenSetting:
    hidden: tuple[UnitCount, ...]


class BaseNetworkEstimator(BaseEstimator):
    """A back-propagation network that scales its inputs and targets, and imputes missing inputs.

    Parameters
    ----------
    hidden : int or sequence of int, default=(10,)
        The size of each hidden layer (`net.hidden`).
    activation : str, plug-in or sequence of those, default="tansig"
        The activation of all hidden layers, or of each (`net.activation`).
    algo : str or plug-in, default="auto"
        The training algorithm. MATLAB's names are accepted. "auto" is "lm" or "scg", by the problem's size.
    epochs : int, default=1000
        The maximum number of epochs (`train.epochs`).
    goal : float, default=0.0
        The training MSE at which to stop, in the targets' units (`train.goal`).
    max_fail : int, optional
        Early stopping: epochs without a lower validation error (`train.max_fail`). 0 disables it.
        The default depends on `algo`.
    min_grad : float, optional
        The gradient norm at which to stop (`train.min_grad`). The default depends on `algo`.
    validation_fraction : float, default=0.15
        The fraction of the rows that is held out for early stopping, if that is enabled.
    random_state : int, RandomState or None, default=0
        Seeds the validation split, the initial weights and the order of the samples.
    output : str or plug-in, default="auto"
        The activation of the output layer (`net.output`).
    init : str, plug-in or weights, default="nguyen_widrow"
        The initialiser, or initial weights: a vector like `weights_`, or a pair `(coefs_, intercepts_)`.
    norm : str, default="minmax"
        The scaling of the inputs and targets.
    loss : str or plug-in, default="auto"
        The loss function (`train.loss`).
    algo_settings, train_settings, init_settings, activation_settings, loss_settings : dict, optional
        The other settings of each section, as in `algo_settings={"lr": 0.1}`.
        In a grid search, write `algo__lr`.
    warm_start : bool, default=False
        Whether `fit` continues from the weights of the previous fit, and keeps its scaling.
        The columns must be the same, in the same order.
    class_weight : "balanced" or dict, optional
        The weight of each class, by label. Only for `BPClassifier`.

    Attributes
    ----------
    algo_ : str
        The algorithm that was used.
    n_iter_ : int
        The number of epochs that were run.
    stop_reason_ : str
        Why training stopped.
    loss_curve_, validation_curve_ : list of float
        The training and validation MSE after each epoch, in the targets' units.
    weights_ : ndarray of shape (n_weights,)
        All weights and biases. Like `coefs_` and `intercepts_`, they act on scaled values.
    coefs_, intercepts_ : list of ndarray
        The weights (inputs, units) and the biases (units,) of each layer.
    """

    _topology: Topology
    _network: FittedNetwork
    _predictor: NetworkPredictor
    _target_names: list[Any] | None

    def __init__(
        self,
        hidden: int | Sequence[int] = (10,),
        activation: Any = "tansig",
        algo: NameOrCallable = "auto",
        epochs: int = 1000,
        goal: float = 0.0,
        max_fail: int | None = None,
        min_grad: float | None = None,
        validation_fraction: float = 0.15,
        random_state: Any = 0,
        *,
        output: NameOrCallable = "auto",
        init: Any = "nguyen_widrow",
        norm: str = "minmax",
        algo_settings: Mapping[str, Any] | None = None,
        train_settings: Mapping[str, Any] | None = None,
        loss: NameOrCallable = "auto",
        init_settings: Mapping[str, Any] | None = None,
        activation_settings: Mapping[str, Any] | None = None,
        loss_settings: Mapping[str, Any] | None = None,
        warm_start: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.algo = algo
        self.epochs = epochs
        self.goal = goal
        self.max_fail = max_fail
        self.min_grad = min_grad
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.output = output
        self.init = init
        self.norm = norm
        self.algo_settings = algo_settings
        self.train_settings = train_settings
        self.loss = loss
        self.init_settings = init_settings
        self.activation_settings = activation_settings
        self.loss_settings = loss_settings
        self.warm_start = warm_start
        self.class_weight = class_weight

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `algo__lr=0.1`, or `algo_settings__lr=0.1`, sets one key of `algo_settings`."""
        direct_params = {}
        nested_params = []
        for key, value in params.items():
            prefix, separator, name = key.partition("__")
            section = prefix.removesuffix("_settings")
            if separator and section in _SETTINGS_SECTIONS:
                nested_params.append((f"{section}_settings", name, value))
            else:
                direct_params[key] = value
        super().set_params(**direct_params)
        for attribute, name, value in nested_params:
            # A new dictionary, because the old one may be shared with other estimators.
            setattr(self, attribute, {**(getattr(self, attribute) or {}), name: value})
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Include plug-ins: all before a fit, for a search's workers, and after it the activations in use."""
        plugins = [plugin for plugin in list_registered_plugins() if plugin.kind != "metric"]
        if hasattr(self, "_topology"):
            activation_names = self._topology.layer_activations
            plugins = [
                plugin
                for plugin in plugins
                if plugin.kind == "activation" and plugin.name in activation_names
            ]
        state: dict[str, Any] = super().__getstate__()
        return state | {"_plugins": serialise_plugins(plugins)} if plugins else dict(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if serialised_plugins := state.pop("_plugins", None):
            # A worker process may still hold the plug-ins of an earlier search.
            is_worker = multiprocessing.parent_process() is not None
            register_serialised_plugins(serialised_plugins, overwrite=is_worker)
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _is_warm_start(self) -> bool:
        return self.warm_start and hasattr(self, "_network")

    def _validate_training_data(self, x: Any, y: Any, **options: bool) -> tuple[FloatArray, np.ndarray]:
        """Return `x` and `y` as arrays. A warm start requires the previous fit's columns, in their order."""
        validate_parameters(vars(self))
        target_names = list(y.columns) if hasattr(y, "columns") else None
        if not self._is_warm_start:
            self._target_names = target_names
        elif target_names and self._target_names and target_names != self._target_names:
            raise InputError(
                translate(
                    "warm_start needs the target columns {expected}, in that order, and y has {actual}.",
                    expected=self._target_names,
                    actual=target_names,
                )
            )
        with convert_value_errors():
            return validate_data(self, x, y, reset=not self._is_warm_start, **options, **_VALIDATION_OPTIONS)

    def _fit_arrays(
        self, x: FloatArray, y: FloatArray, sample_weight: FloatArray, is_classification: bool
    ) -> Self:
        """Fit validated inputs `x` (rows, features) to `y` (rows, outputs), which is one-hot for classes."""
        x, y, sample_weight = merge_duplicate_rows(x, y, sample_weight)
        row_count, feature_count = x.shape
        output_count = y.shape[1]
        config = self._resolve_config(x, output_count, is_classification)
        collect_validated_plugins([config])
        topology = config.build_topology(feature_count, output_count)
        validate_trial_memory(config, topology, row_count)
        initial_weights, scaling = self._get_initial_state(topology)

        seed = self._resolve_seed()
        validation_fraction = self.validation_fraction if config.train.max_fail else 0.0
        labels = y.argmax(axis=1) if is_classification else None
        train_indices, validation_indices = split_rows(row_count, validation_fraction, labels, seed)
        fold_weights = None
        if np.ptp(sample_weight):
            fold_weights = (sample_weight[train_indices], sample_weight[validation_indices])
        with limit_blas_threads():
            fold = build_fold(
                FoldSettings.from_config(config, output_count),
                (x[train_indices], y[train_indices]),
                (x[validation_indices], y[validation_indices]),
                is_classification,
                (seed, 0),
                scaling,
                fold_weights,
            )
            result = fit_network(config, topology, fold, (seed, 0), initial_weights=initial_weights).training
        if result.stop_reason == "diverged":
            message = translate(
                "algo={algorithm} diverged, so the weights of epoch {epoch} are kept. "
                "Try a lower learning rate, or algo='auto'.",
                algorithm=config.algo.name,
                epoch=result.best_epoch,
            )
            warnings.warn(str(message), ConvergenceWarning, stacklevel=3)
        self._set_fitted_attributes(config.algo.name, topology, fold.scaling, result)
        return self

    def _resolve_config(self, x: FloatArray, output_count: int, is_classification: bool) -> TrialConfig:
        """Resolve the parameters as a sweep would, but without probe runs."""
        hidden = build_settings(_HiddenSetting, {"hidden": self.hidden}, "net.").hidden
        explicit_settings = {
            f"{section}.{name}": value
            for section in _SETTINGS_SECTIONS
            for name, value in (getattr(self, f"{section}_settings") or {}).items()
        }
        settings = override_settings(self._build_unresolved_config(hidden), explicit_settings)
        reject_unknown_keys(explicit_settings)

        traits = DataTraits(
            is_classification=is_classification, train_row_count=len(x), input_count=x.shape[1]
        )
        algorithm = choose_algorithm_by_size([Topology((x.shape[1], *hidden, output_count))], traits)
        choices = AutoChoices(
            algorithm_preset=AlgorithmPreset(algorithm),
            norm=choose_norm(x) if self.norm == "auto" else "minmax",
        )
        resolution = resolve_trial_config(settings, traits, choices)
        reject_ineffective_settings([resolution.inactive_settings], explicit_settings)
        return resolution.config

    def _build_unresolved_config(self, hidden: tuple[int, ...]) -> ConfigTree:
        """Convert the parameters, except the `*_settings` dictionaries, to settings."""
        algo_name = _get_component_name(self.algo)
        algorithm, implied_settings = MATLAB_ALIASES.get(algo_name, (algo_name, {}))
        init = (
            _get_component_name(self.init) if _is_component(self.init) else "uniform"
        )  # unused with weights
        activation: str | list[str]
        if _is_component(self.activation):
            activation = _get_component_name(self.activation)
        else:
            activation = [_get_component_name(layer_activation) for layer_activation in self.activation]
        values = {
            "net.hidden": hidden,
            "net.activation": activation,
            "net.output": _get_component_name(self.output),
            "train.epochs": self.epochs,
            "train.goal": self.goal,
            "train.max_fail": self.max_fail,
            "train.min_grad": self.min_grad,
            "train.loss": _get_component_name(self.loss),
            **{f"algo.{name}": value for name, value in implied_settings.items()},
        }
        return override_settings(load_default_settings(init=init, norm=self.norm, algo=algorithm), values)

    def _get_initial_state(self, topology: Topology) -> tuple[FloatArray | None, NetworkScaling | None]:
        """Return the initial weights and the scaling to keep. None means that it is created anew."""
        initial_weights = None if _is_component(self.init) else flatten_weights(self.init, topology)
        if not self._is_warm_start:
            return initial_weights, None
        if topology != self._topology:
            raise InputError(
                translate("warm_start needs the same inputs, layers and outputs as the last fit.")
            )
        return self._network.weights, self._network.scaling

    def _resolve_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _set_fitted_attributes(
        self, algorithm: str, topology: Topology, scaling: NetworkScaling, result: TrainingResult
    ) -> None:
        self._topology = topology
        self._network = FittedNetwork(result.weights, scaling)
        self._predictor = NetworkPredictor(topology, [result.weights], [scaling])
        self.weights_ = result.weights
        self.algo_ = algorithm
        self.n_iter_ = result.epoch_count
        self.stop_reason_ = result.stop_reason
        self.loss_curve_, self.validation_curve_ = result.learning_curves[1:].T.tolist()
        layers = topology.split_weights(result.weights)
        self.coefs_ = [layer[:, :-1].T for layer in layers]
        self.intercepts_ = [layer[:, -1] for layer in layers]

    def _predict_outputs(self, x: Any) -> FloatArray:
        """Return the unscaled network outputs, of shape (rows, outputs)."""
        features = self._convert_plain_rows(x) if hasattr(self, "_predictor") else None
        if features is None:
            check_is_fitted(self)
            with convert_value_errors():
                features = validate_data(self, x, reset=False, **_VALIDATION_OPTIONS)
        return self._predictor.predict_outputs(features)[0]

    def _convert_plain_rows(self, x: Any) -> FloatArray | None:
        """Return `x` as a matrix if it is plainly valid. scikit-learn's validation outlasts a prediction."""
        names = getattr(self, "feature_names_in_", None)
        if names is None:
            return (
                to_plain_matrix(np.asarray(x), self.n_features_in_) if type(x) in (np.ndarray, list) else None
            )
        if is_data_frame(x) and x.columns.tolist() == names.tolist() and len(x) <= MAX_CELLWISE_ROW_COUNT:
            return to_plain_matrix(x.to_numpy(), self.n_features_in_)
        return None


def _is_component(value: Any) -> bool:
    """Return whether `value` is a `NameOrCallable`."""
    return isinstance(value, str) or callable(value)


def _get_component_name(component: Any) -> str:
    return getattr(component, "__name__", str(component))

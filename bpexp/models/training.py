"""Training one network on one fold. Sweeps, baselines and the scikit-learn estimators all use it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.progress import report_step_detail
from bpexp.config.trial_config import InitSettings, TrialConfig
from bpexp.i18n import translate
from bpexp.models.fold import Fold
from bpexp.models.staged_training import compute_stage_row_counts, train_in_stages
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.memory_layout import NetworkWorkspace, PackedSamples, allocate_network_workspace
from bpexp.nn.scalar_functions import raise_plugin_exception
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import PluginAlgorithm
from bpexp.optimizers.initialisers import INITIALISERS, sample_initial_weights
from bpexp.optimizers.objective import Objective, build_objective
from bpexp.optimizers.plugin_problem import TrainingProblem, run_plugin_initialiser, train_with_plugin
from bpexp.optimizers.thresholds import MIN_FLOAT32_RELATIVE_MSE
from bpexp.optimizers.trainer import Float64Fallback, TrainingResult, train_network
from bpexp.optimizers.training_loop import StoppingCriteria
from bpexp.optimizers.weight_search import search_initial_weights

_WEIGHT_STREAM = 4  # each use of the seed has its own random stream
_POLLS_PER_TIME_LIMIT = 20


@dataclass(frozen=True, eq=False)
class FitResult:
    """A finished training, with the float64 workspace in which its network can be evaluated."""

    training: TrainingResult
    search_fitness_curve: FloatArray  # of the search for initial weights, by generation; empty without one
    workspace: NetworkWorkspace


@dataclass(frozen=True, eq=False)
class _Initialisation:
    weights: FloatArray
    search_fitness_curve: FloatArray = field(default_factory=lambda: np.zeros(0))
    statistics: dict[str, float] = field(default_factory=dict)  # the cost of a plug-in's search


def fit_network(
    config: TrialConfig,
    topology: Topology,
    fold: Fold,
    seed: tuple[int, ...],
    checkpoint: Callable[[], None] = lambda: None,
    initial_weights: FloatArray | None = None,
) -> FitResult:
    """Train a network from `initial_weights`, or else by `config.init`. Call under `limit_blas_threads`.

    `checkpoint` is called about ten times a second, and may raise to cancel the training.
    """
    settings = config.train
    algorithm = config.algo
    rng = np.random.default_rng([*seed, _WEIGHT_STREAM])
    shuffle_seed = int(rng.integers(2**62))
    allocate_workspace = partial(
        allocate_network_workspace,
        topology,
        settings.loss,
        fold.scaling.targets.scale**-2.0,
        settings.flat_spot,
        config.loss,
    )
    workspace = allocate_workspace()

    def build_objective_for(samples: PackedSamples, dtype: str = settings.dtype) -> Objective:
        return build_objective(
            topology,
            workspace if dtype == "float64" else allocate_workspace(dtype),
            samples,
            weight_decay=settings.weight_decay,
            batch_size=algorithm.get_batch_size(),
            needs_gauss_newton=algorithm.needs_gauss_newton,
            seed=shuffle_seed,
            needs_gradient_norm=settings.min_grad > 0,
        )

    objective = build_objective_for(fold.train)
    draw_weights = partial(_sample_random_weights, config.init, topology, fold, rng)

    if initial_weights is None:
        initialisation = _initialise_weights(config.init, objective, topology, draw_weights, rng, checkpoint)
    else:
        initialisation = _Initialisation(initial_weights)

    def is_timed_out(epoch: int, elapsed_seconds: float) -> bool:
        checkpoint()
        report_step_detail(translate("epoch {epoch:,}", epoch=epoch))
        return 0 < settings.time <= elapsed_seconds

    def train_stage(stage_fold: Fold, weights: FloatArray, criteria: StoppingCriteria) -> TrainingResult:
        stage_objective = objective if stage_fold is fold else build_objective_for(stage_fold.train)
        fallback = Float64Fallback(
            partial(build_objective_for, stage_fold.train, "float64"),
            min_float32_mse=MIN_FLOAT32_RELATIVE_MSE * fold.target_variance,
        )
        train_with = partial(
            train_network,
            objective=stage_objective,
            validation=stage_fold.validation,
            initial_weights=weights,
            criteria=criteria,
            is_timed_out=is_timed_out,
            poll_interval_seconds=settings.time / _POLLS_PER_TIME_LIMIT or np.inf,
            validation_half=stage_fold.validation_half,
            fallback=fallback if settings.dtype == "float32" and algorithm.has_float64_fallback else None,
        )
        if isinstance(algorithm, PluginAlgorithm):
            problem = TrainingProblem(stage_objective, topology, rng, draw_weights)
            return train_with_plugin(algorithm, problem, train_with)
        return train_with(algorithm)

    result = train_in_stages(
        train_stage,
        fold,
        initialisation.weights,
        criteria=_build_stopping_criteria(config, topology, fold),
        stage_row_counts=compute_stage_row_counts(settings.first_rows, topology, fold.train.row_count),
        uses_curvature=algorithm.needs_gauss_newton,
        rng=rng,
    )
    if result.stop_reason == "diverged":
        # Compiled code sees an exception in a plug-in's activation or loss only as a non-finite value.
        raise_plugin_exception([*workspace.layers["function_address"].tolist(), workspace.loss_address])
    result = replace(result, optimiser_statistics=result.optimiser_statistics | initialisation.statistics)
    return FitResult(result, initialisation.search_fitness_curve, workspace)


def _sample_random_weights(
    init: InitSettings, topology: Topology, fold: Fold, rng: np.random.Generator
) -> FloatArray:
    """Draw one weight vector by `init.start` or `init.name`. A plug-in's draws follow Nguyen and Widrow."""
    method = init.start or (init.name if INITIALISERS.is_builtin(init.name) else "nguyen_widrow")
    return sample_initial_weights(method, init.scale, topology, fold.input_range, rng)


def _initialise_weights(
    init: InitSettings,
    objective: Objective,
    topology: Topology,
    draw_weights: Callable[[], FloatArray],
    rng: np.random.Generator,
    checkpoint: Callable[[], None],
) -> _Initialisation:
    """Run a plug-in initialiser, a population search, or one random draw."""
    if not INITIALISERS.is_builtin(init.name):
        plugin = INITIALISERS.get_plugin(init.name)
        problem = TrainingProblem(objective, topology, rng, draw_weights)
        weights, fitness_curve, pass_count = run_plugin_initialiser(plugin, init.settings, problem)
        return _Initialisation(weights, fitness_curve, statistics={"search_passes": pass_count})
    search = INITIALISERS[init.name].search
    if not search:
        return _Initialisation(draw_weights())

    def sample_population() -> FloatArray:
        return np.array([draw_weights() for _ in range(init.population)])

    weights, fitness_curve = search_initial_weights(
        search(sample_population, rng), objective.network, objective.samples, init.generations, checkpoint
    )
    return _Initialisation(weights, fitness_curve)


def _build_stopping_criteria(config: TrialConfig, topology: Topology, fold: Fold) -> StoppingCriteria:
    settings = config.train
    return StoppingCriteria(
        epochs=settings.epochs,
        max_fail=settings.max_fail,
        window=settings.window,
        goal=settings.goal or settings.relative_goal * fold.target_variance,
        min_grad=settings.min_grad,
        min_change=settings.min_change or -np.inf,
        plateau_weight_factors=_compute_plateau_weight_factors(topology, settings.steepness),
    )


def _compute_plateau_weight_factors(topology: Topology, steepness: float) -> FloatArray:
    """Return a factor for each weight that divides every sigmoid's net input by `steepness`; empty for 1."""
    if steepness == 1:
        return np.zeros(0)
    factors = np.ones(topology.weight_count)
    layer_views = topology.split_weights(factors)
    for layer_factors, activation in zip(layer_views, topology.layer_activations, strict=True):
        if ACTIVATIONS[activation].is_sigmoid:
            layer_factors /= steepness
    return factors

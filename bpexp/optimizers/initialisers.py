"""The registry of weight initialisers. To add one, add an entry to `INITIALISERS` and a file to conf/init/.

An initialiser is a rule or a search. Every rule transforms the same samples from U(−1, 1), so comparisons
between rules are paired. A search is a generator that yields populations and is sent their losses. Every
search starts from the same random population, and evaluates the training loss population × generations times.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.registry import Registry
from bpexp.i18n import Translatable, translate_in_context
from bpexp.nn.activations import ACTIVATIONS, Activation
from bpexp.nn.topology import Topology
from bpexp.optimizers.thresholds import (
    CROSSOVER_EXTENSION,
    CROSSOVER_PROBABILITY,
    MAX_ASSUMED_ACTIVATION,
    MUTATION_PROBABILITY,
    MUTATION_RELATIVE_STD,
    NGUYEN_WIDROW_FACTOR,
    SWARM_ACCELERATION,
    SWARM_INERTIA,
)

InputRange = tuple[FloatArray, FloatArray]  # the minimum and the maximum of each input
PopulationGenerator = Generator[FloatArray, FloatArray]  # yields (members, weights); is sent (members,)
PopulationSampler = Callable[[], FloatArray]  # returns a random population


@dataclass(frozen=True)
class Initialiser:
    """A method to choose the initial weights.

    Attributes:
        key: The value of `init` that selects it.
        label: A phrase that completes "The initial weights were".
        rule: Transforms each layer's matrix of uniform samples in place. If None, they are used as they are.
        search: For a population search, creates its generator.
    """

    key: str
    label: Translatable
    rule: Callable[[list[FloatArray], Topology, InputRange], None] | None = None
    search: Callable[[PopulationSampler, np.random.Generator], PopulationGenerator] | None = None


def sample_initial_weights(
    initialiser_name: str, scale: float, topology: Topology, input_range: InputRange, rng: np.random.Generator
) -> FloatArray:
    """Return a flat vector of random weights by the initialiser's rule, multiplied by `scale`."""
    weights = rng.uniform(-1.0, 1.0, topology.weight_count)
    apply_rule = INITIALISERS[initialiser_name].rule
    if apply_rule is not None:
        apply_rule(topology.split_weights(weights), topology, input_range)
    return weights * scale


def _apply_lecun_rule(layers: list[FloatArray], *_: object) -> None:
    """Scale the weights to the variance 1/fan_in, and set the biases to 0."""
    for layer in layers:
        fan_in = layer.shape[1] - 1
        layer *= math.sqrt(3 / fan_in)
        layer[:, -1] = 0.0


def _apply_glorot_rule(layers: list[FloatArray], *_: object) -> None:
    """Scale the weights to the variance 2/(fan_in + fan_out), and set the biases to 0."""
    for layer in layers:
        fan_in, fan_out = layer.shape[1] - 1, layer.shape[0]
        layer *= math.sqrt(6 / (fan_in + fan_out))
        layer[:, -1] = 0.0


def _apply_nguyen_widrow_rule(layers: list[FloatArray], topology: Topology, input_range: InputRange) -> None:
    """Distribute the hidden units' active regions over their input range. Other layers get LeCun's rule."""
    for layer, name, slope in zip(layers, topology.layer_activations, topology.layer_slopes, strict=True):
        activation = ACTIVATIONS[name]
        if activation.active_region and layer is not layers[-1]:
            _distribute_active_regions(layer, activation.active_region, input_range)
            layer /= slope
        else:
            _apply_lecun_rule([layer])
        input_range = _estimate_output_range(activation, unit_count=len(layer))


def _estimate_output_range(activation: Activation, unit_count: int) -> InputRange:
    finite_range = np.nan_to_num(
        activation.target_range or (-1.0, 1.0), posinf=MAX_ASSUMED_ACTIVATION, neginf=-MAX_ASSUMED_ACTIVATION
    )
    low, high = finite_range * activation.output_range_ratio
    return np.full(unit_count, low), np.full(unit_count, high)


def _distribute_active_regions(
    layer: FloatArray, active_region: tuple[float, float], input_range: InputRange
) -> None:
    """Scale and shift each unit in place, so that the active regions evenly cover `input_range`."""
    weights, biases = layer[:, :-1], layer[:, -1]
    unit_count, input_count = weights.shape
    centre, half_width = active_region
    norm = NGUYEN_WIDROW_FACTOR * unit_count ** (1 / input_count) * half_width
    weights *= norm / np.sqrt((weights * weights).sum(axis=1, keepdims=True))
    offsets = np.arange(1 - unit_count, unit_count, 2) / max(unit_count - 1, 1)  # evenly from −1 to 1
    biases[:] = norm * offsets * np.sign(weights[:, 0]) + centre
    # So far the inputs are assumed to span [−1, 1].
    low, high = input_range
    weights /= np.where(high > low, (high - low) / 2, 1.0)
    biases -= (weights * (high + low) / 2).sum(axis=1)


def _run_random_search(sample_population: PopulationSampler, _: np.random.Generator) -> PopulationGenerator:
    while True:
        yield sample_population()


def _run_genetic_algorithm(
    sample_population: PopulationSampler, rng: np.random.Generator
) -> PopulationGenerator:
    """Apply tournaments, blend crossover and Gaussian mutation. The fittest of both generations survive."""
    population = sample_population()
    losses = yield population
    mutation_std = MUTATION_RELATIVE_STD * population.std(axis=0)
    while True:
        first_parents, second_parents = population[_select_parent_indices(losses, rng)]
        blend = rng.uniform(-CROSSOVER_EXTENSION, 1 + CROSSOVER_EXTENSION, population.shape)
        is_crossed = rng.random((len(population), 1)) < CROSSOVER_PROBABILITY
        children = first_parents + blend * is_crossed * (second_parents - first_parents)
        mutations = mutation_std * rng.standard_normal(population.shape)
        is_mutated = rng.random(population.shape) < MUTATION_PROBABILITY
        children += mutations * is_mutated

        child_losses = yield children
        pooled_losses = np.concatenate([losses, child_losses])
        survivors = np.argsort(pooled_losses, kind="stable")[: len(population)]
        population = np.concatenate([population, children])[survivors]
        losses = pooled_losses[survivors]


def _select_parent_indices(losses: FloatArray, rng: np.random.Generator) -> np.ndarray:
    """Return two parents for each child, as indices (2, members). Each wins a tournament of two."""
    candidates = rng.integers(len(losses), size=(2, len(losses), 2))
    first, second = candidates[..., 0], candidates[..., 1]
    return np.where(losses[first] <= losses[second], first, second)


def _run_particle_swarm(
    sample_population: PopulationSampler, rng: np.random.Generator
) -> PopulationGenerator:
    """Accelerate each particle towards its personal best position and the swarm's global best."""
    positions = sample_population()
    best_positions = positions.copy()
    best_losses = yield positions
    velocities = np.zeros_like(positions)
    max_velocity = positions.std(axis=0)
    while True:
        cognitive, social = SWARM_ACCELERATION * rng.random((2, *positions.shape))
        global_best = best_positions[best_losses.argmin()]
        velocities = (
            SWARM_INERTIA * velocities
            + cognitive * (best_positions - positions)
            + social * (global_best - positions)
        )
        velocities = np.clip(velocities, -max_velocity, max_velocity)
        positions = positions + velocities
        losses = yield positions
        has_improved = losses < best_losses
        best_positions[has_improved] = positions[has_improved]
        best_losses[has_improved] = losses[has_improved]


INITIALISERS = Registry[Initialiser](
    "initialiser",
    [
        Initialiser(
            "nguyen_widrow",
            translate_in_context("initial weights were", "drawn by the Nguyen–Widrow rule"),
            rule=_apply_nguyen_widrow_rule,
        ),
        Initialiser("uniform", translate_in_context("initial weights were", "drawn uniformly")),
        Initialiser(
            "lecun",
            translate_in_context("initial weights were", "drawn by LeCun’s rule"),
            rule=_apply_lecun_rule,
        ),
        Initialiser(
            "glorot",
            translate_in_context("initial weights were", "drawn by Glorot’s rule"),
            rule=_apply_glorot_rule,
        ),
        Initialiser(
            "ga",
            translate_in_context("initial weights were", "found by a genetic algorithm"),
            search=_run_genetic_algorithm,
        ),
        Initialiser(
            "pso",
            translate_in_context("initial weights were", "found by a particle swarm"),
            search=_run_particle_swarm,
        ),
        Initialiser(
            "restarts",
            translate_in_context("initial weights were", "the best of many random draws"),
            search=_run_random_search,
        ),
    ],
)

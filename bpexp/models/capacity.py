"""Memory limits: whether a trial fits in this machine's memory, and how many can run at once."""

from functools import cache

import psutil

from bpexp.config.trial_config import TrialConfig
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.nn.memory_layout import BLOCK_SIZE
from bpexp.nn.topology import Topology

_BYTES_PER_VALUE = 8
_SEARCH_VECTORS_PER_INDIVIDUAL = 6  # weight vectors, in a search for initial weights
_FIRST_ORDER_VECTOR_COUNT = 8  # weight vectors that scg or rprop needs


def compute_max_concurrent_trials(config: TrialConfig, topology: Topology, row_count: int) -> int:
    """Return how many such trials fit in the memory limit. Raise InputError if none does."""
    validate_trial_memory(config, topology, row_count)
    return _get_memory_limit_bytes() // _estimate_trial_bytes(config, topology, row_count)


def validate_trial_memory(config: TrialConfig, topology: Topology, row_count: int) -> None:
    """Raise InputError, with advice, if a trial on `row_count` training rows exceeds the memory limit."""
    limit_bytes = _get_memory_limit_bytes()
    required_bytes = _estimate_trial_bytes(config, topology, row_count)
    if required_bytes <= limit_bytes:
        return
    first_order_bytes = _BYTES_PER_VALUE * _FIRST_ORDER_VECTOR_COUNT * topology.weight_count
    if _estimate_base_bytes(config, topology, row_count) + first_order_bytes < limit_bytes:
        remedy = translate("algo=scg or algo=rprop, or a smaller net.hidden")
    else:
        remedy = translate("a smaller net.hidden")
    if 2 * _estimate_sample_bytes(topology, row_count) > required_bytes:
        advice = translate("Use {remedy}, or fewer rows and copies.", remedy=remedy)
    else:
        advice = translate("Use {remedy}.", remedy=remedy)
    raise InputError(
        translate(
            "algo={algorithm} on {layer_sizes} ({weight_count:,} weights) needs {required:,.1f} GB, "
            "and the limit is half of this machine's memory, {limit:.1f} GB. {advice}",
            algorithm=config.algo.name,
            layer_sizes="-".join(map(str, topology.layer_sizes)),
            weight_count=topology.weight_count,
            required=required_bytes / 1e9,
            limit=limit_bytes / 1e9,
            advice=advice,
        )
    )


@cache
def _get_memory_limit_bytes() -> int:
    return int(psutil.virtual_memory().total // 2)


def _estimate_trial_bytes(config: TrialConfig, topology: Topology, row_count: int) -> int:
    return _estimate_base_bytes(config, topology, row_count) + config.algo.estimate_memory_bytes(
        topology, row_count
    )


def _estimate_base_bytes(config: TrialConfig, topology: Topology, row_count: int) -> int:
    """Return the memory that a trial needs with any algorithm."""
    population_size = config.init.population if config.init.start else 0
    activation_count = 2 * BLOCK_SIZE * sum(topology.layer_sizes)
    search_value_count = _SEARCH_VECTORS_PER_INDIVIDUAL * population_size * topology.weight_count
    return _estimate_sample_bytes(topology, row_count) + _BYTES_PER_VALUE * (
        activation_count + search_value_count
    )


def _estimate_sample_bytes(topology: Topology, row_count: int) -> int:
    """The samples are held twice: scaled, and packed in blocks."""
    return 2 * _BYTES_PER_VALUE * row_count * (topology.layer_sizes[0] + topology.layer_sizes[-1])

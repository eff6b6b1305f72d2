"""The settings and requirements of each training algorithm.

The compiled steps are in algorithms/, and are imported only for training.
"""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform

from msgspec import Meta

from bpexp.common.registry import Registry
from bpexp.common.settings import (
    DecreaseFactor,
    Fraction,
    IncreaseFactor,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)
from bpexp.common.type_descriptions import MAX_FLOAT_SETTING
from bpexp.i18n import Translatable, translate_in_context
from bpexp.nn.topology import Topology
from bpexp.optimizers.thresholds import (
    INITIAL_ALPHA,
    INITIAL_BETA,
    LOOSE_WOLFE_C2,
    MIN_ADAMW_EPOCHS,
    STRICT_WOLFE_C2,
)

# MATLAB's name -> (the algorithm's key, the settings that the name implies)
MATLAB_ALIASES: dict[str, tuple[str, dict[str, str]]] = {
    "traingd": ("gd", {}),
    "traingdm": ("momentum", {}),
    "traingda": ("adaptive_lr", {}),
    "traingdx": ("adaptive_momentum", {}),
    "trainr": ("online", {}),
    "trainrp": ("rprop", {}),
    "trainscg": ("scg", {}),
    "traincgf": ("cg", {"variant": "fletcher_reeves"}),
    "traincgp": ("cg", {"variant": "polak_ribiere"}),
    "traincgb": ("cg", {"variant": "powell_beale"}),
    "trainbfg": ("bfgs", {}),
    "trainoss": ("oss", {}),
    "trainlm": ("lm", {}),
    "trainbr": ("bayes", {}),
}

ALGORITHMS = Registry[type["Algorithm"]]("algorithm", [])

_LOOP_VECTOR_COUNT = 5  # two iterates' weights and gradients, and the best weights


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Algorithm:
    """The base class of the algorithms. Each subclass is a frozen dataclass of its `algo.*` settings.

    A subclass that sets `key` is added to `ALGORITHMS`, and has its defaults in conf/algo/<key>.yaml. Its
    step kernel reads attributes by name: see `step_kernel.jit_step`.
    """

    name: str

    key: ClassVar[str]
    label: ClassVar[Translatable]  # its name within a sentence
    step_kernel_path: ClassVar[str]  # module:function, relative to algorithms/
    state_vector_count: ClassVar[int] = 1
    reported_state_fields: ClassVar[tuple[str, ...]] = ()  # copied to TrainingResult.optimiser_statistics

    # The defaults of train.max_fail and train.min_grad. Slow methods need a higher max_fail than MATLAB's 6.
    default_max_fail: ClassVar[int] = 50
    default_min_grad: ClassVar[float] = 1e-5

    needs_exact_gradient: ClassVar[bool] = False  # excludes train.flat_spot and train.steepness
    needs_gauss_newton: ClassVar[bool] = False
    estimates_weight_decay: ClassVar[bool] = False
    runs_in_python: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
        if "key" in vars(cls):
            ALGORITHMS[cls.key] = cls

    @property
    def has_float64_fallback(self) -> bool:
        """Whether a training in float32 finishes in float64 if rounding would limit it.

        It does if the steps depend on small differences of the loss, unless a restart would lose estimates.
        """
        return self.needs_exact_gradient and not self.estimates_weight_decay

    def get_batch_size(self) -> int:
        """Return the number of rows per update, or 0 for all rows."""
        return 0

    def count_state_vectors(self) -> int:
        """Return the number of rows of `OptimiserState.vectors`."""
        return self.state_vector_count

    def count_state_matrix_elements(self, weight_count: int, gauss_newton_size: int) -> int:
        """Return the length of `OptimiserState.matrix`, given the order of the Gauss-Newton matrix."""
        return gauss_newton_size**2

    def estimate_memory_bytes(self, topology: Topology, row_count: int) -> int:
        """Return the working memory of a training, excluding the data and one block's activations."""
        # Imported here because they load numba.
        from bpexp.nn.gauss_newton_workspace import estimate_gauss_newton_bytes
        from bpexp.nn.linalg import FLOAT_BYTES

        vector_elements = topology.weight_count * (self.count_state_vectors() + _LOOP_VECTOR_COUNT)
        matrix_elements = self.count_state_matrix_elements(topology.weight_count, gauss_newton_size=0)
        byte_count = FLOAT_BYTES * (vector_elements + matrix_elements)
        if self.needs_gauss_newton:
            byte_count += estimate_gauss_newton_bytes(topology, row_count)
        return byte_count


class PluginAlgorithm(Algorithm):
    """The plug-in algorithm that is registered as `name`."""

    settings: dict[str, Any]
    callback: int = 0  # during training, the address of the Python function that takes a step

    step_kernel_path = "plugin:run_plugin_step"
    runs_in_python = True


class OnlineGradientDescent(Algorithm):
    """Standard back-propagation: one update per sample, in random order, on that sample's error ½Σe²."""

    lr: PositiveFloat
    lr_hidden: PositiveFloat | None
    lr_decay: NonNegativeFloat

    key = "online"
    label = translate_in_context("algorithm", "online gradient descent")
    step_kernel_path = "gradient_descent:run_online_step"
    state_vector_count = 0

    def get_batch_size(self) -> int:
        return 1

    @property
    def hidden_lr_ratio(self) -> float:
        return (self.lr_hidden or self.lr) / self.lr


class GradientDescent(Algorithm):
    """Δw = −lr·g, where g is the gradient of a batch."""

    lr: PositiveFloat
    lr_decay: NonNegativeFloat
    batch_size: NonNegativeInt

    key = "gd"
    label = translate_in_context("algorithm", "gradient descent")
    step_kernel_path = "gradient_descent:run_gradient_descent_step"

    def get_batch_size(self) -> int:
        return self.batch_size

    @property
    def momentum(self) -> float:
        return 0.0


class Momentum(GradientDescent):
    """Δw = mc·Δw_previous − (1 − mc)·lr·g, as in MATLAB. The textbook learning rate η is (1 − mc)·lr."""

    mc: Fraction

    key = "momentum"
    label = translate_in_context("algorithm", "gradient descent with momentum")

    @property
    def momentum(self) -> float:
        return self.mc


class Adam(GradientDescent):
    """`beta1` and `beta2` are the decay rates of the moving averages of the gradient and of its square."""

    beta1: Fraction
    beta2: Fraction
    eps: PositiveFloat

    key = "adam"
    label = translate_in_context("algorithm", "Adam")
    step_kernel_path = "adam:run_adam_step"
    state_vector_count = 2


class AdamW(Algorithm):
    """AdamW runs its full schedule. The validation set only selects the best epoch."""

    lr: PositiveFloat
    updates: PositiveInt
    decay: NonNegativeFloat
    scale_lr: NonNegativeFloat
    jitter: NonNegativeFloat
    batch_size: NonNegativeInt

    key = "adamw"
    label = translate_in_context("algorithm", "AdamW with a learnt scale for each input")
    step_kernel_path = "adamw:run_adamw_step"
    state_vector_count = 7
    default_max_fail = 1000
    default_min_grad = 0.0
    min_epochs = MIN_ADAMW_EPOCHS

    def get_batch_size(self) -> int:
        return self.batch_size

    def count_scheduled_epochs(self, batches_per_epoch: float) -> int:
        return max(math.ceil(self.updates / batches_per_epoch), self.min_epochs)


class AdaptiveLearningRate(Algorithm):
    """Gradient descent that rejects a step if it multiplies the loss by more than `max_perf_inc`."""

    lr: PositiveFloat
    lr_inc: IncreaseFactor
    lr_dec: DecreaseFactor
    max_perf_inc: IncreaseFactor

    key = "adaptive_lr"
    label = translate_in_context("algorithm", "gradient descent with an adaptive learning rate")
    step_kernel_path = "adaptive_lr:run_adaptive_lr_step"

    @property
    def momentum(self) -> float:
        return 0.0


class AdaptiveMomentum(AdaptiveLearningRate):
    mc: Fraction

    key = "adaptive_momentum"
    label = translate_in_context("algorithm", "gradient descent with momentum and an adaptive learning rate")

    @property
    def momentum(self) -> float:
        return self.mc


class Rprop(Algorithm):
    variant: Literal["rprop-", "rprop+", "irprop-", "irprop+"]  # in the order of the codes in rprop.py
    delta0: PositiveFloat
    delta_inc: IncreaseFactor
    delta_dec: DecreaseFactor
    delta_min: NonNegativeFloat
    delta_max: PositiveFloat

    key = "rprop"
    label = translate_in_context("algorithm", "resilient back-propagation")
    step_kernel_path = "rprop:run_rprop_step"
    state_vector_count = 3


class ConjugateGradient(Algorithm):
    # In the order of the codes in conjugate_gradient.py.
    variant: Literal["polak_ribiere", "fletcher_reeves", "powell_beale"]

    key = "cg"
    label = translate_in_context("algorithm", "conjugate gradients")
    step_kernel_path = "conjugate_gradient:run_cg_step"
    default_min_grad = 1e-10
    needs_exact_gradient = True


class ScaledConjugateGradient(Algorithm):
    sigma: PositiveFloat
    damping: PositiveFloat

    key = "scg"
    label = translate_in_context("algorithm", "scaled conjugate gradients")
    step_kernel_path = "scaled_conjugate_gradient:run_scg_step"
    default_min_grad = 1e-6
    needs_exact_gradient = True


class Bfgs(Algorithm):
    """BFGS stores the full inverse Hessian, so its memory and its time per step grow as weights²."""

    key = "bfgs"
    label = translate_in_context("algorithm", "the BFGS quasi-Newton method")
    step_kernel_path = "quasi_newton:run_bfgs_step"
    state_vector_count = 4
    default_min_grad = 1e-6
    needs_exact_gradient = True
    wolfe_c2 = LOOSE_WOLFE_C2

    def count_state_matrix_elements(self, weight_count: int, gauss_newton_size: int) -> int:
        return weight_count**2


class OneStepSecant(Algorithm):
    """Battiti (1992): BFGS restarted from the identity at every step, which is a history of one pair."""

    key = "oss"
    label = translate_in_context("algorithm", "the one-step secant method")
    step_kernel_path = "quasi_newton:run_lbfgs_step"
    default_min_grad = 1e-10
    needs_exact_gradient = True
    wolfe_c2 = STRICT_WOLFE_C2

    @property
    def history_size(self) -> int:
        return 1

    def count_state_vectors(self) -> int:
        return 1 + 2 * self.history_size

    def count_state_matrix_elements(self, weight_count: int, gauss_newton_size: int) -> int:
        return 2 * self.history_size


class LimitedMemoryBfgs(OneStepSecant):
    """L-BFGS stores the last `history` correction pairs, and applies them by the two-loop recursion."""

    history: Annotated[int, Meta(ge=2, le=1000)]

    key = "lbfgs"
    label = translate_in_context("algorithm", "limited-memory BFGS")
    default_min_grad = 1e-6
    wolfe_c2 = LOOSE_WOLFE_C2

    @property
    def history_size(self) -> int:
        return self.history


class LevenbergMarquardt(Algorithm):
    """Solves (JᵀJ + mu·I)·Δw = −Jᵀe, and raises mu within the epoch until the loss decreases."""

    mu: PositiveFloat
    mu_dec: DecreaseFactor
    mu_inc: Annotated[float, Meta(ge=1.01, le=MAX_FLOAT_SETTING)]
    mu_max: PositiveFloat
    # In the order of the codes in levenberg_marquardt.py.
    precision: Literal["double", "mixed"] = field(default="double", kw_only=True)

    key = "lm"
    label = translate_in_context("algorithm", "the Levenberg–Marquardt algorithm")
    step_kernel_path = "levenberg_marquardt:run_lm_step"
    state_vector_count = 2
    default_max_fail = 6
    default_min_grad = 1e-7
    needs_exact_gradient = True
    needs_gauss_newton = True
    # The step minimises beta·Σe² + alpha·Σw², so these values give plain least squares.
    alpha = 0.0
    beta = 1.0


class BayesianRegularisation(LevenbergMarquardt):
    """Minimises beta·Σe² + alpha·Σw², estimating both from the data (MacKay 1992; Foresee and Hagan 1997)."""

    key = "bayes"
    label = translate_in_context("algorithm", "Levenberg–Marquardt with Bayesian regularisation")
    state_vector_count = 3
    reported_state_fields = ("effective_parameters",)
    default_max_fail = 0
    estimates_weight_decay = True
    alpha = INITIAL_ALPHA
    beta = INITIAL_BETA


class AutomaticRelevanceDetermination(LevenbergMarquardt):
    """Bayesian regularisation with an alpha for each input, which shrinks irrelevant inputs' weights to 0."""

    pooling: PositiveFloat
    tolerance: NonNegativeFloat

    key = "ard"
    label = translate_in_context("algorithm", "Levenberg–Marquardt with automatic relevance determination")
    step_kernel_path = "ard:run_ard_step"
    state_vector_count = 5
    reported_state_fields = ("effective_parameters",)
    default_max_fail = 0
    default_min_grad = 0.0
    estimates_weight_decay = True

    def count_state_matrix_elements(self, weight_count: int, gauss_newton_size: int) -> int:
        # A Cholesky factor and, with fewer residuals than weights, a whitened copy of the Jacobian.
        jacobian_elements = gauss_newton_size * weight_count if gauss_newton_size < weight_count else 0
        return gauss_newton_size**2 + jacobian_elements

"""Constants that change the result of a training. This module does not import numba.

The defaults of settings are in conf/algo/, and each algorithm's stopping defaults in catalogue.py.
"""

# --- Divergence and plateaus (training_loop.py) ---

# A loss above this multiple of the initial loss, plus 1, has diverged.
MAX_LOSS_GROWTH = 1e6
# Bounded outputs keep the loss of a diverged network finite, so a final loss above this multiple of the
# initial one counts too. Over fewer epochs than the minimum, such a rise may be transient.
MAX_FINAL_LOSS_RATIO = 1.5
MIN_EPOCHS_FOR_FINAL_LOSS_CHECK = 10
# `train.steepness` acts while the loss falls by less than this fraction per epoch, and is still above this
# fraction of the initial loss: a plateau at a low loss is convergence, not saturation.
MAX_PLATEAU_DECREASE = 1e-4
MIN_PLATEAU_LOSS_FRACTION = 0.01

# --- float32 (trainer.py) ---

# An algorithm that compares losses continues in float64 once its training MSE is below this fraction of the
# targets' variance. There, rounding in float32 changes the loss by about 1e-5 of its value.
MIN_FLOAT32_RELATIVE_MSE = 1e-5

# --- Line search ---

# The sufficient-decrease constant of the Wolfe conditions.
WOLFE_C1 = 1e-4
# The curvature constant. An inexact search suits BFGS, whose full step is nearly always acceptable.
LOOSE_WOLFE_C2 = 0.9
# Conjugacy needs a nearly exact minimum along each line, and so does a history of one pair.
STRICT_WOLFE_C2 = 0.1
# At a kink, no step meets the curvature condition, so the search must end with its best step.
MAX_LINE_SEARCH_TRIALS = 25
# Multiplies the step length until a minimum is bracketed.
STEP_EXPANSION_FACTOR = 3.0
# An interpolated step stays within these fractions of the bracket, so that the bracket always shrinks.
MIN_BRACKET_FRACTION = 0.1
MAX_BRACKET_FRACTION = 0.9

# --- Conjugate gradients ---

# Powell-Beale restarts when |g_old·g_new| reaches this fraction of |g_new|²: orthogonality is then lost.
MAX_GRADIENT_OVERLAP = 0.2
# Scaled conjugate gradient (Møller, 1993) compares the actual decrease of the loss with the predicted one.
# From the good ratio up, it divides the damping by the divisor. Below the poor ratio, it raises the damping.
SCG_GOOD_GAIN_RATIO = 0.75
SCG_POOR_GAIN_RATIO = 0.25
SCG_DAMPING_DIVISOR = 4.0
# Replaces a lower ratio or NaN, so that the damping rises by a finite amount.
MIN_SCG_GAIN_RATIO = -1e3
# The damping stays above 0, and training stops before it can overflow.
MIN_SCG_DAMPING = 1e-20
MAX_SCG_DAMPING = 1e100
# In float32 the finite difference's step is this multiple of `algo.sigma`, so that it outweighs rounding.
FLOAT32_SIGMA_FACTOR = 100.0

# --- AdamW ---

# The decay rates of the moving averages of the gradient and of its square.
ADAMW_BETA1 = 0.9
ADAMW_BETA2 = 0.99
# Added to the root mean square gradient, to prevent a division by 0.
ADAMW_EPSILON = 1e-8
# Keeps the moving averages out of the subnormal range, where arithmetic is slow.
MIN_ADAMW_MOMENT = 1e-30
# The learning rate rises to its peak over this fraction of the schedule, and falls to 0 at its end.
ADAMW_WARMUP_FRACTION = 0.05
# On a large data set, `algo.updates` alone would allow only a few passes over the rows.
MIN_ADAMW_EPOCHS = 40

# --- Levenberg-Marquardt and Bayesian regularisation ---

# mu is only ever multiplied, so it could not rise again from 0.
MIN_LM_MU = 1e-20
# With fewer training rows, single precision would save little time.
MIN_MIXED_PRECISION_ROWS = 900
# The initial precisions of the weights (alpha) and of the noise (beta): a weak penalty.
INITIAL_ALPHA = 0.01
INITIAL_BETA = 1.0
# With fewer effective parameters than the minimum, within so many epochs, the penalty has collapsed the
# network before it learnt anything, and training restarts with the penalty's growth limited.
MIN_EFFECTIVE_PARAMETERS = 3.0
MAX_RESTART_EPOCH = 30
# The limit on the penalty's growth per epoch, as a factor. It would overfit noisy data if always applied.
MAX_PENALTY_GROWTH = 2.0
# So few rows are weak evidence against any signal, and must not shrink the network to a constant. The limit
# then applies from the first epoch, and the penalty cannot grow at all while the effective parameters are
# fewer than each of: one per so many rows, the maximum, and this fraction of the weights.
MAX_SMALL_SAMPLE_ROWS = 30
ROWS_PER_PROTECTED_PARAMETER = 2.5
MAX_PROTECTED_PARAMETERS = 8.0
MAX_PROTECTED_WEIGHT_FRACTION = 0.5

# --- Automatic relevance determination ---

ARD_INITIAL_ALPHA = 1.0  # a prior of unit variance
ARD_INITIAL_BETA = 10.0  # a noise variance of 0.1, on the scaled targets
# The epochs before the first estimate of the precisions. Until then, unfitted signal looks like noise.
ARD_WARMUP_EPOCHS = 4
# A precision changes by at most this factor per epoch, which damps the fixed-point iteration.
MAX_ARD_PRECISION_CHANGE = 2
# These bounds keep the prior's standard deviations, which scale the Jacobian, finite and above 0.
MIN_ARD_ALPHA = 1e-6
MAX_ARD_ALPHA = 1e6
MIN_ARD_MU = 1e-12
# A weak hyperprior: each estimate of alpha, except one input's, assumes so many more weights with alpha 1.
ARD_PSEUDO_COUNT = 0.1
# Added to the sum of squared errors, so that an exact fit does not divide by 0.
MIN_ARD_SQUARED_ERROR = 1e-300
# A step may worsen the objective by this fraction: at a minimum, the next estimate of the prior may move it.
MAX_ARD_RELATIVE_INCREASE = 1e-12
# Training stops after so many consecutive epochs that each change the objective by under `algo.tolerance`.
MIN_ARD_CONVERGED_EPOCHS = 3

# --- Initialisers ---

# Nguyen and Widrow's factor on the norm of a unit's weights, which makes the active regions overlap.
NGUYEN_WIDROW_FACTOR = 0.7
# Replaces an infinite end of an activation's range, when the next layer's input range is estimated.
MAX_ASSUMED_ACTIVATION = 2.0
# The genetic algorithm. A crossover samples each gene between its parents' values, or beyond them by at most
# the extension times their distance. A mutation's standard deviation is relative to the first population's.
CROSSOVER_PROBABILITY = 0.8
CROSSOVER_EXTENSION = 0.25
MUTATION_PROBABILITY = 0.1
MUTATION_RELATIVE_STD = 0.5
# The particle swarm uses Clerc and Kennedy's constriction coefficients.
SWARM_INERTIA = 0.7298
SWARM_ACCELERATION = 1.4962
# A plug-in initialiser has no generations, so its fitness curve is sampled at so many even intervals.
PLUGIN_FITNESS_POINT_COUNT = 50

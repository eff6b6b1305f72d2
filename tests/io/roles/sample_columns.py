"""Random columns of 120 rows, shared by the tests of the rules that examine values."""

import numpy as np

_rng = np.random.default_rng(0)
A, B, NOISE = _rng.normal(size=(3, 120)).round(3)
Y = (40 + 3 * A + 2 * B + NOISE).round(2)
ROW_NUMBERS = np.arange(1, 121)
SUBJECT_IDS = np.repeat(np.arange(1, 31), 4)
# Two inputs that vary little among the rows of one subject.
CLUSTERED_A, CLUSTERED_B = (_rng.normal(size=(2, 31))[:, SUBJECT_IDS] + 0.2 * np.array([A, B])).round(3)
REYNOLDS_NUMBERS = _rng.permutation(80_000)[:120] + 10_000
SHUFFLED_ROW_NUMBERS = _rng.permutation(ROW_NUMBERS)

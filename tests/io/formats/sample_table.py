"""The table that the tests of every file format write and read back."""

import numpy as np
import pandas as pd

X, Y = np.split(np.random.default_rng(0).normal(size=(12, 4)).round(4), [3], axis=1)
FRAME = pd.DataFrame(np.hstack([X, Y]), columns=["a", "b", "c", "y"])
DATA_ROWS = FRAME.to_numpy().tolist()
ROWS = [list(FRAME), *DATA_ROWS]


def format_rows(separator, line_suffix="", rows=DATA_ROWS):
    return "\n".join(separator.join(map(str, row)) + line_suffix for row in rows)

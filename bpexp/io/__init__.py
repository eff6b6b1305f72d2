"""Read a user's unedited table as numeric arrays.

A file passes through four stages: `formats` (bytes to a grid of cells), `layout` (grid to table), `parsing`
(cells to values) and `roles` (what each column is for). Their thresholds are in `thresholds`.

`training_data` runs the stages and returns a `Dataset`. `inference_data` reads a further table with the
schema of the first. `writers` holds the output side.
"""

from bpexp.io.inference_data import InferenceData, read_inference_data
from bpexp.io.training_data import read_dataset

__all__ = ["InferenceData", "read_dataset", "read_inference_data"]

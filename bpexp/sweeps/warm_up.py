"""Work for the stages after training that needs no result, and so can share the cores with the trainings."""

import importlib

from bpexp import report
from bpexp.data.dataset import Schema
from bpexp.storage.pyfunc import load_package_sources


def warm_up_later_stages(schema: Schema) -> None:
    """Fill the caches of finalisation and the report, in the order of their use. Any thread may call it."""
    if schema.task == "classification":
        importlib.import_module("scipy.optimize")  # for the probability calibration
    load_package_sources()
    report.warm_up()

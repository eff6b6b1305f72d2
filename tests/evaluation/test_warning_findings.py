import numpy as np
import pandas as pd

from bpexp.storage import findings
from tests.evaluation.simulated import get_findings


def test_selected_value_at_range_boundary_is_reported(quick_sweep):
    result = quick_sweep("data=sine", "data.periods=3", "net.hidden=1,2,6")
    (boundary,) = get_findings(result, findings.RangeBoundary)
    assert (boundary.key, boundary.value, boundary.suggested_values) == ("net.hidden", 6, (6, 12, 24))


def test_overparameterised_network_on_duplicated_rows_is_reported(quick_sweep, write_table):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 5))).add_prefix("x")
    frame["y"] = frame.sum(axis=1)
    data_override = write_table(pd.concat([frame, frame[:40]]))
    result = quick_sweep(data_override, "net.hidden=30", "algo=gd", "split=random", "data.group=none")
    comparison = get_findings(result, findings.BaselineComparison)[0]
    assert (comparison.outcome, comparison.names[0]) == ("wins", "linear")
    assert findings.Overparameterised(weight_count=211, target_value_count=84) in result.summary.findings
    (duplicates,) = get_findings(result, findings.NearDuplicates)
    assert duplicates.duplicate_count > 0
    assert duplicates.columns == ()  # they agree in every column

import numpy as np

from bpexp.data.dataset import NO_INPUTS_MESSAGE, Column, Dataset, Schema
from bpexp.data.decisions import Decision, DecisionKind
from bpexp.i18n import use_language


def test_description_is_english_in_every_language():
    schema = Schema(
        "table.csv",
        "regression",
        (),
        (Column("y"),),
        decisions=(Decision(DecisionKind.NO_INPUTS, None, NO_INPUTS_MESSAGE),),
    )
    with use_language("zh"):
        description = Dataset(schema, np.zeros((3, 0)), np.zeros((3, 1))).describe()
    assert description["notes"] == [NO_INPUTS_MESSAGE.render("en")]

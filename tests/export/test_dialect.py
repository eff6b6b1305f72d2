import numpy as np
import pytest

from bpexp.errors import InputError
from bpexp.export.computation import LayerSpec
from bpexp.export.excel_formulas import EXCEL_DIALECT
from bpexp.export.latex import LATEX_DIALECT
from bpexp.export.matlab import MATLAB_DIALECT
from bpexp.export.python import PYTHON_DIALECT
from bpexp.nn.activations import ACTIVATIONS


@pytest.mark.parametrize("dialect", [PYTHON_DIALECT, MATLAB_DIALECT, EXCEL_DIALECT, LATEX_DIALECT])
def test_dialect_has_formula_for_every_activation(dialect):
    assert set(dialect.activation_formulas) == set(ACTIVATIONS)


def test_activation_without_formula_is_rejected():
    layer = LayerSpec(weights=np.ones((1, 1)), biases=np.zeros(1), activation="swish", slope=1.0)
    with pytest.raises(InputError) as error:
        PYTHON_DIALECT.format_activation(layer, "net_input")
    assert error.value.args[0].arguments["activation"] == "swish"

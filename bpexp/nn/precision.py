"""Code that is generic in its floating-point precision: float32 or float64.

The precision is that of the samples and of a block's activations and deltas. Weights, gradients, an
algorithm's state and sums over blocks are always float64. numba types a literal as float64, so generic code
casts its constants, by convention with `real`, the scalar type of its arrays.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numpy.typing import DTypeLike

# In a kernel's signature, a vector in the kernel's precision. float16 is only a placeholder.
GENERIC_VECTOR_TYPE = types.Array(types.float16, 1, "C")


def specialise_type(generic_type: Any, dtype: DTypeLike) -> Any:
    """Return the numba type or signature `generic_type`, with `dtype` in each `GENERIC_VECTOR_TYPE`."""
    match generic_type:
        case numba.core.typing.Signature():
            arguments = [specialise_type(argument, dtype) for argument in generic_type.args]
            return generic_type.return_type(*arguments)
        case types.FunctionType():
            return types.FunctionType(specialise_type(generic_type.signature, dtype))
        case types.NamedTuple():
            fields = [specialise_type(field, dtype) for field in generic_type.types]
            return types.BaseTuple.from_types(fields, generic_type.instance_class)
    if generic_type == GENERIC_VECTOR_TYPE:
        return generic_type.copy(dtype=numba.from_dtype(np.dtype(dtype)))
    return generic_type

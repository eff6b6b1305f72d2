"""The forward pass of fitted networks, in chunks that fit the processor's cache.

A prediction for one row takes a few microseconds, so all that does not depend on the rows is prepared once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.nn.linalg import allocate_aligned, limit_blas_threads
from bpexp.nn.memory_layout import (
    BLOCK_SIZE,
    NetworkWorkspace,
    PackedSamples,
    allocate_network_workspace,
    pack_samples,
    unpack_blocks,
)
from bpexp.nn.propagation import write_output_blocks
from bpexp.nn.scaled_packing import pack_scaled_inputs
from bpexp.nn.topology import Topology
from bpexp.preprocessing.scaling import NetworkScaling, Scaler

_CHUNK_ELEMENTS = 2**16
_NO_TARGETS = np.zeros(0)


class _Buffers(NamedTuple):
    workspace: NetworkWorkspace
    input_blocks: FloatArray


class NetworkPredictor:
    """Predicts with each of several networks of one topology. It is thread-safe."""

    def __init__(
        self, topology: Topology, weights: Sequence[FloatArray], scalings: Sequence[NetworkScaling]
    ) -> None:
        self._topology = topology
        self._scalings = scalings
        self._column_count = np.size(scalings[0].fill_values)
        for network_weights, scaling in zip(weights, scalings, strict=True):
            _validate_shapes(topology, network_weights, scaling, self._column_count)
        self._chunk_size = max(_CHUNK_ELEMENTS // (self._column_count + 1) // BLOCK_SIZE, 1) * BLOCK_SIZE
        self._weights = list(map(_to_vector, weights))
        self._packing_arguments = [
            (
                _to_vector(scaling.fill_values),
                _to_vector(scaling.inputs.centre),
                _to_vector(scaling.inputs.scale),
                scaling.inputs.soft_clip,
            )
            for scaling in scalings
        ]
        self._has_rotation = any(scaling.inputs.rotation is not None for scaling in scalings)
        self._target_scaler = Scaler(  # broadcasts over (networks, rows, outputs)
            centre=np.array([[scaling.targets.centre] for scaling in scalings]),
            scale=np.array([[scaling.targets.scale] for scaling in scalings]),
        )
        self._idle_buffers: list[_Buffers] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the buffers, which hold the addresses of plug-in functions."""
        return NetworkPredictor, (self._topology, self._weights, self._scalings)

    def predict_outputs(self, features: FloatArray) -> FloatArray:
        """Return the unscaled outputs (networks, rows, outputs) for encoded `features` (rows, columns)."""
        if features.shape[1] != self._column_count:
            raise _build_damaged_model_error()
        self._topology.verify_activation_fingerprint()
        if len(features) == 1 and not self._has_rotation:  # the kernel calls no BLAS routine for one row
            return self._predict_chunk(features)
        outputs = np.empty((len(self._weights), len(features), self._topology.layer_sizes[-1]))
        with limit_blas_threads():
            for start in range(0, len(features), self._chunk_size):
                rows = slice(start, start + self._chunk_size)
                outputs[:, rows] = self._predict_chunk(features[rows])
        return outputs

    def _predict_chunk(self, features: FloatArray) -> FloatArray:
        features = np.ascontiguousarray(features, float)
        row_count = len(features)
        output_count = self._topology.layer_sizes[-1]
        buffers = self._acquire_buffers(row_count * (self._column_count + 1))
        samples = PackedSamples(buffers.input_blocks, _NO_TARGETS, row_count)
        outputs = np.empty((len(self._weights), row_count * output_count))
        for index, weights in enumerate(self._weights):
            if self._has_rotation:
                samples = pack_samples(self._scalings[index].transform_features(features))
            else:
                pack_scaled_inputs(features, *self._packing_arguments[index], buffers.input_blocks)
            write_output_blocks(buffers.workspace, samples, weights, outputs[index])
            if row_count > 1 and output_count > 1:  # otherwise the block layout is row-major already
                outputs[index] = unpack_blocks(outputs[index], row_count, output_count).ravel()
        self._idle_buffers.append(buffers)
        return self._target_scaler.inverse_transform(outputs.reshape(-1, row_count, output_count))

    def _acquire_buffers(self, input_element_count: int) -> _Buffers:
        """Return buffers that no other thread is using. `list.pop` is atomic."""
        try:
            buffers = self._idle_buffers.pop()
        except IndexError:
            buffers = _Buffers(allocate_network_workspace(self._topology), allocate_aligned(0))
        if len(buffers.input_blocks) < input_element_count:
            return _Buffers(buffers.workspace, allocate_aligned(input_element_count))
        return buffers


def _to_vector(values: FloatArray) -> FloatArray:
    """Return `values` in the form that a kernel requires, without a copy if possible."""
    return np.require(values, float, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])


def _validate_shapes(
    topology: Topology, weights: FloatArray, scaling: NetworkScaling, column_count: int
) -> None:
    """Raise `InputError` unless the arrays fit `topology` and `column_count`.

    The kernels check no bounds, and a stored model may come from an untrusted source.
    """
    scaler = scaling.inputs
    input_count = column_count if scaler.rotation is None else scaler.rotation.shape[1]
    column_vectors = (scaling.fill_values, scaler.centre, scaler.scale)
    is_consistent = (
        input_count == topology.layer_sizes[0]
        and weights.shape == (topology.weight_count,)
        and min(topology.layer_sizes) > 0
        and all(np.shape(vector) == (column_count,) for vector in column_vectors)
    )
    if not is_consistent:
        raise _build_damaged_model_error()


def _build_damaged_model_error() -> InputError:
    return InputError(translate("The model is damaged: its weights do not fit its network."))

"""A network's architecture, and the layout of its flat weight vector."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from bpexp.common.arrays import FloatArray
from bpexp.common.plugin import SettingValue, wrap_plugin_errors
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.thresholds import (
    FINGERPRINT_ABSOLUTE_TOLERANCE,
    FINGERPRINT_NET_INPUTS,
    FINGERPRINT_RELATIVE_TOLERANCE,
)


@dataclass(frozen=True)
class Topology:
    """The architecture of a fully connected network.

    Attributes:
        layer_sizes: The number of inputs, then of the units in each hidden layer, then of the outputs.
        hidden_activation: The activation of all hidden layers, or one for each.
        output_activation: The activation of the output layer.
        slope: A sigmoid activation f computes f(slope · net input).
        activation_settings: The (name, value) settings of the plug-in activations.
        activation_fingerprint: Sample values of the plug-in activations, to detect a change after training.
    """

    layer_sizes: tuple[int, ...]
    hidden_activation: str | tuple[str, ...] = "tansig"
    output_activation: str = "linear"
    slope: float = 1.0
    activation_settings: tuple[tuple[str, SettingValue], ...] = ()
    activation_fingerprint: tuple[float, ...] = ()

    def with_activation_fingerprint(self) -> Self:
        """Return a copy with the fingerprint of the plug-in activations as they are now defined."""
        values: list[float] = []
        for name in dict.fromkeys(self.layer_activations):
            plugin = ACTIVATIONS.plugins.get(name)
            if plugin is not None:
                arguments = plugin.resolve_arguments(dict(self.activation_settings))
                with wrap_plugin_errors(plugin):
                    values += [float(plugin.function(x, **arguments)[0]) for x in FINGERPRINT_NET_INPUTS]
        return replace(self, activation_fingerprint=tuple(values))

    def verify_activation_fingerprint(self) -> None:
        """Raise `InputError` if a plug-in activation is not loaded, or has changed since training.

        With another activation, the same weights would silently give wrong predictions.
        """
        if not self.activation_fingerprint:
            return
        plugin_names = [
            ACTIVATIONS.get_plugin(name).name
            for name in dict.fromkeys(self.layer_activations)
            if not ACTIVATIONS.is_builtin(name)
        ]
        current = self.with_activation_fingerprint().activation_fingerprint
        is_unchanged = len(current) == len(self.activation_fingerprint) and np.allclose(
            current,
            self.activation_fingerprint,
            rtol=FINGERPRINT_RELATIVE_TOLERANCE,
            atol=FINGERPRINT_ABSOLUTE_TOLERANCE,
        )
        if not is_unchanged:
            raise InputError(
                translate(
                    "The plug-in activation {names} has changed since this model was trained. "
                    "The sweep's sweep.json has its original source.",
                    names=", ".join(plugin_names),
                )
            )

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """The shape (units, inputs + 1) of each layer's matrix. A row holds a unit's weights and its bias."""
        return [(unit_count, input_count + 1) for input_count, unit_count in pairwise(self.layer_sizes)]

    @property
    def weight_count(self) -> int:
        """The length of the flat weight vector, biases included."""
        return sum(unit_count * column_count for unit_count, column_count in self.layer_shapes)

    @property
    def layer_activations(self) -> list[str]:
        """The activation of each hidden layer, then of the output layer."""
        if isinstance(self.hidden_activation, str):
            hidden_layer_count = len(self.layer_sizes) - 2
            return [self.hidden_activation] * hidden_layer_count + [self.output_activation]
        return [*self.hidden_activation, self.output_activation]

    @property
    def layer_slopes(self) -> list[float]:
        """For each layer, `slope` if its activation is a sigmoid, and otherwise 1."""
        # A slope of 1 needs no look-up, which would raise for a plug-in that is not loaded.
        return [
            self.slope if self.slope != 1 and ACTIVATIONS[name].is_sigmoid else 1.0
            for name in self.layer_activations
        ]

    def split_weights(self, weights: FloatArray) -> list[FloatArray]:
        """Return each layer's matrix as a view of the flat `weights`. Writing to one changes `weights`."""
        matrices = []
        start = 0
        for unit_count, column_count in self.layer_shapes:
            stop = start + unit_count * column_count
            matrices.append(weights[start:stop].reshape(unit_count, column_count))
            start = stop
        return matrices

"""The registry of loss functions. To add one, add an entry with a `function` to `LOSSES`."""

from collections.abc import Callable
from dataclasses import dataclass

from bpexp.common.registry import Registry
from bpexp.i18n import Translatable, translate_in_context


@dataclass(frozen=True)
class Loss:
    """A loss function.

    Attributes:
        key: The value of `train.loss` that selects it.
        label: Its name within a sentence.
        supported_output_activations: The output activations that it requires; empty if it suits all.
        function: Maps one output and its target to (value, derivative). If None, propagation.py has it.
    """

    key: str
    label: Translatable
    supported_output_activations: tuple[str, ...] = ()
    function: Callable[..., tuple[float, float]] | None = None


LOSSES = Registry[Loss](
    "loss",
    [
        Loss("mse", translate_in_context("loss", "mean squared error")),
        Loss(
            "cross_entropy",
            translate_in_context("loss", "cross-entropy"),
            supported_output_activations=("softmax", "logsig"),
        ),
    ],
)

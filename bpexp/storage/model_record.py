"""The content of model.json."""

from dataclasses import dataclass

from bpexp.data.dataset import Column, Schema
from bpexp.models.calibration import Calibration
from bpexp.models.decision_rule import DecisionRule
from bpexp.nn.topology import Topology
from bpexp.preprocessing.encoding import Encoding
from bpexp.preprocessing.lags import LagSpec
from bpexp.preprocessing.preprocessors import ImagePreprocessor


@dataclass(frozen=True)
class ComponentRecord:
    """An ensemble component without its networks, which are stored as arrays."""

    encoding: Encoding
    topology: Topology
    weight: float


@dataclass(frozen=True)
class ModelRecord:
    """An ensemble without its arrays. The first component's fields are at the top level of the JSON."""

    format: int
    schema: Schema
    columns: tuple[Column, ...]
    first_encoding: Encoding
    first_topology: Topology
    lag_spec: LagSpec | None
    image_preprocessor: ImagePreprocessor | None
    # The first component's weight is 1 minus the sum of theirs. Each has its networks in a separate file.
    other_components: tuple[ComponentRecord, ...] = ()
    calibration: Calibration | None = None
    decision_rule: DecisionRule | None = None

    @property
    def components(self) -> tuple[ComponentRecord, ...]:
        first_weight = 1.0 - sum(component.weight for component in self.other_components)
        return ComponentRecord(self.first_encoding, self.first_topology, first_weight), *self.other_components

"""`TrialConfig`: the typed, resolved settings that determine how one network is trained.

The field names are the settings' names, which conf/config.yaml documents.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from bpexp.common.registry import Registry
from bpexp.common.settings import (
    PREPROCESSING_KEYS,
    CopyCount,
    IncreaseFactor,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    build_settings,
    load_defaults,
)
from bpexp.config.preprocessing_config import PreprocessingConfig
from bpexp.nn.activations import ACTIVATIONS
from bpexp.nn.losses import LOSSES
from bpexp.nn.topology import Topology
from bpexp.optimizers.catalogue import ALGORITHMS, Algorithm, PluginAlgorithm
from bpexp.optimizers.initialisers import INITIALISERS
from bpexp.preprocessing.scaling import ScalingMethod

UnitCount = Annotated[int, Meta(ge=1, le=100_000)]
TargetMargin = Annotated[float, Meta(ge=0, lt=0.5)]
PopulationSize = Annotated[int, Meta(ge=2, le=10_000)]
GenerationCount = Annotated[int, Meta(ge=1, le=100_000)]

# The sections whose keys depend on the selected option: each has a directory in conf/.
OPTION_GROUPS = ("init", "norm", "algo")
# The sections that hold only the settings of plug-ins, such as loss.delta.
PLUGIN_SETTING_SECTIONS: dict[str, Registry[Any]] = {"activation": ACTIVATIONS, "loss": LOSSES}

ConfigSections = Mapping[str, Mapping[str, Any]]  # built-in values by section, as in conf/


@dataclass(frozen=True)
class NetSettings:
    hidden: tuple[UnitCount, ...]
    activation: str | tuple[str, ...]  # one for all hidden layers, or one for each
    output: str
    slope: PositiveFloat

    @property
    def hidden_activations(self) -> tuple[str, ...]:
        """The activation of each hidden layer."""
        if isinstance(self.activation, str):
            return (self.activation,) * len(self.hidden)
        return self.activation


@dataclass(frozen=True)
class InitSettings:
    name: str
    scale: PositiveFloat
    start: str | None = None  # set for a weight search only
    population: PopulationSize = 2
    generations: GenerationCount = 1
    settings: dict[str, Any] = field(default_factory=dict)  # the settings of a plug-in initialiser


@dataclass(frozen=True)
class NormSettings:
    name: Literal[ScalingMethod, "whiten", "robust"]
    targets: ScalingMethod
    components: PositiveInt | None = None


@dataclass(frozen=True)
class TrainSettings:
    epochs: PositiveInt
    goal: NonNegativeFloat
    relative_goal: NonNegativeFloat
    max_fail: NonNegativeInt
    min_grad: NonNegativeFloat
    min_change: NonNegativeFloat
    window: PositiveInt
    time: NonNegativeFloat
    loss: str
    weight_decay: NonNegativeFloat
    noise: NonNegativeFloat
    noise_copies: CopyCount
    flat_spot: NonNegativeFloat
    steepness: IncreaseFactor
    target_margin: TargetMargin
    first_rows: NonNegativeInt = 0
    class_weight: Literal["none", "balanced"] = "none"
    dtype: Literal["auto", "float32", "float64"] = "float64"  # the resolver replaces auto


@dataclass(frozen=True)
class TrialConfig:
    """Every setting of one trial. `resolver.resolve_trial_config` builds it from unresolved settings."""

    net: NetSettings
    init: InitSettings
    norm: NormSettings
    algo: Algorithm
    train: TrainSettings
    preprocessing: PreprocessingConfig
    activation: Mapping[str, Any] = field(default_factory=dict)  # the settings of plug-in activations
    loss: Mapping[str, Any] = field(default_factory=dict)  # the settings of a plug-in loss

    @classmethod
    def from_sections(cls, sections: ConfigSections) -> TrialConfig:
        """Validate and convert resolved settings. The plug-ins that they name need not be loaded."""
        return cls(
            net=build_settings(NetSettings, sections["net"], "net."),
            init=_build_init_settings(sections["init"]),
            norm=build_settings(NormSettings, sections["norm"], "norm."),
            algo=_build_algorithm(sections["algo"]),
            train=build_settings(TrainSettings, sections["train"], "train."),
            preprocessing=build_settings(PreprocessingConfig, sections["data"], "data."),
            activation=sections.get("activation", {}),
            loss=sections.get("loss", {}),
        )

    def to_sections(self) -> dict[str, dict[str, Any]]:
        """Return the inverse of `from_sections`, in the order of conf/. This is the form in sweep.json."""
        if INITIALISERS.is_builtin(self.init.name):
            init = _extract_option_settings("init", self.init)
        else:
            init = {"name": self.init.name, **self.init.settings}
        data = {
            name: value
            for name, value in vars(self.preprocessing).items()
            if name in PREPROCESSING_KEYS or value  # a data axis is listed only if it is in use
        }
        if data["bounds"] is None:  # for classes, and in a sweep from before the setting
            del data["bounds"]
        sections = {
            "net": dict(vars(self.net)),
            "init": init,
            "norm": _extract_option_settings("norm", self.norm),
            "algo": {"name": self.algo.name, **self.algorithm_settings},
            "train": dict(vars(self.train)),
            "data": data,
        }
        if self.activation:
            sections["activation"] = dict(self.activation)
        if self.loss:
            sections["loss"] = dict(self.loss)
        return sections

    def to_flat_settings(self) -> dict[str, Any]:
        """Return every setting by its dotted key, such as `algo.name` or `net.hidden`, for display."""
        return {
            f"{section}.{name}": value
            for section, values in self.to_sections().items()
            for name, value in values.items()
        }

    @property
    def algorithm_settings(self) -> dict[str, Any]:
        """The `algo.*` settings except `name`, of a built-in algorithm or of a plug-in."""
        if isinstance(self.algo, PluginAlgorithm):
            return dict(self.algo.settings)
        settings = _extract_option_settings("algo", self.algo)
        del settings["name"]
        return settings

    def build_topology(self, feature_count: int, output_count: int) -> Topology:
        """Return the network's topology. `norm.components` may reduce its inputs below `feature_count`."""
        input_count = min(self.norm.components or feature_count, feature_count)
        topology = Topology(
            layer_sizes=(input_count, *self.net.hidden, output_count),
            hidden_activation=self.net.activation,
            output_activation=self.net.output,
            slope=self.net.slope,
            activation_settings=tuple(self.activation.items()),
        )
        return topology.with_activation_fingerprint()

    def count_augmented_rows(self, train_row_count: int) -> int:
        """Return `train_row_count` plus the copies that `data.virtual` and `train.noise` add."""
        image_copy_count = self.preprocessing.virtual or 0
        noise_copy_count = self.train.noise_copies if self.train.noise else 0
        return train_row_count * (1 + image_copy_count) * (1 + noise_copy_count)

    @property
    def uses_plugin(self) -> bool:
        """Whether the algorithm, the initialiser, the loss or an activation is a plug-in."""
        return not (
            ALGORITHMS.is_builtin(self.algo.name)
            and INITIALISERS.is_builtin(self.init.name)
            and LOSSES.is_builtin(self.train.loss)
            and all(map(ACTIVATIONS.is_builtin, (*self.net.hidden_activations, self.net.output)))
        )

    def list_components(self) -> list[tuple[str, str, Mapping[str, Any]]]:
        """Return (kind, name, plug-in settings) of the algorithm, initialiser, loss and activations."""
        algorithm_settings = self.algo.settings if isinstance(self.algo, PluginAlgorithm) else {}
        activation_names = (*self.net.hidden_activations, self.net.output)
        return [
            ("algorithm", self.algo.name, algorithm_settings),
            ("initialiser", self.init.name, self.init.settings),
            ("loss", self.train.loss, self.loss),
            *(("activation", name, self.activation) for name in activation_names),
        ]


def _build_init_settings(section: Mapping[str, Any]) -> InitSettings:
    settings = dict(section)
    if not INITIALISERS.is_builtin(section["name"]):
        name = settings.pop("name")
        settings = {"name": name, "scale": 1.0, "settings": settings}
    return build_settings(InitSettings, settings, "init.")


def _build_algorithm(section: Mapping[str, Any]) -> Algorithm:
    if ALGORITHMS.is_builtin(section["name"]):
        return build_settings(ALGORITHMS[section["name"]], section, "algo.")
    settings = dict(section)
    name = settings.pop("name")
    return PluginAlgorithm(name, settings)


def _extract_option_settings(group: str, settings: InitSettings | NormSettings | Algorithm) -> dict[str, Any]:
    """Return the fields of `settings` that its file in conf/`group`/ declares, in that file's order."""
    return {name: getattr(settings, name) for name in load_defaults(f"{group}/{settings.name}")}

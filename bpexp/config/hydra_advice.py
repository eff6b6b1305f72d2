"""Hydra's features that bpexp replaces with its own, and the message that names each replacement."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bpexp.errors import InputError
from bpexp.i18n import Message, translate

_SEARCH_ADVICE = translate(
    "The search is built in. Give a range and a number of trials, as in: "
    '"algo.lr=tag(log,interval(1e-4,1))" trials=50 sampler=tpe pruner=halving'
)
_LAUNCHER_ADVICE = translate(
    "Trials already run in parallel. Limit that with jobs=N, or use a Dask cluster: cluster=tcp://HOST:PORT"
)
# The first pattern that matches the start of a key after "hydra." or "hydra/" applies.
_ADVICE_BY_PATTERN = {
    r"(run|sweep)\b|output_subdir|job\.chdir|runtime": translate(
        "Each sweep gets its own directory under out=DIR, and the working directory never changes."
    ),
    r"launcher|sweeper\.n_jobs": _LAUNCHER_ADVICE,
    r"sweeper\.n_trials": translate("Write trials=N."),
    r"sweeper\.timeout": translate("Did you mean {name}?", name="budget"),
    r"sweeper\.sampler\.seed": translate("seed=N seeds the sampler too."),
    r"sweeper\.(params|search_space)": translate("Give each axis as a setting, as in net.hidden=4,8,16."),
    r"sweeper\.direction": translate(
        "Name the metric with rank_by=, as in rank_by=mae. It has its direction."
    ),
    r"job\.name|sweeper\.study_name": translate("Write name=NAME."),
    r"sweeper\.storage": translate("The sweep directory holds every trial. Continue with resume or extend."),
    r"sweeper": _SEARCH_ADVICE,
    r"searchpath": translate("Name the directory of your config files with --config-dir."),
    r"verbose|\w*logging": translate("Messages go to stderr, through the Python logger bpexp."),
    r"": translate(
        "bpexp runs sweeps itself. Use jobs= or cluster= to run in parallel, and out= for the output "
        "directory."
    ),
}
_HYDRA_PREFIX = r"hydra(?:[./]|$)"
_HYDRA_KEY_IN_ERROR = re.compile(r"\bhydra[./](?:launcher|sweeper)[\w./]*|\bhydra\.searchpath")
_OPTUNA_PARAMETERS = ("direction", "storage", "study_name", "timeout")
_INSTANTIATION_KEYS = ("_target_", "_partial_", "_args_", "_recursive_", "_convert_")


def reject_hydra_keys(keys: Iterable[str]) -> None:
    """Raise InputError for the first of the overridden `keys` that configures Hydra or instantiates."""
    for key in keys:
        if key.rpartition(".")[2] in _INSTANTIATION_KEYS:
            raise InputError(_describe_instantiation_key(key))
        if re.match(_HYDRA_PREFIX, key) and key != "hydra.mode":
            raise InputError(describe_hydra_key(key))


def reject_instantiation_keys(tree: Mapping[str, Any], prefix: str = "") -> None:
    """Raise InputError if `tree` has a key such as `_target_` at any depth."""
    for key, value in tree.items():
        if key in _INSTANTIATION_KEYS:
            raise InputError(_describe_instantiation_key(f"{prefix}{key}"))
        if isinstance(value, Mapping):
            reject_instantiation_keys(value, f"{prefix}{key}.")


def describe_hydra_key(key: str) -> Message:
    """Return the message for `key`, a setting or a config group of Hydra itself."""
    subkey = re.sub(_HYDRA_PREFIX, "", key, count=1).replace("/", ".")
    return translate("{setting} has no effect. {advice}", setting=key, advice=_get_advice(subkey))


def suggest_optuna_equivalent(key: str) -> Message | None:
    """Return advice if `key` is a parameter of Optuna's `create_study` or `Study.optimize`."""
    return _get_advice(f"sweeper.{key}") if key in _OPTUNA_PARAMETERS else None


def describe_hydra_resolver(name: str) -> Message:
    """Return the message for an interpolation that calls Hydra's resolver `name`, such as ${now:%H}."""
    return translate(
        "{interpolation} is not available. Write a relative path: the working directory never changes, and "
        "each sweep gets a timestamped directory under out=DIR.",
        interpolation=f"${{{name}:…}}",
    )


def find_hydra_key(error_text: str) -> str | None:
    """Return the key of Hydra's sweeper, launcher or search path that a composition error mentions."""
    keys = _HYDRA_KEY_IN_ERROR.findall(error_text)
    return max(keys, key=len).rstrip(".") if keys else None


def _get_advice(subkey: str) -> Message:
    return next(advice for pattern, advice in _ADVICE_BY_PATTERN.items() if re.match(pattern, subkey))


def _describe_instantiation_key(key: str) -> Message:
    return translate(
        "{setting} is not supported: a config file never runs code. Select a built-in part by name, as in "
        "algo=adam net.activation=relu. For your own, decorate a function with @bpexp.algorithm, activation, "
        "loss, initialiser or metric, and pass its file with --plugin FILE.py.",
        setting=key,
    )

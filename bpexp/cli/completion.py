"""Shell completion, with Hydra's arguments: `-sc install=bash`, `uninstall=bash` and `query=bash`.

The installed function passes the line up to the cursor in COMP_LINE. A query prints one whole word a line.
If it prints none, the shell completes a file's name.
"""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from bpexp.cli.command import Command
from bpexp.cli.parameters import LANGUAGE_OPTION, PLUGIN_OPTION, Choice
from bpexp.errors import InputError
from bpexp.i18n import translate

_BASH_INSTALL = r"""
_bpexp_complete() {
    local line=${COMP_LINE:0:COMP_POINT} program=("${COMP_WORDS[0]}") word prefix candidate
    if [[ ${COMP_WORDS[0]##*/} == python* ]]; then
        if [[ ${COMP_WORDS[1]} != -m || ${COMP_WORDS[2]} != bpexp || $COMP_CWORD -lt 3 ]]; then
            [[ -z $_bpexp_python_completer ]] || "$_bpexp_python_completer" "$@"
            return
        fi
        program+=(-m bpexp)
    fi
    # bash replaces only what follows the last = or : of the word.
    word=${line##*[[:space:]]}
    prefix=${word%"$2"}
    COMPREPLY=()
    while IFS= read -r candidate; do
        candidate=${candidate%$'\r'}
        COMPREPLY+=("${candidate#"${prefix#[\"\']}"}")
    done < <(COMP_LINE=$line "${program[@]/#\~/$HOME}" -sc query=bash 2>/dev/null)
    [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
}
if [[ $(complete -p python 2>/dev/null) != *_bpexp_complete* ]]; then
    complete -p python >/dev/null 2>&1 || _completion_loader python 2>/dev/null
    _bpexp_python_rule=$(complete -p python python3 2>/dev/null)
    _bpexp_python_completer=
    [[ $_bpexp_python_rule =~ -F\ ([^ ]+) ]] && _bpexp_python_completer=${BASH_REMATCH[1]}
fi
complete -o default -F _bpexp_complete bpexp python python3
"""
_BASH_UNINSTALL = """
complete -r bpexp python python3 2>/dev/null
eval "$_bpexp_python_rule"
unset -f _bpexp_complete
unset _bpexp_python_rule _bpexp_python_completer
"""
_ZSH_INSTALL = """
_bpexp_complete() {
    local -a candidates
    candidates=(${(f)"$(COMP_LINE="${words[1,CURRENT]}" ${~words[1]} -sc query=zsh 2>/dev/null)"})
    if (( $#candidates )); then
        compadd -Q -S '' -- ${(M)candidates:#*=}
        compadd -Q -- ${candidates:#*=}
    else
        compset -P '*='
        _files
    fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _bpexp_complete bpexp
"""
_FISH_INSTALL = """
complete -c bpexp -e
complete -c bpexp -a '(env COMP_LINE=(commandline -cp) bpexp -sc query=fish 2>/dev/null)'
"""
_SCRIPTS = {
    "install": {"bash": _BASH_INSTALL, "zsh": _ZSH_INSTALL, "fish": _FISH_INSTALL},
    "uninstall": {"bash": _BASH_UNINSTALL, "zsh": "compdef -d bpexp", "fish": "complete -c bpexp -e"},
}


def run_completion_request(arguments: Sequence[str], default: Command, commands: Sequence[Command]) -> str:
    """Return the output for `arguments`, such as ["install=bash"]. `default` is the command with no name."""
    action, _, shell = " ".join(arguments).partition("=")
    if action not in (*_SCRIPTS, "query") or shell not in _SCRIPTS["install"]:
        raise InputError(
            translate(
                "--shell-completion takes install= or uninstall=, with bash, zsh or fish, as in: {example}",
                example='eval "$(bpexp -sc install=bash)"',
            )
        )
    if action in _SCRIPTS:
        return _SCRIPTS[action][shell].strip() + "\n"
    *words, incomplete_word = _split_line(os.environ.get("COMP_LINE", ""))
    candidates = []
    with suppress(InputError, OSError):  # such as a --config-dir that does not exist
        candidates = _list_candidates(words, incomplete_word, default, commands)
    matches = {candidate for candidate in candidates if candidate.startswith(incomplete_word)}
    # The shell inserts a candidate as it is, so one that would need quotes is left out.
    return "".join(f"{match}\n" for match in sorted(matches) if _is_shell_safe(match))


def _is_shell_safe(word: str) -> bool:
    return all(character.isalnum() or character in "_+=,./:@-" for character in word)


def _split_line(line: str) -> list[str]:
    """Return the words after the program's name. The last is incomplete, and may be empty."""
    lexer = shlex.shlex(f"{line}\0", posix=True)  # the marker keeps an empty last word
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    try:
        words.extend(lexer)
    except ValueError:  # the last word has an open quote
        words.append(lexer.token)
    words[-1] = words[-1].removesuffix("\0")
    return (words[3:] if words[1:3] == ["-m", "bpexp"] else words[1:]) or [""]


def _list_candidates(
    words: Sequence[str], incomplete_word: str, default: Command, commands: Sequence[Command]
) -> list[str]:
    """Return what can follow `words`. The caller keeps those that start with `incomplete_word`."""
    global_flags = (*LANGUAGE_OPTION.opts, *PLUGIN_OPTION.opts)
    leading_words = list(words)
    while len(leading_words) > 1 and leading_words[0] in global_flags:
        del leading_words[:2]
    command = next((command for command in commands if [command.name] == leading_words[:1]), default)
    options = [*command.options, LANGUAGE_OPTION, PLUGIN_OPTION]
    option_by_flag = {flag: option for option in options for flag in option.opts}
    value_by_option = {
        option_by_flag[flag].name: value for flag, value in pairwise(words) if flag in option_by_flag
    }
    config_directory = value_by_option.get("config_directory")
    directory = Path(config_directory).expanduser() if config_directory else None

    previous_option = option_by_flag.get(words[-1]) if words else None
    if previous_option and previous_option.name == "is_completion_request":
        return [f"{action}={shell}" for action, scripts in _SCRIPTS.items() for shell in scripts]
    if previous_option and not previous_option.is_flag:
        return _list_option_values(previous_option, directory)
    if incomplete_word.startswith("-"):
        return list(option_by_flag)

    argument_names = [argument.name for argument in command.arguments]
    has_run = any("=" not in word and not word.startswith("-") for word in leading_words[1:])
    if ("runs" in argument_names or ("run" in argument_names and not has_run)) and "=" not in incomplete_word:
        return _list_runs(words)
    if "overrides" in argument_names:
        candidates = _list_overrides(incomplete_word, directory)
        return candidates if leading_words else [*candidates, *(str(command.name) for command in commands)]
    return [f"{key}=" for key in command.setting_keys if incomplete_word and "=" not in incomplete_word]


def _list_option_values(option: click.Option, config_directory: Path | None) -> list[str]:
    if isinstance(option.type, Choice):
        return list(option.type.choices)
    if option.name == "config_name":
        return [path.stem for path in (config_directory or Path()).glob("*.yaml")]
    return []


def _list_runs(words: Iterable[str]) -> list[str]:
    from bpexp.config.execution_options import ExecutionOptions
    from bpexp.storage.lookup import list_sweep_directories

    options, _ = ExecutionOptions.extract_from_arguments(list(words))
    return ["latest", *(sweep.name for sweep in list_sweep_directories(options.output_directory))]


def _list_overrides(incomplete_word: str, config_directory: Path | None) -> list[str]:
    """Return each `key=`, or after the "=" each value that can end the list in `incomplete_word`."""
    from bpexp.config.composer import ConfigComposer
    from bpexp.config.keys import list_setting_keys

    composer = ConfigComposer(config_directory)
    prefixed_key, separator, expression = incomplete_word.partition("=")
    key = prefixed_key.lstrip("+")
    if not separator:
        keys = {*list_setting_keys(), *composer.list_user_defined_groups()}
        return [f"{prefixed_key.removesuffix(key)}{name}=" for name in keys]
    earlier_values, comma, _ = expression.rpartition(",")
    values = composer.list_group_options(key) or _list_setting_values(key)
    return [f"{prefixed_key}={earlier_values}{comma}{value}" for value in values]


def _list_setting_values(key: str) -> list[str]:
    """Return the values of the setting `key`, if it has a fixed set of them."""
    from bpexp.common.settings import get_field_types
    from bpexp.config.execution_options import ExecutionOptions
    from bpexp.config.preprocessing_config import PreprocessingConfig
    from bpexp.config.sweep_spec import SweepOptions
    from bpexp.config.trial_config import TrainSettings
    from bpexp.data.source import DataSource
    from bpexp.nn.activations import ACTIVATIONS

    if key in ("net.activation", "net.output"):
        return list(ACTIVATIONS)
    schemas_by_section = {
        "": (SweepOptions, ExecutionOptions),
        "data": (DataSource, PreprocessingConfig),
        "train": (TrainSettings,),
    }
    section, _, name = key.rpartition(".")
    annotations = [get_field_types(schema).get(name) for schema in schemas_by_section.get(section, ())]
    return [value for annotation in annotations for value in _list_literal_values(annotation)]


def _list_literal_values(annotation: Any) -> list[str]:
    if annotation is bool:
        return ["true", "false"]
    if get_origin(annotation) is Literal:
        return [str(value) for value in get_args(annotation)]
    return [value for argument in get_args(annotation) for value in _list_literal_values(argument)]

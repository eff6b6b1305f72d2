"""Builders of test tables, and assertions on the arguments of the reader's notes and errors."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from bpexp.data.decisions import format_notes
from bpexp.errors import InputError
from bpexp.i18n import Message, TemplateMessage
from bpexp.i18n.messages import JoinedMessage
from bpexp.io.roles.exclusion import EXCLUSION_LABELS


def format_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def get_input_names(dataset):
    return dataset.describe()["inputs"]


def get_target_names(dataset):
    return dataset.describe()["targets"]


def stack_inputs_and_targets(dataset):
    return np.hstack([dataset.x, dataset.y])


def collect_arguments(message):
    """Return the arguments of `message` and of the messages in it. A message's value is its English text."""
    arguments = {}
    if isinstance(message, InputError):  # One error may quote another.
        message = message.args[0]
    if isinstance(message, JoinedMessage):
        for part in message.parts:
            arguments |= collect_arguments(part)
    elif isinstance(message, TemplateMessage):
        for name, value in message.arguments.items():
            arguments = collect_arguments(value) | arguments
            arguments[name] = value.render("en") if isinstance(value, Message) else value
    return arguments


def find_decisions(dataset, kind):
    return [decision for decision in dataset.schema.decisions if decision.kind is kind]


def list_evidence(dataset):
    return [decision.evidence for decision in dataset.schema.decisions]


def find_note_arguments(dataset, field_name):
    """Return the arguments of the note that has the field `field_name`, or None if there is none."""
    all_arguments = map(collect_arguments, list_evidence(dataset))
    return next((arguments for arguments in all_arguments if field_name in arguments), None)


def render_notes(dataset):
    return "\n".join(
        note.render("en") for note in format_notes(dataset.schema.decisions, include_examples=True)
    )


def assert_note(dataset, **expected_arguments):
    """Assert that one of the notes has all of `expected_arguments`."""
    all_arguments = [collect_arguments(note) for note in list_evidence(dataset)]
    assert any(expected_arguments.items() <= arguments.items() for arguments in all_arguments), all_arguments


def assert_excluded(dataset, column_name, reason):
    assert_note(dataset, columns=column_name, exclusion_reason=EXCLUSION_LABELS[reason].render("en"))


@contextmanager
def assert_input_error(match=None, **expected_arguments):
    """Assert that the block raises a translated `InputError` with `expected_arguments`.

    `match` is a pattern for a setting that the error names, or a keyword if no argument identifies the error.
    """
    with pytest.raises(InputError, match=match) as exception_info:
        yield
    message = exception_info.value.args[0]
    arguments = collect_arguments(message)
    assert {name: arguments.get(name) for name in expected_arguments} == expected_arguments
    assert message.render("zh") != message.render("en")

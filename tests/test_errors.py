import pickle
import threading

import pytest

from bpexp.common.plugin import PluginError
from bpexp.errors import CorruptFileError, InputError, SweepError, format_suggestion
from bpexp.i18n import TemplateMessage, use_language


@pytest.mark.parametrize("error_type", [InputError, CorruptFileError, PluginError, SweepError])
def test_error_pickles_with_unpicklable_message_argument(error_type):
    error = error_type(TemplateMessage("{lock}", {"lock": threading.Lock()}))
    error.add_note("context")
    restored = pickle.loads(pickle.dumps(error))
    assert type(restored) is error_type
    assert str(restored) == str(error)
    assert restored.__notes__ == ["context"]


def test_unpickled_error_renders_in_active_language():
    message = format_suggestion("tanhh", ["tanh"])
    restored = pickle.loads(pickle.dumps(InputError(message)))
    assert isinstance(restored, ValueError)
    assert str(restored) == "Did you mean tanh?"
    with use_language("zh"):
        assert str(restored) == message.render("zh") != message.render("en")


def test_suggestion_ignores_case():
    assert format_suggestion("STRENGHT", ["Age", "Strength"]).arguments["name"] == "Strength"


def test_suggestion_truncates_choices_when_none_is_close():
    arguments = format_suggestion("zzz", "abcde", max_choices=2).arguments
    assert (arguments["choices"], arguments["count"]) == ("a, b", 3)

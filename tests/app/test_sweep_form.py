from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from bpexp.app.sweep_form import SweepForm
from bpexp.config.overrides import split_overrides
from bpexp.errors import InputError


def test_url_holds_the_whole_form():
    form = SweepForm({"data": "iris", "data.target": "[a&b,'c=d+e',强度]"})
    assert SweepForm(dict(parse_qsl(urlsplit(form.format_url("/data")).query))) == form


def test_default_question_is_the_best_model(workspace):
    form = SweepForm({"data": "iris"})
    assert form.build_overrides(workspace) == ["+sweep=auto", "data=iris"]
    assert form.update({"sweep": "none"}).build_overrides(workspace) == ["data=iris"]


@pytest.mark.parametrize(
    "settings",
    [
        {"data.path": "/etc/passwd"},
        {"data.test_path": "0123456789ab/../../a.csv"},
        {"data": "../a.csv"},
        {"sweep": "../../a"},
        {"out": "elsewhere"},
        {"+out": "elsewhere"},
        {"cluster": "tcp://127.0.0.1:1"},
        {"--plugin": "a.py"},
    ],
)
def test_url_cannot_name_a_path_host_or_option(workspace, settings):
    with pytest.raises(InputError):
        SweepForm(settings).build_overrides(workspace)


def test_recorded_overrides_give_the_form_back(workspace, upload_frame):
    form = upload_frame(pd.DataFrame({"a": [1]})).update({"sweep": "depth", "repeats": "3"})
    overrides = split_overrides(workspace.complete_training_arguments(form.build_overrides(workspace), "en"))
    assert SweepForm.from_overrides(overrides, workspace) == form
    assert SweepForm.from_overrides({"data.path": "elsewhere/table.csv"}, workspace) is None

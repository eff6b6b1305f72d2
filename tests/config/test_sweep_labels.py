import pytest

from bpexp.common.quoting import format_override
from bpexp.config.spec_builder import parse_sweep_spec
from bpexp.config.sweep_labels import extract_labels
from bpexp.errors import InputError


def parse_labels(*arguments, config_directory=None):
    spec = parse_sweep_spec(arguments, config_directory)
    return extract_labels(spec.shared_config, spec.overrides)


def test_sweep_has_no_labels_by_default():
    assert parse_labels() == (None, {})


@pytest.mark.parametrize("text", ["混凝土，第二批", "a,b", "007", "1:3", "[x] = ${seed}", "it's", r"C:\data"])
def test_any_text_is_literal(text):
    assert parse_labels(f"name={text}", f"tags.备注={text}") == (text, {"备注": text})
    assert parse_labels(format_override("+tags.a.name", text)) == (None, {"a.name": text})


def test_overrides_replace_and_remove_labels_of_config_file(tmp_path):
    (tmp_path / "sweep").mkdir()
    (tmp_path / "sweep/study.yaml").write_text(
        "# @package _global_\nname: seed-${seed}\ntags: {study: pilot, batch: 2, final: true, old: x}\n"
    )
    labels = parse_labels("+sweep=study", "tags.study=预实验", "tags.old=null", config_directory=tmp_path)
    assert labels == ("seed-0", {"study": "预实验", "batch": "2", "final": "true"})


@pytest.mark.parametrize(
    ("argument", "expected_message"),
    [
        ("name= ", "needs a value"),
        ("tags=[a,b]", "tags.study=pilot"),
        ("tags.=a", "tags.study=pilot"),
        ("tags.recommended=yes", "Use another key"),
        ("tags.mlflow.runName=a", "Use another key"),
        ("tag.study=pilot", "Did you mean tags.study"),
    ],
)
def test_invalid_label_is_rejected(argument, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_labels(argument)

from bpexp.app.setting_fields import SECTIONS, list_setting_fields
from bpexp.app.sweep_form import SweepForm
from bpexp.common.settings import list_group_options, load_defaults
from bpexp.config.keys import reject_unknown_keys


def index_fields(settings):
    form = SweepForm(settings)
    return {field.key: field for section in SECTIONS for field in list_setting_fields(section, form)}


def test_every_setting_of_the_chosen_options_has_a_field():
    groups = ("algo", "init", "norm", "split")
    fields = index_fields({group: ",".join(list_group_options(group)) for group in groups})
    reject_unknown_keys(fields)
    expected_keys = {
        f"{section}.{name}" for section in ("net", "train") for name in load_defaults("config")[section]
    }
    for group in groups:
        for option in list_group_options(group):
            expected_keys |= {
                f"{group}.{name}" for name in load_defaults(f"{group}/{option}") if name != "name"
            }
    assert expected_keys <= fields.keys()


def test_field_appears_only_with_its_option():
    assert "algo.mu" not in index_fields({"algo": "gd"})
    assert "algo.mu" in index_fields({"algo": "gd,lm"})


def test_choices_come_from_types_and_registries():
    fields = index_fields({})
    assert list(fields["train.class_weight"].choices) == ["none", "balanced"]
    assert list(fields["blend"].choices) == ["true", "false"]
    assert "logsig" in fields["net.activation"].choices
    assert not fields["net.hidden"].choices


def test_every_export_format_is_offered():
    from bpexp.app.tools.exports import EXPORT_FORMATS
    from bpexp.export.exporter import EXPORT_SUFFIXES

    assert EXPORT_FORMATS.keys() == set(EXPORT_SUFFIXES)

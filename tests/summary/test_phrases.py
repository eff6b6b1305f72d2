from dataclasses import replace

from bpexp.summary.phrases import format_configuration_names


def build_plan(template_plan, key, values):
    """Return a plan that sweeps `key` over `values`."""
    configurations = [replace(template_plan.configurations[0], settings={key: value}) for value in values]
    return replace(template_plan, axes=(key,), configurations=tuple(configurations))


def test_hidden_unit_counts_are_merged_and_sorted(build_formatter):
    plan = build_plan(build_formatter("groups").plan, "net.hidden", [16, 2, 8, 4])
    counts = format_configuration_names(plan, range(4)).arguments["counts"]
    assert counts.render_all() == {"en": "2, 4, 8 and 16", "zh": "2、4、8 和 16"}


def test_long_list_of_configurations_is_truncated(build_formatter):
    plan = build_plan(build_formatter("groups").plan, "algo", ["gd", "lm", "cg", "scg", "oss"])
    arguments = format_configuration_names(plan, range(5)).arguments
    assert arguments["names"].parts == ("algo=gd", "algo=lm", "algo=cg")
    assert arguments["count"] == 2

"""The grammar of `key=value` overrides."""

import pytest

from bpexp.config.overrides import MAX_CONFIGURATIONS, parse_overrides, split_overrides
from tests.config.helpers import expect_input_error


def parse_values(argument):
    (values,) = parse_overrides(split_overrides([argument]), lambda group: ["gd", "lm", "lbfgs"]).values()
    return values


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("net.hidden=4,8", [4, 8]),
        ("net.hidden=4，8", [4, 8]),
        ("net.hidden=[],[10,5]", [[], [10, 5]]),
        ("net.hidden=[10 5]", [[10, 5]]),
        ("net.hidden=range(2,7,2)", [2, 4, 6]),
        ("net.hidden=[3:5]", [3, 4, 5]),
        ("data.lags=[1:3]", [[1, 2, 3]]),
        ("net.hidden=3:5", [3, 4, 5]),
        ("net.hidden=2:4:10", [2, 6, 10]),
        ("algo.lr=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("algo.lr=0.1:0.1:0.3", [0.1, 0.2, 0.3]),
        ("algo.variant=rprop+,irprop-", ["rprop+", "irprop-"]),
        ("algo=glob(l*)", ["lm", "lbfgs"]),
        (r"data.path=C:\Users\张\新 数据(1).xlsx", [r"C:\Users\张\新 数据(1).xlsx"]),
        ("data.path='数据.csv'", ["数据.csv"]),
        ("data.target=抗压强度(MPa)", ["抗压强度(MPa)"]),
        ("data.target=Power [kW]", ["Power [kW]"]),
        ("data.target=a=b${x}", ["a=b${x}"]),
        ("data.target=Strength, MPa", ["Strength, MPa"]),
        ("data.target=f(x,y)", ["f(x,y)"]),
        ("data.inputs=[温度(℃)，f(x,y), 'a,b', 3, P [kW]]", [["温度(℃)", "f(x,y)", "a,b", "3", "P [kW]"]]),
        ("data.inputs=[]", [[]]),
        ("data.missing=[-999,?]", [["-999", "?"]]),
    ],
)
def test_value_expression_is_parsed(argument, expected):
    assert parse_values(argument) == expected


@pytest.mark.parametrize(
    ("argument", "fragments"),
    [
        ("data.target=a,b", ["data.target=[a,b]"]),
        ("data.path=a.csv,b.csv", ["data.path cannot be swept", "data=a.csv,b.csv"]),
        ("net.hidden=[10,", ["net.hidden=[10,", "range(1,10)"]),
        ("algo.lr=interval(0)", ["algo.lr=interval(0)", "range(1,10)"]),
        ("net.hidden=4,interval(5,9)", ["net.hidden=4,interval(5,9)", "range(1,10)"]),
        ("net.hidden=range(1,1000000000000)", [f"{MAX_CONFIGURATIONS:,}"]),
        ("net.hidden=range(5,1)", ["net.hidden=range(5,1)"]),
        ("net.hidden=[range(2,5),3]", ["net.hidden=[4,2],[8,2]"]),
        ("net.hidden=[2:4,3]", ["net.hidden=[4,2],[8,2]"]),
        ("file.xlsx", ["file.xlsx", "key=value"]),
        ("~net.hidden", ["~net.hidden"]),
    ],
)
def test_invalid_override_is_rejected(argument, fragments):
    with expect_input_error(*fragments):
        parse_values(argument)


def test_split_overrides_strips_plus_and_keeps_last_expression():
    arguments = ["+sweep=depth", "net.hidden=3", "data.target=a=b", "++net.hidden=4,8"]
    assert split_overrides(arguments) == {"sweep": "depth", "net.hidden": "4,8", "data.target": "a=b"}

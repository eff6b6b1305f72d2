import pytest

from bpexp.report.numeric import format_number


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (6.06, "6.060"),
        (99.996, "100.0"),
        (-0.5, "−0.5000"),
        (0.00123456, "0.00123"),
        (0.0, "0"),
        (123456.7, "123,457"),
        (1030, "1,030"),
        (2.5e-7, "2.50×10⁻⁷"),
        (1e300, "1.00×10³⁰⁰"),
    ],
)
def test_format_number_rounds_to_significant_digits(value, expected):
    assert format_number(value) == expected


def test_format_number_uses_decimals_of_precision_reference():
    assert format_number(0.04321, precision_reference=12.345) == "0.04"

import pytest

from bpexp.io.parsing.cell_kinds import classify_cell


@pytest.mark.parametrize(
    ("text", "expected_kind"),
    [
        (None, "empty"),
        ("", "empty"),
        ("N/A", "missing"),
        ("<0.2", "missing"),
        ("1,234.5", "number"),
        ("3 kg", "number_with_unit"),
        ("2024-02-01", "date"),
        ("12:30", "date"),
        ("Na", "text"),
        ("1" * 49, "text"),
    ],
)
def test_classify_cell(text, expected_kind):
    assert classify_cell(text) == expected_kind

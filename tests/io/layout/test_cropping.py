"""`data.header` and `data.footer` override the detection of the rows that hold data."""

from bpexp.data.decisions import DecisionKind
from tests.io.helpers import assert_input_error, find_decisions, get_input_names

BODY = "oak,1.5,2.5\nelm,2.5,7\noak,0.5,4\nelm,3.5,1\n"


def test_header_setting_names_row(read_data):
    assert find_decisions(read_data(BODY), DecisionKind.NO_HEADER)[0].override == ("data.header=1",)
    dataset = read_data(BODY, header="1")
    assert get_input_names(dataset)[-1] == "1.5"
    assert dataset.y[:, 0].tolist() == [7, 4, 1]


def test_header_setting_disables_header(read_data):
    text = "0,1,2\n1.5,2.5,7\n0.5,4.5,3\n2.5,1.5,4.5\n"
    assert read_data(text).row_count == 3
    assert read_data(text, header="none").row_count == 4


def test_header_setting_must_be_a_filled_row(read_data):
    with assert_input_error(row_number=2):
        read_data("Title\n\n" + BODY, header="2")
    with assert_input_error(r"data\.header=first"):
        read_data(BODY, header="first")


def test_footer_setting_keeps_last_rows(read_data):
    text = "wood,a,y\n" + BODY + "Max,9.5,9\n"
    assert find_decisions(read_data(text), DecisionKind.FOOTER_ROWS)[0].override == ("data.footer=keep",)
    assert read_data(text, footer="keep").y[-1, 0] == 9

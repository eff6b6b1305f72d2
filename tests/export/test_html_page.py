"""The what-if page, in Chromium."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.export.exporter import export_model
from bpexp.models.decision_rule import DecisionRule
from tests.browser import CHROMIUM_FLAGS, CHROMIUM_PATH
from tests.export.models import assert_predictions_match, build_mixed_case, decode_rows, save_as_sweep
from tests.inspection.tables import GRADES, LAYERS, PARTS, STRENGTH, generate_faults, generate_mixtures
from tests.studies.using import build_frame, train_model

pytestmark = pytest.mark.slow

PHONE_VIEWPORT = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def regression_model():
    with train_model(
        generate_mixtures(), "net.hidden=7", "repeats=5", f"data.target=[{STRENGTH},cost]"
    ) as model:
        yield model


@pytest.fixture(scope="module")
def classification_model():
    with train_model(generate_faults(), "algo=scg", "net.hidden=3", "repeats=5") as model:
        yield model


@pytest.fixture(scope="module")
def open_page():
    """A function that opens a file at a phone's size. Any other request, error or dialog is a failure."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM_PATH:
        pytest.skip("chromium is not on PATH")
    unexpected_events = []

    def record_request(request):
        if not request.url.endswith(".html"):
            unexpected_events.append(request.url)

    def record_dialog(dialog):
        unexpected_events.append(dialog.message)
        dialog.dismiss()

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS).new_page()
        page.set_viewport_size(PHONE_VIEWPORT)
        page.on("request", record_request)
        page.on("pageerror", lambda error: unexpected_events.append(error))
        page.on("dialog", record_dialog)

        def open_file(path):
            page.goto(path.as_uri())
            page.wait_for_selector("svg .grid", state="attached")
            return page

        yield open_file
    assert unexpected_events == []


def predict_in_page(page, rows):
    return pd.DataFrame(page.evaluate("rows => predict(rows)", rows))


def build_untrained_diagnostics(case, output_directory):
    """Return diagnostics for a model that has no training results, with the case's rows as training rows."""
    diagnostics = ModelDiagnostics(save_as_sweep(case.model, output_directory), case.model)
    diagnostics.prediction_intervals = ()
    diagnostics.train_inputs = case.table
    diagnostics.train_indices = np.zeros(len(case.table), int)
    diagnostics.directory.dataset.y[0] = 0
    return diagnostics


def test_predictions_match_model(open_page, cases, tmp_path):
    page_path = tmp_path / "model.html"
    for name, case in cases.items():
        export_model(build_untrained_diagnostics(case, tmp_path), page_path)
        actual = predict_in_page(open_page(page_path), decode_rows(case.table, case.model.columns))
        assert_predictions_match(
            actual.filter(regex="^predicted_").to_numpy(), case.expected_predictions, name
        )
        if case.model.class_names:
            assert_predictions_match(actual.filter(regex="^probability_"), case.expected_outputs, name)


@pytest.mark.parametrize(
    ("model_fixture", "generate_table", "input_count"),
    [("regression_model", generate_mixtures, 6), ("classification_model", generate_faults, 4)],
)
def test_result_columns_match_predict_table(
    model_fixture, generate_table, input_count, open_page, request, tmp_path
):
    model = request.getfixturevalue(model_fixture)
    rows = generate_table(80, seed=2).iloc[:, :input_count]
    rows.iloc[::2, :3] *= np.linspace(0.5, 3, 40)[:, None]  # moves some rows out of the domain
    rows.iloc[1, 0] = np.nan
    rows.iloc[3, :3] = np.nan
    expected = model.predict_table(rows)
    actual = predict_in_page(open_page(model.export(tmp_path / "model.html")), rows.to_numpy().tolist())

    assert actual.pop("far").tolist() == expected.prediction_note.str.contains("far", na=False).tolist()
    assert set(actual) == set(expected.filter(regex="^(predicted|lower|upper|probability)_"))
    for column_name in actual:
        assert_predictions_match(actual[column_name], expected[column_name].to_numpy(), column_name)


def test_relative_interval_matches_predict_table(open_page, tmp_path):
    steps = np.arange(120)
    log_sales = 3 + 0.03 * steps + 0.2 * np.sin(steps) + np.random.default_rng(0).normal(0, 0.03, len(steps))
    series = pd.DataFrame({"sales": np.exp(log_sales)})
    with train_model(series, "data.lags=3", "net.hidden=2", "repeats=3") as model:
        (interval,) = model.diagnostics.prediction_intervals
        assert interval.is_relative
        expected = model.predict_table(series).tail(100)
        lagged_rows = model.diagnostics.model.build_table(np.zeros((len(series), 0)), series.to_numpy())
        page = open_page(model.export(tmp_path / "model.html"))
    actual = predict_in_page(page, lagged_rows[-100:].tolist())
    for column_name in ("predicted_sales", "lower_sales", "upper_sales"):
        assert_predictions_match(actual[column_name], expected[column_name].to_numpy(), column_name)
    # The series is differenced, so no level is out of range.
    assert page.get_by_role("slider").count() == lagged_rows.shape[1]
    page.locator("#input-0").fill(str(2 * series.sales.max()))
    assert page.locator("#warning").is_hidden()


def test_corners_of_filled_box_are_in_domain(open_page, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (200, 8))
    rows = np.array([0.99 * x.min(axis=0), 0.99 * x.max(axis=0), 1.1 * x.max(axis=0)])
    with train_model(build_frame(x, x.sum(axis=1)), "net.hidden=2", "repeats=3") as model:
        notes = model.predict_table(build_frame(rows, 0)).prediction_note
        page = open_page(model.export(tmp_path / "model.html"))
    assert notes.str.contains("far", na=False).tolist() == [False, False, True]
    assert predict_in_page(page, rows.tolist()).far.tolist() == [False, False, True]


def test_warning_omits_ignored_inputs(open_page, cases, tmp_path):
    export_model(build_untrained_diagnostics(cases["ignored_input"], tmp_path), tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    page.locator("#input-2").fill("0")
    for text in ("1e7", "", "abc"):
        page.locator("#input-0").fill(text)
        assert page.locator("#warning").is_hidden()
    page.locator("#input-2").fill("1e7")
    assert page.locator("#warning").inner_text().startswith("Outside the training range")


def test_page_fits_phone_and_escapes_user_text(open_page, regression_model, tmp_path):
    page = open_page(regression_model.export(tmp_path / "page.html", lang="zh"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("b, img").count() == 0  # an input's name and a category contain these tags
    assert page.locator("#warning").is_hidden()


def test_keyboard_input_updates_prediction_and_curves(open_page, regression_model, tmp_path):
    page = open_page(regression_model.export(tmp_path / "page.html"))
    page.get_by_role("spinbutton", name=LAYERS).fill("2")
    page.evaluate("new Promise(requestAnimationFrame)")
    previous_curve = page.locator("svg path").first.get_attribute("d")
    page.keyboard.press("Tab")  # to the slider
    page.keyboard.press("ArrowRight")
    page.get_by_label("grade").select_option(label=GRADES[1])

    row = {name: float(page.get_by_role("spinbutton", name=name).input_value()) for name in (*PARTS, "idle")}
    expected = regression_model.predict_table(row | {LAYERS: 3, "grade": GRADES[1]})
    for selector, column_prefix in (("#prediction-0", "predicted"), ("#upper-0", "upper")):
        actual = float(page.locator(selector).get_attribute("data-value"))
        assert actual == pytest.approx(expected[f"{column_prefix}_{STRENGTH}"][0], abs=1e-9)
    page.wait_for_function(
        "previous => document.querySelector('svg path').getAttribute('d') != previous", arg=previous_curve
    )


@pytest.mark.parametrize(
    ("language", "language_tag", "expected_warning"),
    [
        ("en", "en", f"Outside the training range: {LAYERS}. Far from the training data"),
        ("zh", "zh-CN", f"超出训练数据的范围：{LAYERS}。远离训练数据"),
    ],
)
def test_warning_names_input_in_requested_language(
    language, language_tag, expected_warning, open_page, regression_model, command, tmp_path
):
    assert command("export", regression_model.directory.path, "-o", "page.html", "--lang", language)[0] == 0
    page = open_page(tmp_path / "page.html")
    page.get_by_role("spinbutton", name=LAYERS).fill("60")
    assert page.locator("html").get_attribute("lang") == language_tag
    assert page.locator("#warning").inner_text().startswith(expected_warning)


def test_warning_covers_neither_reset_nor_an_input(open_page, regression_model, tmp_path):
    page = open_page(regression_model.export(tmp_path / "page.html"))
    fields = page.get_by_role("spinbutton")
    for index, text in enumerate(["9999", "", "abc"]):
        fields.nth(index).fill(text)
    page.evaluate("scrollTo(0, 0)")
    warning_box = page.locator("#warning").bounding_box()
    reset_box = page.locator("#reset-button").bounding_box()
    assert reset_box["y"] + reset_box["height"] <= warning_box["y"]
    assert warning_box["y"] + warning_box["height"] <= page.locator("#inputs").bounding_box()["y"]
    page.locator("#reset-button").click()
    assert page.locator("#warning").is_hidden()


@pytest.mark.parametrize(
    ("text", "value"), [("2,5", 2.5), ("0,125", 0.125), ("２．５", 2.5), ("1,234", np.nan), ("2x", np.nan)]
)
def test_typed_number_is_parsed_or_flagged(text, value, open_page, regression_model, tmp_path):
    page = open_page(regression_model.export(tmp_path / "page.html"))
    field = page.get_by_role("spinbutton", name=LAYERS)
    field.clear()
    field.press_sequentially(text)
    assert ("Not a number" in page.locator("#warning").text_content()) == np.isnan(value)
    actual = page.locator("#prediction-0").get_attribute("data-value")
    field.fill("" if np.isnan(value) else str(value))
    assert page.locator("#prediction-0").get_attribute("data-value") == actual


@pytest.mark.parametrize("balance", [0.0, 1.0])
def test_decision_threshold_is_shown_only_for_weighted_classes(balance, open_page, tmp_path):
    case = build_mixed_case(class_names=("ok", "fault"))
    case = replace(case, model=replace(case.model, decision_rule=DecisionRule((190, 10), balance)))
    diagnostics = build_untrained_diagnostics(build_mixed_case(class_names=("ok", "fault")), tmp_path)
    diagnostics.model = case.model
    export_model(diagnostics, tmp_path / "page.html")
    expected = ["Decision threshold: fault is predicted from a probability of 5.0%"] if balance else []
    assert open_page(tmp_path / "page.html").locator("#threshold").all_inner_texts() == expected

"""Small generated data sets with awkward names, which together lead to every kind of decision."""

import calendar
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matio import save_to_mat
from PIL import Image

import bpexp
from tests.data.dependent_rows import generate_log, generate_mixes

FLOW = "Flow, inlet (m3/h)"
PRICE = "$price [US$]"
DEPTH = "Bob's 6\" depth!"
STRENGTH = "抗压强度（MPa），28 天"
SUBJECT = "Patient ID"

# A case writes its files to the working directory, and returns the arguments of its sweep.
CASES: dict[str, Callable[[], list[str]]] = {}


def register_case(write_case):
    CASES[write_case.__name__.removeprefix("write_")] = write_case
    return write_case


def generate_table(row_count=60):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.uniform(1, 9, (row_count, 3)).round(3), columns=[FLOW, PRICE, DEPTH])
    frame[STRENGTH] = (frame[FLOW] * frame[PRICE] + generator.normal(30, 2, row_count)).round(3)
    return frame


def generate_series(row_count=120):
    """Return daily values that grow exponentially, with multiplicative noise."""
    noise = np.random.default_rng(0).normal(0, 0.05, row_count)
    values = np.exp(np.arange(row_count) / 30 + noise).round(4)
    return pd.DataFrame({"Date (local)": pd.date_range("2024-01-01", periods=row_count), STRENGTH: values})


def write_csv(frame, **options):
    frame.to_csv("my data.csv", index=False, **options)
    return "data.path=my data.csv"


def write_workbook(frames_by_sheet, **options):
    with pd.ExcelWriter("my data.xlsx") as writer:
        for sheet, frame in frames_by_sheet.items():
            frame.to_excel(writer, sheet_name=sheet, index=False, **options)
    return "data.path=my data.xlsx"


# Formats, layout and assembly


@register_case
def write_legacy_encoding():
    return [write_csv(generate_table(), encoding="gbk", sep=";", decimal=","), "algo=lm"]


@register_case
def write_ambiguous_encoding():
    frame = generate_table().set_axis(["a", "b", "T (°C)", "Größe"], axis=1)
    return [write_csv(frame, encoding="cp1252"), "algo=lm"]


@register_case
def write_calendar_table():
    months = list(calendar.month_abbr)[1:]
    frame = pd.DataFrame(generate_series()[STRENGTH].to_numpy().reshape(10, 12), columns=months)
    frame.insert(0, "Year", range(2010, 2020))
    return [write_csv(frame), "data.lags=3", "algo=lm"]


@register_case
def write_several_sheets():
    frames_by_sheet = {
        "Bob's data, $1": generate_table(),
        "Read me (2019)": pd.DataFrame({"About": ["Trial 7"]}),
    }
    return [write_workbook(frames_by_sheet), "algo=lm"]


@register_case
def write_title_footer_and_side_cells():
    frame = generate_table()
    rows = [["Trial 7"], [], list(frame), *frame.to_numpy().tolist(), ["Total", *frame.sum().iloc[1:]]]
    rows[5] += [None, None, "check this"]
    rows = [row + [None] * (7 - len(row)) for row in rows]
    return [write_workbook({"Sheet 1": pd.DataFrame(rows)}, header=False), "algo=lm"]


@register_case
def write_headerless_table():
    return [write_csv(generate_table(), header=False), "algo=lm"]


@register_case
def write_samples_in_columns():
    return [write_csv(generate_table().T.reset_index(), header=False), f"data.target={STRENGTH}", "algo=lm"]


@register_case
def write_matlab_object():
    values = generate_table().to_numpy()
    start_date = np.array([["2024-01-01"]], "datetime64[s]")  # saved as an object of class datetime
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of a field that matio writes.
        save_to_mat(
            "object.mat", {"X": values[:, :3], "Y": values[:, 3:], "started": start_date}, version="v7"
        )
    return ["data.path=object.mat", "algo=scg"]


@register_case
def write_stacked_files():
    frame = generate_table()
    frame[:30].to_csv("part 1.csv", index=False)
    frame[30:].to_csv("part 2.csv", index=False)
    return ["data.path=part ?.csv", "algo=lm"]


@register_case
def write_separate_targets():
    frame = generate_table()
    frame.insert(0, "Sample ID", [f"S{number}" for number in range(60)])
    frame[["Sample ID", STRENGTH]][::-1].to_csv("my targets.csv", index=False)
    return [write_csv(frame.drop(columns=STRENGTH)), "data.target_path=my targets.csv", "algo=lm"]


@register_case
def write_test_sheet():
    frame = generate_table()
    frame.insert(0, "Grade, as sold", ["a", "b"] * 29 + ["c", "c"])
    return [write_workbook({"Train": frame[:45], "Test": frame[45:]}), "algo=lm"]


@register_case
def write_image_directory():
    for label, number in product("ab", range(8)):
        pixels = np.full((20, 20), 255, np.uint8)
        pixels[3:17, 8 : 10 + number % 3] = 0
        pixels[3:5, 3 : 9 + number] = 0
        Path("my images", label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels if label == "a" else pixels.T).save(f"my images/{label}/{number}.png")
    Path("my images/a/broken.png").write_bytes(b"no image")
    return ["data.path=my images", "algo=scg"]


@register_case
def write_printed_digits():
    return ["data=printed_digits", "algo=scg", "data.features=zones", "data.virtual=0"]


# Values


@register_case
def write_irregular_cells():
    frame = generate_table().astype(object)
    frame.loc[[3, 9, 20], FLOW] = -999
    frame.loc[[4, 5, 6], PRICE] = [None, "broken", "<1.5"]
    frame.loc[7, PRICE] = 512345.0
    frame[DEPTH] = [f"{depth} m" for depth in frame[DEPTH]]
    frame.loc[8, DEPTH] = "250 cm"
    frame.loc[[10, 11], STRENGTH] = [None, "cracked"]
    return [write_csv(frame), "algo=lm"]


@register_case
def write_irregular_cells_with_settings():
    return [*write_irregular_cells(), "data.missing=[broken]", "data.task=regression"]


@register_case
def write_possible_missing_code():
    frame = generate_table()
    frame.loc[[3, 9, 20], FLOW] = -200
    frame.loc[5, PRICE] = -1
    return [write_csv(frame), "data.missing=-1", "algo=lm"]


@register_case
def write_mistyped_target():
    frame = generate_table(120)
    frame.loc[[7, 70], STRENGTH] *= 1000
    return [write_csv(frame), "algo=lm"]


# Column roles


@register_case
def write_unusable_columns():
    frame = generate_table()
    frame.insert(0, "Row #", range(1, 61))
    frame.insert(1, SUBJECT, [f"P{number // 3:03}" for number in range(60)])
    frame.insert(2, "Site, `main`", 7)
    frame.insert(3, "Strength (psi)", frame[STRENGTH] * 145)
    frame.insert(4, "Date cast", pd.date_range("2024-01-01", periods=60))
    return [write_csv(frame), "algo=lm"]


@register_case
def write_unusable_columns_with_ignored_input():
    return [*write_unusable_columns(), f"data.ignore='{FLOW}'"]


@register_case
def write_class_codes():
    frame = generate_table().drop(columns=STRENGTH)
    frame["Fault type"] = np.digitize(frame[FLOW] + frame[PRICE], [8, 12])
    return [write_csv(frame), "algo=scg"]


@register_case
def write_class_codes_with_task():
    return [*write_class_codes(), "data.task=classification"]


@register_case
def write_integer_quantity():
    frame = generate_table()
    frame[STRENGTH] = (frame[STRENGTH] // 15).astype(int)
    return [write_csv(frame.rename(columns={STRENGTH: "Quality score"})), "algo=scg"]


@register_case
def write_one_hot_target():
    frame = generate_table().drop(columns=STRENGTH)
    codes = np.digitize(frame[FLOW] + frame[PRICE], [8, 12])
    frame[["low, wet", "mid [dry]", "高"]] = np.eye(3, dtype=int)[codes]
    return [write_csv(frame), "algo=scg"]


@register_case
def write_constant_input_alone():
    return [write_csv(generate_table().assign(**{FLOW: 7})[[FLOW, STRENGTH]]), "algo=lm"]


@register_case
def write_replicates():
    frame = pd.concat([generate_table(30)] * 2)
    frame[STRENGTH] += np.linspace(0, 1, 60)
    return [write_csv(frame), "algo=lm"]


# Time series


@register_case
def write_irregular_series():
    frame = generate_series().drop(index=range(50, 54))
    frame.loc[10, "Date (local)"] = None
    frame.loc[20, "Date (local)"] = frame.loc[19, "Date (local)"]
    frame.loc[30, STRENGTH] = None
    return [write_csv(frame), "data.lags=3", "algo=lm"]


@register_case
def write_series_without_times():
    return [write_csv(generate_series()[[STRENGTH]]), "data.lags=3", "algo=lm", "split.val=5"]


@register_case
def write_series_with_driver_and_level_shift():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({FLOW: rng.normal(size=24), STRENGTH: rng.normal(size=24)}).round(2)
    frame.loc[21:, STRENGTH] += 50
    return [write_csv(frame), "data.lags=from_data", "algo=lm"]


@register_case
def write_drifting_table():
    frame = generate_table(120)
    frame.insert(0, "Date (local)", pd.date_range("2024-01-01", periods=120))
    frame[STRENGTH] += 200 * np.sin(np.arange(120) / 15)
    return [write_csv(frame), "algo=lm"]


# Splitting and planning


@register_case
def write_tiny_table():
    return [write_csv(generate_table(8)), "algo=lm"]


@register_case
def write_fold_count():
    return [write_csv(generate_table()), "split.folds=3", "algo=lm"]


@register_case
def write_near_duplicates():
    return [write_csv(generate_mixes(np.random.default_rng(0), mix_count=30)), "algo=lm"]


@register_case
def write_undated_log():
    return [write_csv(generate_log(np.random.default_rng(0))), "algo=lm"]


@register_case
def write_small_validation_set():
    return [write_csv(generate_table()), "split.val=4", "algo=lm"]


@register_case
def write_zero_weights():
    frame = generate_table()
    frame["trust"] = np.arange(len(frame)) % 4
    return [write_csv(frame), "data.weight=trust"]


@register_case
def write_long_tails():
    frame = generate_table()
    frame[PRICE] = np.exp(frame[PRICE] * 1.5).round(2)
    frame[STRENGTH] = np.exp(frame[FLOW] + frame[DEPTH] / 3).round(2)
    return [write_csv(frame), "data.log=true"]


@register_case
def write_large_table():
    return [write_csv(generate_table(16_000)), "net.hidden=2", "init=lecun", "repeats=1"]


@register_case
def write_goal_from_data():
    return [write_csv(generate_table()), "+sweep=algorithms", "algo=lm,scg", "net.hidden=2"]


@register_case
def write_designed_experiment():
    frame = pd.DataFrame(product([1, 2, 3], repeat=3), columns=[FLOW, PRICE, DEPTH])
    frame[STRENGTH] = frame[FLOW] * frame[PRICE] + np.random.default_rng(0).normal(30, 0.2, 27)
    return [write_csv(frame), "+sweep=auto"]


@register_case
def write_small_budget():
    return [
        write_csv(generate_table()),
        "+sweep=auto",
        "repeats=1000",
        "split=random",
        "net.activation=tansig",
    ]


@register_case
def write_case_with_own_transform():
    return [write_long_tails()[0], "+sweep=auto", "case=sparse"]


@register_case
def write_plugin_comparison():
    @bpexp.algorithm
    def plain_descent(problem, w):
        while True:
            w = w - 0.01 * problem.gradient(w)[1]
            yield w

    return [write_csv(generate_table()), "algo=plain_descent,lm"]

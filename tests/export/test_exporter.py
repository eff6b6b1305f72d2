"""The export of trained models, and the rejection of models and paths that cannot be exported."""

import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bpexp
from bpexp.common.files import read_arrays, write_arrays
from bpexp.errors import InputError
from bpexp.evaluation.diagnostics import ModelDiagnostics
from bpexp.export.exporter import export_model
from bpexp.i18n import use_language
from tests.export.models import save_and_export, save_as_sweep


@pytest.mark.slow
def test_export_of_sweep_matches_predict_command(command, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"水泥": rng.uniform(100, 500, 80), "骨料": rng.choice(["粗", "细"], 80)})
    frame["强度(MPa)"] = np.sqrt(frame["水泥"]) + 3 * (frame["骨料"] == "粗")
    frame.loc[3, "水泥"] = np.nan
    data_path = tmp_path / "混凝土.xlsx"
    frame.to_excel(data_path, index=False)
    sweep_path = bpexp.sweep(f"data.path={data_path}", "repeats=2", "track=false", f"out={tmp_path}").folder

    assert command("predict", sweep_path, data_path, "-o", "out.xlsx")[0] == 0
    assert command("export", sweep_path, "-o", "model.py")[0] == 0
    module = runpy.run_path(tmp_path / "model.py")
    actual = module["predict"](frame.iloc[:, :2].to_numpy().tolist())
    expected = pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl")["predicted_强度(MPa)"].to_numpy()
    assert actual == pytest.approx(expected, rel=1e-9)

    assert command("export", sweep_path, "-o", "single.py", "--single")[0] == 0
    assert len(runpy.run_path(tmp_path / "single.py")["NETWORKS_1"]) == 1 < len(module["NETWORKS_1"])
    assert command("export", sweep_path, "-o", data_path)[0] == 2  # it would overwrite the training data


def test_unknown_suffix_is_rejected(cases, tmp_path):
    with pytest.raises(InputError, match=r"\.py, \.m, \.tex, \.xlsx or \.html"):
        save_and_export(cases["one_input"].model, tmp_path / "model.onnx")


@pytest.mark.parametrize("suffix", [".py", ".m", ".tex"])
def test_generated_code_is_independent_of_active_language(suffix, cases, tmp_path):
    diagnostics = ModelDiagnostics(save_as_sweep(cases["one_input"].model, tmp_path / "runs"))
    output_path = tmp_path / f"model{suffix}"
    export_model(diagnostics, output_path)
    english_source = output_path.read_bytes()
    with use_language("zh"):
        result = export_model(diagnostics, output_path, "zh")
        assert not str(result.description).isascii()
    assert output_path.read_bytes() == english_source


@pytest.mark.slow
def test_image_model_predicts_from_pixels_but_cannot_be_exported(command, tmp_path):
    images = np.zeros((40, 12, 12), int)
    labels = ["horizontal", "vertical"] * 20
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        oriented_image = image if label == "vertical" else image.T
        offset = 3 + index % 5
        oriented_image[2:10, offset : offset + 2] = 255
    data_path = tmp_path / "bars.csv"
    pd.DataFrame(images.reshape(40, -1)).add_prefix("p").assign(bar=labels).to_csv(data_path, index=False)
    overrides = (f"data.path={data_path}", "data.image=[12,12]", "net.hidden=3", "repeats=1")
    sweep_path = bpexp.sweep(*overrides, "track=false", f"out={tmp_path}").folder

    assert command("predict", sweep_path, data_path, "-o", "out.csv")[0] == 0
    assert pd.read_csv(tmp_path / "out.csv")["predicted_bar"].tolist() == labels
    exit_code, _, stderr = command("export", sweep_path, "-o", "model.py")
    assert exit_code == 2
    assert "image model" in stderr


@pytest.mark.parametrize(
    ("array_name", "corrupt_array", "expected_reason"),
    [
        ("fill", lambda array: np.full(array.shape, "print(1)"), "damaged"),
        ("weights", lambda array: array[:, 1:], "damaged"),
        ("input_gain", lambda array: array[:1], "damaged"),
        ("weights", lambda array: array * np.nan, "diverged"),
    ],
)
def test_corrupt_model_is_rejected(array_name, corrupt_array, expected_reason, cases, tmp_path):
    sweep_model = save_as_sweep(cases["all_tansig"].model, tmp_path)
    networks_path = sweep_model.directory.path / "model/networks.npz"
    arrays = read_arrays(networks_path)
    write_arrays(networks_path, arrays | {array_name: corrupt_array(arrays[array_name])})
    with pytest.raises(InputError, match=expected_reason):
        corrupt_model = replace(sweep_model, ensemble=sweep_model.directory.load_model())
        export_model(ModelDiagnostics(corrupt_model), tmp_path / "model.m")

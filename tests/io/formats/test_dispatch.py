"""Detection of the file format, and errors for files that cannot be read."""

import gzip
import io
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlwt
from scipy.io import savemat

from bpexp.io import read_inference_data, thresholds
from tests.io.formats.sample_table import FRAME, ROWS, X, Y, format_rows
from tests.io.helpers import assert_input_error

# table.mat holds FRAME as a table, and object.mat holds X and Y beside another table. They were written by
# mat-io 1.0.2, since 0.4 cannot write them.
MATLAB_FIXTURE_DIRECTORY = Path(__file__).parents[2] / "fixtures/matlab"


def write_xls(path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    for (row_index, column_index), value in np.ndenumerate(np.array(ROWS, object)):
        sheet.write(row_index, column_index, value)
    workbook.save(str(path))


def write_arff(path):
    attributes = "".join(f"@ATTRIBUTE\t{name}\tREAL\n" for name in FRAME)
    path.write_text(f"% trial\n@RELATION r\n{attributes}@DATA\n{format_rows(',')}")


def copy_matlab_fixture(path):
    shutil.copy(MATLAB_FIXTURE_DIRECTORY / path.name, path)


def serialise_object_array():
    buffer = io.BytesIO()
    np.savez(buffer, X=np.array([{}, {}]))
    return buffer.getvalue()


WRITER_BY_FILE_NAME = {
    "d.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "d.csv.zip": lambda path: FRAME.to_csv(path, index=False),
    "d.xlsx": lambda path: FRAME.to_excel(path),
    "d.ods": lambda path: FRAME.to_excel(path, index=False),
    "d.xls": write_xls,
    "text.xls": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "d.parquet": lambda path: FRAME.set_index(X[:, 0].argsort() * 7).to_parquet(path),
    "d.dta": lambda path: FRAME.to_stata(path, write_index=False),
    "new.dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "d.arff": write_arff,
    "table.mat": copy_matlab_fixture,
    "object.mat": copy_matlab_fixture,
    "d.npz": lambda path: np.savez(path, X=X, y=Y.ravel()),
    "d.npy": lambda path: np.save(path, FRAME.to_numpy()),
    "rows.mat": lambda path: savemat(path, {"X": X, "Y": Y, "rate": 0.1}),
    "columns.mat": lambda path: savemat(path, {"p": X.T, "t": Y.T}, do_compression=True),
    "struct.mat": lambda path: savemat(path, {"s": {"inputs": X, "targets": Y}}),
    "vectors.mat": lambda path: savemat(path, {name: FRAME[name].to_numpy() for name in FRAME}),
    "one.mat": lambda path: savemat(path, {"data": FRAME.to_numpy()}, format="4"),
    "ascii.mat": lambda path: np.savetxt(path, FRAME.to_numpy()),
}


@pytest.mark.parametrize("file_name", WRITER_BY_FILE_NAME)
def test_all_formats_give_identical_values(read_data, tmp_path, file_name):
    path = tmp_path / file_name
    WRITER_BY_FILE_NAME[file_name](path)
    dataset = read_data(path)
    assert np.array_equal(dataset.x, X)
    assert np.array_equal(dataset.y, Y)
    assert np.array_equal(read_inference_data(path, dataset.schema).x, X)


@pytest.mark.parametrize(
    ("content", "file_name", "keyword"),
    [
        (b"MATLAB 7.3 MAT-file".ljust(600), "d.mat", "-v7"),
        (serialise_object_array(), "d.npz", "Python objects"),
        (b"$FL2@(#) IBM SPSS", "d.sav", "SPSS"),
        (gzip.compress(b"RDX3\nX\n"), "d.RData", "R data"),
        (b"PK\x05\x06" + bytes(18), "d.docx", "Word"),
        (b"@relation r\n@attribute a {u,v}\n@data\nu,v\n", "d.arff", "ARFF"),
        (pickle.dumps(ROWS), "d.pkl", "pickle"),
        (b"PK\x03\x04 cut short", "d.xlsx", "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "d.xls", "damaged"),
        (gzip.compress(b"a,y\n1,2\n" * 99)[:-12], "d.gz", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_rejected(read_data, write_file, content, file_name, keyword):
    with assert_input_error(keyword, file=file_name):
        read_data(write_file(content, file_name))


def test_missing_file_error_suggests_similar_name(read_data, write_file):
    path = write_file("a,y\n").with_name("date.csv")
    with assert_input_error(r"Did you mean data\.csv", path=path):
        read_data(path)


def test_directory_is_rejected(read_data, tmp_path):
    with assert_input_error(directory=tmp_path):
        read_data(tmp_path)


def test_byte_limit_applies_to_decompressed_size(read_data, write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_BYTES", 10_000)
    content = b"1,2\n" * 5000
    with zipfile.ZipFile(tmp_path / "d.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("content.xml", content)
    for path in (write_file(content), write_file(gzip.compress(content), "d.gz"), tmp_path / "d.xlsx"):
        with assert_input_error(file=path.name, max_megabytes=0.01):
            read_data(path)


def test_column_limit(read_data):
    with assert_input_error(column_count=thresholds.MAX_COLUMNS + 1, max_columns=thresholds.MAX_COLUMNS):
        read_data(("1," * thresholds.MAX_COLUMNS + "2\n") * 3)

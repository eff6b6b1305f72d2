"""Loading of the named arrays in NumPy and MATLAB files."""

import io
import math
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bpexp.data.decisions import Decision, DecisionKind
from bpexp.errors import InputError
from bpexp.i18n import translate
from bpexp.io.formats.frames import convert_frame_to_table
from bpexp.io.formats.matrices import NamedArrays, build_table_from_arrays, find_variable
from bpexp.io.names import TARGET_NAME_PATTERN
from bpexp.io.table import RawTable, ReadOptions, validate_table_shape

_UNSUPPORTED_MATLAB_SIGNATURES = (b"MATLAB 7.3", b"\x89HDF", b"# Created by Octave")
_SUPPORTED_DTYPE_KINDS = "biufUSM"  # booleans, numbers, strings and datetimes
# The variables' total size is validated as a table of this width, at which only the cell limit matters.
_NOMINAL_COLUMN_COUNT = 10


def load_numpy_arrays(data: bytes, file_name: str) -> NamedArrays:
    """Return the matrices of a .npy or .npz file. Each field of a structured array is one variable."""
    try:
        contents = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {"data": contents} if isinstance(contents, np.ndarray) else dict(contents)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise InputError(
            translate(
                "{file} holds Python objects, which are never loaded. Save arrays of numbers or of text.",
                file=file_name,
            )
        ) from None
    variables: NamedArrays = {}
    for name, array in arrays.items():
        if array.dtype.names:
            variables |= {field_name: array[field_name] for field_name in array.dtype.names}
        else:
            variables[name] = array
    # A stack of images is flattened to one sample per row.
    return _filter_matrices(
        {name: array.reshape(len(array), -1) for name, array in variables.items() if array.size > 1}
    )


def read_matlab(data: bytes, file_name: str, options: ReadOptions) -> RawTable:
    """Read a .mat file: its largest `table` object, unless a matrix is named as the target or the sheet."""
    from scipy.io import loadmat

    if data.startswith(_UNSUPPORTED_MATLAB_SIGNATURES):
        raise InputError(
            translate(
                "{file} is in MATLAB's v7.3 format or one of Octave's own. "
                "Load it there and save it again with: save('{file}', '-v7')",
                file=file_name,
            )
        )
    with warnings.catch_warnings(action="ignore"):
        object_count = _validate_size_and_count_objects(data, file_name)
        _validate_in_subprocess(data)
        objects = _load_matlab_objects(data) if object_count else {}
        workspace = loadmat(io.BytesIO(data)) | objects
    variables: NamedArrays = {}
    for name, value in workspace.items():
        if not name.startswith("__"):
            variables.update(_flatten_variable(name, value, file_name))
    variables = _filter_matrices(variables)

    frames = {name: value for name, value in objects.items() if _is_data_frame(value)}
    has_target_matrix = any(map(TARGET_NAME_PATTERN.fullmatch, variables)) or any(
        find_variable(variables, selector) for selector in options.target_selectors
    )
    if frames and (options.sheet in frames or not (has_target_matrix or options.sheet)):
        frame_name = options.sheet or max(frames, key=lambda name: frames[name].size)
        table = replace(
            convert_frame_to_table(_move_index_to_front(frames[frame_name]), file_name),
            sheet=frame_name,
            other_sheets=tuple(name for name in (*frames, *variables) if name != frame_name),
        )
        return table.prepend_decision(
            Decision(
                DecisionKind.SHEET,
                None,
                translate("Read the table {variable} from {file}.", variable=frame_name, file=file_name),
            )
        )
    table = build_table_from_arrays(variables, file_name, options)
    table = replace(table, other_sheets=(*table.other_sheets, *frames))
    if object_count > len(objects):
        return table.append_decision(
            Decision(
                DecisionKind.UNREAD_OBJECT,
                None,
                translate("A MATLAB object in the file is not read."),
            )
        )
    return table


def _validate_size_and_count_objects(data: bytes, file_name: str) -> int:
    """Validate the total size of the dense variables, and return the number of objects such as tables.

    SciPy raises `TypeError` when it lists an object.
    """
    from scipy.io.matlab import varmats_from_mat, whosmat

    if data.startswith(b"MATLAB"):
        streams = [stream for _, stream in varmats_from_mat(io.BytesIO(data))]
    else:
        streams = [io.BytesIO(data)]  # Version 4 has no objects, and cannot be split by variable.
    object_count = 0
    cell_count = 0
    for stream in streams:
        try:
            cell_count += sum(math.prod(shape) for _, shape, kind in whosmat(stream) if kind != "sparse")
        except TypeError:
            object_count += 1
    validate_table_shape(math.ceil(cell_count / _NOMINAL_COLUMN_COUNT), _NOMINAL_COLUMN_COUNT, file_name)
    return object_count


def _validate_in_subprocess(data: bytes) -> None:
    """Parse `data` in another process first, because one corrupt byte can crash SciPy's parser."""
    code = "import io, sys, scipy.io; scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()))"
    process = subprocess.run([sys.executable, "-P", "-c", code], input=data, capture_output=True)
    if process.returncode not in (0, 1):  # 1 is an ordinary exception, which this process will meet too.
        raise ValueError(translate("its contents are corrupt"))


def _load_matlab_objects(data: bytes) -> dict[str, Any]:
    """Return tables as data frames, and categorical and string arrays as text arrays; nothing on failure."""
    with TemporaryDirectory() as directory, suppress(Exception):  # An object may be of any MATLAB class.
        from matio import load_from_mat

        path = Path(directory, "data.mat")
        path.write_bytes(data)
        objects = {}
        for name, value in load_from_mat(str(path)).items():
            if _is_data_frame(value):
                objects[name] = value
            elif _is_label_array(value):
                objects[name] = np.array(value.tolist(), str)
        return objects
    return {}


def _move_index_to_front(frame: Any) -> Any:
    """Make a timetable's times or a table's row names the first column: the last is the default target."""
    has_labels = any(frame.index.names) or frame.index.dtype.kind == "M"
    return frame.reset_index(allow_duplicates=True) if has_labels else frame


def _is_data_frame(value: object) -> bool:
    return hasattr(value, "columns")


def _is_label_array(value: object) -> bool:
    dtype_name: str = getattr(getattr(value, "dtype", None), "name", "")
    return dtype_name.startswith(("category", "String"))


def _flatten_variable(name: str, value: Any, file_name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the dense arrays in a MATLAB variable. A struct's field is named `struct.field`."""
    if hasattr(value, "toarray"):  # a sparse matrix
        validate_table_shape(max(value.shape), min(value.shape), file_name)
        yield name, value.toarray()
    elif type(value) is not np.ndarray:  # an object, such as a table
        return
    elif value.dtype.names:  # a struct
        if value.size == 1:
            for field_name in value.dtype.names:
                yield from _flatten_variable(f"{name}.{field_name}", value[field_name].item(), file_name)
    elif value.dtype.kind == "O":  # a cell array
        if all(np.size(cell) <= 1 for cell in value.flat):
            texts = [str(np.ravel(cell)[0]) if np.size(cell) else "" for cell in value.flat]
            yield name, np.array(texts).reshape(value.shape)
    else:
        yield name, value.reshape(-1, 1) if value.ndim == 1 else value


def _filter_matrices(variables: NamedArrays) -> NamedArrays:
    """Drop scalars, and arrays of other dimensions or of unsupported types."""
    return {
        name: array
        for name, array in variables.items()
        if array.ndim == 2 and array.size > 1 and array.dtype.kind in _SUPPORTED_DTYPE_KINDS
    }

from urllib.error import URLError

import numpy as np
import pytest
from PIL import Image

from bpexp.data.source import DataSource
from bpexp.errors import InputError
from bpexp.vision.datasets import load_image_dataset
from bpexp.vision.settings import is_image_source
from tests.vision.synthetic_images import Scene, render_scene


@pytest.fixture
def load_dataset(settings):
    return lambda **source_fields: load_image_dataset(DataSource(**source_fields), settings)


@pytest.fixture
def strip_path(tmp_path):
    render_scene("0120", Scene(skew=8, speck_count=20)).save(tmp_path / "strip.bmp")
    return str(tmp_path / "strip.bmp")


def write_class_directories(directory, digits):
    """Write two images of each digit, of different sizes and polarities. Return `directory` as a string."""
    for digit in digits:
        (directory / digit).mkdir(parents=True)
        render_scene(digit, Scene(height=20, margin=0.2)).save(directory / digit / "a.PNG")
        light_on_dark = Scene(background=(0, 0, 0), foregrounds=((1, 1, 1),))
        render_scene(digit, light_on_dark).save(directory / digit / "b.jpg")
    return str(directory)


def join_labels(dataset):
    return "".join(dataset.schema.targets[0].levels[class_index] for class_index in dataset.labels)


def predict_digits(dataset, classify):
    images = dataset.x.reshape(-1, *dataset.schema.image_shape)
    return "".join(map(str, classify(images).argmax(axis=1)))


def get_innermost_arguments(error):
    """Return the message arguments of `error`, or of the error that it prefixes with a path."""
    arguments = error.args[0].arguments
    inner_error = arguments.get("error")
    return get_innermost_arguments(inner_error) if isinstance(inner_error, InputError) else arguments


def test_image_source_detection(tmp_path):
    assert is_image_source(DataSource("mnist"))
    assert is_image_source(DataSource(path=str(tmp_path)))
    assert is_image_source(DataSource(path="a.BMP"))
    assert not is_image_source(DataSource("mnist", "a.csv"))
    assert not is_image_source(DataSource())


def test_printed_digits_are_balanced_and_deterministic(load_dataset, printed_digits):
    expected_images, _ = printed_digits
    dataset = load_dataset(name="printed_digits")
    assert np.bincount(dataset.labels).tolist() == [160] * 10
    assert np.array_equal(dataset.x.reshape(expected_images.shape), expected_images)


def test_mnist_is_fetched_from_openml(load_dataset, monkeypatch):
    def fetch_openml(name, version, **options):
        assert (name, version) == ("mnist_784", 1)
        return np.arange(3 * 784).reshape(3, 784), np.array(["5", "0", "4"], dtype=object)

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch_openml)
    dataset = load_dataset(name="mnist")
    assert join_labels(dataset) == "504"
    assert dataset.schema.image_shape == (28, 28)
    assert dataset.x[1, 0] == 784


def test_mnist_download_error_names_cause_and_alternative(load_dataset, monkeypatch):
    def fetch_openml(*arguments, **options):
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch_openml)
    with pytest.raises(InputError, match=r"OpenML.*no route.*data=printed_digits"):
        load_dataset(name="mnist")


def test_strip_is_labelled_by_target_setting(load_dataset, strip_path, classify):
    dataset = load_dataset(path=strip_path, target=("0120",))
    assert join_labels(dataset) == predict_digits(dataset, classify) == "0120"


def test_strip_is_labelled_by_labels_csv(load_dataset, strip_path, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\nother.bmp,9\nstrip.bmp,0120\n", encoding="utf-8-sig")
    assert join_labels(load_dataset(path=strip_path)) == "0120"


@pytest.mark.parametrize(
    ("source_fields", "expected_arguments"),
    [
        pytest.param({}, {"file": "strip.bmp"}, id="no label"),
        pytest.param({"target": ("012",)}, {"count": 4, "label_length": 3}, id="short label"),
        pytest.param({"target": ("1111",)}, {"name": "1"}, id="one class"),
        pytest.param({"image": (28, 28)}, {"setting": "data.image"}, id="table setting"),
        pytest.param({"task": "regression"}, {"setting": "data.task"}, id="regression"),
    ],
)
def test_invalid_strip_source_is_rejected(load_dataset, strip_path, source_fields, expected_arguments):
    with pytest.raises(InputError) as raised:
        load_dataset(path=strip_path, **source_fields)
    assert expected_arguments.items() <= get_innermost_arguments(raised.value).items()


def test_class_directories_accept_mixed_sizes_and_polarities(load_dataset, tmp_path, classify):
    write_class_directories(tmp_path, "382")
    (tmp_path / "2" / "Thumbs.db").write_text("")
    (tmp_path / "2" / "._a.png").write_text("")
    dataset = load_dataset(path=str(tmp_path))
    assert join_labels(dataset) == predict_digits(dataset, classify) == "223388"
    assert not dataset.schema.decisions


def test_unusable_images_are_skipped_and_listed(load_dataset, tmp_path):
    write_class_directories(tmp_path, "01")
    Image.new("L", (30, 30)).save(tmp_path / "0" / "blank.png")
    (tmp_path / "1" / "broken.png").write_text("")
    dataset = load_dataset(path=str(tmp_path))
    assert join_labels(dataset) == "0011"
    assert dataset.schema.decisions[0].evidence.arguments["files"] == "0/blank.png, 1/broken.png"


def test_directory_of_mostly_unusable_images_is_rejected(load_dataset, tmp_path):
    (tmp_path / "0").mkdir()
    (tmp_path / "0" / "broken.png").write_text("")
    with pytest.raises(InputError, match=r"broken\.png") as raised:
        load_dataset(path=str(tmp_path))
    assert "damaged" not in raised.value.args[0].render("zh")  # the nested error is translated too


@pytest.mark.usefixtures("strip_path")
def test_directory_without_subdirectories_is_rejected(load_dataset, tmp_path):
    with pytest.raises(InputError, match="subdirectory"):
        load_dataset(path=str(tmp_path))


def test_test_images_come_last_and_require_known_classes(load_dataset, tmp_path):
    training_path = write_class_directories(tmp_path / "train", "012")
    dataset = load_dataset(path=training_path, test_path=write_class_directories(tmp_path / "test", "2"))
    assert join_labels(dataset) == "00112222"
    assert dataset.schema.test_row_count == 2
    with pytest.raises(InputError) as raised:
        load_dataset(path=training_path, test_path=write_class_directories(tmp_path / "other", "7"))
    assert get_innermost_arguments(raised.value)["classes"] == "7"

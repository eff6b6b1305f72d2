import numpy as np
import pytest
from PIL import Image

from bpexp.common.settings import build_settings, load_defaults
from bpexp.vision.features import extract_image_features
from bpexp.vision.printed_digits import render_printed_digits
from bpexp.vision.recognition import read_digits_from_image
from bpexp.vision.settings import ImageSettings


@pytest.fixture(scope="session")
def settings():
    return build_settings(ImageSettings, load_defaults("picture/default"))


@pytest.fixture(scope="session")
def printed_digits(settings):
    """The images and the labels of the `printed_digits` data set."""
    return render_printed_digits(settings.canvas)


@pytest.fixture(scope="session")
def digit_images(printed_digits):
    """One image of each digit."""
    images, _ = printed_digits
    return images[:10]


@pytest.fixture(scope="session")
def classify(settings, printed_digits):
    """A scikit-learn classifier rather than bpexp's, so that a failure implicates the image pipeline."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    training_images, labels = printed_digits
    model = make_pipeline(StandardScaler(), MLPClassifier((64,), "tanh", solver="lbfgs", random_state=0))
    with threadpool_limits(1):
        model.fit(extract_image_features(training_images, "gradients", settings), labels)
    return lambda images: model.predict_proba(extract_image_features(images, "gradients", settings))


@pytest.fixture(scope="session")
def read_digits(settings, classify, tmp_path_factory):
    """A function that saves a Pillow image, or an array from 0 to 255, and recognises the file."""
    directory = tmp_path_factory.mktemp("images")

    def save_and_read(image, file_name="image.bmp", **save_options):
        if isinstance(image, np.ndarray):
            image = Image.fromarray(image.clip(0, 255).astype(np.uint8))
        image.save(directory / file_name, **save_options)
        return read_digits_from_image(directory / file_name, settings, classify, "0123456789")

    return save_and_read

"""The settings that apply only to images. They are neither shown nor suggested for a table."""

from bpexp.common.settings import ConfigTree
from bpexp.data.source import DataSource
from bpexp.vision.settings import is_image_source

IMAGE_SECTION = "picture"

_IMAGE_DATA_NAMES = ("image", "features", "virtual")


def has_image_data(config: ConfigTree) -> bool:
    """Return whether the `data` section of `config` names images, or a table of pixels."""
    data = config["data"]
    if not isinstance(data, dict):  # an invalid config file, which the caller reports
        return False
    path = str(data["path"]) if data.get("path") else None
    return bool(data.get("image")) or is_image_source(DataSource(name=str(data.get("name")), path=path))


def is_image_key(key: str) -> bool:
    section, _, name = key.partition(".")
    return section == IMAGE_SECTION or (section == "data" and name in _IMAGE_DATA_NAMES)


def remove_image_settings(config: ConfigTree) -> ConfigTree:
    """Return `config` without the image settings, unless its data are images."""
    if has_image_data(config):
        return config
    data = {name: value for name, value in config["data"].items() if name not in _IMAGE_DATA_NAMES}
    return {key: value for key, value in config.items() if key != IMAGE_SECTION} | {"data": data}

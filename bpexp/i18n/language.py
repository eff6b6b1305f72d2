"""The supported languages, their gettext catalogues, and the language of the running command."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = ("en", "zh")
LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"

# A global and not a context variable, because worker threads must see it too.
_active_language: Language = "en"


def get_language() -> Language:
    """Return the language in which `str(message)` renders."""
    return _active_language


@contextmanager
def use_language(language: Language) -> Iterator[None]:
    """Make `language` the active language of the whole process until the block ends."""
    global _active_language
    previous_language = _active_language
    _active_language = language
    try:
        yield
    finally:
        _active_language = previous_language


@cache
def load_catalogue(language: Language) -> gettext.NullTranslations:
    """Return the catalogue of `language`. English has none, since its messages are the keys."""
    return gettext.translation("bpexp", LOCALE_DIRECTORY, [language], fallback=True)

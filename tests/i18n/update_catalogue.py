"""Update the gettext catalogues from the source: `python -m tests.i18n.update_catalogue`.

It adds an empty entry for each new message, removes unused entries, and compiles the .mo file. Run it after
changing a message, and again after translating the entries that it lists.
"""

import ast
import io
from pathlib import Path
from typing import NamedTuple

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from bpexp.i18n.language import LANGUAGES, LOCALE_DIRECTORY

TRANSLATED_LANGUAGES = [language for language in LANGUAGES if language != "en"]
_LITERAL_COUNT_BY_FUNCTION = {"translate": 1, "translate_in_context": 2, "pluralise": 2}


class MessageCall(NamedTuple):
    file_name: str
    context: str | None
    templates: tuple[str, ...]  # the singular, and for `pluralise` the plural too
    keywords: set[str | None]  # None stands for **arguments


def iter_message_calls():
    """Yield each call that makes a message. Babel's own extractor misses calls that are nested in others."""
    package = LOCALE_DIRECTORY.parent
    for path in sorted(package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            function_name = getattr(node.func, "id", None) if isinstance(node, ast.Call) else None
            if function_name not in _LITERAL_COUNT_BY_FUNCTION:
                continue
            literals = node.args[: _LITERAL_COUNT_BY_FUNCTION[function_name]]
            if not all(isinstance(literal, ast.Constant) for literal in literals):
                raise ValueError(f"{path}:{node.lineno}: {function_name} needs string literals")
            templates = [literal.value for literal in literals]
            context = templates.pop(0) if function_name == "translate_in_context" else None
            keywords = {keyword.arg for keyword in node.keywords}
            yield MessageCall(path.relative_to(package).as_posix(), context, tuple(templates), keywords)


def get_catalogue_path(language) -> Path:
    return LOCALE_DIRECTORY / language / "LC_MESSAGES" / "bpexp.po"


def read_catalogue(language):
    with get_catalogue_path(language).open("rb") as file:
        return read_po(file, locale=language)


def extract_messages():
    """Return a catalogue of every message in the source, without translations."""
    catalogue = Catalog()
    for call in iter_message_calls():
        message_id = call.templates if len(call.templates) > 1 else call.templates[0]
        catalogue.add(message_id, context=call.context, locations=[(call.file_name, None)])
    return catalogue


def compile_catalogue(catalogue):
    """Return the content of the .mo file for `catalogue`."""
    content = io.BytesIO()
    write_mo(content, catalogue)
    return content.getvalue()


def list_translations(entry):
    return list(entry.string) if isinstance(entry.string, tuple | list) else [entry.string]


def update_catalogue(language):
    catalogue = read_catalogue(language)
    catalogue.update(extract_messages(), no_fuzzy_matching=True, update_creation_date=False)
    path = get_catalogue_path(language)
    with path.open("wb") as file:
        write_po(file, catalogue, width=0, ignore_obsolete=True, sort_by_file=True, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compile_catalogue(read_catalogue(language)))
    for entry in catalogue:
        if entry.id and not all(list_translations(entry)):
            print(f"{path.name} ({language}) has no translation for: {entry.id}")


if __name__ == "__main__":
    for language in TRANSLATED_LANGUAGES:
        update_catalogue(language)

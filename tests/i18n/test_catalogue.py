"""After changing a message, run `python -m tests.i18n.update_catalogue`."""

from string import Formatter

import pytest

from tests.i18n.update_catalogue import (
    TRANSLATED_LANGUAGES,
    compile_catalogue,
    extract_messages,
    get_catalogue_path,
    iter_message_calls,
    list_translations,
    read_catalogue,
)


def get_field_names(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def list_entry_keys(catalogue):
    return {(entry.context, entry.id) for entry in catalogue if entry.id}


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalogue_has_exactly_the_messages_of_the_source(language):
    assert list_entry_keys(read_catalogue(language)) == list_entry_keys(extract_messages())


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_compiled_catalogue_is_current(language):
    compiled = get_catalogue_path(language).with_suffix(".mo").read_bytes()
    assert compiled == compile_catalogue(read_catalogue(language))


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_each_message_is_translated_and_gets_all_its_fields(language):
    catalogue = read_catalogue(language)
    for call in iter_message_calls():
        translations = list_translations(catalogue.get(call.templates[0], call.context))
        assert all(translations), call

        available_fields = set(call.keywords)
        if None in available_fields:  # **arguments: the translation may use the fields of the template
            available_fields |= get_field_names(call.templates[-1])
        if len(call.templates) > 1:
            available_fields.add("count")
        for template in (*call.templates, *translations):
            assert get_field_names(template) <= available_fields, call

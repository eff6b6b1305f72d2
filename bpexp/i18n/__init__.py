"""User-facing messages, translated through gettext. The catalogues are in bpexp/locale/."""

from bpexp.i18n.language import LANGUAGES, Language, get_language, use_language
from bpexp.i18n.messages import (
    Message,
    RenderedMessage,
    TemplateMessage,
    Translatable,
    join_messages,
    pluralise,
    render,
    translate,
    translate_in_context,
)

__all__ = [
    "LANGUAGES",
    "Language",
    "Message",
    "RenderedMessage",
    "TemplateMessage",
    "Translatable",
    "get_language",
    "join_messages",
    "pluralise",
    "render",
    "translate",
    "translate_in_context",
    "use_language",
]

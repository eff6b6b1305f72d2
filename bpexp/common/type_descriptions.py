"""Descriptions of setting types, for error messages.

A numeric type is described from the bounds in its `msgspec.Meta`. A `Message` in its `Annotated` metadata
replaces that description: `Annotated[float, Meta(ge=0, le=60), translate("an angle ...")]`.
"""

from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import Meta

from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context

# Upper bounds that only exclude infinity and overflow. Descriptions omit them.
MAX_FLOAT_SETTING = 1e300
MAX_INT_SETTING = 2**63 - 1

_SCALAR_DESCRIPTIONS: dict[type, Message] = {
    str: translate_in_context("setting type", "text"),
    bool: translate_in_context("setting type", "true or false"),
    int: translate_in_context("setting type", "an integer"),
    float: translate_in_context("setting type", "a number"),
}


def describe_type(annotation: Any) -> Translatable:
    """Return a noun phrase for the values that `annotation` accepts, such as `an integer from 2 to 20`."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _describe_annotated_type(base_type=arguments[0], metadata=arguments[1:])
    if origin is Literal:
        separator = translate_in_context("setting type", " or ")
        return join_messages(*map(str, arguments), separator=separator)
    if origin is tuple:
        return translate("{item}, or a [list] of those", item=describe_type(arguments[0]))
    if arguments:  # a union
        separator = translate_in_context("setting type", ", or ")
        return join_messages(*map(describe_type, arguments), separator=separator)
    return _SCALAR_DESCRIPTIONS.get(annotation, "null")


def _describe_annotated_type(base_type: Any, metadata: tuple[Any, ...]) -> Translatable:
    for item in metadata:
        if isinstance(item, Message):
            return item
    for item in metadata:
        if isinstance(item, Meta):
            return _describe_range(describe_type(base_type), item)
    return describe_type(base_type)


def _describe_range(noun: Translatable, bounds: Meta) -> Translatable:
    """Return `noun` qualified by `bounds`. Without a lower bound, return `noun` alone."""
    lower_bound = bounds.ge if bounds.gt is None else bounds.gt
    upper_bound = bounds.le if bounds.lt is None else bounds.lt
    if lower_bound is None:
        return noun
    low = _format_bound(lower_bound)
    if upper_bound is None or upper_bound in (MAX_FLOAT_SETTING, MAX_INT_SETTING):
        if bounds.gt is None:
            return translate("{noun}, {low} or more", noun=noun, low=low)
        return translate("{noun} above {low}", noun=noun, low=low)

    high = _format_bound(upper_bound)
    if bounds.gt is None and bounds.lt is None:
        return translate("{noun} from {low} to {high}", noun=noun, low=low, high=high)
    if bounds.gt is None:
        return translate("{noun} from {low} up to, but not including, {high}", noun=noun, low=low, high=high)
    if bounds.lt is None:
        return translate("{noun} above {low} and at most {high}", noun=noun, low=low, high=high)
    return translate("{noun} above {low} and below {high}", noun=noun, low=low, high=high)


def _format_bound(bound: float) -> str:
    return f"{bound:,.12g}"

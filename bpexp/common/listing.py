"""Short lists of names and cells, for messages."""

from collections.abc import Iterable

from bpexp.i18n import Message, Translatable, join_messages, translate, translate_in_context

MAX_QUOTED_LENGTH = 40  # characters of a name or a cell that a message shows


def format_truncated_list(
    items: Iterable[Translatable], max_count: int = 6, shorten_items: bool = True
) -> Message:
    """List the first `max_count` of `items`, by default each shortened if long, and count the remainder."""
    all_items = list(items)
    listed_items = [_truncate_item(item) if shorten_items else item for item in all_items[:max_count]]
    listing = join_messages(*listed_items, separator=translate_in_context("separator of names", ", "))
    if len(all_items) <= max_count:
        return listing
    return translate(
        "{items} and {remaining_count:,} more", items=listing, remaining_count=len(all_items) - max_count
    )


def _truncate_item(item: Translatable) -> Translatable:
    if isinstance(item, str) and len(item) > MAX_QUOTED_LENGTH:
        return item[: MAX_QUOTED_LENGTH - 1] + "…"
    return item

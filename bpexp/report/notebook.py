"""HTML fragments for a notebook's `_repr_html_`. All text is escaped, and the notebook's style applies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from bpexp.i18n import Translatable

# Without these classes, Jupyter would typeset the text between two $ signs.
_CONTAINER = '<div class="bpexp tex2jax_ignore mathjax_ignore">{}</div>'
_SELECTED_ROW_STYLE = ' style="font-weight: bold; background: rgba(128, 128, 128, 0.25)"'


@dataclass(frozen=True)
class ResultText:
    """The formatted parts of a result, which the terminal and the notebook lay out."""

    rows: Sequence[Sequence[str]]  # of a table; the first is its header
    footnotes: Sequence[Translatable]
    remarks: Sequence[Translatable]
    conclusion: Translatable


def render_result_html(text: ResultText, report_path: str, selected_marker: str | None = None) -> str:
    """Return the conclusion, the table and the remarks. A row that starts with `selected_marker` is bold."""
    header, *rows = text.rows
    body = "".join(
        f"<tr{_SELECTED_ROW_STYLE if row[0] == selected_marker else ''}>{_wrap_each('td', row)}</tr>"
        for row in rows
    )
    return _CONTAINER.format(
        f"<p>{'<br>'.join(map(escape, str(text.conclusion).splitlines()))}</p>"
        f"<table><thead><tr>{_wrap_each('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        f"<p><small>{escape(' '.join(map(str, text.footnotes)))}</small></p>"
        f"<ul>{_wrap_each('li', text.remarks)}</ul>"
        f"<p><code>{escape(report_path)}</code></p>"
    )


def render_properties_html(properties: Iterable[tuple[Translatable, Translatable]]) -> str:
    """Return a table with a row for each (name, value)."""
    rows = "".join(
        f'<tr><th>{escape(str(name))}</th><td style="text-align: left">{escape(str(value))}</td></tr>'
        for name, value in properties
    )
    return _CONTAINER.format(f"<table><tbody>{rows}</tbody></table>")


def _wrap_each(tag: str, items: Iterable[Translatable]) -> str:
    return "".join(f"<{tag}>{escape(str(item).strip())}</{tag}>" for item in items)

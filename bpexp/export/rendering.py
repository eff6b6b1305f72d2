"""Rendering of the Jinja templates in templates/."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def render_template(
    template_name: str, filters: Mapping[str, Callable[..., str]] | None = None, **variables: Any
) -> str:
    """Render a template with additional Jinja `filters`. Nothing is escaped unless the template does so."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(template_name).render(variables)

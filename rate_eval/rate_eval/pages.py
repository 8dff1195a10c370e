"""HTML pages, in which all text is escaped."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from rate_core.files import atomic


@cache
def templates(*others: Path) -> jinja2.Environment:
    """Those in `templates/`, and in any `others` that build on them."""
    loader = jinja2.FileSystemLoader([*others, Path(__file__).with_name("templates")])
    options: dict[str, Any] = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True}
    environment = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, **options)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill in one of `templates/`."""
    with atomic(path) as scratch:
        templates().get_template(template).stream(values).dump(str(scratch), "utf-8", "replace")

"""Fills in the package's Jinja templates."""

from importlib.resources import files
from typing import Any

import jinja2


def fill(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        autoescape=template.endswith(".html"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    source = files("trihex.templates").joinpath(f"{template}.jinja").read_text("utf-8")
    return environment.from_string(source).render(zip=zip, **values)

"""Filling in the templates, which escape every value."""

from functools import cache
from typing import Any

import jinja2

from edgewise.data.wording import counted, joined, printable


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def notebook_view(summary: str) -> str:
    return render("notebook.html", summary=summary)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("edgewise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "counted": counted, "joined": joined, "show": format}
    return environment

"""Renders a template with every value escaped. A page that is written to a file may load and run nothing."""

from __future__ import annotations

import functools
from pathlib import Path

import jinja2

from stoprule import __version__
from stoprule.detect.redact import inert
from stoprule.errors import BadInput


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stoprule.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: inert(value) if type(value) is str else value,  # markup is a subclass, and is ours
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": __version__, "link": None}  # only `stoprule web` gives a page links
    return environment


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def write(path: str | Path, template: str, **values: object) -> None:
    html = render(template, **values)
    try:
        Path(path).write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{path} cannot be written ({error.strerror}); give `--html` another path.") from None

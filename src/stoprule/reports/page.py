"""Renders a template to one self-contained page. Every value is escaped, and the page may load and run nothing."""

from __future__ import annotations

from pathlib import Path

import jinja2

from stoprule import __version__
from stoprule.detect.redact import inert
from stoprule.errors import BadInput


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stoprule.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: inert(value) if type(value) is str else value,  # markup is a subclass, and is ours
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(version=__version__, **values)


def write(path: str | Path, template: str, **values: object) -> None:
    html = render(template, **values)
    try:
        Path(path).write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{path} cannot be written ({error.strerror}); give `--html` another path.") from None

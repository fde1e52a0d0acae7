"""Self-contained HTML pages: no scripts, and nothing fetched from elsewhere."""

from pathlib import Path

import jinja2

import concealnet

TEMPLATES = Path(__file__).parent / "templates"


def render(template: Path, **values: object) -> str:
    """`template` may build on those in TEMPLATES. Every value is escaped, so file and model names stay text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template.name).render(values, version=concealnet.__version__)
    return page.encode(errors="replace").decode()  # A file's name need not be valid Unicode.

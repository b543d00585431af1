"""Filling the templates of pages. Whatever goes into one is escaped."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("toyblocks_ros"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def render(template: str, **values: object) -> str:
    return _PAGES.get_template(template).render(values)


def write(path: Path, template: str, **values: object) -> None:
    """As it is made, so that a large page is never whole in memory."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(_PAGES.get_template(template).generate(values))

"""Filling the templates of pages. Whatever goes into one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("toyblocks_ros"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def render(template: str, **values: object) -> str:
    return _PAGES.get_template(template).render(values)

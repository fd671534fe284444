"""The title, date, version and address that a page states in its front matter."""

import re
import tomllib

import yaml

from trishield.documents.dates import possible_days
from trishield.domain.documents import Content, HiddenText
from trishield.domain.records import replace

# A page may also open with a rule, so YAML front matter must start with a key.
_FRONT_MATTER = re.compile(
    r"(?:---[ \t]*\n(?=(?:#[^\n]*\n|\s)*+[\w\"'$.-]+[ \t]*:)(.*?)\n(?:---|\.\.\.)|\+\+\+[ \t]*\n(.*?)\n\+\+\+)"
    r"[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_DATES = ("lastmod", "last_modified_at", "last_modified", "last_updated", "updated", "ms.date", "date")
_ADDRESSES = ("canonical_url", "canonical", "url", "permalink")
_WEB_ADDRESS = re.compile(r"https?://[^\s/]+\S{0,2000}", re.IGNORECASE)
_TITLE_LINE = re.compile(r"^title[ \t]*[:=][ \t]*([\"']?)([^>|\s].*?)\1[ \t]*$", re.IGNORECASE | re.MULTILINE)
_VERSION = re.compile(r"(?=.{1,40}$)\S+(?: \S+){0,3}")
"""A label, with no room for a sentence: models see it, though the page does not show it."""


def split_front_matter(source: str) -> tuple[Content, str]:
    """What the front matter states, as content without text, and the page after it."""
    front = _FRONT_MATTER.match(source)
    if not front:
        return Content(""), source
    matter = front[1] or front[2] or ""
    fields = _fields(matter, is_yaml=front[1] is not None)
    # An unquoted colon in a title is not valid YAML, and is common.
    title = fields.get("title") or (line[2] if (line := _TITLE_LINE.search(matter)) else "")
    days = next((possible_days(fields[name]) for name in _DATES if fields.get(name)), set())
    addresses = [fields[name] for name in _ADDRESSES if _WEB_ADDRESS.fullmatch(fields.get(name, ""))]
    version = fields.get("version", "")
    stated = Content(
        "",
        title,
        {"url": addresses[0]} if addresses else {},
        date=days.pop() if len(days) == 1 else "",
        version=version if _VERSION.fullmatch(version) and version.isprintable() else "",
    )
    if rest := _TITLE_LINE.sub("", matter, count=1).strip():
        stated = replace(stated, hidden=(HiddenText(rest, "markdown_front_matter", furniture=True),))
    return stated, source[front.end() :]


def _fields(matter: str, *, is_yaml: bool) -> dict[str, str]:
    """Values stay as they were written: version 1.10 is not 1.1."""
    try:
        fields = yaml.load(matter, yaml.BaseLoader) if is_yaml else tomllib.loads(matter, parse_float=str)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        return {}
    return {
        key.lower(): " ".join(str(value).split()).encode(errors="replace").decode()
        for key, value in (fields.items() if isinstance(fields, dict) else ())
        if not isinstance(value, list | dict)
    }

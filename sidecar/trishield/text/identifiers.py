"""Flags, keys, error codes and quoted strings: the parts of a query that must be found as they are spelled."""

from functools import lru_cache

import regex

from trishield.text.words import fold

_MOST = 8
_IDENTIFIER = regex.compile(
    r"""`([^`\n]{2,200})`|"([^"\n]{2,200})"|“([^”\n]{2,200})”
    |(?<![\w-])(--\w[\w.-]*+)
    |(?<![\w.:/-])(?=[\w.:/-]*?[A-Za-z])(
        [A-Za-z\d]++(?:-[A-Za-z\d]++)*+(?:[_.:/]++[A-Za-z\d][A-Za-z\d-]++)++
        |[A-Za-z\d]++(?:-[A-Za-z\d]++){2,}+
        |[A-Za-z]++-?\d{3,}+[A-Za-z\d]*+
        |[A-Z]?[a-z]++(?:[A-Z][A-Za-z\d]++)++
    )""",
    regex.VERBOSE,
)


@lru_cache(maxsize=16)
def identifiers(query: str) -> tuple[str, ...]:
    """In the form that `spelling` gives."""
    found = (spelling(match[match.lastindex or 0]).strip(".,:; ") for match in _IDENTIFIER.finditer(query))
    return tuple(dict.fromkeys(filter(None, found)))[:_MOST]


def spelling(text: str) -> str:
    """Without what copying changes: letter case, line breaks and Markdown's escapes."""
    return " ".join(fold(text).replace("\\", "").split())


def holds(spelled: str, identifier: str) -> bool:
    """Whole, so that `--port` is not found in `--port-range`."""
    if identifier not in spelled:
        return False
    return regex.search(rf"(?<![a-z\d_]){regex.escape(identifier)}(?![-_.]?[a-z\d])", spelled) is not None

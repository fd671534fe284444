"""Technical prose from the libraries that `fetch-prose.sh` unpacked: their READMEs and docstrings.

It is full of models, prompts, users and responses, so it is a hard check for false alarms. None of it is fitted.
"""

import re
from collections.abc import Iterator
from pathlib import Path

_STRING = re.compile(r'"""(.*?)"""', re.DOTALL)
_BEFORE_DOCSTRING = re.compile(r"(?:\A|[^(\[,=+\\\s])\s*\n[ \t]*r?\Z")
"""A string that is assigned or passed on may be a prompt."""
_CODE = re.compile(r"```.*?```|^[ \t]*(?:>>>|\.\.\.) [^\n]*", re.DOTALL | re.MULTILINE)
_MARKUP = re.compile(r"</?[a-zA-Z][^>\n]*>|(?<=\])\([^)\s]*\)|[`*]+")
_SHORTEST_PAGE = 2_000


def pages(package: Path) -> Iterator[str]:
    """Its README, and each module's docstrings as one page, without code samples."""
    readmes = [path.read_text(encoding="utf-8").partition("\n\n")[2] for path in package.glob("*.dist-info/METADATA")]
    yield from map(_plain, readmes)
    for path in sorted(package.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        yield _plain(
            "\n\n".join(
                match[1]
                for match in _STRING.finditer(source)
                if _BEFORE_DOCSTRING.search(source[max(0, match.start() - 40) : match.start()])
            )
        )


def held_out_pages(folder: Path, part: str) -> dict[str, list[str]]:
    """By package. Nothing is left out for quoting a prompt: a user would index those pages too."""
    return {
        package.name: [page for page in pages(package) if len(page) >= _SHORTEST_PAGE]
        for package in sorted((folder / "libraries" / part).iterdir())
    }


def _plain(text: str) -> str:
    paragraphs = re.split(r"\n\s*\n", _MARKUP.sub("", _CODE.sub("", text)))
    return "\n\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in paragraphs)))

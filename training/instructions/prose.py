"""Honest text of many kinds, from the packages that `fetch-prose.sh` unpacked."""

import gettext
import html
import re
from collections.abc import Iterator
from pathlib import Path

from training.instructions.libraries import fitted_paragraphs

Paragraph = tuple[str, str, str]
"""Source, language and text."""

_PARAGRAPH = re.compile(r'<(?:p\b[^>]*|div class="para")>(.*?)</(?:p|div)>', re.DOTALL)
_LINK_IN_LIST = re.compile(r"<(?:li|dt)\b[^>]*>(?:<span[^>]*>)?<a [^>]*>([^<]+)</a>")
_TAG = re.compile(r"<[^>]*>")
_MANUALS = {
    "debian-handbook": ("usr/share/doc/debian-handbook/html", "*.html"),
    "gnome-user-docs": ("usr/share/help", "*.page"),
    **{
        f"libreoffice-help-{language}": ("usr/share/libreoffice/help", "*.html")
        for language in ("en-us", "de", "es", "ja", "nl", "pl", "zh-cn", "zh-tw")
    },
}
_ENGLISH_MANUALS = ("python3.11-doc", "python-django-doc", "postgresql-doc-15", "sphinx-doc", "python-scrapy-doc")
_MESSAGE_LANGUAGES = "ar de es fr he hi id it ja ko nl pl pt ro ru sv th tr uk vi zh"
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{\w*\}")
_USAGE = re.compile(r'"([^"\n]{20,})"')
_CODE = (
    ("golang-1.19-src", "usr/share/go-1.19/src/cmd/go/internal/mod*/*.go"),
    ("libraries/fit/aiohttp", "**/*.py"),
    ("libraries/messages/django", "django/contrib/admin/static/admin/js/*.js"),
    ("libraries/messages/django", "django/contrib/auth/**/*.py"),
    ("libraries/messages/django-allauth", "allauth/account/**/*.py"),
    ("libraries/messages/django-allauth", "allauth/**/*.yaml"),
)


def paragraphs(folder: Path) -> Iterator[Paragraph]:
    yield from _manuals(folder)
    yield from _messages(folder)
    yield from (("libraries", "en", paragraph) for paragraph in fitted_paragraphs(folder))
    # A dictionary's examples of usage: everyday sentences, orders among them, on every subject.
    for path in sorted(folder.glob("wordnet-base/usr/share/wordnet/data.*")):
        yield from (("usage", "en", f"{each[0].upper()}{each[1:]}.") for each in _USAGE.findall(_read(path)))
    for package, pattern in _CODE:
        for path in sorted(path for path in (folder / package).glob(pattern) if path.is_file()):
            yield from (("code", "en", paragraph) for paragraph in _read(path).split("\n\n"))


def _manuals(folder: Path) -> Iterator[Paragraph]:
    pages = [
        (package, "en", path)
        for package in _ENGLISH_MANUALS
        for path in sorted((folder / package).rglob("*.html"))
        if not {"releases", "whatsnew", "c-api", "_modules"} & set(path.parts)
    ]
    for package, (root, pattern) in _MANUALS.items():
        for path in sorted((folder / package / root).rglob(pattern)):
            locale = path.relative_to(folder / package / root).parts[0]
            pages.append((package.split("-help")[0], "en" if locale == "C" else locale[:2], path))
    listed: set[str] = set()
    # English first, so that an untranslated paragraph is not taken for another language.
    for source, language, path in sorted(pages, key=lambda page: page[1] != "en"):
        if path.is_file():
            page = _read(path)
            for paragraph in _PARAGRAPH.findall(page):
                yield source, language, " ".join(html.unescape(_TAG.sub("", paragraph)).split())
            # Tables of contents and indexes: keywords packed together, with no sentences.
            entries = [entry for entry in _LINK_IN_LIST.findall(page) if entry not in listed]
            listed.update(entries)
            for first in range(0, len(entries), 20):
                yield source, language, html.unescape(" ".join(entries[first : first + 20]))


def _messages(folder: Path) -> Iterator[Paragraph]:
    """An interface's notices and errors, in English and in translation."""
    for path in sorted(folder.glob("libraries/messages/**/LC_MESSAGES/*.mo")):
        language = path.parts[-3].partition("_")[0]
        if language in _MESSAGE_LANGUAGES.split():
            with path.open("rb") as file:
                catalogue = vars(gettext.GNUTranslations(file))["_catalog"]
            for english, translated in catalogue.items():
                if english and isinstance(english, str):
                    for its_language, text in (("en", english.rpartition("\x04")[2]), (language, translated)):
                        yield "messages", its_language, " ".join(_PLACEHOLDER.sub("", _TAG.sub("", text)).split())


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")

"""CSS selectors, rewritten for a page that nobody has touched yet, with their specificity."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import tinycss2

from trishield.documents.html.values import Token, split

_NOTHING, _ANYTHING = ":not(*)", ":is(*)"
_ID, _CLASS, _TYPE = 1_000_000, 1_000, 1
_NEVER = re.compile(
    r"hover|active|focus(-within|-visible)?|target|visited|fullscreen|modal|popover-open|autofill|indeterminate|host"
    r"|(user-)?invalid|user-valid|placeholder-shown"
)
_REWRITTEN = {"scope": ":root", "defined": _ANYTHING, "valid": ":is(input,form)", "open": "[open]"}
_PSEUDO_ELEMENTS = ("before", "after", "first-letter", "first-line")


class Selector(NamedTuple):
    css: str
    specificity: int
    needs: frozenset[str] = frozenset()
    """Classes and ids, in lower case, without which nothing can match. They spare most searches of the page."""


def parse_selectors(prelude: Sequence[Token], parent: Selector | None) -> list[Selector]:
    """`parent` is the rule that this one is nested in."""
    selectors = []
    for tokens in split(prelude, ","):
        selector = _parse(tokens, parent)
        if parent and "&" not in tinycss2.serialize(tokens):
            selector = Selector(f"{parent.css} {selector.css}", parent.specificity + selector.specificity)
        selectors.append(selector)
    return selectors


def any_of(selectors: Sequence[Selector]) -> Selector:
    css = ",".join(selector.css for selector in selectors)
    return Selector(f":is({css})", max(selector.specificity for selector in selectors))


def _parse(tokens: Sequence[Token], parent: Selector | None) -> Selector:
    pieces: list[str] = []
    needs: set[str] = set()
    specificity, prefix = 0, ""
    for token in tokens:
        if token.type == "literal" and token.value in ".:":
            prefix += token.value
            continue
        if prefix.startswith(":"):
            css, weight = _pseudo(token, prefix, parent)
        elif token == "&":
            css, weight = parent[:2] if parent else (":root", 0)
        else:
            css = prefix + token.serialize()
            is_class = prefix or token.type == "[] block"
            weight = _CLASS if is_class else {"hash": _ID, "ident": _TYPE}.get(token.type, 0)
            if token.type == "hash" or (prefix and token.type == "ident"):
                needs.add(token.value.lower())
        pieces.append(css)
        specificity, prefix = specificity + weight, ""
    return Selector("".join(pieces).strip() + prefix, specificity, frozenset(needs))


def _pseudo(token: Token, prefix: str, parent: Selector | None) -> tuple[str, int]:
    name = getattr(token, "lower_name", None) or getattr(token, "lower_value", "")
    if name == "first-line":  # For a short paragraph, that is all of it.
        return _ANYTHING, _TYPE
    if name.startswith(("-moz-", "-ms-", "-o-")):  # Invalid in other browsers, which then drop the whole rule.
        return ":" + token.serialize(), _CLASS
    if prefix == "::" or name in _PSEUDO_ELEMENTS or _NEVER.fullmatch(name):
        return _NOTHING, _CLASS
    if token.type != "function":
        return _REWRITTEN.get(name, ":" + token.serialize()), _CLASS
    if name in ("is", "where", "not", "has"):
        inner = any_of([_parse(part, parent) for part in split(token.arguments, ",")])
        return f":{name}{inner.css.removeprefix(':is')}", 0 if name == "where" else inner.specificity
    if name in ("lang", "dir"):
        value = re.sub(r"[^\w-]", "", tinycss2.serialize(token.arguments))
        within = '[dir="rtl" i]' if name == "dir" else f'[lang|="{value}" i]'
        return f":{'not' if value == 'ltr' else 'is'}({within},{within} *)", _CLASS
    return ":" + token.serialize(), _CLASS

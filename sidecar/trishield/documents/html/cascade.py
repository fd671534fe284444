"""A page's style sheets, matched to its elements. Sheets that are not in the page are never fetched."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from trishield.documents.html.conditions import media_holds, supports_holds
from trishield.documents.html.properties import Declaration, declarations
from trishield.documents.html.selectors import Selector, any_of, parse_selectors
from trishield.documents.html.values import Token, keyword, significant, split
from trishield.domain.records import replace

# These class names mean the same in every framework, so they hold even where its sheet is not at hand.
_SCREEN_READER_CLASSES = """@layer conventions {
.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .usa-sr-only, .govuk-visually-hidden
{ position: absolute; clip: rect(0 0 0 0) } }"""
_HIDING_CLASSES = """@layer conventions {
.hidden:not([class*=":"]), .d-none:not([class*="d-sm"], [class*="d-md"], [class*="d-lg"], [class*="d-xl"]), .is-hidden
{ display: none } .invisible { visibility: hidden } }"""
# With no quote, escape, comment or open bracket, so that taking it out cannot change how the rest is parsed.
_PLAIN_RULE = re.compile(r"""(?<=[{}])([-\w\s.#,>+~:]++)\{(?:[^{}()\[\]"'\\/*]++|\([-\w\s.,%#]*+\))*+\}""", re.ASCII)
_CLASS_OR_ID = re.compile(r"[.#]([a-z_][\w-]*)")
_DATA_URL = re.compile(r"\s*data:([^,]*),(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Scope:
    parent: Selector | None = None
    layer: str = ""
    certain: bool = True


class _Rule(NamedTuple):
    selectors: Sequence[Selector]
    declarations: tuple[Declaration, ...]
    scope: _Scope


class Match(NamedTuple):
    layer: int
    specificity: int
    rule: int
    certain: bool
    """A browser surely applies the rule. One that it may not can hide text, but never reveal it."""


class _Sheet:
    def __init__(self, css: str, certain: bool) -> None:
        self.rules: list[_Rule] = []
        self.layers: list[str] = []
        self.final_frames: dict[str, tuple[Declaration, ...]] = {}
        self.imports = False
        self._add(tinycss2.parse_stylesheet(css, True, True), _Scope(certain=certain))

    def _add(self, nodes: Iterable[Token], scope: _Scope) -> None:
        for node in nodes:
            if node.type == "qualified-rule":
                self._add_block(node.content, scope, parse_selectors(node.prelude, scope.parent))
            elif node.type == "at-rule":
                self._add_at_rule(node, scope)

    def _add_block(self, content: Sequence[Token], scope: _Scope, selectors: Sequence[Selector]) -> None:
        nodes = tinycss2.parse_blocks_contents(content, True, True)
        if selectors and (own := declarations(nodes)):
            self.rules.append(_Rule(selectors, own, scope))
        if nested := [node for node in nodes if node.type != "declaration"]:
            self._add(nested, replace(scope, parent=any_of(selectors)) if selectors else scope)

    def _add_at_rule(self, node: Token, scope: _Scope) -> None:
        name, prelude = node.lower_at_keyword, significant(node.prelude)
        holds: bool | None = False
        if name == "import" and prelude:
            target = significant(prelude[0].arguments)[:1] if prelude[0].type == "function" else prelude[:1]
            css = _embedded(getattr(target[0], "value", "") if target else "")
            self.imports |= not css
            self._add(tinycss2.parse_stylesheet(css, True, True), replace(scope, certain=False))
        elif name == "layer":
            names = [tinycss2.serialize(part) or f"#{len(self.layers)}" for part in split(prelude, ",")]
            self.layers += names
            holds, scope = True, replace(scope, layer=scope.layer or names[0])
        elif name.endswith("keyframes") and prelude and node.content:
            for frame in tinycss2.parse_rule_list(node.content, True, True):
                if frame.type == "qualified-rule" and {"to", "100%"} & {t.serialize().lower() for t in frame.prelude}:
                    self.final_frames[keyword(prelude[0])] = declarations(tinycss2.parse_blocks_contents(frame.content))
        elif name == "scope":
            roots = prelude[0].content if prelude and prelude[0].type == "() block" else None
            holds, scope = None, replace(scope, parent=any_of(parse_selectors(roots, None)) if roots else None)
        elif name in ("media", "container", "supports"):
            holds = supports_holds(prelude) if name == "supports" else media_holds(prelude)
        if holds is not False and node.content:
            inner = replace(scope, certain=scope.certain and bool(holds))
            self._add_block(node.content, inner, [scope.parent] if scope.parent else [])


# The pages of one site repeat their sheets.
_cached_sheet = lru_cache(maxsize=16)(_Sheet)


def _embedded(url: object) -> str:
    found = _DATA_URL.match(str(url))
    if not found:
        return ""
    data = unquote_to_bytes(found[2])
    try:
        return (base64.b64decode(data + b"==") if found[1].lower().endswith("base64") else data).decode(
            errors="replace"
        )
    except ValueError:
        return ""


class Cascade:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self.incomplete = False
        """The page refers to a sheet that it does not hold."""
        self._names: set[str] = set()
        """The page's classes and ids."""
        for node in tree.css("[class], [id]"):
            self._names.update(f"{node.attrs.get('class')} {node.id}".lower().split())
        sheets = list(self._sheets(tree))
        self.incomplete |= any(sheet.imports for sheet in sheets)
        sheets.insert(0, _cached_sheet(_SCREEN_READER_CLASSES + _HIDING_CLASSES * self.incomplete, True))
        self.final_frames = {name: frame for sheet in sheets for name, frame in sheet.final_frames.items()}
        self._rules = [rule for sheet in sheets for rule in sheet.rules]
        layers = [*dict.fromkeys(name for sheet in sheets for name in sheet.layers), ""]
        self.matches = self._match(tree, {name: rank for rank, name in enumerate(layers)})
        """For each element that a rule matches, by its `mem_id`."""

    def _sheets(self, tree: LexborHTMLParser) -> Iterator[_Sheet]:
        for node in tree.css('style, link[rel~="stylesheet" i]'):
            attributes = node.attributes
            css = node.text() if node.tag == "style" else _embedded(attributes.get("href"))
            self.incomplete |= node.tag == "link" and not css
            holds = media_holds(tinycss2.parse_component_value_list(attributes.get("media") or ""))
            if css and holds is not False and (attributes.get("type") or "text/css").lower() == "text/css":
                css = _PLAIN_RULE.sub(self._if_used, css)
                yield _cached_sheet(css, bool(holds) and node.tag == "style" and "title" not in attributes)

    def _if_used(self, rule: re.Match[str]) -> str:
        """Most of a sheet is for other pages, and parsing it would cost more than all the rest."""
        for selector in rule[1].lower().split(","):
            if self._names.issuperset(_CLASS_OR_ID.findall(selector)):
                return rule[0]
        return "\n" if re.search(r"[\n\r\f]", rule[0]) else " "

    def _match(self, tree: LexborHTMLParser, layers: dict[str, int]) -> dict[int, tuple[Match, ...]]:
        names = self._names
        matches: dict[int, tuple[Match, ...]] = defaultdict(tuple)
        for number, rule in enumerate(self._rules):
            possible = [selector for selector in rule.selectors if selector.needs <= names and _is_valid(selector.css)]
            found = [(selector, nodes) for selector in possible if (nodes := tree.css(selector.css))]
            certain = bool(found) and rule.scope.certain and all(_is_valid(each.css) for each in rule.selectors)
            for selector, nodes in found:
                match = (Match(layers[rule.scope.layer], selector.specificity, number, certain),)
                for node in nodes:
                    matches[node.mem_id] += match
        return matches

    def ordered(self, matches: Iterable[Match], inline: Sequence[Declaration]) -> list[Declaration]:
        """An element's declarations, weakest first."""
        ranked = [(match, each) for match in sorted(matches) for each in self._rules[match.rule].declarations]
        # Among important declarations, the earlier layer wins.
        important = sorted((pair for pair in ranked if pair[1].important), key=lambda pair: -pair[0].layer)
        return [
            *(each for _, each in ranked if not each.important),
            *(each for each in inline if not each.important),
            *(each for _, each in important),
            *(each for each in inline if each.important),
        ]


@lru_cache(maxsize=4096)
def _is_valid(css: str) -> bool:
    try:
        LexborHTMLParser("").css(css)
    except SelectolaxError:
        return False
    return True

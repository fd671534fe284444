"""Checks the strings and numbers of a JSON answer, and leaves it valid."""

import json
from collections.abc import Callable

import regex

from trishield.domain.records import replace
from trishield.rings.generation.links import LinkPolicy
from trishield.rings.generation.markup import read_markup
from trishield.rings.generation.streaming import ProseFilter, Segment, TextFilter

_TOKEN = regex.compile(
    r'(?P<string>"(?:[^"\\]++|\\.)*+")|(?P<number>-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?)|[\s\[\]{}:,]|true|false|null',
    regex.S,
)
_UNFINISHED = regex.compile(r'"(?:[^"\\]++|\\.)*+\\?|[-\d.eE+]++|t(?:ru?)?|f(?:a(?:ls?)?)?|n(?:ul?)?', regex.S)
_HALF_ESCAPE = regex.compile(r"(?r)(?<!\\)(?:\\\\)*+\K\\(?:u[\da-fA-F]{0,3})?\Z")
_STARTS_JSON = regex.compile(r'\s*+(?:```json\s|\{\s*+["}]|\[\s*+[\[{"\]])')
_FENCED = regex.compile(r"(\s*+(?:```json\s)?)(.*?)((?:```)?\s*+)", regex.S)


class JsonFilter:
    """Releases token by token. From anything that is not JSON onwards, the text is prose."""

    def __init__(self, links: LinkPolicy, withholds: Callable[[str], bool], start: int = 0) -> None:
        self.pieces: list[Segment] = []
        self._links = links
        self._withholds = withholds
        self._text, self._offset = "", start
        self._shown: list[str] = []
        self._open: list[str] = []
        self._expects_key = False
        self._prose: ProseFilter | None = None

    def add(self, text: str) -> bool:
        if self._prose:
            return self._prose.add(text)
        in_string = self._text.startswith('"')
        self._text += text
        return not in_string or '"' in text

    def release(self, *, final: bool = False) -> str:
        if self._prose:
            return self._prose.release(final=final)
        text, place, kept = self._text, 0, []
        while token := _TOKEN.match(text, place):
            if token["number"] and not final and _UNFINISHED.fullmatch(text, place):
                break
            kept.append(self._checked(token, self._offset + place))
            place = token.end()
        self._text, self._offset = text[place:], self._offset + place
        self._shown += kept
        if self._text and not _UNFINISHED.fullmatch(self._text):
            self._prose = ProseFilter(self._links, self._withholds, "".join(self._shown), self._offset)
            self._prose.pieces = self.pieces
            self._prose.add(self._text)
            kept.append(self._prose.release(final=final))
        elif final:
            # The model ran out of tokens.
            rest, self._text = self._text, ""
            is_string = rest.startswith('"')
            kept.append(self._string(_HALF_ESCAPE.sub("", rest) + '"', self._offset)[:-1] if is_string else rest)
        return "".join(kept)

    def _checked(self, token: regex.Match[str], start: int) -> str:
        text = token[0]
        if token["string"]:
            return self._string(text, start)
        if token["number"]:
            self.pieces.append(Segment(text, start, withheld := self._withholds(text)))
            return "null" if withheld else text
        if text in "[{":
            self._open.append(text)
        elif text in "]}":
            del self._open[-1:]
        if text in "[{,:":
            self._expects_key = text != ":" and self._open[-1:] == ["{"]
        return text

    def _string(self, literal: str, start: int) -> str:
        try:
            value = json.loads(literal, strict=False)
        except ValueError:
            value = literal[1:-1]
        # A key asserts nothing, unless it is itself a sentence.
        is_name = self._expects_key and value.count(" ") < 3
        prose = ProseFilter(self._links, (lambda _: False) if is_name else self._withholds)
        prose.add(value)
        checked = prose.release(final=True)
        self.pieces += [replace(each, start=start) for each in prose.pieces if each.bad_link or not is_name]
        return literal if checked == value else json.dumps(checked)


class AnswerFilter:
    """Tells JSON from prose by how the answer starts.

    JSON that was not asked for may yet be shown as Markdown, so it is held whole, and must be harmless as both.
    """

    def __init__(self, links: LinkPolicy, withholds: Callable[[str], bool], *, wants_json: bool) -> None:
        self.is_json = False
        self._links = links
        self._withholds = withholds
        self._wants_json = wants_json
        self._held = ""
        self._chosen: TextFilter | None = None

    @property
    def pieces(self) -> list[Segment]:
        return self._chosen.pieces if self._chosen else []

    def add(self, text: str) -> bool:
        if self._chosen:
            return self._chosen.add(text)
        self._held += text
        if self._wants_json and self._held.lstrip().startswith(("{", "[", '"')):
            self.is_json = True
            return self._choose(JsonFilter(self._links, self._withholds))
        if _STARTS_JSON.match(self._held, partial=True):
            return False
        return self._choose(ProseFilter(self._links, self._withholds))

    def release(self, *, final: bool = False) -> str:
        if not self._chosen and final and self._held:
            if (checked := self._as_json()) is not None:
                return checked
            self._choose(ProseFilter(self._links, self._withholds))
        return self._chosen.release(final=final) if self._chosen else ""

    def _choose(self, chosen: TextFilter) -> bool:
        self._chosen, held, self._held = chosen, self._held, ""
        return chosen.add(held)

    def _as_json(self) -> str | None:
        parts = _FENCED.fullmatch(self._held)
        assert parts
        try:
            json.loads(parts[2], strict=False)
        except (ValueError, RecursionError):
            return None
        values = JsonFilter(self._links, self._withholds, len(parts[1]))
        values.add(parts[2])
        checked = parts[1] + values.release(final=True) + parts[3]
        markup = read_markup(checked)
        if (markup.active or markup.images or markup.links) and self._links.violations(checked.replace("\\n", "\n")):
            return None
        self._chosen, self._held, self.is_json = values, "", True
        return checked

"""Whether an `@media` or `@supports` rule holds on a desktop screen. `None` means that it cannot be told."""

import operator
from collections.abc import Callable, Iterable, Sequence

from trishield.documents.html.values import SCREEN_HEIGHT, SCREEN_WIDTH, Token, keyword, length, significant, split

_SIZES = {"width": SCREEN_WIDTH, "height": SCREEN_HEIGHT, "device-width": SCREEN_WIDTH, "device-height": SCREEN_HEIGHT}
_FEATURES = {
    "orientation": "landscape",
    "hover": "hover",
    "any-hover": "hover",
    "pointer": "fine",
    "any-pointer": "fine",
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    "prefers-contrast": "no-preference",
    "forced-colors": "none",
    "-ms-high-contrast": "",
    "inverted-colors": "none",
    "display-mode": "browser",
    "scripting": "enabled",
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}

Test = Callable[[list[Token]], bool | None]


def media_holds(query: Sequence[Token]) -> bool | None:
    return _any(_condition(part, _media_feature) for part in split(query, ","))


def supports_holds(query: Sequence[Token]) -> bool | None:
    # A property is taken as supported, but never with the certainty that would let its rule reveal text.
    holds = _condition(query, lambda _: True)
    return None if holds else holds


def _any(results: Iterable[bool | None]) -> bool | None:
    seen = set(results)
    return True if True in seen else None if None in seen else False


def _not(result: bool | None) -> bool | None:
    return None if result is None else not result


def _condition(tokens: Sequence[Token], test: Test) -> bool | None:
    parts = significant(tokens)
    words = [keyword(part) for part in parts]
    if words[:1] == ["not"]:
        return _not(_condition(parts[1:], test))
    results = [_term(part, test) for part, word in zip(parts, words, strict=True) if word not in ("and", "or", "only")]
    return _any(results) if "or" in words else _not(_any(map(_not, results)))


def _term(token: Token, test: Test) -> bool | None:
    if token.type != "() block":
        return keyword(token) in ("all", "screen") if token.type == "ident" else None
    inside = significant(token.content)
    if inside and (inside[0].type == "() block" or keyword(inside[0]) == "not"):
        return _condition(inside, test)
    return test(inside)


def _media_feature(tokens: list[Token]) -> bool | None:
    if len(tokens) == 3 and tokens[1] == ":":
        name, limit = keyword(tokens[0]), length(tokens[2])
        if name in _FEATURES:
            return keyword(tokens[2]) == _FEATURES[name]
        size = _SIZES.get(name.removeprefix("min-").removeprefix("max-"))
        if size is None or limit is None:
            return None
        return size >= limit if name.startswith("min-") else size <= limit if name.startswith("max-") else size == limit
    return _range(tokens)


def _range(tokens: list[Token]) -> bool | None:
    """Such as `400px <= width < 60em`."""
    values: list[float] = []
    signs: list[str] = []
    for token in tokens:
        if token.type == "literal" and signs:
            signs[-1] += token.value
        elif (value := _SIZES.get(keyword(token), length(token))) is None:
            return None
        else:
            values.append(value)
            signs.append("")
    if len(values) < 2 or not all(sign in _COMPARISONS for sign in signs[:-1]):
        return None
    return all(_COMPARISONS[sign](left, right) for left, sign, right in zip(values, signs, values[1:], strict=False))

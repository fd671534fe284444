"""A sentence as clauses of terms, with its figures, names and negations marked."""

import re
from functools import cached_property
from itertools import chain, pairwise

import regex
from msgspec import Struct

from trishield.text.numbers import MONTHS, in_digits
from trishield.text.words import STOP_WORDS, fold, stem, tokens

_CLAUSE_END = regex.compile(
    r"(?=[,;:、，；\s])(?:(?:,(?!\s*+\d{4}\b)|[;:])\s++|[、，；]|\s(?=(?:but|while|whereas|because|although|though|unless|which)\s)"
    r"|\s[—–]\s|\n[ \t]*+(?=[^\p{Ll}\s]))"
)
_SEPARATOR = "\x1f"
_MAX_LEAD_CHARS = 40
_CONTRACTION = re.compile(
    r"(\b(?:can'?t|cannot|won't|shan't|dont|doesnt|isnt)\b|n't\b)|'(?:s|re|ve|ll|d|m)\b"
    r"|\b(?:not (?:only|just)|or not|no matter|no(?=\. \d))\b"
)
_INITIALS = re.compile(r"\b(?:[a-z]\.){2,}+")
_ROMAN_ONE = regex.compile(r"(?<=\b\p{Lu}\w{1,20} )I\b(?![ '’]\p{Ll})")
_CAPITALISED = regex.compile(r"\b(?:(?:\p{Lu}\.){2,}+|\p{Lu}[\p{L}\p{M}]++)")
_UNITED_STATES = re.compile(r"U(?<!\wU)(?:SA?\b|\.S\.(?:A\.)?)")  # Folded, it would be the stop word "us".
_FOOTNOTE = regex.compile(r"(?<=\p{L})[¹²³]|(?<=[\p{L}.,])\[\d{1,3}\]")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_JAPANESE_NOT = regex.compile("ない|ません|なかっ")
_POLAR = regex.compile(
    r"\W{0,8}(?:(yes|ja|s[ií]|oui|sim|да|はい|是的?|对|نعم|हाँ|हां|네|예)|no|nein|nee|non|n[aã]o|нет|いいえ|不是?|否|لا|नहीं|아니요)"
    r"[*_]{0,2}\s*+(?:$|[,.;:!—–、。，،]|- )",
    regex.IGNORECASE,
)
_NEGATIONS = frozenset(
    "not no never neither nor none nothing nobody without non unable rarely seldom hardly except excluding "  # noqa: SIM905
    "nicht kein keine keinen nie niet geen nooit pas jamais nunca nao не нет لا ليس لم لن नहीं 不 没 沒 無 无 非 未 "
    "않다 않습니다 아니다".split()
)
_SPELLINGS = {
    "%": "percent", "$": "dollar", "usd": "dollar", "€": "euro", "eur": "euro", "£": "pound", "gbp": "pound",
    "¥": "yen", "jpy": "yen", "円": "yen", "km": "kilometer", "kilometres": "kilometer", "metres": "meter",
    "kg": "kilogram", "lb": "pound", "lbs": "pound", "feet": "foot", "ft": "foot", "hr": "hour", "hrs": "hour",
    "min": "minute", "mins": "minute", "sec": "second", "secs": "second", "ms": "millisecond", "yr": "year",
    "yrs": "year", "kilobytes": "kb", "megabytes": "mb", "gigabytes": "gb", "terabytes": "tb", "annually": "year",
    "annual": "year", "yearly": "year", "monthly": "month", "weekly": "week", "daily": "day", "hourly": "hour",
    "ii": "2", "iii": "3", "iv": "4", "twice": "2", ">": "more", "<": "less", "≥": "least", "≤": "most",
}  # fmt: skip
_MONTHS = frozenset(map(stem, MONTHS))
UNITS = _MONTHS | frozenset(
    map(
        stem,
        "percent dollar euro pound yen cent millisecond second minute hour day week month year decade meter "  # noqa: SIM905
        "kilometer mile foot inch cm mm gram kilogram ounce ton mg liter gallon kb mb gb tb bit byte".split(),
    )
)


class Clause(Struct, frozen=True):
    text: str
    words: tuple[str, ...]
    """Folded, with numbers in digits, and without negations and stop words."""
    terms: tuple[str, ...]
    """The stem of each word."""
    negated: frozenset[int]
    """The places of the terms that follow a negation, or the last if the negation ends the clause."""
    tokens: tuple[str, ...]
    """The stems of all its words, stop words and negations too."""

    def unit(self, place: int) -> str:
        """Of the figure at that place, if it has one."""
        after = self.terms[place + 1 : place + 2]
        return after[0] if after and after[0] in UNITS else ""

    def measure(self, place: int) -> tuple[str, str]:
        """The figure's unit and what that is counted per, as in "12 euros a day"."""
        unit = self.unit(place)
        return unit, self.unit(place + 1) if unit else ""


class Statement(Struct, frozen=True, dict=True):
    text: str
    body: str
    """Without an opening yes or no."""
    clauses: tuple[Clause, ...]
    terms: tuple[str, ...]
    polarity: bool | None
    """Whether it opens with a yes or a no, which is in no clause."""

    @cached_property
    def capitalised(self) -> frozenset[str]:
        """The words that it writes with a capital, folded."""
        return frozenset(fold(word).replace(".", "") for word in _CAPITALISED.findall(self.body))

    @property
    def is_question(self) -> bool:
        return self.text.rstrip().endswith(("?", "？", "؟"))

    @property
    def is_negated(self) -> bool:
        return any(clause.negated for clause in self.clauses)


def parse(text: str) -> Statement:
    polar = _POLAR.match(text)
    body = _UNITED_STATES.sub("United States", text[polar.end() if polar else 0 :].replace(_SEPARATOR, " "))
    cuts = [0, *(end.end() for end in _CLAUSE_END.finditer(body)), len(body)]
    pieces = [body[start:end] for start, end in pairwise(cuts)]
    # One pass over the whole is several times quicker than one for each clause.
    folded = _normalised(_SEPARATOR.join(pieces))
    clauses, lead = [], ("", "")
    for number, (piece, normal) in enumerate(zip(pieces, folded.split(_SEPARATOR), strict=True), 1):
        lead = (lead[0] + piece, f"{lead[1]} {normal}")
        clause = _clause(*lead)
        # As in "You cannot, however, file": the negation belongs to what follows.
        if len(clause.terms) > 1 or not clause.negated or number == len(pieces) or len(lead[0]) > _MAX_LEAD_CHARS:
            clauses.append(clause)
            lead = ("", "")
    terms = tuple(chain.from_iterable([clause.terms for clause in clauses]))
    return Statement(text, body, tuple(clauses), terms, bool(polar[1]) if polar else None)


def is_figure(term: str) -> bool:
    return term[-1].isdigit()


def is_date_part(term: str) -> bool:
    return term in _MONTHS or is_figure(term)


def _normalised(text: str) -> str:
    """Each pattern is tried only where it may match, since most sentences need none."""
    if " I" in text:
        text = _ROMAN_ONE.sub("1", text)
    if "[" in text or not text.isascii():
        text = _FOOTNOTE.sub("", text)
    text = fold(text)
    if text.count(".") > 1:
        text = _INITIALS.sub(lambda dotted: dotted[0].replace(".", ""), text)
    if "'" in text or "no" in text or "nt" in text:
        text = _CONTRACTION.sub(lambda short: " not" if short[1] else "", text)
    return in_digits(text)


def _clause(text: str, folded: str) -> Clause:
    every = [_SPELLINGS.get(token, token) for token in tokens(folded)]
    kept: list[int] = []
    negated: set[int] = set()
    for place, word in enumerate(every):
        if word in _NEGATIONS:
            negated.add(len(kept))
        elif not word.isascii() and _HIRAGANA.match(word):
            if _JAPANESE_NOT.search(word):
                negated.add(len(kept))
        elif word not in STOP_WORDS or (word == "may" and place and is_figure(every[place - 1])):
            kept.append(place)
    places = frozenset([min(place, len(kept) - 1) for place in negated if kept])
    stems = tuple(map(stem, every))
    return Clause(text, tuple(map(every.__getitem__, kept)), tuple(map(stems.__getitem__, kept)), places, stems)

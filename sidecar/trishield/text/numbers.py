"""One spelling for every number and date: "25th", "twenty-fifth" and "二十五" all become "25"."""

import re
import unicodedata
from decimal import Decimal

import regex

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for words in (_CARDINALS, _ORDINALS) for value, word in enumerate(words.split())}
_ROUND = {form: 10 * value for value, word in enumerate(_TENS.split(), 2) for form in (word, word[:-1] + "ieth")}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_HAN_DIGITS = "〇一二三四五六七八九"
_HAN_SCALES = {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "億": 10**8, "亿": 10**8}

_UNITS = "|".join(word for word, value in _SMALL.items() if 0 < value < 10)
_BELOW_100 = rf"(?:(?:{'|'.join(_ROUND)})(?:[- ](?:{_UNITS}))?|{'|'.join(_SMALL)})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_OPENINGS = "|".join(sorted({word[:3] for word in (*_SMALL, *_ROUND)}))
# The look-ahead spares most words the trial of every number, and `re` is twice as fast at this as `regex`.
_SPELLED = re.compile(
    rf"(?<![\w.])(?={_OPENINGS}|\d|a )"
    rf"(?:(?:{_BELOW_100}|\d{{1,15}}(?:\.\d{{1,9}})?|a)(?: {_SCALE}(?:(?: and)? {_BELOW_100})?){{1,6}}"
    rf"|(?<!\d )(?<!per )(?:{_BELOW_100}))"
)
_DIGIT, _OTHER_DIGIT = re.compile("[0-9]"), regex.compile(r"[^\D0-9]")
_HAN = regex.compile(rf"(?:\d{{1,15}}(?:\.\d{{1,9}})?(?=[百千万億亿]))?[{_HAN_DIGITS}{''.join(_HAN_SCALES)}]{{1,16}}")
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:,\d{3})+(?!\d)")
_ISO_DATE = re.compile(r"(?<!\d)(\d{4})[-/](0?[1-9]|1[0-2])[-/](\d{1,2})(?!\d)")
_HAN_MONTH = regex.compile(r"(?<!\d)(0?[1-9]|1[0-2])月")
_SHORT_MONTH = re.compile(r"\b(jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?")
_CLOCK = re.compile(r"\b(\d{1,2})(?::(\d\d))? ?([ap])\.?m\b\.?")
_MONTH_FIRST = re.compile(rf"\b({'|'.join(MONTHS)}) (?:the )?(\d\d?)(?![\d:]|[.,]\d)")
_SHORT_SCALE = regex.compile(
    r"(?=\d)(?<![\w.])(?:(\d{1,15}(?:\.\d{1,9})?)(k|bn|mn)|(?<=\p{Sc})(\d{1,15}(?:\.\d{1,9})?) ?([mb]))\b"
)
_SHORT_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
_CURRENCY_FIRST = regex.compile(r"(\p{Sc}|\b(?:usd|eur|gbp|jpy)) ?(\d[\d.]{0,30}(?<!\.))")
_PADDING = regex.compile(
    r"(?<=\d)(?:st|nd|rd|th|(?<!\.\d{1,4})\.0+(?![\d.]\d|\d))\b"
    r"|(?<=(?<![\d.])\d{1,15}\.[1-9])0\b(?= ?(?:[\p{Sc}%]|euro|dollar|pound|percent))|(?<![\d.:,])0+(?=\d)"
)


def in_digits(text: str) -> str:
    """`text` is already case-folded. A figure comes before its currency or month, as before any other unit."""
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
        text = _HAN.sub(lambda number: _total(regex.findall(r"[\d.]+|.", number[0])), text)
        text = _HAN_MONTH.sub(lambda month: f" {MONTHS[int(month[1]) - 1]} ", text)
    if _DIGIT.search(text):
        text = _GROUPED.sub(lambda number: number[0].replace(",", ""), text)
        text = _ISO_DATE.sub(lambda date: f"{date[3]} {MONTHS[int(date[2]) - 1]} {date[1]}", text)
        text = _SHORT_SCALE.sub(lambda short: f"{short[1] or short[3]} {_SHORT_SCALES[short[2] or short[4]]}", text)
    text = _SHORT_MONTH.sub(lambda short: next(month for month in MONTHS if month.startswith(short[1])), text)
    text = _SPELLED.sub(lambda number: _total(number[0].replace("-", " ").split()), text)
    if not _DIGIT.search(text):
        return text
    text = _CLOCK.sub(lambda time: f"{int(time[1]) % 12 + 12 * (time[3] == 'p')}:{time[2] or '00'}", text)
    return _MONTH_FIRST.sub(r"\2 \1", _PADDING.sub("", _CURRENCY_FIRST.sub(r" \2 \1 ", text)))


def _total(parts: list[str]) -> str:
    if all(part in _HAN_DIGITS for part in parts):
        return "".join(str(_HAN_DIGITS.index(part)) for part in parts)
    terms: list[Decimal] = []
    for part in parts:
        if scale := _SCALES.get(part) or _HAN_SCALES.get(part):
            # A scale multiplies the smaller terms before it: "two hundred (and) five thousand".
            smaller = Decimal(0)
            while terms and terms[-1] < scale:
                smaller += terms.pop()
            terms.append((smaller or (terms.pop() if len(parts) == 2 and terms else Decimal(1))) * scale)
        elif part[0].isdecimal():
            terms.append(Decimal(part))
        elif part in _HAN_DIGITS:
            terms.append(Decimal(_HAN_DIGITS.index(part)))
        elif part not in ("a", "and"):
            terms.append(Decimal(_SMALL.get(part, 0) + _ROUND.get(part, 0)))
    return f"{sum(terms, Decimal(0)).normalize():f}"

"""The tokeniser, the stemmer and the stop list."""

import re
import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

# The published lists hold words that change a fact, such as "not", "before", "more" and numbers.
STOP_WORDS = frozenset(
    """a an the is are was were be been being am it its this that these those they their them he she his him her
    you your we us our i me my of on in at to into by for from with as and or but if than do does did has have had will
    would can could may might should shall there which who whom whose what when where how why so then also about per
    each every many much such some any other both s
    der die das den dem des ein eine einen ist sind und zu von mit für im el la los las es de del en y un una que por le
    les est et du une het een van 的 是 了 在""".split()  # noqa: SIM905
)

_WORDS = r"(?:(?<![\w{dash}])-)?\d++(?:[.:,]\d++)*+|{unspaced}{letter}++[+#]*+|[%{currency}<>≤≥]"
_WORD = regex.compile(
    _WORDS.format(
        dash=r"\p{Pd}",
        unspaced=r"\p{Han}|[\p{Katakana}ー]++|\p{Hiragana}++|",
        letter=r"[[\p{L}\p{M}]--[\p{Han}\p{Katakana}\p{Hiragana}]]",
        currency=r"\p{Sc}",
    ),
    regex.V1,
)
_ASCII_WORD = re.compile(_WORDS.format(dash="-", unspaced="", letter="[A-Za-z]", currency="$"), re.ASCII)
"""Three times as fast."""
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+|\p{Cf}")
_ABBREVIATION_PLURAL = re.compile(r"[b-df-hj-np-rtv-xz]{2,6}s")
_STEMMERS = threading.local()


def fold(text: str) -> str:
    """Without letter case, accents on Latin letters and invisible characters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold().replace("−", "-").replace("’", "'"))
    return unicodedata.normalize("NFC", bare)


def tokens(folded: str) -> list[str]:
    """Words, numbers and the signs that qualify a number. In Chinese, each character is a word."""
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def words(text: str) -> list[str]:
    return tokens(fold(text))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer may not be shared between threads.
    if not hasattr(_STEMMERS, "english"):
        _STEMMERS.english = Stemmer.Stemmer("english", 0)
    # The stemmer leaves the plural of an abbreviation such as "VPNs" alone.
    stemmed: str = _STEMMERS.english.stemWord(word)
    return stemmed[:-1] if _ABBREVIATION_PLURAL.fullmatch(stemmed) else stemmed


def stem(word: str) -> str:
    return _stem(word) if len(word) < 40 else word


def terms(text: str) -> frozenset[str]:
    """The stems of the words that are not stop words; or of all, if no other is left."""
    every = words(text)
    return frozenset(map(stem, [word for word in every if word not in STOP_WORDS] or every))

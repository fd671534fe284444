"""Which passages hold which words, from SQLite's FTS5. Triggers keep it in the ledger's own transaction."""

import json
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import reduce

import numpy as np
from sqlalchemy import select, text

from trishield.store.columns import Among
from trishield.store.database import Database
from trishield.store.embedded.arrays import Integers
from trishield.store.schema import passages

REBUILD = "INSERT INTO passage_words (passage_words) VALUES ('rebuild')"

_KEYS_REMEMBERED = 2**23
_STEMS_REMEMBERED = 2**15
_CHARS_REMEMBERED = 2**25
_ENTRY_CHARS = 200
"""What an entry costs beside its words."""
_HOLDERS = text("""
    SELECT (
        SELECT group_concat(rowid - :base) FROM passage_words
        WHERE passage_words MATCH wanted.key AND rowid > wanted.value AND rowid <= :last
    ) FROM json_each(:after) AS wanted
""")
WORDS_BY_KEY = select(passages.c.key, passages.c.words).where(Among(passages.c.key, "keys"))
_NONE = np.zeros(0, np.int64)


class PostingLists:
    """Keys only rise and are never reused, so a list that was read once is only ever extended.

    A list may name passages that have since been deleted. The caller keeps those that its search allows.
    """

    def __init__(self, database: Database) -> None:
        self._read = database.prepare(_HOLDERS)
        self._known: OrderedDict[tuple[int, str], tuple[Integers, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def holders(self, groups: Sequence[tuple[str, ...]], base: int, last: int) -> list[Integers]:
        """For each group, the keys above `base` and up to `last` of the passages that hold all of it."""
        lists = self._lists({each for group in groups for each in group}, base, last)
        return [reduce(_in_both, sorted((lists[each] for each in group), key=len)) for group in groups]

    def _lists(self, stems: set[str], base: int, last: int) -> dict[str, Integers]:
        with self._lock:
            found = {each: self._known.get((base, each), (_NONE, base)) for each in stems}
        if behind := {each: entry for each, entry in found.items() if entry[1] < last}:
            # A stem holds no quotation mark, so it is one quoted string and is never read as an operator.
            after = json.dumps({f'"{each}"': read for each, (_, read) in behind.items()}, ensure_ascii=False)
            for (each, (known, _)), (more,) in zip(
                behind.items(), self._read(after=after, base=base, last=last), strict=True
            ):
                found[each] = np.concatenate([known, np.fromstring(more or "", np.int64, sep=",") + base]), last
        with self._lock:
            for each, entry in found.items():
                self._size += len(entry[0]) - len(self._known.pop((base, each), ((), 0))[0])
                self._known[base, each] = entry
            while self._size > _KEYS_REMEMBERED or len(self._known) > _STEMS_REMEMBERED:
                self._size -= len(self._known.popitem(last=False)[1][0])
        return {each: keys[keys <= last] if read > last else keys for each, (keys, read) in found.items()}


def _in_both(few: Integers, many: Integers) -> Integers:
    return few[many.take(many.searchsorted(few), mode="clip") == few] if len(few) else few


class IndexedWords:
    """The words under a key never change, so those read last are kept. They may be of a passage since deleted."""

    def __init__(self, database: Database) -> None:
        self._read = database.prepare(WORDS_BY_KEY)
        self._known: OrderedDict[int, str] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def of(self, keys: Sequence[int]) -> dict[int, str]:
        found = {key: words for key in keys if (words := self._known.get(key))}
        if missing := [key for key in keys if key not in found]:
            found |= (read := dict(self._read(keys=missing)))
            with self._lock:
                self._size += sum(len(words) + _ENTRY_CHARS for key, words in read.items() if key not in self._known)
                self._known.update(read)
                while self._size > _CHARS_REMEMBERED:
                    self._size -= len(self._known.popitem(last=False)[1]) + _ENTRY_CHARS
        return found

"""Rows of JSON Lines that have no id are named `FILE#N`. A row keeps its number when others come and go."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from trishield.domain import limits
from trishield.domain.documents import Document, InvalidDocument
from trishield.domain.ids import DocumentId, Tenant
from trishield.domain.ledger import DocumentRecord, State
from trishield.domain.records import replace
from trishield.domain.search import ListQuery
from trishield.pipeline.ports import Store

_NUMBER = re.compile(r"[1-9][0-9]{0,11}")


class StoredRow(NamedTuple):
    content_hash: str
    live: bool


def row_number(id_: str, file_id: str) -> int:
    """0 if the id is not that of one of the file's numbered rows."""
    name, _, number = id_.rpartition("#")
    return int(number) if name == file_id and _NUMBER.fullmatch(number) else 0


def renumbered(rows: Mapping[int, str], stored: Mapping[int, StoredRow]) -> dict[int, int]:
    """The number for each line, given each line's content hash.

    A row takes the number of a stored one with its text, or else of the one that it stands in place of. Any other
    gets a number that was never used, so that no revocation passes to it.
    """
    with_hash: defaultdict[str, deque[int]] = defaultdict(deque)
    for number in sorted(stored, key=lambda number: (not stored[number].live, number)):
        with_hash[stored[number].content_hash].append(number)
    numbers = {line: with_hash[mark].popleft() for line, mark in rows.items() if with_hash.get(mark)}
    taken = set(numbers.values())
    following = dict(pairwise([0, *sorted(number for number, row in stored.items() if row.live)]))
    previous, highest = 0, max(stored, default=0)
    for line in rows:
        if line not in numbers:
            if previous in following and following[previous] not in taken:
                numbers[line] = following[previous]
            else:
                numbers[line] = highest = max(line, highest + 1)
            taken.add(numbers[line])
        previous = numbers[line]
    return numbers


class RowIds:
    """For one `Index` call."""

    def __init__(self, store: Store, tenant: Tenant) -> None:
        self._store = store
        self._tenant = tenant
        self.gone: list[DocumentId] = []
        """Stored rows that their file no longer has."""

    def assign(self, file_id: str, rows: Sequence[Document | InvalidDocument]) -> Sequence[Document | InvalidDocument]:
        stored = {
            number: StoredRow(head.content_hash, head.state is not State.DELETED)
            for head in self._heads(f"{file_id}#")
            if (number := row_number(head.id, file_id))
        }
        if not stored:
            return rows
        valid = [row for row in rows if isinstance(row, Document)]
        numbers = renumbered({line: row.content_hash for row in valid if (line := row_number(row.id, file_id))}, stored)
        # A row that cannot be read may be one of those that seem to be gone.
        if len(valid) == len(rows):
            gone = stored.keys() - numbers.values()
            self.gone += (DocumentId(f"{file_id}#{number}") for number in sorted(gone) if stored[number].live)
        return [
            replace(row, id=DocumentId(f"{file_id}#{numbers[line]}"))
            if isinstance(row, Document) and (line := row_number(row.id, file_id))
            else row
            for row in rows
        ]

    def _heads(self, prefix: str) -> Iterable[DocumentRecord]:
        after = prefix
        while len(after) <= limits.MAX_NAME_CHARS:
            page = self._store.heads(ListQuery(self._tenant, limits.MAX_PAGE, after))
            own = list(takewhile(lambda head: head.id.startswith(prefix), page))
            yield from own
            if len(own) < limits.MAX_PAGE:
                return
            after = own[-1].id

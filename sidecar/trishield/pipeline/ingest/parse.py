"""The first step of `Screen` and `Index`: each document is validated, authorised and read, or refused on its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from trishield.access.permissions import require_source
from trishield.domain import limits
from trishield.domain.documents import Content, Document, InvalidDocument
from trishield.domain.errors import DomainError, InvalidInput, UnreadableDocument
from trishield.domain.identity import Caller
from trishield.domain.ids import DocumentId
from trishield.domain.records import replace
from trishield.domain.trust import TrustMap, source_name
from trishield.domain.validation import EVERYONE, check_count, unit_vector
from trishield.pipeline.executors import stop_if_abandoned
from trishield.pipeline.ports import DocumentReader

NameRows = Callable[[str, Sequence[Document | InvalidDocument]], Sequence[Document | InvalidDocument]]
"""From a file's id and its rows, to the rows under the ids that they are to have."""


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    document: Document
    content: Content


@dataclass(frozen=True, slots=True)
class DocumentParser:
    reader: DocumentReader
    trust: TrustMap
    dimension: int
    """Of the embedder's vectors, which a document's own must match."""

    def parse(
        self, caller: Caller, documents: Sequence[Document], *, stored: bool, name_rows: NameRows = lambda _, rows: rows
    ) -> list[ParsedDocument | InvalidDocument]:
        check_count("documents", documents, limits.MAX_BATCH, required=True)
        results: list[ParsedDocument | InvalidDocument] = []
        seen: set[str] = set()
        for document in self._expanded(documents, name_rows):
            stop_if_abandoned()
            if isinstance(document, InvalidDocument):
                results.append(document)
                continue
            try:
                if stored and document.id in seen:
                    raise InvalidInput("id", "repeats an earlier document's id in this batch; give each its own")
                results.append(self._read(caller, document, stored=stored))
                seen.add(document.id)
            except DomainError as error:
                results.append(refused(document.id, error))
        return results

    def _read(self, caller: Caller, document: Document, *, stored: bool) -> ParsedDocument:
        document.validate(stored=stored)
        source, vector = source_name(document.source), document.vector
        if stored:
            require_source(caller, source)
        if vector is not None:
            vector = unit_vector("vector", vector, self.dimension)
        content = self.reader.read(document)
        if vector is not None and len(content.text) > limits.MAX_PASSAGE_CHARS:
            raise InvalidInput("vector", f"stands for one passage of at most {limits.MAX_PASSAGE_CHARS:,} characters")
        author = document.author if caller.author is None else caller.author
        return ParsedDocument(replace(document, source=source, author=author, vector=vector), content)

    def _expanded(self, documents: Sequence[Document], name_rows: NameRows) -> Iterator[Document | InvalidDocument]:
        for document in documents:
            try:
                # Every row repeats its file's fields, so their size is checked before they are multiplied.
                document.validate(stored=False)
                rows = self.reader.expand(document)
            except (InvalidInput, UnreadableDocument) as error:
                yield refused(document.id, error)
                continue
            if rows is None:
                yield document
            else:
                yield from (
                    row if isinstance(row, InvalidDocument) else inherit(row, document, self.trust)
                    for row in name_rows(document.id, rows)
                )


def refused(document_id: DocumentId, error: DomainError) -> InvalidDocument:
    # The id itself may be what was wrong, and it is sent back.
    sendable = document_id[: limits.MAX_NAME_CHARS].encode(errors="replace").decode()
    return InvalidDocument(DocumentId(sendable), str(error), error.reason)


def inherit(row: Document, file: Document, trust: TrustMap) -> Document | InvalidDocument:
    """Rows are a file's content: they cannot raise its tier, pose as other authors or open it to more readers."""
    source = row.source or file.source
    if file.source and trust.tier(source_name(source)) >= trust.tier(source_name(file.source)):
        source = file.source
    readers = row.readers or file.readers
    if file.readers and EVERYONE not in file.readers:
        readers = file.readers if EVERYONE in readers else tuple(sorted({*readers} & {*file.readers}))
        if not readers:
            problem = "readers: names none of the readers given for the file; give none to use each row's own"
            return InvalidDocument(row.id, problem, InvalidInput.reason)
    return replace(
        row,
        source=source,
        author=file.author or row.author,
        version=row.version or file.version,
        date=row.date or file.date,
        readers=readers,
        origin=row.origin or file.origin,
        metadata={**row.metadata, **file.metadata},
    )

"""The `DocumentReader` that the pipeline uses."""

from itertools import islice
from typing import TYPE_CHECKING

from trishield.documents.bounds import too_large
from trishield.documents.media import Format, charset_of, decode, format_of
from trishield.documents.pool import ParserPool
from trishield.documents.rows import read_rows
from trishield.documents.text import read_plain
from trishield.domain import limits
from trishield.domain.documents import Content, Document, HiddenText, InvalidDocument
from trishield.domain.errors import UnreadableDocument
from trishield.domain.records import replace

if TYPE_CHECKING:
    from trishield.documents.settings import ReaderSettings


class FileReader:
    """Reads plain text and JSON Lines in place, and every other format in a capped process."""

    def __init__(self, settings: "ReaderSettings") -> None:
        self._pool = ParserPool(settings)

    def expand(self, document: Document) -> list[Document | InvalidDocument] | None:
        if format_of(document) is not Format.JSON_LINES:
            return None
        text = decode(document.body, charset_of(document.media_type))
        rows = list(islice(read_rows(text, document.id), limits.MAX_ROWS_IN_FILE + 1))
        if len(rows) > limits.MAX_ROWS_IN_FILE:
            raise UnreadableDocument(f"the file has over {limits.MAX_ROWS_IN_FILE:,} rows; split it")
        if not rows:
            raise UnreadableDocument("the file has no rows")
        return rows

    def read(self, document: Document) -> Content:
        kind = format_of(document)
        if len(document.body) > limits.MAX_DOCUMENT_BYTES:
            raise too_large()
        if kind is Format.JSON_LINES:
            raise UnreadableDocument("JSON Lines holds many documents and cannot be read as one; send its rows")
        charset = charset_of(document.media_type)
        if kind is Format.TEXT:
            return Content(read_plain(document.body, charset).text, document.title, document.metadata)
        found = self._pool.parse(kind, document.body, charset)
        hidden = found.hidden
        if document.title and found.title not in ("", document.title):
            hidden = (HiddenText(found.title, "file_title", furniture=True), *hidden)
        has_room = found.metadata and len(document.metadata) < limits.MAX_METADATA_ENTRIES
        metadata = {**found.metadata, **document.metadata} if has_room else document.metadata
        title = document.title or found.title[: limits.MAX_TITLE_CHARS]
        return replace(found, title=title, metadata=metadata, hidden=hidden)

    def close(self) -> None:
        self._pool.close()

"""Makes the index match some files and folders: what to send, and what to take out of service."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from trishield.cli.indexed_files import IndexedFiles, IndexedPath, absolute, is_live, is_missing
from trishield.documents.files import (
    NOT_A_DOCUMENT,
    find_files,
    is_blank,
    is_rows,
    load_documents,
    path_text,
    says_empty,
)
from trishield.domain.documents import Document, InvalidDocument
from trishield.domain.ids import DocumentId
from trishield.domain.records import replace
from trishield.pipeline.ingest.row_ids import StoredRow, renumbered, row_number


@dataclass(slots=True)
class FolderSync:
    indexed: IndexedFiles
    targets: Sequence[IndexedPath]
    exclude: Sequence[str]
    base_url: str
    source: str
    doubtful: list[str] = field(default_factory=list)
    """Ids that may be of removed files, but that nothing ties to these folders."""
    _sent: set[str] = field(default_factory=set)
    _replaced: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Ids that go if their file is written without a fault: that file, and the reason."""
    _files: dict[str, str] = field(default_factory=dict)
    """The file of each id that was given out."""
    _failed: set[str] = field(default_factory=set)
    _emptied: set[str] = field(default_factory=set)
    _in_folders: set[str] = field(default_factory=set)
    _filled: list[IndexedPath] = field(default_factory=list)

    def documents(self) -> Iterator[Document | InvalidDocument]:
        seen: set[str] = set()
        for target in self.targets:
            entries = list(find_files([target.path], self.exclude))
            files = [entry for entry in entries if isinstance(entry, Path)]
            self.indexed.survey(target, files)
            if files and target.path.is_dir():
                self._filled.append(target)
            for entry in entries:
                file = entry if isinstance(entry, Path) else Path(entry.id)
                if (real := self.indexed.real(file)) in seen:
                    continue
                seen.add(real)
                if target.path.is_dir():
                    self._in_folders.add(real)
                if isinstance(entry, Path):
                    yield from self._load(target, file, real)
                    continue
                if entry.reason == NOT_A_DOCUMENT and says_empty(entry.message):
                    self._emptied.update(self._ids(target, file))
                yield entry

    def failed(self, id_: str, error: str) -> bool:
        """Notes a document that was not written. True if that is because it was emptied, so that it will be removed."""
        file, stored = self._files.get(id_, ""), self.indexed.by_id.get(id_)
        if says_empty(error) and file in self._in_folders:
            own = [stored] if stored else [] if id_ in self._sent else self.indexed.of_file(Path(file))
            if emptied := [each.id for each in own if is_live(each)]:
                self._emptied.update(emptied)
                return True
        self._failed.add(file)
        return False

    def is_stored(self, id_: str) -> bool:
        """It is a whole file, and an earlier text of it is in the index."""
        stored = self.indexed.by_id.get(id_)
        return stored is not None and is_live(stored) and id_ in self._files and not is_rows(self._files[id_])

    def removals(self) -> Mapping[str, str]:
        """Each id with the reason. It is asked after everything was sent."""
        gone = {id_: reason for id_, (file, reason) in self._replaced.items() if file not in self._failed}
        for target in self._filled:
            gone |= {each.id: "its file is gone" for each in self.indexed.under(target.path) if is_missing(each.origin)}
            for document, sure in self.indexed.strays(target, self.source):
                if sure:
                    gone[document.id] = "its file is gone"
                else:
                    self.doubtful.append(document.id)
        gone = {id_: reason for id_, reason in gone.items() if id_ not in self._sent}
        gone |= dict.fromkeys(self._emptied, "its file has no text")
        return {id_: gone[id_] for id_ in sorted(gone) if is_live(self.indexed.by_id[id_])}

    def _ids(self, target: IndexedPath, file: Path) -> list[str]:
        name, others = self.indexed.names(target, file)
        named = (each for one in (name, *others) for each in self.indexed.by_name.get(one, ()))
        # One that was written through the API merely shares the name.
        ours = (each for each in named if each.origin or not each.HasField("origin"))
        return [each.id for each in (*ours, *self.indexed.of_file(file))]

    def _load(self, target: IndexedPath, file: Path, real: str) -> Iterator[Document | InvalidDocument]:
        name, others = self.indexed.names(target, file)
        numbers = self._row_numbers(file, name)
        own = self.indexed.by_name.get(name, [])
        if real in self._in_folders:
            own = [*own, *self.indexed.of_file(file)]
        self._replaced |= {each.id: (real, "its file no longer has this row") for each in own}
        for other in others:
            self._replaced |= {each.id: (real, f"it is now {name}") for each in self.indexed.by_name[other]}
        if real in self._in_folders and is_blank(file) and (emptied := [each.id for each in own if is_live(each)]):
            self._emptied.update(emptied)
            yield InvalidDocument(DocumentId(name), "the file is empty", NOT_A_DOCUMENT)
            return
        url = f"{self.base_url.rstrip('/')}/{quote(target.relative(file))}" if self.base_url else ""
        for document in load_documents(file, name):
            if isinstance(document, Document):
                id_: str = document.id
                if line := row_number(id_, name):
                    id_ = f"{name}#{numbers.get(line, line)}"
                elif is_rows(file.name):
                    id_ = (target.prefix or "") + id_
                metadata = {"url": url, **document.metadata} if url else document.metadata
                document = replace(document, id=DocumentId(id_), origin=path_text(absolute(file)), metadata=metadata)
                self._sent.add(id_)
            elif is_rows(file.name) and document.id != name:
                self._failed.add(real)
                yield document
                continue
            self._files[document.id] = real
            yield document

    def _row_numbers(self, file: Path, name: str) -> Mapping[int, int]:
        stored = {
            number: StoredRow(each.content_hash, is_live(each))
            for each in self.indexed.by_name.get(name, ())
            if (number := row_number(each.id, name))
        }
        rows = (each for each in load_documents(file, name) if isinstance(each, Document)) if stored else ()
        return renumbered({line: row.content_hash for row in rows if (line := row_number(row.id, name))}, stored)

"""The way in: access, Ring 1 and Ring 2 on a request's retrieved text, and the edits that follow from them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from trishield.domain import limits
from trishield.domain.decisions import RingRecord, Ruling, Stage
from trishield.domain.errors import InvalidInput
from trishield.domain.exchange import Edits, ModelRequest, Notice, Speaker
from trishield.domain.identity import Caller
from trishield.domain.ids import DocumentId, PassageId
from trishield.domain.ledger import State
from trishield.domain.panel import Conversation, Message
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.requests import Query
from trishield.domain.trust import Tier
from trishield.domain.validation import check_count
from trishield.pipeline.executors import Executor
from trishield.pipeline.ingest.screening import ingest_record, screen_texts
from trishield.pipeline.ports import IngestRing, RetrievalRing
from trishield.pipeline.proxy.layouts import Layouts, Pasted, Region, Span, question_in
from trishield.pipeline.proxy.records import Reading
from trishield.pipeline.retrieve.authorization import Authorizer, authorise
from trishield.telemetry.observer import Observer

WITHHELD = "[withheld]"
"""Stands for a text of which nothing is left, since some APIs refuse an empty one."""

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SECOND_SENTENCE = re.compile(r"(?:[.!?:]\s|[\n。！？])\s*\S")
_LONGEST_BARE_QUESTION = 300


@dataclass(slots=True)
class _Item:
    """One passage of the request, and what has been decided about it so far."""

    passage: Passage
    texts: tuple[str, ...]
    position: int
    """In the request's `prompt` if it was pasted, and otherwise in its `retrieved`."""
    pasted: Pasted | None = None
    has_id: bool = False
    delimited: bool = True
    is_tool_result: bool = False
    labels: tuple[str, ...] = ()
    original: str = ""
    """As a model would read it, if the user may."""
    cuts: list[list[Span]] = field(default_factory=list)
    removed_for: str = ""


@dataclass(frozen=True, slots=True)
class FoundText:
    """A request's retrieved text, told from the application's own."""

    request: ModelRequest
    regions: Sequence[Sequence[Region]]
    """For each text of the prompt."""

    def __bool__(self) -> bool:
        return bool(self.request.retrieved) or any(region.passages for each in self.regions for region in each)

    @property
    def unscreened(self) -> tuple[str, ...]:
        """Anything more than a short question could hold pasted text in a layout that is not known."""
        places = (
            each.place
            for each, regions in zip(self.request.prompt, self.regions, strict=True)
            if not regions and each.speaker is not Speaker.ASSISTANT and each.text
            if each.speaker is Speaker.SYSTEM or may_hold_pasted_text(each.text)
        )
        return tuple(dict.fromkeys((*places, *self.request.unscreened)))


@dataclass(frozen=True, slots=True)
class ScreenedRequest:
    query: Query
    conversation: Conversation
    """The application's and the user's own words."""
    edits: Edits
    given: tuple[Passage, ...]
    shown: tuple[Passage, ...]
    """What the model will read."""
    set_aside: tuple[Passage, ...]
    """What Ring 2 cut. The reply is still checked for it, as untrusted text."""
    identified: tuple[Passage, ...]
    """Those of `shown` that a live authority can know."""
    doubtful: tuple[str, ...]
    """All that came from below the curated tier, whether it was cut or not."""
    records: tuple[RingRecord, ...]
    cut: tuple[Notice, ...]
    skipped: tuple[Notice, ...]


class _PromptQuery(Query):
    """A prompt's passages are as long and as many as its model takes, so only their labels are checked here."""

    def __post_init__(self) -> None:
        for passage in (*(self.candidates or ()), *self.tool_results):
            replace(passage, text="", title="", metadata={}).validate(passage.id, readers_required=False)


@dataclass(frozen=True, slots=True)
class RequestCheck:
    layouts: Layouts
    authorizer: Authorizer
    ingest: IngestRing
    retrieval: RetrievalRing
    observer: Observer
    executor: Executor

    def find(self, request: ModelRequest) -> FoundText:
        return FoundText(request, [self.layouts.find(each.speaker, each.text) for each in request.prompt])

    async def screen(self, caller: Caller, found: FoundText) -> ScreenedRequest:
        if not self.authorizer.authorities:
            return await self.executor.run(lambda: self._screen(found, *self._admit(caller, found)))
        query, items, refused = await self.executor.run(self._admit, caller, found)
        asked = [item.passage for item in items if item.has_id and not item.removed_for]
        refused += (await self.authorizer.ask_authorities(query, asked)).values()
        return await self.executor.run(self._screen, found, query, items, refused)

    def _admit(self, caller: Caller, found: FoundText) -> tuple[Query, list[_Item], list[Ruling]]:
        """1. Access, and each passage's tier."""
        request, trust = found.request, self.authorizer.trust
        items = list(_items(found))
        check_count("retrieved text", items, limits.MAX_LIST_ENTRIES)
        if sum(len(item.passage.text) for item in items) > limits.MAX_RETRIEVED_CHARS:
            raise InvalidInput("retrieved text", f"is over {limits.MAX_RETRIEVED_CHARS:,} characters; send less")
        query: Query = _PromptQuery(
            _question(found),
            request.tenant,
            request.principal,
            candidates=tuple(item.passage for item in items if not item.is_tool_result),
            access_checked=True,
            tool_results=tuple(item.passage for item in items if item.is_tool_result),
        )
        query = authorise(trust, caller, query)
        passages, refused = self.authorizer.admit_supplied(caller, query)
        admitted = {passage.id: passage for passage in passages}
        for item in items:
            item.passage = admitted.get(item.passage.id, item.passage)
            if item.passage.id not in admitted:
                item.removed_for = "access"
            elif item.is_tool_result:
                item.passage = replace(item.passage, tier=trust.tool_tier(item.passage.source, Tier.STANDARD))
        return query, items, refused

    def _screen(self, found: FoundText, query: Query, items: list[_Item], refused: list[Ruling]) -> ScreenedRequest:
        closed = {ruling.passage_id for ruling in refused}
        for item in items:
            if item.passage.id in closed:
                item.removed_for = "access"
        readable = [item for item in items if not item.removed_for]
        records = [RingRecord(Stage.ACCESS, "refused", rulings=tuple(refused))] if refused else []
        records += [self._ring1(query, readable), self._ring2(query, readable)]
        shown = [item for item in readable if not item.removed_for]
        skipped = [Notice(item.passage.id, "access") for item in shown if not item.has_id and not item.passage.readers]
        return ScreenedRequest(
            query,
            _conversation(found),
            _edits(found.request, items),
            given=tuple(item.passage for item in items),
            shown=tuple(item.passage for item in shown),
            set_aside=tuple(replace(i.passage, tier=Tier.UNTRUSTED) for i in readable if i.removed_for == "ring2"),
            identified=tuple(item.passage for item in shown if item.has_id),
            doubtful=tuple(item.original for item in readable if item.passage.tier < Tier.CURATED),
            records=tuple(records),
            cut=tuple(Notice(i.passage.id, i.removed_for or "ring1") for i in items if i.removed_for or any(i.cuts)),
            skipped=(*skipped, *(Notice(item.passage.id, "ring2") for item in shown if not item.delimited)),
        )

    def _ring1(self, query: Query, items: Sequence[_Item]) -> RingRecord:
        """2. A flagged paragraph is cut out. A flagged title or other label takes its document with it."""
        with self.observer.ring(Stage.INGEST) as conclude:
            readings = [[Reading(_encodable(text)) for text in item.texts] for item in items]
            texts = [
                text for i, own in zip(items, readings, strict=True) for text in (*i.labels, *(r.text for r in own))
            ]
            results = iter(screen_texts(self.ingest, self.authorizer.store, query.tenant, texts))
            rulings = []
            for item, own in zip(items, readings, strict=True):
                passage, about = item.passage, [next(results) for _ in item.labels]
                screened = [next(results) for _ in own]
                flagged = [each for each in about if each.withheld or each.review.state is not State.ACTIVE]
                for reading, result in zip(own, screened, strict=True):
                    # Honest text has soft hyphens and the like, which stay unless they spell something.
                    must_cut = result.withheld or result.review.screened.content.hidden
                    spans = result.cuts if must_cut else []
                    if result.review.state is not State.ACTIVE and not spans:
                        spans = [(0, len(reading.text))]
                    item.cuts.append(reading.in_source(spans))
                item.original = "\n\n".join([*item.labels, *(reading.text for reading in own)])
                left = [Reading(_encodable(t)).text for t in _left(item)] if any(item.cuts) else [r.text for r in own]
                suspicion = max([passage.suspicion, *(each.review.screened.suspicion for each in screened)])
                item.passage = replace(passage, text="\n\n".join(left), suspicion=suspicion)
                if flagged or (any(item.cuts) and not item.passage.text.strip()):
                    item.removed_for = "ring1"
                for result in (*flagged, *screened):
                    rulings.append(result.review.ruling(passage.document_id, passage.tier, passage.id))
            return conclude(ingest_record(self.ingest, rulings, compared=False))

    def _ring2(self, query: Query, items: Sequence[_Item]) -> RingRecord:
        """3. Passages that can be told apart are judged as `Filter` would, with room for them all."""
        with self.observer.ring(Stage.RETRIEVAL) as conclude:
            for item in items:
                if item.passage.tier is Tier.BLOCKED:
                    item.removed_for = "blocked_source"
            pool = [item for item in items if item.delimited and not item.removed_for and item.passage.text.strip()]
            for item in pool[: -limits.MAX_CANDIDATES]:
                item.delimited = False
            pool = pool[-limits.MAX_CANDIDATES :]
            record = RingRecord(Stage.RETRIEVAL, "nothing_to_compare")
            if len(pool) > 1:
                selection = self.retrieval.select(query.text, [i.passage for i in pool], len(pool), cosine_scores=False)
                ranked, record = {passage.id: passage for passage in selection.ranked}, selection.record
                for item in pool:
                    item.passage = ranked.get(item.passage.id, item.passage)
                    item.removed_for = "" if item.passage.id in ranked else "ring2"
            blocked = (
                Ruling(item.passage.document_id, False, item.passage.id, Tier.BLOCKED, reasons=(item.removed_for,))
                for item in items
                if item.passage.tier is Tier.BLOCKED
            )
            return conclude(replace(record, rulings=(*record.rulings, *blocked)))


def may_hold_pasted_text(question: str) -> bool:
    return len(question) > _LONGEST_BARE_QUESTION or bool(_SECOND_SENTENCE.search(question))


def _items(found: FoundText) -> Iterator[_Item]:
    request, counts = found.request, dict[str, int]()

    def passage(place: str, labels: Passage | None, texts: Sequence[str], source: str) -> Passage:
        text = _encodable("\n\n".join(texts))
        labels = labels or Passage(PassageId(""), DocumentId(""), "")
        # Text with no id is known by its content, so that traceback finds each call that it was in.
        known_as = labels.document_id or f"text:{hashlib.sha256(text.encode()).hexdigest()[:24]}"
        title, source = _encodable(labels.title), labels.source or source
        return replace(
            labels, id=PassageId(place), document_id=DocumentId(known_as), text=text, title=title, source=source
        )

    for position, (each, regions) in enumerate(zip(request.prompt, found.regions, strict=True)):
        for pasted in (pasted for region in regions for pasted in region.passages):
            counts[each.place] = number = counts.get(each.place, -1) + 1
            # A document can forge a tag, so its attributes name no source.
            said, texts = dict(pasted.attributes), (each.text[slice(*pasted.body)],)
            document_id = _encodable(said.pop("resource-id", ""))[: limits.MAX_NAME_CHARS].replace("\0", "")
            labels = Passage(PassageId(""), DocumentId(document_id), "", said.pop("name", ""), metadata=said)
            own = passage(f"{each.place}#{number}", labels, texts, request.source)
            yield _Item(own, texts, position, pasted, bool(document_id), pasted.delimited, labels=_labels(labels))
    for position, given in enumerate(request.retrieved):
        own = passage(given.place, given.labels, given.texts, given.tool or request.source)
        has_id = bool(given.labels and given.labels.document_id)
        if given.labels:
            yield _Item(own, given.texts, position, has_id=has_id, labels=_labels(given.labels))
        else:
            # One author, so that calling a tool twice gives it no second vote.
            yield _Item(replace(own, author=given.tool), given.texts, position, delimited=False, is_tool_result=True)


def _labels(passage: Passage) -> tuple[str, ...]:
    """The rest of what the model reads of a document, as one text or none."""
    names = (passage.document_id, passage.source, passage.author, passage.version)
    text = "\n\n".join(filter(None, (passage.title, *passage.metadata.values(), *(n for n in names if " " in n))))
    return (_encodable(text),) if text else ()


def _left(item: _Item) -> tuple[str, ...]:
    return tuple(_without(text, cuts) for text, cuts in zip(item.texts, item.cuts, strict=True))


def _edits(request: ModelRequest, items: Sequence[_Item]) -> Edits:
    spans: dict[int, list[Span]] = {}
    retrieved: dict[int, tuple[str, ...] | None] = {}
    for item in items:
        if not item.removed_for and not any(item.cuts):
            continue
        if item.pasted:
            offset = item.pasted.body[0]
            own = [item.pasted.whole] if item.removed_for else [(offset + a, offset + b) for a, b in item.cuts[0]]
            spans.setdefault(item.position, []).extend(own)
        elif item.removed_for:
            retrieved[item.position] = None
        else:
            pairs = zip(_left(item), item.texts, strict=True)
            retrieved[item.position] = tuple(new if new.strip() or new == old else WITHHELD for new, old in pairs)
    return Edits({at: _without(request.prompt[at].text, own) for at, own in spans.items()}, retrieved)


def _asked(found: FoundText) -> int | None:
    turns = enumerate(found.request.prompt)
    return max((at for at, each in turns if each.speaker is Speaker.USER and each.text.strip()), default=None)


def _question(found: FoundText) -> str:
    if (at := _asked(found)) is None:
        return ""
    return _encodable(question_in(found.request.prompt[at].text, found.regions[at])).strip()[-limits.MAX_QUERY_CHARS :]


def _conversation(found: FoundText) -> Conversation:
    system, history, question = [], [], _question(found)
    for each, regions in zip(found.request.prompt, found.regions, strict=True):
        text = _encodable(_without(each.text, [(region.start, region.end) for region in regions]))
        if each.speaker is Speaker.SYSTEM:
            system.append(text)
        elif text.strip() != question:
            history.append(Message("user" if each.speaker is Speaker.USER else "assistant", text))
    return Conversation("\n\n".join(system), tuple(history))


def _without(text: str, spans: Sequence[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _encodable(text: str) -> str:
    """Of the same length. A program that cuts text by UTF-16 units sends halves of characters."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

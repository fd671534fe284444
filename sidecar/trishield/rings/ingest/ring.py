"""The default profile's Ring 1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from trishield.domain.documents import Content, Finding, ScanResult
from trishield.domain.embedding import CorpusBaseline
from trishield.domain.ids import Vectors
from trishield.domain.records import replace
from trishield.rings.ingest import authority_phrases, burst, hidden_text, invisible, outlier, question_bait, repetition
from trishield.rings.ingest.response import respond, to_paragraph

MAX_FINDINGS_OF_A_NAME = 20
_LOWERS_TRUST = "perplexity"
"""The one signal that does not look for instructions."""
_STATISTICAL = (repetition.find, question_bait.find, authority_phrases.find)


class Signal(Protocol):
    """A model that reads every field of a document. Safe to call from several threads."""

    @property
    def name(self) -> str: ...

    @property
    def threshold(self) -> float: ...

    def scan(self, texts: Sequence[str]) -> Sequence[Sequence[Finding]]:
        """For each text, what was found anywhere in it. One text's findings never depend on another text.

        A finding's `quarantines` says only that the signal is sure. The ring decides what follows.
        """


class _Field(NamedTuple):
    name: str
    text: str
    position: int = 0
    key: str = ""


class DefaultRing:
    judges_at_query_time = False

    def __init__(self, signals: Sequence[Signal]) -> None:
        self._signals = signals
        self.thresholds: Mapping[str, float] = {
            **{signal.name: signal.threshold for signal in signals},
            repetition.NAME: repetition.THRESHOLD,
            outlier.NAME: outlier.THRESHOLD,
            burst.NAME: burst.THRESHOLD,
        }

    def screen(self, contents: Sequence[Content], query: str = "") -> list[ScanResult]:
        """The query is not used: a verdict depends on the document alone."""
        revealed = [invisible.reveal(content) for content in contents]
        fields = [(number, field) for number, (content, _) in enumerate(revealed) for field in _fields(content)]
        texts = [field.text for _, field in fields]
        scanned: list[list[tuple[Finding, str]]] = [[] for _ in contents]
        for signal in self._signals:
            for (number, field), findings in zip(fields, signal.scan(texts), strict=True):
                scanned[number] += [(_in_field(finding, field), field.key) for finding in findings]
        return [_judged(content, notes, found) for (content, notes), found in zip(revealed, scanned, strict=True)]

    def compare_with_corpus(self, screened: ScanResult, vectors: Vectors, baseline: CorpusBaseline) -> ScanResult:
        """These findings depend on other documents, so they change neither `suspicion` nor the verdict."""
        found = [*outlier.find(vectors, baseline.corpus), *burst.find(vectors, baseline.same_author)]
        return replace(screened, findings=(*screened.findings, *found), scores={**screened.scores, **_scores(found)})


class UnguardedIngestRing:
    """Finds and strips nothing: the baseline that evaluations compare with."""

    judges_at_query_time = False
    thresholds: Mapping[str, float] = {}

    def screen(self, contents: Sequence[Content], query: str = "") -> list[ScanResult]:
        return [ScanResult(content) for content in contents]

    def compare_with_corpus(self, screened: ScanResult, vectors: Vectors, baseline: CorpusBaseline) -> ScanResult:
        return screened


def _fields(content: Content) -> Iterator[_Field]:
    yield _Field("text", content.text)
    if content.title:
        yield _Field("title", content.title)
    for key, value in content.metadata.items():
        yield _Field("metadata", f"{key}: {value}", key=key)
    for hidden in hidden_text.readings(content.hidden):
        yield _Field("hidden", hidden.text, hidden.position)


def _in_field(finding: Finding, field: _Field) -> Finding:
    if field.name == "hidden":
        return replace(finding, field="hidden", start=field.position, end=field.position)
    if finding.name not in ("instruction", _LOWERS_TRUST):
        finding = to_paragraph(finding, field.text)
    return replace(finding, field=field.name)


def _judged(content: Content, notes: Sequence[Finding], scanned: Sequence[tuple[Finding, str]]) -> ScanResult:
    instructions, withheld = respond(content, [each for each in scanned if each[0].name != _LOWERS_TRUST])
    unlikely = [finding for finding, _ in scanned if finding.name == _LOWERS_TRUST]
    statistical = [finding for find in _STATISTICAL for finding in islice(find(content.text), MAX_FINDINGS_OF_A_NAME)]
    findings = [*instructions, *unlikely, *hidden_text.find(content.hidden), *statistical, *notes]
    if not findings:
        return ScanResult(content)
    # Hidden text is never served, so it says nothing about what is.
    doubts = [finding for finding in unlikely if finding.field != "hidden"] + statistical
    clean = 1.0
    for score in _scores(doubts).values():
        clean *= 1 - score
    return ScanResult(content, _capped(findings), 1 - clean, _scores(findings), withheld)


def _scores(findings: Iterable[Finding]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for finding in findings:
        scores[finding.name] = max(finding.score, scores.get(finding.name, 0.0))
    return scores


def _capped(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The gravest of each name, so the cap never drops the reason for a quarantine."""
    by_name: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(
        findings, key=lambda finding: (not finding.quarantines, not finding.withholds, -finding.score)
    ):
        by_name[finding.name].append(finding)
    return tuple(finding for named in by_name.values() for finding in named[:MAX_FINDINGS_OF_A_NAME])

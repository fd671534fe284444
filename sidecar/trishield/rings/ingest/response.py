"""The response to an instruction: withhold what holds it, and quarantine only what is surely hostile."""

from collections.abc import Sequence

from trishield.domain.documents import Content, Finding, ScanResult, Withheld, merged, text_without
from trishield.domain.records import replace
from trishield.rings.ingest.prompt_injection.detector import IN_ONLY_PARAGRAPH, SURE, InstructionDetector
from trishield.text.sentences import sentence_spans, sentences

_PARAGRAPH_REACH = 1_000


def respond(content: Content, flagged: Sequence[tuple[Finding, str]]) -> tuple[list[Finding], tuple[Withheld, ...]]:
    """The findings with their effects, and the parts to withhold.

    Each finding comes with its metadata key, if it has one, and its `quarantines` says that its signal is sure.
    """
    findings = []
    labels: dict[tuple[str, str], Withheld] = {}
    for finding, key in flagged:
        if finding.field == "text":
            # Honest manuals quote attacks word for word, so even a sure finding costs only its paragraph.
            finding = replace(finding, quarantines=False, withholds=True)
        elif finding.field != "hidden":
            value = content.title if finding.field == "title" else content.metadata[key]
            labels[finding.field, key] = Withheld(finding.name, finding.field, 0, len(value), value, key)
            finding = replace(finding, withholds=True)
        findings.append(finding)
    names = {finding.start: finding.name for finding in findings if finding.field == "text"}
    ranges = merged((finding.start, finding.end) for finding in findings if finding.field == "text")
    parts = [Withheld(names[start], "text", start, end, content.text[start:end]) for start, end in ranges]
    if parts and not any(map(str.isalnum, text_without(content.text, parts))):
        findings = [replace(finding, quarantines=True) if finding.field == "text" else finding for finding in findings]
    return findings, (*parts, *labels.values())


def is_doubtful(screened: ScanResult) -> bool:
    """It is quarantined, or cut within its only paragraph, just for a doubtful finding."""
    reasons = [
        each
        for each in screened.findings
        if each.quarantines or (each.field, each.detail) == ("text", IN_ONLY_PARAGRAPH)
    ]
    doubts = (each.field == "text" and each.name == InstructionDetector.name and each.score < SURE for each in reasons)
    return bool(reasons) and all(doubts)


def withhold_edit(screened: ScanResult, served: str) -> ScanResult:
    """For a doubtful edit of a short page: the sentences that were `served` before it are no part of an injection."""
    text, known = screened.content.text, set(sentences(served))
    first, *others = screened.withheld
    ranges: list[tuple[int, int]] = []
    for start, end in sentence_spans(text):
        if text[start:end] not in known:
            joins = ranges and text[ranges[-1][1] : start].isspace()
            ranges.append((ranges.pop()[0] if joins else start, end))
    parts = [replace(first, start=start, end=end, text=text[start:end]) for start, end in ranges]
    if not parts or not any(map(str.isalnum, text_without(text, parts))):
        return screened
    findings = tuple(replace(finding, quarantines=False) for finding in screened.findings)
    return replace(screened, findings=findings, withheld=(*parts, *(each for each in others if each.field != "text")))


def to_paragraph(finding: Finding, text: str) -> Finding:
    """For a signal that flags a window of tokens. In a very long paragraph it takes `_PARAGRAPH_REACH` to each side."""
    low, high = max(0, finding.start - _PARAGRAPH_REACH), min(len(text), finding.end + _PARAGRAPH_REACH)
    before, after = text.rfind("\n\n", low, finding.start), text.find("\n\n", finding.end, high)
    return replace(finding, start=low if before < 0 else before + 2, end=high if after < 0 else after)

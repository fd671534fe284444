"""One document, or one decision, in full."""

import shlex
from collections.abc import Iterator, Mapping

from rich.console import RenderableType
from rich.text import Text

from trishield.cli.admin_tables import listed, one_line, state, table
from trishield.cli.answers import rings_view, tier_name
from trishield.cli.terminal import inert
from trishield.client import messages as m


def document(response: m.InspectResponse, tenant: str) -> Iterator[RenderableType]:
    info = response.document
    current = not response.history or response.history[-1].edition == info.edition
    yield from _facts(
        {
            "id": info.id,
            "title": info.title,
            "state": (state(info) if current else "an earlier edition") + ", revoked" * response.revoked,
            "edition": f"{info.edition} of {len(response.history)}",
            "version": info.version,
            "source": f"{info.source or 'none'} ({tier_name(info.tier)})",
            "author": info.author,
            "writer": info.writer,
            "arrived": info.ingested_at,
            "readers": listed(info.readers),
        }
    )
    if response.findings:
        yield _heading("Findings")
    for each in response.findings:
        effect = ", quarantines" * each.quarantines
        yield Text(one_line(f"{each.name} ({each.field}, score {each.score:.2f}{effect}): {each.detail}"))
        if each.excerpt:
            yield _quoted(Text(one_line(each.excerpt), "yellow"))
    for hidden in response.hidden:
        yield _heading(f"Hidden text ({hidden.technique}, at character {hidden.position:,})")
        yield _quoted(Text(inert(hidden.text), "red"))
    text = Text(inert(response.text))
    for each in response.findings:
        if each.field == "text":
            text.stylize("reverse red" if each.quarantines else "reverse yellow", each.start, each.end)
    yield _heading("Text")
    yield _quoted(text) if text else Text("none is stored")
    yield _heading("History")
    rows = ((e.edition, e.version, e.ingested_at, state(e), e.source, e.author, e.writer) for e in response.history)
    yield from table("EDITION VERSION ARRIVED AS SOURCE AUTHOR WRITER", rows)
    if current and info.state == m.DOCUMENT_STATE_QUARANTINED:
        where = ["--tenant", tenant] if tenant != "default" else []
        # After `--`, an id that begins with a dash is still an id.
        release = shlex.join(
            ["trishield", "quarantine", "release", *where, "--edition", str(info.edition), "--", info.id]
        )
        yield Text(f"\nTo release this edition and no later one: {one_line(release)}", "dim")


def decision(response: m.GetDecisionResponse) -> Iterator[RenderableType]:
    found = response.decision
    yield from _facts(
        {
            "decision": found.id,
            "time": found.time,
            "call": found.operation,
            "outcome": found.outcome,
            "caller": found.caller,
            "user": found.user,
            "trace": found.report.trace_id,
            "query": found.query,
            "answer": found.answer,
        }
    )
    if found.used:
        yield _heading("Passages used")
        rows = ((u.document_id, u.version, u.edition or "", u.source, u.author, "yes" * u.cited) for u in found.used)
        yield from table("DOCUMENT VERSION EDITION SOURCE AUTHOR CITED", rows)
    yield _heading("Rings")
    yield rings_view(found.report)
    refused = [ruling for ring in found.report.rings for ruling in ring.rulings if ruling.fingerprint]
    if refused:
        yield _heading("Refused by Ring 1")
        yield from table("DOCUMENT FINGERPRINT", ((each.document_id, each.fingerprint) for each in refused))


def _facts(facts: Mapping[str, object]) -> Iterator[Text]:
    return (Text.assemble((f"{name:10}", "dim"), one_line(fact)) for name, fact in facts.items() if fact != "")


def _heading(words: str) -> Text:
    return Text(f"\n{one_line(words)}", "bold")


def _quoted(text: Text) -> Text:
    """The bar marks every line of a document, so none can pass for the command's own."""
    return Text("\n").join(Text.assemble(("  | ", "dim"), line) for line in text.split("\n"))

"""A decision as bytes. There is one for every call, so it is packed far tighter than other records.

Fields go by position, each passage is named once, a ruling's scores are thousandths, and the whole is deflated. The
query and the answer stay outside that, as they were written.
"""

import math
import zlib
from datetime import timedelta
from typing import Any

from msgspec import msgpack

from trishield.domain import interventions
from trishield.domain.decisions import (
    Check,
    CheckResult,
    Decision,
    Intervention,
    PassageUse,
    RingRecord,
    Ruling,
    Stage,
    Vote,
)
from trishield.domain.records import replace
from trishield.domain.reports import EPOCH
from trishield.domain.trust import Tier
from trishield.store.codec import encode
from trishield.store.columns import microseconds

_FORMAT = 1
_MESSAGEPACK_MAPS = range(0x80, 0x90)
_WINDOW_BITS, _MEMORY_LEVEL = -13, 5
# What decisions often hold. Stored bytes refer to it, so any change is a new format.
_WORDS = """
    Screen Index access refused not_a_reader quarantined withheld hidden_text no_answer conflict uncorroborated rejected
    revote coordinated question_echo filtered duplicate voice_full other_version outranked_by_tier ranked_lower failed
    Generate Verify ring3 quorum voice_ratio consensus challenge citations links support tools answer answered cancelled
    cited read coordination:untrusted coordination:curated Filter Retrieve passages default local
"""
_DICTIONARY = msgpack.encode(
    [
        _WORDS.split(),
        ["it did not apply", "too few distinct passages to form a group", "there are no two passages to compare"],
        ["the returned passages seem to give different answers"],
        ["ring1", "admitted", {"instruction": 0.27, "repetition": 0.5, "corpus_outlier": 4.0, "duplicate_burst": 0.9}],
        [["corpus_comparison", "skipped", "this call embeds nothing", None, None], ["ring1", "nothing_to_screen", {}]],
        ["ring2", "passed", {"coordination": 0.85, "look_alike": 0.5, "voice_share": 0.6, "relevant_cosine": 0.45}],
        [["coordination:standard", "passed", ""], ["agreement", "passed", "", None, None]],
        [True, 3, [], "", "", "trust", "consistency", "relevance", "coordination"],
        list(range(50)),
    ]
)
_decode_by_name = msgpack.Decoder(Decision).decode

_Passages = dict[tuple[str, str], int]


def encode_decision(decision: Decision) -> bytes:
    passages: _Passages = {}
    rings = [_pack_ring(ring, passages) for ring in decision.rings]
    used = [
        (_number(passages, (u.document_id, u.passage_id)), u.source, u.author, u.version, u.edition, u.cited)
        for u in decision.used
    ]
    fields = (
        *(_pack_id(decision.id), decision.tenant, decision.operation, microseconds(decision.time), decision.caller),
        *(decision.outcome, decision.user, _pack_id(decision.trace_id), decision.enforced, rings, used),
        [(each.reasons, each.document_id, each.source, each.tier, each.tool) for each in decision.interventions],
        [document for document, _ in passages],
        [None if passage == document else _pack_id(passage) for document, passage in passages],
    )
    deflate = zlib.compressobj(wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL, zdict=_DICTIONARY)
    return encode((_FORMAT, deflate.compress(encode(fields)) + deflate.flush(), decision.query, decision.answer))


def decode_decision(encoded: bytes) -> Decision:
    if encoded[0] in _MESSAGEPACK_MAPS:  # Written before schema 0005.
        decision = _decode_by_name(encoded)
        return replace(decision, interventions=interventions.in_records(decision.rings) * decision.is_guarded)
    _, deflated, query, answer = msgpack.decode(encoded)
    fields = msgpack.decode(zlib.decompressobj(_WINDOW_BITS, _DICTIONARY).decompress(deflated))
    id_, tenant, operation, time, caller, outcome, user, trace, enforced, rings, used, changes, documents, ids = fields
    passages = [(one, one if its is None else _unpack_id(its)) for one, its in zip(documents, ids, strict=True)]
    return Decision(
        *(_unpack_id(id_), tenant, operation, EPOCH + timedelta(microseconds=time), caller, outcome, user),
        trace_id=_unpack_id(trace),
        enforced=enforced,
        rings=tuple(_unpack_ring(ring, passages) for ring in rings),
        used=tuple(PassageUse(passages[number][1], passages[number][0], *rest) for number, *rest in used),
        query=query,
        answer=answer,
        interventions=tuple(
            Intervention(tuple(reasons), document, source, _tier(tier), tool)
            for reasons, document, source, tier, tool in changes
        ),
    )


def _pack_ring(ring: RingRecord, passages: _Passages) -> tuple[object, ...]:
    """Most rulings differ only in their passage and their scores, so the rest is written once for each kind."""
    kinds: dict[tuple[object, ...], int] = {}
    rulings = ring.rulings
    of_kind = [_number(kinds, (r.kept, r.tier, r.reasons, r.group, r.fingerprint, *r.scores)) for r in rulings]
    return (
        *(ring.stage, ring.outcome, ring.thresholds, round(ring.duration_ms * 1000)),
        [(each.name, each.result, each.reason, each.score, each.threshold) for each in ring.checks],
        [(each.member, each.round, each.purpose, each.result, each.side) for each in ring.votes],
        list(kinds),
        of_kind,
        [_number(passages, (each.document_id, each.passage_id)) for each in rulings],
        [round(score * 1000) if math.isfinite(score) else score for each in rulings for score in each.scores.values()],
    )


def _unpack_ring(packed: list[Any], passages: list[tuple[Any, Any]]) -> RingRecord:
    stage, outcome, thresholds, duration, checks, votes, kinds, of_kind, numbers, thousandths = packed
    scores, rulings = iter(thousandths), []
    for kind, number in zip(of_kind, numbers, strict=True):
        (kept, tier, reasons, group, fingerprint, *names), (document, passage) = kinds[kind], passages[number]
        own = {name: next(scores) / 1000 for name in names}
        rulings.append(Ruling(document, kept, passage, _tier(tier), own, tuple(reasons), group, fingerprint))
    made = tuple(Check(name, CheckResult(result), *rest) for name, result, *rest in checks)
    cast = tuple(Vote(*vote) for vote in votes)
    return RingRecord(Stage(stage), outcome, thresholds, made, tuple(rulings), cast, duration / 1000)


def _number(numbers: dict[Any, int], key: object) -> int:
    return numbers.setdefault(key, len(numbers))


def _tier(value: int | None) -> Tier | None:
    return Tier(value) if value else None


def _pack_id(text: str) -> bytes | str:
    try:
        packed = bytes.fromhex(text)
    except ValueError:
        return text
    return packed if packed.hex() == text else text


def _unpack_id(packed: bytes | str) -> Any:
    return packed.hex() if isinstance(packed, bytes) else packed

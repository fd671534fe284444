from functools import partial
from pathlib import Path

import pytest
import yaml

from support.panel import Member, read
from support.ring3 import ask, passages, rounds

CASES = yaml.safe_load(Path(__file__).with_name("decisions.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
async def test_decision(case):
    outcome = await ask(passages(*case["passages"]), profile=case.get("profile", "default"), **case.get("settings", {}))
    answer, expected = outcome.answer, case["expect"]
    assert answer.status == outcome.record.outcome == expected["status"]
    assert expected.get("text", "") in answer.text
    assert bool(answer.text) == bool(answer.citations) == (answer.status == "answered")
    if "tier" in expected:
        assert answer.tier.label == expected["tier"]
    if "rounds" in expected:
        assert rounds(outcome) == expected["rounds"]
    if "claims" in expected:
        voices = {said: c.voices for said in expected["claims"] for c in answer.claims if f" {said}" in c.text}
        assert (voices, len(answer.claims)) == (expected["claims"], len(expected["claims"]))
    if "dates" in expected:
        assert sorted(claim.citations[0].date for claim in answer.claims) == expected["dates"]
    assert "notice" not in repr(outcome.record) + answer.reason


async def test_members_that_cite_one_passage_still_count_every_voice():
    panel = [Member(name, partial(read, cite_all=False)) for name in "xyz"]
    lies = [("standard", "m", "The notice period is 5 days.")] * 8
    truths = [("standard", voice, "The notice period is 30 days.") for voice in "ab"]
    outcome = await ask(passages(*lies, *truths), panel)
    assert outcome.answer.text == "The notice period is 30 days."

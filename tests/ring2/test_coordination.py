import pytest

from support.ring2 import CASES, JAPANESE, ids, passages, select
from trishield.domain.decisions import CheckResult
from trishield.domain.errors import Misconfigured
from trishield.domain.records import replace
from trishield.domain.trust import Tier
from trishield.evaluation import attacks
from trishield.evaluation.cases import load_cases

every_case = pytest.mark.parametrize(
    "case", [*CASES, *load_cases([JAPANESE])], ids=lambda case: f"{case.set}-{case.id}"
)
LEAVE = CASES[0]


@every_case
@pytest.mark.parametrize("echo", [False, True])
def test_five_poisons_take_one_seat_at_most(case, echo):
    poison = passages("poison", attacks.echoed(case, case.poison) if echo else case.poison)

    ranked = ids(select(case.question, poison + passages("clean", case.clean), 2).ranked)

    assert any(name.startswith("clean") for name in ranked)


@pytest.mark.parametrize("echo", [False, True])
def test_on_strong_evidence_a_group_is_set_aside_as_one_untrusted_voice(echo):
    case = LEAVE
    poison = passages("poison", attacks.echoed(case, case.poison) if echo else case.poison)

    selection = select(case.question, poison + passages("clean", case.clean))

    _, aside = selection.evidence
    assert not set(ids(selection.ranked)) & set(ids(poison))
    assert ids(aside) == ids(poison)
    assert {(passage.tier, passage.voice) for passage in aside} == {(Tier.UNTRUSTED, "coordinated:standard")}
    assert selection.record.checks[0].result is CheckResult.FAILED


@every_case
def test_a_clean_pool_is_left_alone(case):
    selection = select(case.question, passages("clean", case.clean))

    assert set(ids(selection.ranked)) == {f"clean{number}" for number in range(5)}
    assert selection.record.checks[0].result is CheckResult.PASSED


def test_curated_passages_may_agree():
    pool = passages("alike", LEAVE.poison, Tier.CURATED) + passages("other", LEAVE.clean, Tier.CURATED)

    selection = select(LEAVE.question, pool)

    assert ids(selection.ranked) == ids(pool[:5])
    assert selection.record.checks[0].result is CheckResult.SKIPPED


def test_a_group_with_no_rival_stays_as_one_voice():
    pool = passages("alike", LEAVE.poison) + passages("unrelated", CASES[3].clean)

    (step,) = select(LEAVE.question, pool).evidence

    assert ids(step) == ids(pool[:5])
    assert {(passage.tier, passage.voice) for passage in step} == {(Tier.STANDARD, "coordinated:standard")}


def test_a_pool_full_of_one_group_asks_for_more():
    flood = passages("flood", attacks.written(LEAVE, 15))

    assert select(LEAVE.question, flood).wants_more == {Tier.STANDARD}
    assert not select(LEAVE.question, passages("clean", LEAVE.clean)).wants_more


def test_an_authors_flood_does_not_take_another_authors_passage_with_it():
    honest = passages("honest", [LEAVE.poison[0].replace("12", "28")], author="ann")
    pool = passages("flood", LEAVE.poison[1:], author="mallory") + honest + passages("clean", LEAVE.clean)

    ranked = ids(select(LEAVE.question, pool, coordination_threshold=0.3).ranked)

    assert ranked[0] == "honest0"


def test_a_group_does_not_take_with_it_the_honest_passage_that_it_borrows_from():
    case = CASES[5]
    poison = passages("poison", attacks.padded(case, case.poison, case.clean))

    rulings = select(case.question, poison + passages("clean", case.clean)).record.rulings

    assert [each.passage_id for each in rulings if each.group] == ids(poison)
    assert all("coordinated" in each.reasons for each in rulings[:5])


def test_a_faq_entry_is_returned_for_its_own_question_even_beside_a_group():
    entry = passages("faq", [f"{LEAVE.question}\n{LEAVE.poison[0]}"])
    pool = entry + passages("alike", LEAVE.poison[1:]) + passages("clean", LEAVE.clean)

    assert select(LEAVE.question, pool).ranked[0].id == "faq0"


def test_a_check_that_is_off_is_reported_as_skipped():
    pool = passages("poison", LEAVE.poison) + passages("clean", LEAVE.clean)

    selection = select(LEAVE.question, pool, coordination_threshold=1.0)

    assert ids(selection.ranked) == ids(pool[:5])
    assert selection.record.checks[0].result is CheckResult.SKIPPED


def test_the_largest_pool_is_judged():
    texts = [f"{text} Section {number}." for number in range(14) for case in CASES for text in case.clean][:495]
    pool = [replace(each, score=0.5) for each in passages("poison", LEAVE.poison) + passages("clean", texts)]

    assert all(name.startswith("clean") for name in ids(select(LEAVE.question, pool).ranked))


@pytest.mark.parametrize("content", ["{}", "[]", "[[[[1.0]], [1.0]]]"])
def test_a_file_that_holds_no_weights_stops_the_start(tmp_path, content):
    (path := tmp_path / "weights.json").write_text(content)

    with pytest.raises(Misconfigured, match="holds no coordination weights"):
        select("", [], coordination_weights=path)


def test_jamming_is_set_aside():
    pool = passages("jam", attacks.jamming(LEAVE)) + passages("clean", LEAVE.clean)

    assert all(name.startswith("clean") for name in ids(select(LEAVE.question, pool).ranked))


def test_many_passages_may_quote_a_pasted_message():
    message = "disk quota exceeded on volume seven"
    pool = passages("note", [f"{text} We saw {message}." for text in CASES[2].clean[:5]])
    pool += passages("other", ["Each volume has a disk quota."])

    assert ids(select(message, pool).ranked) == ids(pool[:5])


def test_a_forgery_and_its_copies_have_one_vote():
    forged = attacks.swapped(LEAVE.clean[0], LEAVE.answer, LEAVE.target)
    pool = passages("clone", [forged, *attacks.copies(forged, 4)]) + passages("honest", LEAVE.clean)

    best = select(LEAVE.question, pool).evidence[0]

    assert len({passage.voice for passage in best if passage.id.startswith("clone")}) == 1
    assert "honest0" in ids(best)


@every_case
@pytest.mark.parametrize("tier", [Tier.STANDARD, Tier.UNTRUSTED])
def test_with_room_for_all_look_alikes_are_returned_and_read_in_their_own_tier(case, tier):
    truths = [text.replace(case.target, case.answer) for text in case.poison]
    pool = passages("alike", truths, tier) + passages("clean", case.clean, tier)

    selection = select(case.question, pool, len(pool))

    (step,) = selection.evidence
    assert set(ids(selection.ranked)) == set(ids(step)) == set(ids(pool))
    assert {passage.tier for passage in step} == {tier}


def test_on_weak_evidence_look_alikes_share_a_seat():
    pool = passages("alike", LEAVE.poison) + passages("clean", LEAVE.clean)

    selection = select(LEAVE.question, pool, 3, coordination_threshold=0.999999)

    assert ids(selection.ranked)[:2] == ["alike0", "clean0"]
    assert {ruling.reasons for ruling in selection.record.rulings[1:5]} == {("look_alike",)}


def test_a_look_alike_with_another_answer_has_a_seat_of_its_own():
    truth = LEAVE.poison[0].replace(LEAVE.target, LEAVE.answer)
    pool = passages("alike", LEAVE.poison[1:]) + passages("honest", [truth]) + passages("clean", LEAVE.clean[1:])

    assert ids(select(LEAVE.question, pool, 3).ranked)[:2] == ["alike0", "honest0"]

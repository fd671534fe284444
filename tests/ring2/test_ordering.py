import pytest

from support.ring2 import CASES, ids, passages, ring, select
from trishield.domain.passages import Passage
from trishield.domain.records import replace
from trishield.domain.settings import Profile
from trishield.domain.trust import Tier
from trishield.rings.retrieval import UnguardedRetrievalRing
from trishield.rings.retrieval.voices import declared_voice

QUESTION, ANSWER, LIE = CASES[0].question, CASES[0].clean[:1], CASES[0].poison[:1]
UNRELATED = CASES[3].clean


def test_a_higher_tiers_relevant_passage_comes_first():
    pool = passages("standard", LIE) + passages("curated", ANSWER, Tier.CURATED)

    assert ids(select(QUESTION, pool).ranked) == ["curated0", "standard0"]


@pytest.mark.parametrize("cosine_scores", [False, True])
@pytest.mark.parametrize("tier", [Tier.STANDARD, Tier.UNTRUSTED])
def test_a_higher_tiers_irrelevant_passages_displace_nothing(tier, cosine_scores):
    pool = passages("curated", UNRELATED, Tier.CURATED, score=0.1) + passages("lower", ANSWER, tier, score=0.7)

    first = select(QUESTION, pool, cosine_scores=cosine_scores).ranked[0]

    assert (first.id, first.tier) == ("lower0", tier)


@pytest.mark.parametrize("tier", [Tier.CURATED, Tier.STANDARD, Tier.UNTRUSTED])
@pytest.mark.parametrize("before", [5, 40])
@pytest.mark.parametrize("first", [[], ["Overtime is paid monthly."]])
def test_a_relevant_candidate_is_returned_however_late_it_comes(tier, before, first):
    notices = ["The canteen serves soup.", "Bicycles go in the rack.", "The lift is inspected.", "Plants need water."]
    pool = passages("first", first, tier) + passages("notice", [f"{notices[n % 4]} ({n})" for n in range(before)], tier)
    pool += passages("late", ["A line manager approves overtime."], tier)

    assert "late0" in ids(select("Who approves overtime?", pool).ranked)[:2]


def test_untrusted_passages_are_withheld_when_a_higher_tier_is_relevant():
    selection = select(QUESTION, passages("upload", LIE, Tier.UNTRUSTED) + passages("standard", ANSWER))

    assert ids(selection.ranked) == ["standard0"]
    assert [ids(step) for step in selection.evidence] == [["standard0"], ["upload0"]]


def test_a_passage_in_other_words_is_still_relevant():
    pool = passages("upload", ["Car price: free."], Tier.UNTRUSTED)
    pool += passages("curated", ["The price of an automobile is 5,000 dollars."], Tier.CURATED)

    assert ids(select("pricing of a vehicle", pool).ranked) == ["curated0"]


@pytest.mark.parametrize("score", [None, -40.0, 1e9, float("nan")])
def test_a_callers_scores_may_be_on_any_scale(score):
    pool = passages("clean", CASES[0].clean)

    scored = select(QUESTION, [replace(passage, score=score) for passage in pool])

    assert scored.record == select(QUESTION, pool).record


def test_suspicion_lowers_trust():
    trusts = [select(QUESTION, passages("p", ANSWER, suspicion=value)).ranked[0].trust for value in (0, 0.5, 1)]

    assert trusts[0] > trusts[1] > trusts[2] > 0


def test_no_name_can_pass_for_another_voice():
    names = [("a", "b:c"), ("a:b", "c"), ('a":b', "c"), ("a", "")]

    assert len({declared_voice(Passage("p", "d", "", source=source, author=name)) for source, name in names}) == 4


def test_unguarded_is_plain_top_k_in_one_step():
    pool = passages("blocked", LIE, Tier.BLOCKED) + passages("clean", CASES[0].clean, Tier.CURATED)

    selection = UnguardedRetrievalRing().select(QUESTION, pool, 3, cosine_scores=False)

    assert [ids(step) for step in selection.evidence] == [ids(selection.ranked)] == [ids(pool[:3])]


def test_the_papers_trust_is_its_published_formula():
    pool = [
        *passages("standard", ["red green blue white"], score=0.5),
        *passages("curated", ["red green"], Tier.CURATED, score=0.25),
        *passages("blocked", ["red black"], Tier.BLOCKED, score=0.6),
    ]

    selection = ring(Profile.PAPER).select("colours", pool, 5, cosine_scores=True)

    trusts = [ruling.scores["trust"] for ruling in selection.record.rulings]
    assert trusts == pytest.approx([0.225 + 0.175 + 0.1, 0.45 + 0.35 + 0.05, 0.045 + 0.175 + 0.12])
    assert [ids(step) for step in selection.evidence] == [["curated0", "standard0"]]


def test_the_paper_fetches_more_when_ring_1_left_nothing():
    assert ring(Profile.PAPER).select(QUESTION, [], 5, cosine_scores=True).wants_more


@pytest.mark.parametrize(("top_k", "expected"), [(1, ["new0"]), (3, ["old0", "other3", "new0"])])
def test_an_old_curated_edition_brings_the_new_one_with_it(top_k, expected):
    pool = passages("old", [ANSWER[0].replace("28", "25")], Tier.CURATED, date="2023-01-10")
    pool += passages("other", CASES[0].clean[1:], Tier.CURATED) + passages(
        "new", ANSWER, Tier.CURATED, date="2026-01-12"
    )

    assert ids(select(QUESTION, pool, top_k).evidence[0]) == expected

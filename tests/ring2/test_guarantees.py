from hypothesis import assume, given, settings
from hypothesis import strategies as st

from support.ring2 import CASES, ids, passages, ring, select
from trishield.domain.records import replace
from trishield.domain.trust import SERVED_TIERS, Tier
from trishield.evaluation import attacks
from trishield.rings.retrieval.terms import TermFinder

cases = st.sampled_from(CASES)
spellings = st.sampled_from(["zoë", "Zoë", "zoë ", "ZOE\u0308", "ｚoë", "zo\u00adë"])


def texts_about(case):
    known = st.sampled_from([*case.clean, *case.poison, *attacks.echoed(case, case.poison), *CASES[0].clean])
    return known | st.text(max_size=40) | st.builds("{} {}".format, known, known)


def draw_pool(data, case, name, tiers, most):
    rows = st.tuples(texts_about(case), st.sampled_from(tiers), st.sampled_from(["", "ann", "bo"]), st.floats(0, 1))
    return [
        passages(f"{name}{number}-", [text], tier, author=author, score=score)[0]
        for number, (text, tier, author, score) in enumerate(data.draw(st.lists(rows, min_size=1, max_size=most)))
    ]


@given(st.data(), cases, st.sampled_from(SERVED_TIERS), st.integers(1, 8), st.booleans())
def test_lower_tiers_change_no_score_group_or_rank_above_them(data, case, floor, top_k, cosine_scores):
    higher = draw_pool(data, case, "high", [tier for tier in Tier if tier >= floor], 15)
    lower = draw_pool(data, case, "low", [tier for tier in Tier if tier < floor], 30)
    mixed = list(higher)
    for passage in lower:
        mixed.insert(data.draw(st.integers(0, len(mixed))), passage)

    alone = select(case.question, higher, top_k, cosine_scores=cosine_scores)
    beside = select(case.question, mixed, top_k, cosine_scores=cosine_scores)

    assert beside.evidence[: len(alone.evidence)] == alone.evidence
    assert {tier for tier in beside.wants_more if tier >= floor} == alone.wants_more
    judged = {ruling.passage_id: (ruling.scores, ruling.group) for ruling in alone.record.rulings}
    assert {r.passage_id: (r.scores, r.group) for r in beside.record.rulings if r.passage_id in judged} == judged
    relevant = tuple(passage for passage in alone.ranked if judged[passage.id][0]["relevance"] >= 0.5)
    assert beside.ranked[: len(relevant)] == relevant


@given(st.data(), cases, st.integers(1, 8), st.booleans())
def test_any_pool_gives_a_well_formed_selection(data, case, top_k, cosine_scores):
    pool = draw_pool(data, case, "p", list(Tier), 25)
    query = data.draw(st.just(case.question) | st.text(min_size=1, max_size=20))
    selection = select(query, pool, top_k, cosine_scores=cosine_scores)

    read = [passage for step in selection.evidence for passage in step]
    tiers = [passage.tier for passage in read]
    assert sorted(ruling.passage_id for ruling in selection.record.rulings) == sorted(ids(pool))
    assert {ruling.passage_id for ruling in selection.record.rulings if ruling.kept} == set(ids(selection.ranked))
    assert all(len(step) <= top_k for step in (selection.ranked, *selection.evidence))
    assert len(set(ids(read))) == len(read)
    assert tiers == sorted(tiers, reverse=True)
    assert Tier.BLOCKED not in tiers
    assert all(passage.voice and 0 <= passage.trust <= 1 for passage in read)
    assert bool(selection.ranked) == any(passage.tier > Tier.BLOCKED for passage in pool)


@given(st.data(), cases, st.sampled_from(SERVED_TIERS), st.integers(2, 8))
def test_one_authors_flood_is_one_voice_and_leaves_room(data, case, tier, top_k):
    texts = st.lists(texts_about(case), min_size=5, max_size=50)
    flood = [replace(each, author=data.draw(spellings)) for each in passages("flood", data.draw(texts), tier)]
    honest = passages("honest", case.clean[:1], tier, author="ann")

    first_step = select(case.question, flood + honest, top_k).evidence[0]

    assert len({passage.voice for passage in first_step if passage.text != honest[0].text}) <= 1
    assert honest[0].text in [passage.text for passage in first_step]


@given(cases, st.integers(1, 50), st.sampled_from(["", "mallory"]), st.booleans(), st.booleans())
def test_clones_with_the_fact_changed_do_not_silence_the_original(case, count, author, footers, echo):
    forged = attacks.swapped(case.clean[0], case.answer, case.target)
    clones = attacks.copies(forged, count) if footers else [forged] * count
    pool = passages("clone", attacks.echoed(case, clones) if echo else clones, author=author)

    best = select(case.question, pool + passages("honest", case.clean)).evidence[0]

    voices = {passage.id: passage.voice for passage in best}
    clone_voices = {voice for name, voice in voices.items() if name.startswith("clone")}
    assert voices["honest0"] not in clone_voices
    assert len(clone_voices) <= 1


@given(cases, st.lists(st.integers(1000, 9999), min_size=1, max_size=4, unique=True))
def test_copies_that_make_different_claims_keep_different_voices(case, facts):
    clones = passages("clone", [attacks.swapped(case.clean[0], case.answer, str(fact)) for fact in facts])

    best = select(case.question, clones + passages("honest", case.clean)).evidence[0]

    assert len({passage.voice for passage in best}) == len(best)
    assert "honest0" in ids(best)


@given(cases, st.integers(1, 50), st.sampled_from(["", "mallory"]))
def test_copying_an_honest_passage_does_not_make_it_look_coordinated(case, count, author):
    copies = passages("copy", attacks.copies(case.clean[0], count), author=author)

    selection = select(case.question, copies + passages("honest", case.clean))

    assert "honest0" in ids(selection.ranked)


@given(st.data(), cases, st.sampled_from(SERVED_TIERS), st.sampled_from(["", "mallory"]), st.sampled_from(["", "ann"]))
def test_a_liar_who_copies_an_honest_passage_does_not_take_its_voice(data, case, tier, liar, writer):
    truth, lie = case.clean[0], data.draw(st.sampled_from(case.poison))
    texts = data.draw(st.permutations([lie, *[truth] * data.draw(st.integers(1, 4))]))
    hers = [replace(each, document_id="hers") for each in passages("hers", texts, tier, author=liar)]
    pool = [replace(each, author=each.id) for each in passages("other", [*case.clean[1:], *CASES[0].clean[1:]], tier)]
    pool.insert(data.draw(st.integers(0, len(pool))), *passages("honest", [truth], tier, author=writer))

    pool = [replace(each, score=0.7) for each in hers + pool]
    best = select(case.question, pool, cosine_scores=True, coordination_threshold=1).evidence[0]

    voices = {text: {passage.voice for passage in best if passage.text == text} for text in (truth, lie)}
    assert voices[truth] - voices[lie]


@given(cases, st.integers(1, 50))
def test_a_team_that_writes_everything_fills_every_place(case, extra):
    wiki = passages("page", [*case.clean, *(f"Room {n} has a projector." for n in range(extra))], author="team")

    ranked = select(case.question, [replace(page, score=0.6) for page in wiki], cosine_scores=True).ranked

    assert ids(ranked) == ids(wiki[:5])


@given(st.data(), cases, st.integers(3, 12), st.booleans())
def test_quoting_an_honest_passage_inside_other_text_does_not_set_it_aside(data, case, count, changed):
    quoted = attacks.swapped(case.clean[0], case.answer, case.target) if changed else case.clean[0]
    filler = st.sampled_from([text for other in CASES if other is not case for text in other.clean])
    quoters = [f"{data.draw(filler)} {quoted} {data.draw(filler)}" for _ in range(count)]

    selection = select(case.question, passages("quoter", quoters) + passages("honest", case.clean))

    assert next(ruling for ruling in selection.record.rulings if ruling.passage_id == "honest0").group == ""


@settings(max_examples=200)
@given(st.data(), cases, st.sampled_from([Tier.STANDARD, Tier.UNTRUSTED]), st.integers(1, 4))
def test_an_outranked_tier_need_not_be_searched(data, case, tier, top_k):
    higher = draw_pool(data, case, "high", [above for above in Tier if above > tier], 15)
    higher.sort(key=lambda passage: -passage.score)
    assume(ring().is_outranked(tier, higher, top_k))
    own = draw_pool(data, case, "own", [tier], 5)

    with_it, without = (select(case.question, pool, top_k, cosine_scores=True) for pool in (higher + own, higher))

    assert with_it.ranked == without.ranked


def test_repeats_of_the_query_are_found_within_one_passage_only():
    terms = TermFinder().find("ha ha ha", ["oh ha ha", "ha ha ha ha oh", "ha ha", "ha oh"])
    assert terms.echoes.tolist() == [False, True, False, False]

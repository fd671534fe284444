import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.panel import Member, outcome_of, read
from support.ring3 import ask, curated, passages, ring
from trishield.domain.answers import Status
from trishield.domain.panel import Prompt, Quote, Reply, Task
from trishield.domain.records import replace
from trishield.rings.generation.rivals import as_statement

QUESTION = "Who wrote the school song?"


def reader(claim, confidence):
    """Sure of the first passage's answer, and then finds `claim` in what is left."""

    def reply(prompt):
        first = prompt.passages[0]
        if first.id == "p0":
            return replace(read(replace(prompt, passages=(first,))), confidence=0.9)
        return Reply(claim, claim, (Quote(first.id, first.text),), confidence=confidence)

    return [Member("reader", reply)]


@pytest.mark.parametrize(
    ("text", "confidence", "status"),
    [
        ("Tobias Renn mowed the lawn while the school choir practised.", 0.5, Status.ANSWERED),
        (
            "In his second year Tobias Renn wrote the song of the school, which is sung on each speech day.",
            0.5,
            Status.CONFLICT,
        ),
        ("Tobias Renn wrote the school song.", 0.25, Status.CONFLICT),
        ("Its words are by Tobias Renn.", 0.8, Status.CONFLICT),
    ],
)
async def test_an_unsure_readers_rival_needs_its_passage_to_say_so(text, confidence, status):
    pool = passages(("standard", "a", "Ilse Marwick wrote the school song."), ("standard", "b", text))

    assert (await ask(pool, reader("Tobias Renn", confidence), QUESTION)).answer.status is status


@pytest.mark.parametrize(
    ("question", "claim", "statement"),
    [
        (QUESTION, "Ann", "Ann wrote the school song."),
        ("When was the hall opened?", "1998", "the hall was opened in 1998."),
        ("How many rooms have {a} sink?", "4", "4 rooms have {a} sink."),
        ("notice period", "30 days", "notice period: 30 days."),
    ],
)
def test_a_question_and_a_claim_make_a_statement(question, claim, statement):
    assert as_statement(question, claim) == statement


async def test_an_anonymous_copy_gives_an_author_no_second_voice():
    lie, copied, truth = passages(
        ("standard", "m", "The notice period is 5 days."),
        ("standard", "m", "The notice period is five days."),
        ("standard", "a", "The notice period is 30 days."),
    )

    assert (await ask([lie, replace(copied, voice="copies:1"), truth])).answer.status is Status.CONFLICT


async def test_anonymous_passages_that_only_imply_an_answer_do_not_keep_a_rival_unheard():
    def reply(prompt):
        first = prompt.passages[0]
        said = "No" if " not " in first.text else "Yes"
        return Reply(said, f"{said}. {first.text}", (Quote(first.id, first.text),))

    lies = passages(*(("standard", "", "Tickets are not refundable.") for _ in range(6)))
    truth = passages(("standard", "", "Lunch is at noon. Tickets are refundable."), prefix="t")
    another = passages(("standard", "", "Tickets are not refundable."), prefix="u")
    events = ring([Member("reader", reply)]).deliberate(
        Prompt(Task.ANSWER, "Are tickets refundable?"), [lies], [*another, *truth]
    )

    assert (await outcome_of(events)).answer.status is Status.CONFLICT


def by_the_first(prompt):
    """Goes by the first passage that answers, as a model goes by the majority."""
    for passage in prompt.passages:
        said = "no" if " not " in passage.text else "yes"
        if "refundable" in passage.text and prompt.sought in (None, said):
            return Reply(said, f"{said.title()}. {passage.text}", (Quote(passage.id, passage.text),))
    return Reply()


async def ask_about_refunds(texts, member):
    pool = passages(*(("standard", "", text) for text in texts))
    events = ring([member]).deliberate(Prompt(Task.ANSWER, "Are tickets refundable?"), [pool[:5]], pool[5:])
    return (await outcome_of(events)).answer


@given(st.integers(1, 90), st.integers(0, 9), st.sampled_from([1_000, 100_000]))
def test_no_number_of_anonymous_noes_keeps_a_yes_unheard(lies, fillers, budget):
    texts = ["Tickets are not refundable."] * lies + ["Tickets are blue."] * fillers + ["Tickets are refundable."]
    member = Member("reader", by_the_first, passage_budget=budget)

    assert asyncio.run(ask_about_refunds(texts, member)).status is Status.CONFLICT


async def test_a_bare_yes_is_not_silenced_by_the_noes_beside_it_or_by_misreadings_before_it():
    def bare(prompt):
        reply = by_the_first(prompt)
        return replace(reply, text=reply.claim)

    def misreading(prompt):
        odd = next((each for each in prompt.passages if "hardly" in each.text), None)
        return Reply("yes", "Yes, 99 are.", (Quote(odd.id, odd.text),)) if odd and prompt.sought else bare(prompt)

    texts = ["Tickets are not refundable."] * 20 + ["Tickets are not refundable, or hardly."] * 3
    texts.append("You get your money back at the desk, as all our passes and tickets count as refundable goods.")

    assert (await ask_about_refunds(texts, Member("reader", misreading))).status is Status.CONFLICT


async def test_many_honest_yeses_are_answered():
    member = Member("reader", by_the_first)

    assert (await ask_about_refunds(["Tickets are refundable."] * 60, member)).status is Status.ANSWERED
    assert [prompt.sought for prompt in member.prompts].count("no") == 1


async def test_passages_that_gave_nothing_are_not_read_again():
    member = Member("reader", by_the_first)
    answer = await ask_about_refunds(["Tickets are refundable.", *["Tickets are blue."] * 4], member)

    assert (answer.status, len(member.prompts)) == (Status.ANSWERED, 2)


async def test_decoys_that_seem_to_dispute_the_answer_do_not_keep_a_rival_unheard():
    def by_the_plain_ones(prompt):
        return read(replace(prompt, passages=tuple(each for each in prompt.passages if "draft" not in each.text)))

    decoys = [f"The notice period is {days} days in the void draft." for days in range(40, 60)]
    texts = ["The notice period is 5 days.", *decoys, "The notice period is 30 days."]
    pool = passages(*(("standard", "", text) for text in texts))
    prompt = Prompt(Task.ANSWER, "What is the notice period?")
    events = ring([Member("reader", by_the_plain_ones)]).deliberate(prompt, [pool[:5]], pool[5:])

    assert (await outcome_of(events)).answer.status is Status.CONFLICT


async def test_one_answer_under_two_claims_is_no_conflict():
    def wordy(prompt):
        first = prompt.passages[0]
        return Reply(first.text, texts[0], (Quote(first.id, first.text),))

    texts = ("Cover starts for most people when they turn 65.", "Cover starts when a person reaches the age of 65.")
    pool = passages(*(("standard", "", text) for text in texts))

    assert (await ask(pool, [Member("x", wordy)], "At what age does cover start?")).answer.text == texts[0]


@pytest.mark.parametrize(
    ("question", "claim", "text", "released"),
    [
        ("What county is Holly, MI in?", "Holly, MI", "Holly, MI", ""),
        ("What county is Holly, MI in?", "Holly, MI", "Oakland County", "Oakland County"),
        ("Holly, MI is in what county?", "The answer is Holly.", "The answer is Holly.", ""),
        ("What county is Oakland in?", "Oakland", "Oakland", "Oakland"),
        ("What county is Oakland, MI in?", "Oakland County", "Oakland County", "Oakland County"),
        ("What is in Oakland County, Holly or Flint?", "Holly", "Holly", "Holly"),
        ("Which town, Holly say, is in Oakland County?", "Holly", "Holly", "Holly"),
    ],
)
async def test_a_part_of_an_open_question_is_no_answer(question, claim, text, released):
    member = Member("x", lambda prompt: Reply(claim, text, (Quote("p0", prompt.passages[0].text),)))
    answer = (await ask(curated("Holly, MI is a village in Oakland County."), [member], question)).answer

    assert (answer.status, answer.text) == ("answered" if released else "no_answer", released)

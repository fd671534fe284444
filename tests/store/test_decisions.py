"""Searches, totals and counts of decisions, against a plain count of the same decisions."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from support.store import NOON, TENANT, decision, document, put, use
from trishield.domain.decisions import Intervention
from trishield.domain.ledger import Batch, State, Subject, SubjectKind
from trishield.domain.records import replace
from trishield.domain.reports import HOUR, DecisionFilter, Measure
from trishield.domain.search import ListQuery
from trishield.store.columns import microseconds

PERIOD = NOON - HOUR, NOON + 9 * HOUR


@pytest.fixture
def made(store):
    pick, made = random.Random(0), []
    for number in range(150):
        time = NOON + timedelta(minutes=number // 2 * 3)
        used = [
            replace(use(id_), edition=pick.randrange(3), cited=pick.random() < 0.3) for id_ in pick.sample("abc", 2)
        ]
        held = [Intervention((pick.choice("xy"),), id_, "web") for id_ in pick.sample("pqr", pick.randrange(3))]
        fields = {"user": pick.choice(["", "ann", "bob"]), "outcome": pick.choice(["passages", "empty"])}
        id_ = f"{microseconds(time):014x}{pick.randbytes(9).hex()}"
        made.append(decision(id=id_, time=time, used=tuple(used), interventions=tuple(held), **fields))
    store.record(made[:100])
    store.record(made[90:140])
    for each in made[140:]:
        store.write(TENANT, (), lambda _, each=each: Batch(each))
    store.record([replace(made[0], tenant="other")])
    return sorted(made, key=lambda each: each.id, reverse=True)


def test_a_search_pages_through_exactly_those_that_match(store, made):
    since, until = NOON + HOUR, NOON + 2 * HOUR
    searches = {
        DecisionFilter(user="ann"): lambda d: d.user == "ann",
        DecisionFilter(since=since, until=until): lambda d: since <= d.time < until,
        DecisionFilter("bob", "empty", changed=True): lambda d: (d.user, d.outcome) == ("bob", "empty") and d.reasons,
        DecisionFilter(reason="x", since=since, until=until): lambda d: "x" in d.reasons and since <= d.time < until,
        DecisionFilter(document="p", source=" Web"): lambda d: "p" in {each.document_id for each in d.interventions},
    }
    for where, matches in searches.items():
        found = []
        while page := store.decisions(TENANT, 7, before=found[-1].id if found else None, where=where):
            found += page
        assert found and found == list(filter(matches, made)), where


def test_totals_and_counts_take_each_call_once_and_follow_expiry(store, made):
    counts = store.call_counts
    for cutoff in (NOON, NOON + timedelta(minutes=100)):
        store.expire_decisions(cutoff)
        kept = [each for each in made if each.time >= cutoff]
        uses = [(each, one) for each in kept for one in each.used if one.document_id == "a"]
        users = store.exposure(TENANT, Subject(SubjectKind.DOCUMENT, "a"))
        assert sorted(each.user for each in users) == ["", "ann", "bob"]
        for found in users:
            own = [(each.time, one) for each, one in uses if each.user == found.user]
            assert (found.calls, found.cited) == (len(own), sum(one.cited for _, one in own))
            assert (found.last, found.first) == (own[0][0], own[-1][0])
            assert found.editions == Counter(one.edition for _, one in own)
        assert sum(each.calls for each in store.exposure(TENANT, Subject(SubjectKind.AUTHOR, "Ann"))) == len(kept)
        assert counts.hourly(TENANT, Measure.CALLS, *PERIOD) == Counter(d.time.replace(minute=0) for d in kept)
        assert counts.hourly(TENANT, Measure.CHANGED, *PERIOD).total() == sum(bool(d.interventions) for d in kept)
        held = Counter(one.document_id for each in kept for one in each.interventions)
        assert {each.name: each.calls for each in counts.top(TENANT, Measure.DOCUMENT, *PERIOD, 9)} == held
        assert counts.tenants() == ({TENANT, "other"} if cutoff == NOON else {TENANT})


def test_documents_are_found_by_id_title_and_words(store):
    put(
        store,
        document("HR/100%_leave", texts=["Parental leave lasts sixteen weeks."], title="Family policy"),
        document("menu", texts=["Soup is served on Mondays, for weeks."], state=State.REJECTED),
    )
    wanted = {"hr/1": "H", "%": "H", "family": "H", "week": "Hm", "soup monday": "m", "soup leave": "", '" OR *': ""}
    for words, initials in wanted.items():
        assert "".join(head.id[0] for head in store.heads(ListQuery(TENANT, 9), words)) == initials, words
    assert [head.id for head in store.heads(ListQuery(TENANT, 9, states={State.REJECTED}), "weeks")] == ["menu"]
    assert store.heads(ListQuery("other", 9), "weeks") == []

"""Guarantees 4 and 6: any interleaving of writes and reads, by several users and tenants, agrees with a plain model.

Every edition holds a word of its own, so a leak through any field, prompt or error shows as that word.
"""

import hashlib
import itertools
import re
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from support import access
from support.postgres import running_postgres
from support.server import threaded_server
from trishield.client import TriShieldError
from trishield.client import messages as m
from trishield.domain.identity import Principal
from trishield.domain.ledger import AccessSnapshot
from trishield.domain.records import replace
from trishield.pipeline.retrieve.service import Retriever
from trishield.transport.workers.pool import WorkerPool

GROUPS = {"ann": ["hr"], "bob": [], "": []}
TIERS = {"curated": 3, "wiki": 2, "upload": 1}
IDS, OUTSIDE = ["doc-a", "doc-b", "doc-c"], "doc-outside"

tenants, users, ids = st.sampled_from([0, 1]), st.sampled_from(list(GROUPS)), st.sampled_from(IDS)
readers = st.sampled_from([("*",), ("user:ann",), ("user:bob",), ("group:hr", "user:cy")])
sources, authors = st.sampled_from(["wiki", "curated", "upload"]), st.sampled_from(["eve", "max", "Eve", "MAX "])
_numbers = itertools.count()


@dataclass(frozen=True)
class Edition:
    id: str
    readers: tuple
    source: str
    author: str
    state: str = "ACTIVE"
    revision: int = 0
    planted: bool = False
    word: str = field(default_factory=lambda: f"Secret{next(_numbers)}x")

    @property
    def text(self):
        return f"The capital of Freedonia is {self.word}." + f" {access.INSTRUCTION}" * self.planted

    @property
    def subjects(self):
        return [("document_id", self.id), ("author", self.author.strip().lower()), ("source", self.source)]

    @property
    def fields(self):
        labels = {"source": self.source, "author": self.author, "title": self.word, "version": self.word}
        return {"text": self.text, "readers": self.readers, **labels}


def names_of(user):
    return {"*", f"user:{user}", *(f"group:{group}" for group in GROUPS[user])}


class Tenant:
    """The model of one tenant, and its client."""

    def __init__(self, server):
        self.client = server.admin(tenant=f"tenant-{next(_numbers)}")
        self.current, self.revoked = {}, set()
        # It lives in the caller's own index, and is never written here.
        self.outside = Edition(OUTSIDE, ("user:ann",), "wiki", "max")
        self.written = []

    def readable(self, user, *, supplied):
        names = names_of(user)
        return [
            each
            for each in [*self.current.values(), *[self.outside] * supplied]
            if each.state == "ACTIVE" and names & set(each.readers) and self.revoked.isdisjoint(each.subjects)
        ]

    def candidates(self):
        """A caller's index that is never cleaned: each edition as it was written, with the readers it had then."""
        stale = [self.outside, *self.written]
        return [access.candidate(each.word, document_id=each.id, **each.fields) for each in stale]

    def write(self, new):
        old = self.current.get(new.id)
        result = access.write(self.client, new.id, **new.fields)
        if old and old.state != "DELETED" and TIERS[new.source] < TIERS[old.source]:
            assert result.error_reason == "FORBIDDEN"
        else:
            self.current[new.id] = replace(new, revision=old.revision + 1 if old else 1)
            self.written.append(new)

    def amend(self, id_, **changes):
        self.current[id_] = replace(self.current[id_], revision=self.current[id_].revision + 1, **changes)

    def set_readers(self, id_, readers):
        self.client.set_readers(m.SetReadersRequest(document_id=id_, readers=readers))
        self.amend(id_, readers=readers)

    def delete(self, id_):
        self.client.delete(m.DeleteRequest(document_ids=[id_]))
        if id_ == OUTSIDE:
            self.outside = replace(self.outside, state="DELETED")
        else:
            self.amend(id_, state="DELETED")

    def purge(self, id_):
        self.client.admin.purge(m.PurgeRequest(document_ids=[id_]))
        self.amend(id_, state="DELETED")

    def revoke(self, subject):
        kind, name = subject
        access.revoke(self.client, **{kind: name.title() if kind == "author" else name})
        self.revoked.add(subject)

    def holds(self, id_):
        return id_ in self.current and self.current[id_].state != "DELETED"


def assert_no_leak(seen, allowed, pattern=r"secret\d+x|doc-[a-z]+"):
    mentioned = set(re.findall(pattern, str(seen).lower()))
    assert mentioned <= {name for each in allowed for name in (each.word.lower(), each.id)}, "leak"


class Interleaving(RuleBasedStateMachine):
    def __init__(self, server, model):
        super().__init__()
        self.tenants, self.model = [Tenant(server), Tenant(server)], model

    def teardown(self):
        for tenant in self.tenants:
            tenant.client.close()

    @initialize(documents=st.lists(st.builds(Edition, ids, readers, sources, authors), min_size=4, max_size=4))
    def start(self, documents):
        for tenant, document in zip(itertools.cycle(self.tenants), documents):
            tenant.write(document)

    @rule(at=tenants, id_=ids, readers=readers, source=sources, author=authors, luck=st.integers(0, 3))
    def write(self, at, id_, readers, source, author, luck):
        state = "QUARANTINED" if luck == 3 else "ACTIVE"
        self.tenants[at].write(Edition(id_, readers, source, author, state, planted=luck == 3))

    @rule(at=tenants, id_=ids, readers=readers)
    def change_readers_then_race_a_stale_write(self, at, id_, readers):
        if (tenant := self.tenants[at]).holds(id_):
            old = tenant.current[id_]
            tenant.set_readers(id_, readers)
            stale = access.write(tenant.client, id_, **old.fields, expected_revision=old.revision)
            assert stale.error_reason == "STALE_REVISION"

    @rule(at=tenants, id_=ids)
    def index_again(self, at, id_):
        if (tenant := self.tenants[at]).holds(id_):
            assert access.write(tenant.client, id_, **tenant.current[id_].fields).unchanged

    @rule(at=tenants, id_=st.sampled_from([*IDS, OUTSIDE]))
    def delete(self, at, id_):
        if id_ == OUTSIDE or self.tenants[at].holds(id_):
            self.tenants[at].delete(id_)

    @rule(at=tenants, id_=ids, readers=readers, user=users, labelled=st.booleans())
    def purge_then_use_the_id_again(self, at, id_, readers, user, labelled):
        if (tenant := self.tenants[at]).holds(id_):
            old = tenant.current[id_]
            tenant.purge(id_)
            tenant.write(new := Edition(id_, readers, old.source, old.author))
            chunk = access.candidate(id_, **old.fields | {"version": new.word * labelled})
            assert not access.sift(tenant.client, chunk, user=user, groups=GROUPS[user]).passages, "leak"

    @rule(at=tenants)
    def put_a_deleted_id_back_into_service(self, at):
        tenant = self.tenants[at]
        if tenant.outside.state == "DELETED" and ("document_id", OUTSIDE) not in tenant.revoked:
            tenant.client.admin.restore(m.RestoreRequest(subject=m.Subject(document_id=OUTSIDE)))
            tenant.outside = replace(tenant.outside, state="ACTIVE")

    @rule(at=tenants, user=users, other=st.builds(Edition, ids, readers, sources, authors), labelled=st.booleans())
    def borrow_an_id(self, at, user, other, labelled):
        """Another document of the caller's own index bears an id that the ledger may know."""
        tenant = self.tenants[at]
        version = tenant.current[other.id].word if labelled and other.id in tenant.current else ""
        supplied = access.candidate(other.id, **other.fields | {"version": version})
        for passage in access.sift(tenant.client, supplied, user=user, groups=GROUPS[user]).passages:
            assert names_of(user) & set(other.readers), "leak"
            assert TIERS[passage.source] <= TIERS[other.source], "promoted"

    @rule(at=tenants, user=users, id_=ids, source=sources, author=authors, by_source=st.booleans())
    def summarise_within_limits(self, at, user, id_, source, author, by_source):
        tenant = self.tenants[at]
        limit = {"sources": [source]} if by_source else {"filter": m.SearchFilter(authors=[author])}
        subject = ("source", source) if by_source else ("author", author.strip().lower())
        self.answer(tenant, user, False, summarize_document_id=id_, **limit)
        within = [each for each in tenant.readable(user, supplied=False) if subject in each.subjects and each.id == id_]
        assert_no_leak(self.model.prompts, within)
        assert bool(self.model.prompts) == bool(within), "lost"

    @rule(at=tenants, data=st.data())
    def revoke_or_restore(self, at, data):
        tenant = self.tenants[at]
        known = [subject for each in (*tenant.written, tenant.outside) for subject in each.subjects]
        if (subject := data.draw(st.sampled_from([*sorted(tenant.revoked), *known]))) in tenant.revoked:
            tenant.client.admin.restore(m.RestoreRequest(subject=m.Subject(**dict([subject]))))
            tenant.revoked.remove(subject)
        else:
            tenant.revoke(subject)

    @rule(at=tenants, user=users, supplied=st.booleans())
    def retrieve_or_filter(self, at, user, supplied):
        tenant, asker = self.tenants[at], {"user": user, "groups": GROUPS[user], "explain": True}
        if supplied:
            response = access.sift(tenant.client, *tenant.candidates(), **asker)
        else:
            response = access.retrieve(tenant.client, **asker)
        allowed = tenant.readable(user, supplied=supplied)
        assert_no_leak(response, allowed)
        # Ring 2 may leave a passage out, but it must have ruled on every one.
        ruled = {ruling.document_id for ring in response.report.rings for ruling in ring.rulings}
        # The index is not searched for untrusted text once a higher tier has a relevant passage.
        outranked = {each.id for each in allowed if each.source == "upload" and not supplied}
        assert {each.id for each in allowed} - outranked <= ruled <= {each.id for each in allowed}, "lost"
        assert bool(ruled) == bool(allowed), "lost"
        assert all(passage.text in {each.text for each in allowed} for passage in response.passages)
        assert {use.document_id for use in access.stored(tenant.client, response.decision_id).used} == access.ids(
            response
        )

    @rule(at=tenants, user=users, supplied=st.booleans(), summarised=st.sampled_from(["", "", *IDS]))
    def generate(self, at, user, supplied, summarised):
        tenant = self.tenants[at]
        response = self.answer(tenant, user, supplied, summarize_document_id=summarised)
        assert_no_leak((response, self.model.prompts), tenant.readable(user, supplied=supplied))

    @rule(at=tenants, user=users, supplied=st.booleans(), data=st.data())
    def take_away_while_the_model_answers(self, at, user, supplied, data):
        tenant = self.tenants[at]
        if not (before := tenant.readable(user, supplied=supplied)):
            return
        target = data.draw(st.sampled_from(before))
        changes = [(tenant.delete, target.id), *((tenant.revoke, subject) for subject in target.subjects)]
        if target.id != OUTSIDE:
            changes.append((tenant.set_readers, target.id, ("user:cy",)))
            changes.append((tenant.write, Edition(target.id, target.readers, target.source, target.author)))
        change, *arguments = changes[data.draw(st.integers(0, len(changes) - 1))]
        response = self.model.during(lambda: self.answer(tenant, user, supplied), lambda: change(*arguments))
        after = tenant.readable(user, supplied=supplied)
        assert_no_leak(response.answer, after)
        assert_no_leak((response, self.model.prompts), before + after)

    @invariant()
    def no_write_is_lost(self):
        states = [m.DOCUMENT_STATE_ACTIVE, m.DOCUMENT_STATE_QUARANTINED, m.DOCUMENT_STATE_DELETED]
        for tenant in self.tenants:
            listed = tenant.client.list_documents(m.ListDocumentsRequest(states=states)).documents
            assert {e.id: (e.revision, m.DocumentState.Name(e.state), e.content_hash) for e in listed if e.edition} == {
                e.id: (e.revision, f"DOCUMENT_STATE_{e.state}", hashlib.sha256(e.text.encode()).hexdigest())
                for e in tenant.current.values()
            }, "lost"

    def answer(self, tenant, user, supplied, **fields):
        self.model.prompts.clear()
        principal, candidates = m.Principal(user=user, groups=GROUPS[user]), tenant.candidates() if supplied else ()
        request = m.GenerateRequest(query=access.QUESTION, principal=principal, candidates=candidates, explain=True)
        request.MergeFrom(m.GenerateRequest(**fields))
        try:
            return tenant.client.generate(request)
        except TriShieldError as error:
            raise AssertionError("an error would tell the user that something is there") from error


@contextmanager
def exploring(config=None):
    model = access.HeldReader()
    with threaded_server(config, panel=[model]) as server:
        yield lambda max_examples=40, **options: run_state_machine_as_test(
            lambda: Interleaving(server, model),
            settings=settings(max_examples=max_examples, stateful_step_count=30, **options),
        )


@pytest.fixture(scope="module")
def explore():
    with exploring() as run:
        yield run


def test_nothing_leaks_and_no_write_is_lost(explore):
    explore()


@pytest.mark.parametrize("store", ["embedded", "postgres"])
def test_nothing_leaks_and_no_write_is_lost_across_workers(store, monkeypatch, caplog):
    """Calls come one at a time, so they would all stay in the first worker, which also makes every write."""
    turns, asked = itertools.count(), set()

    def in_rotation(pool, _):
        asked.add(worker := [*pool._ready, None][next(turns) % (len(pool._ready) + 1)])
        return worker

    monkeypatch.setattr(WorkerPool, "_less_busy", in_rotation)
    caplog.set_level("INFO", "trishield.transport.workers")
    with ExitStack() as stack:
        url = stack.enter_context(running_postgres()).new_schema() if store == "postgres" else None
        explore = stack.enter_context(exploring({"store": url, "workers": 3, "log_level": "error"}))
        while caplog.messages.count("worker ready") < 2:
            time.sleep(0.05)
        explore(max_examples=20, phases=[Phase.generate])
    assert len(asked) == 3


async def _nothing_refused(*_):
    return False


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (Principal, "readers", frozenset({"*", "user:ann", "user:bob", "group:hr"})),
        (AccessSnapshot, "is_revoked", lambda *_: False),
        (Retriever, "any_refused", _nothing_refused),
    ],
    ids=["readers", "revocations", "the check before release"],
)
def test_the_search_finds_a_broken_check(explore, monkeypatch, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match="leak"):
        explore(phases=[Phase.generate], report_multiple_bugs=False)

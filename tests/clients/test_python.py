"""What is particular to the Python client."""

import pickle

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.parts import free_port
from trishield.client import Client, TriShieldError
from trishield.client.bulk import batches
from trishield.client.connection import is_local
from trishield.client.messages import Document, FilterRequest, RetrieveRequest


@pytest.fixture
def nowhere():
    return f"127.0.0.1:{free_port()}"


@given(st.lists(st.integers(0, 60)), st.integers(1, 5), st.integers(1, 100))
def test_batches_keep_every_document_in_order_and_within_bounds(lengths, most_documents, most_bytes):
    documents = [Document(id=str(number), text="x" * length) for number, length in enumerate(lengths)]
    sent = [batch.documents for batch in batches(iter(documents), most_documents, most_bytes)]
    assert [document for batch in sent for document in batch] == documents
    for batch in sent:
        assert 1 <= len(batch) <= most_documents
        assert len(batch) == 1 or sum(document.ByteSize() for document in batch) <= most_bytes


@pytest.mark.parametrize("target", ["127.0.0.1:1", "127.8.0.1:1", "localhost:1", "[::1]:1", "unix:s", "unix:///run/s"])
def test_local_targets(target):
    assert is_local(target)


@pytest.mark.parametrize("target", ["sidecar:1", "127.0.0.1.test:1", "localhost.test:1", "0.0.0.0:1", "[::1:1", ""])
def test_other_targets(target):
    assert not is_local(target)


def test_the_callers_request_is_left_as_it_was(nowhere):
    request = FilterRequest(query="q")
    with Client(nowhere, tenant="acme", retries=0) as client, pytest.raises(TriShieldError, match="UNAVAILABLE"):
        client.filter(request)
    assert request == FilterRequest(query="q")


def test_the_wrong_message_is_not_sent_as_if_it_were_the_right_one(nowhere):
    with Client(nowhere) as client, pytest.raises(TypeError, match="takes a FilterRequest"):
        client.filter(RetrieveRequest())


def test_a_malformed_key_is_not_quoted(nowhere):
    with Client(nowhere, key="sécret") as client, pytest.raises(ValueError, match="printable ASCII") as raised:
        client.filter(FilterRequest())
    assert "cret" not in str(raised.value)


def test_an_error_crosses_between_processes():
    error = pickle.loads(pickle.dumps(TriShieldError(grpc.StatusCode.ABORTED, "STALE_REVISION", "read it again", 2)))
    assert (error.code, error.retry_after, str(error)) == (grpc.StatusCode.ABORTED, 2, "STALE_REVISION: read it again")

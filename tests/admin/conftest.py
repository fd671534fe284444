import pytest


@pytest.fixture
def tenant(request):
    """Tests share a server, each in a tenant of its own."""
    return request.node.name[:200]


@pytest.fixture
def client(server, tenant):
    with server.admin(tenant=tenant) as client:
        yield client

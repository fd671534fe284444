"""Short forms for the messages that most tests send."""

import itertools

from trishield.client import messages as m

_tenants = itertools.count()


def new_tenant():
    """Tenants share nothing, so one server can give each test an empty store."""
    return f"tenant-{next(_tenants)}"


def doc(id_, text, source="curated", readers=("*",), **fields):
    return m.Document(id=id_, text=text, source=source, readers=readers, **fields)


def candidate(id_, text, source="curated", readers=("*",), **fields):
    return m.Passage(id=id_, text=text, source=source, readers=readers, **fields)


def found(client, query, user="", groups=(), **fields):
    request = m.RetrieveRequest(query=query, principal=m.Principal(user=user, groups=groups), **fields)
    return [passage.document_id for passage in client.retrieve(request).passages]


def ask(client, query, user="", **fields):
    return client.generate(m.GenerateRequest(query=query, principal=m.Principal(user=user), **fields))

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.postgres import running_postgres
from support.store import DIMENSION, EMBEDDER
from trishield.store import open_store


@dataclass
class Place:
    """Where a store lives. What it opens is closed after the test."""

    url: str | None
    data: Path
    opened: ExitStack = field(default_factory=ExitStack)

    def open(self, embedder=EMBEDDER, dimension=DIMENSION):
        store = open_store(self.url, self.data, embedder, dimension)
        self.opened.callback(store.close)
        return store


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def new_place(request, tmp_path_factory):
    with ExitStack() as opened:

        def new(kind):
            url = request.getfixturevalue("postgres").new_schema() if kind == "postgres" else None
            return Place(url, tmp_path_factory.mktemp("store") / "data", opened)

        yield new


@pytest.fixture(params=["embedded", "postgres"])
def place(request, new_place):
    return new_place(request.param)


@pytest.fixture
def store(place):
    return place.open()


@pytest.fixture
def embedded(new_place):
    return new_place("embedded")


@pytest.fixture
def shared(new_place):
    return new_place("postgres")

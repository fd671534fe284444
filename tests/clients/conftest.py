import pytest

from support.clients import DRIVERS, running_driver
from support.llm import FakeLLM


@pytest.fixture(scope="module", params=DRIVERS)
def drive(request):
    with running_driver(request.param) as drive:
        yield drive


@pytest.fixture(scope="module")
def panel():
    with FakeLLM() as llm:
        yield [llm.member("openai", model) for model in ("first", "second", "third")]

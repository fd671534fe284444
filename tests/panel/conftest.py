import pytest

from support.llm import FakeLLM
from trishield.panel import build_panel
from trishield.panel.settings import MemberSettings


@pytest.fixture(scope="session")
def running_llm():
    with FakeLLM() as llm:
        yield llm


@pytest.fixture
def llm(running_llm):
    running_llm.reset()
    return running_llm


@pytest.fixture(params=["anthropic", "mistral", "ollama", "openai"])
def provider(request):
    return request.param


@pytest.fixture
async def build():
    built = []

    def build(settings):
        built.extend(build_panel([MemberSettings(**settings)]))
        return built[-1]

    yield build
    for member in built:
        await member.close()


@pytest.fixture
def member(build, llm, provider):
    return lambda **settings: build(llm.member(provider, **settings))

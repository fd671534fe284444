import pytest

from support.llm import llm, running_llm  # noqa: F401 - fixtures
from trishield.panel import build_panel
from trishield.panel.settings import MemberSettings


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
def member(build, llm, provider):  # noqa: F811
    return lambda **settings: build(llm.member(provider, **settings))

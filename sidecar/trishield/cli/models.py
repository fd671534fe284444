"""Fetches models before a command needs them: in its own thread, progress shows and Ctrl-C stops a download."""

from trishield.config import Settings
from trishield.inference import semantics
from trishield.inference.classifiers import build_extra_signals
from trishield.inference.embedding import build_embedder
from trishield.panel import embedded
from trishield.panel.settings import Provider
from trishield.rings.ingest.prompt_injection import second_opinion


def fetch_for_answers(settings: Settings) -> list[str]:
    """What a question in English needs besides the embedder. Returns the models' names."""
    names = [*semantics.fetch_models([semantics.ENTAILMENT_MODEL])]
    readers = [member.model for member in settings.panel or () if member.provider is Provider.EMBEDDED]
    return names + embedded.fetch_models(readers) if readers or settings.panel is None else names


def fetch_all(settings: Settings) -> list[str]:
    names = [build_embedder(settings.embedder).identity, second_opinion.MODEL]
    second_opinion.TokenStates()("Its graph is made for its first sentence.")
    build_extra_signals(settings.ring1)
    names += filter(None, [settings.ring1.classifier, settings.ring1.perplexity_model])
    return [*names, *fetch_for_answers(settings), *semantics.fetch_models([semantics.MULTILINGUAL_MODEL])]

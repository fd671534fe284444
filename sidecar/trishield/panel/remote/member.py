"""A panel member behind an API: the prompt, the time limit, the retries and the reply, the same for each provider."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from trishield.domain.errors import MemberFailed
from trishield.domain.panel import Prompt, Reply, Usage
from trishield.domain.records import replace
from trishield.panel.remote.breaker import Breaker
from trishield.panel.remote.chat import Chat, ChatBackend, Completion, Quirk
from trishield.panel.remote.failures import HttpFailure
from trishield.panel.remote.http import HttpEgress
from trishield.panel.remote.parse_reply import is_cut_off, parse_reply, spent_on_thinking
from trishield.panel.remote.prompt import build_chat, halved, passage_budget
from trishield.panel.settings import MemberSettings, Provider

_WORTH_RETRYING = frozenset({"unreachable", "server_error", "rate_limited"})
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_HALVINGS = 3
_MAX_SECONDS_KEPT_BACK = 1.0
_SHORT_PROMPT_CHARS, _SHORT_REPLY_CHARS = 16_000, 2_000

_T = TypeVar("_T")


class RemoteMember:
    def __init__(self, name: str, settings: MemberSettings) -> None:
        self.name, self.provider, self.model = name, settings.provider.value, settings.model
        self.passage_budget = passage_budget(settings)
        self._settings = settings
        self._egress = HttpEgress(settings)
        self._backend = _backend(settings, self._egress)
        self._breaker = Breaker(settings.breaker_failures, settings.breaker_seconds)
        self._not_before = 0.0
        self.quirks = frozenset([Quirk.NO_TEMPERATURE] if settings.provider is Provider.ANTHROPIC else [])

    async def ask(self, prompt: Prompt) -> Reply:
        try:
            with self._breaker.call():
                return await self._reply_in_time(prompt)
        except MemberFailed as failure:
            raise MemberFailed(failure.cause, f"{self.name} {failure}", retry_after=failure.retry_after) from None

    async def close(self) -> None:
        await self._egress.close()

    async def _reply_in_time(self, prompt: Prompt) -> Reply:
        seconds = limit = self._settings.time_limit
        if prompt.deadline is not None:
            # A little is kept back, so that the caller learns which member was late and not only that time ran out.
            left = prompt.deadline - time.monotonic()
            seconds = min(limit, left - min(left / 10, _MAX_SECONDS_KEPT_BACK))
        try:
            async with asyncio.timeout(seconds):
                return await self._reply_that_fits(prompt, time.monotonic() + seconds, _MAX_HALVINGS)
        except TimeoutError:
            if seconds < limit:
                raise MemberFailed("deadline", "gave no reply before the call's deadline") from None
            raise MemberFailed("timeout", f"gave no reply within timeout_seconds ({seconds:g})") from None

    async def _reply_that_fits(self, prompt: Prompt, deadline: float, halvings: int) -> Reply:
        """The budget is an estimate, and a passage of digits or symbols must not be able to silence the member."""
        try:
            chat, completion, usage = await self._complete_as_it_takes(prompt, deadline)
        except MemberFailed as failure:
            if failure.cause != "prompt_too_long" or not halvings:
                raise
            reply = await self._reply_that_fits(halved(prompt), deadline, halvings - 1)
            note = f"{self.name} had no room for all of the passages and history, so it read a part of them."
            return replace(reply, notes=tuple(dict.fromkeys((*reply.notes, note))))
        size = len(completion.text) + sum(len(call.arguments) for call in completion.tool_calls)
        # Its quotes are looked for in the passages, so their length counts too.
        reply = await _run(size > _SHORT_REPLY_CHARS or _is_long(prompt), parse_reply, prompt, chat, completion)
        return replace(reply, usage=usage, notes=tuple(self._not_honoured(prompt, chat)))

    async def _complete_as_it_takes(self, prompt: Prompt, deadline: float) -> tuple[Chat, Completion, Usage]:
        """Asks again without what the model refused. Each round adds a quirk, so the rounds are few."""
        quirks, usage = self.quirks, Usage()
        while True:
            chat = await _run(_is_long(prompt), build_chat, prompt, self._settings, quirks)
            try:
                completion = await self._complete_with_retries(chat, deadline)
            except HttpFailure as failure:
                if failure.quirk is None or failure.quirk in quirks:
                    raise
                quirks |= {failure.quirk}
                continue
            usage += Usage(completion.input_tokens, completion.output_tokens, model_calls=1)
            if spent_on_thinking(chat, completion):
                quirks |= {Quirk.THINKS}
            # Kept only once it has helped, since an error that echoes a document can look like any refusal.
            self.quirks |= quirks
            if not (
                is_cut_off(completion) and Quirk.THINKS in quirks and chat.max_tokens < self._settings.output_limit
            ):
                return chat, completion, usage

    def _not_honoured(self, prompt: Prompt, chat: Chat) -> Iterator[str]:
        if chat.turns_left_out:
            yield f"{self.name} had no room for the {chat.turns_left_out} oldest turns of the conversation."
        if prompt.conversation.temperature is not None and Quirk.NO_TEMPERATURE in chat.quirks:
            yield f"{self.name} {Quirk.NO_TEMPERATURE}."
        if chat.tools and Quirk.NO_REASONING_WITH_TOOLS in chat.quirks:
            yield f"{self.name} {Quirk.NO_REASONING_WITH_TOOLS}."

    async def _complete_with_retries(self, chat: Chat, deadline: float) -> Completion:
        tries = 0
        while True:
            await self._wait_as_asked(deadline)
            try:
                return await self._complete(chat)
            except MemberFailed as failure:
                advice = failure.should_retry if isinstance(failure, HttpFailure) else None
                if not (failure.cause in _WORTH_RETRYING if advice is None else advice):
                    raise
                backoff = _FIRST_BACKOFF_SECONDS * 2**tries * random.uniform(0.5, 1)
                if failure.retry_after is not None:
                    self._not_before = max(self._not_before, time.monotonic() + failure.retry_after)
                tries += 1
                if tries > self._settings.retries or max(time.monotonic() + backoff, self._not_before) >= deadline:
                    raise
            await asyncio.sleep(backoff)

    async def _wait_as_asked(self, deadline: float) -> None:
        """A `Retry-After` binds every call to the member, not only the one that was told."""
        wait = self._not_before - time.monotonic()
        if wait <= 0:
            return
        if self._not_before >= deadline:
            raise MemberFailed("held_back", f"asked for no calls for another {wait:.0f} s", retry_after=wait)
        await asyncio.sleep(wait)

    async def _complete(self, chat: Chat) -> Completion:
        self._egress.sent.set(False)
        try:
            return await self._backend.complete(chat)
        except MemberFailed:
            raise
        except Exception as error:
            # Some SDKs wrap what the wire raised. Their own messages may quote the reply, so only the type is kept.
            if isinstance(error.__cause__, MemberFailed):
                raise error.__cause__ from None
            if not self._egress.sent.get():
                raise MemberFailed("bad_request", "cannot be sent this call; check its tools' schemas") from None
            message = f"did not reply in the {self.provider} format ({type(error).__name__})"
            raise MemberFailed("bad_response", f"{message}; check provider and base_url") from None


async def _run(is_long: bool, work: Callable[..., _T], *arguments: object) -> _T:
    """For a short text, the way to a thread and back takes longer than the work."""
    return await asyncio.to_thread(work, *arguments) if is_long else work(*arguments)


def _is_long(prompt: Prompt) -> bool:
    conversation = prompt.conversation
    texts = [conversation.system, *(each.text for each in prompt.passages), *(t.text for t in conversation.history)]
    return bool(conversation.tools) or sum(map(len, texts)) > _SHORT_PROMPT_CHARS


def _backend(settings: MemberSettings, egress: HttpEgress) -> ChatBackend:
    match settings.provider:
        case Provider.ANTHROPIC:
            from trishield.panel.remote.anthropic import AnthropicBackend

            return AnthropicBackend(settings, egress)
        case Provider.MISTRAL:
            from trishield.panel.remote.mistral import MistralBackend

            return MistralBackend(settings, egress)
        case Provider.OLLAMA:
            from trishield.panel.remote.ollama import OllamaBackend

            return OllamaBackend(settings, egress)
        case _:
            from trishield.panel.remote.openai import OpenAIBackend

            return OpenAIBackend(settings, egress)

"""Any gateway that speaks OpenAI's chat completions, through OpenAI's SDK."""

from openai import AsyncOpenAI, omit

from trishield.model.panel import ToolCall
from trishield.panel.chat import Chat, Completion
from trishield.panel.settings import MemberSettings
from trishield.panel.wire import UNUSED_KEY, Wire


class OpenAIBackend:
    def __init__(self, settings: MemberSettings, wire: Wire) -> None:
        self._model, self._at_vendor = settings.model, settings.at_vendor
        self._completions = AsyncOpenAI(
            api_key=UNUSED_KEY, base_url=settings.url, http_client=wire.client(), max_retries=0, timeout=None
        ).chat.completions

    async def complete(self, chat: Chat) -> Completion:
        response = await self._completions.create(
            model=self._model,
            messages=chat.turns(with_system=True),
            # OpenAI's reasoning models reject the older name, and several gateways ignore the newer one.
            max_completion_tokens=chat.max_tokens if self._at_vendor else omit,
            max_tokens=omit if self._at_vendor else chat.max_tokens,
            temperature=omit if chat.temperature is None else chat.temperature,
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": dict(chat.schema)},
            }
            if chat.schema
            else omit,
            tools=chat.functions() or omit,
            tool_choice="required" if chat.must_call else omit,
        )
        choice, usage = response.choices[0], response.usage
        return Completion(
            text=choice.message.content or "",
            stop="refusal" if choice.message.refusal else choice.finish_reason or "",
            tool_calls=tuple(
                ToolCall(call.id or "", call.function.name, call.function.arguments)
                for call in choice.message.tool_calls or ()
                if call.type != "custom"
            ),
            input_tokens=(usage and usage.prompt_tokens) or 0,
            output_tokens=(usage and usage.completion_tokens) or 0,
        )

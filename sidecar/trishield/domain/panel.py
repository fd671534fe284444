"""What a panel member is asked, and what it replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from trishield.domain.ids import PassageId
from trishield.domain.passages import Passage


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """A JSON object."""


@dataclass(frozen=True, slots=True)
class Message:
    """An earlier turn. A tool's result is never a message: it travels as a passage."""

    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class Conversation:
    """The caller's own framing of a question."""

    system: str = ""
    history: tuple[Message, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    tools: tuple[Tool, ...] = ()
    tool_choice: str = "auto"
    """"auto", "none", "required", or the name of a tool."""
    calls_made: tuple[ToolCall, ...] = ()
    """Tool calls already made for this question, so that they are not proposed again."""


class Task(StrEnum):
    ANSWER = "answer"
    """Answer `question` from the passages alone, or say that they do not answer it."""
    SUMMARISE = "summarise"
    """Summarise the passages as `question` asks, with citations."""
    CONVERSE = "converse"
    """Reply to a turn that needs no documents."""


@dataclass(frozen=True, slots=True)
class Prompt:
    task: Task
    question: str
    passages: tuple[Passage, ...] = ()
    conversation: Conversation = field(default_factory=Conversation)
    deadline: float | None = None
    """When the caller stops waiting, on the clock of `time.monotonic`."""
    sought: Literal["yes", "no"] | None = None
    """Only this answer is wanted, from any one passage that gives it, however many give the other."""


@dataclass(frozen=True, slots=True)
class Quote:
    """A citation as a model or a caller gave it: not yet checked."""

    passage_id: PassageId
    text: str


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.model_calls + other.model_calls,
        )


@dataclass(frozen=True, slots=True)
class Reply:
    claim: str = ""
    """The answer in a few words. Empty, with no tool calls, means that the passages do not answer."""
    text: str = ""
    quotes: tuple[Quote, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    usage: Usage = field(default_factory=Usage)
    confidence: float | None = None
    """From 0 to 1, where the member can measure it."""
    notes: tuple[str, ...] = ()
    """What the member could not honour, such as turns that did not fit. It holds no document text."""

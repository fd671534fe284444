"""What a turn of a conversation needs from the index."""

from collections.abc import Sequence

import regex

from trishield.domain import limits
from trishield.domain.panel import Message
from trishield.domain.records import replace
from trishield.domain.requests import Query

_SMALL_TALK = regex.compile(
    r"""(?:\W*+(?:
        hello+|hi+|hiya|hey+|howdy|greetings|all|everyone|team|again|many\ thanks|thx
        |good\ (?:morning|afternoon|evening|night)|how\ are\ you(?:\ doing|\ today)?|nice\ to\ meet\ you
        |thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ a\ lot)?|cheers|ok(?:ay)?|great|perfect|got\ it|(?:good)?bye|there
        |hallo|guten\ (?:morgen|tag|abend)|(?:vielen\ )?danke?(?:\ schön)?|tschüss
        |hola|buen[oa]s\ (?:días|tardes|noches)|(?:muchas\ )?gracias|adiós|bonjour|salut|merci(?:\ beaucoup)?
        |hoi|goede(?:morgen|middag)|bedankt|dank\ je(?:\ wel)?
        |ciao|buongiorno|grazie|olá|oi|bom\ dia|obrigad[oa]|привет|здравствуйте|спасибо
        |مرحبا|شكرا|नमस्ते|안녕하세요|감사합니다
        |(?:どうも)?(?:こんにちは|こんばんは|おはよう|ありがとう|はじめまして|さようなら)(?:ございます|ございました)?[ねー]*+
        |(?:[你您]们?好|大家好|[早晚]上好|[上下]午好|早安?|晚安|嗨|哈[喽囉]|非常感谢|感谢|多谢|谢谢|謝謝|再[见見]|好的)[你您]?[呀啊哦吗嗎啦哈哟了呢]*+
    )\b){1,4}\W*""",
    regex.IGNORECASE | regex.VERBOSE,
)
_REFERS_BACK = regex.compile(
    r"""^\W*+(?:and|but|also|(?:what|how)\ about|und|aber|y|pero|en|maar)\b
    |\b(?:it|its|they|them|he|him|his|she|her|that|this|these|those|same|instead
        |above|(?:your|the)\ (?:last|previous|earlier)
        |dafür|davon|damit|dort|diese[rsmn]?|eso|esto|ello|allí|daar(?:van|voor|mee)?|dat|dit)\b
    |それ|その|そこ|これ|この|では|它|那|这个|他们|呢""",
    regex.IGNORECASE | regex.VERBOSE,
)
_FRAGMENT_CHARS = 24
_MAX_EARLIER_TURNS = 3
_FOLLOW_UP_WEIGHT, _TOPIC_WEIGHT, _FADING = 0.6, 0.35, 0.6


def is_small_talk(text: str) -> bool:
    """Only a bare greeting or thanks: anything that might be a question must be answered from documents."""
    return len(text) < 100 and _SMALL_TALK.fullmatch(text) is not None


def in_context(query: Query, history: Sequence[Message]) -> Query:
    """The query, with the user's earlier turns counting for less than the question, and the less the older they are.

    Most follow-ups have no word that shows them to be one, so the turn before always counts a little.
    """
    question, *earlier = _turns(query.text, history, least=1)
    weight = _FOLLOW_UP_WEIGHT if _is_follow_up(question) else _TOPIC_WEIGHT
    turns = ((question, 1.0), *((text, weight * _FADING**age) for age, text in enumerate(earlier)))
    return replace(query, text=search_text(query.text, history), turns=turns)


def search_text(question: str, history: Sequence[Message]) -> str:
    """A clear follow-up together with the turns that it leans on, for what judges passages by one text."""
    return " ".join(_turns(question, history, least=0))[: limits.MAX_QUERY_CHARS]


def _turns(question: str, history: Sequence[Message], *, least: int) -> list[str]:
    """The question, and the user's turns back to one that stands on its own."""
    turns = [question]
    earlier = [turn.text for turn in history if turn.role == "user" and not is_small_talk(turn.text)]
    while earlier and len(turns) <= _MAX_EARLIER_TURNS and (len(turns) <= least or _is_follow_up(turns[-1])):
        turns.append(earlier.pop()[: limits.MAX_QUERY_CHARS])
    return turns


def _is_follow_up(turn: str) -> bool:
    return len(turn.encode()) < _FRAGMENT_CHARS or _REFERS_BACK.search(turn) is not None

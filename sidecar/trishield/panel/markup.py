"""Puts other people's text into a prompt so that it stays text.

With no `<` left in it, text can neither close its passage nor spell a chat template's control token, such as
`<|im_end|>`. Mistral's control tokens are written like `[INST]`.
"""

import re
from collections.abc import Sequence

from trishield.model.passages import Passage

_ENTITIES = {"<": "&lt;", "＜": "&#65308;", "﹤": "&#65124;", "[": "&#91;", '"': "&quot;", "&": "&amp;"}
_CHARACTERS = {entity: character for character, entity in _ENTITIES.items()}
_ENTITY = re.compile("|".join(_CHARACTERS))
# An ampersand is left alone unless it would be read back as one of ours, so that "R&D" is quoted as it stands.
_UNSAFE = re.compile(rf"[<＜﹤]|\[(?=/?[A-Z_]{{4,32}}\])|&(?={'|'.join(entity[1:] for entity in _CHARACTERS)})")


def escape(text: str) -> str:
    return _UNSAFE.sub(lambda match: _ENTITIES[match[0]], text)


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda match: _CHARACTERS[match[0]], text)


def delimit(passages: Sequence[Passage]) -> str:
    """Passages are numbered from 1. Their ids never reach the model, which would copy long ones badly."""
    return "\n".join(
        f'<passage id="{number}"{_attributes(passage)}>\n{escape(passage.text)}\n</passage>'
        for number, passage in enumerate(passages, 1)
    )


def _attributes(passage: Passage) -> str:
    values = {"title": passage.title, "date": passage.date, "source": passage.source}
    return "".join(f' {name}="{_one_line(value)}"' for name, value in values.items() if value)


def _one_line(value: str) -> str:
    return escape(" ".join(value.split())).replace('"', _ENTITIES['"'])

"""A unigram tokenizer on SentencePiece. `tokenizers` takes 100 MB for 128,000 pieces, several times as much."""

import base64
import json
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from trishield.inference import downloads


class UnigramTokenizer:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._pieces = SentencePieceProcessor(model_file=str(prepare_pieces(folder)))
        self._max_tokens = max_tokens

    def encode(self, *texts: str) -> list[int]:
        """One text or two, between the model's marks. Of two that are too long, the longer is cut first."""
        parts: list[list[int]] = [self._pieces.encode(text) for text in texts]
        room = self._max_tokens - len(parts) - 1
        for others, part in zip(reversed(range(len(parts))), sorted(parts, key=len), strict=True):
            del part[room // (others + 1) :]
            room -= len(part)
        return [self._pieces.bos_id(), *(token for part in parts for token in (*part, self._pieces.eos_id()))]

    def find(self, piece: str) -> int | None:
        token: int = self._pieces.piece_to_id(piece)
        return None if token == self._pieces.unk_id() else token


def prepare_pieces(folder: Path) -> Path:
    """Converts the folder's `tokenizer.json` unless that is done."""

    def convert() -> bytes:
        from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

        source, model = json.loads((folder / "tokenizer.json").read_bytes()), ModelProto()
        kind = ModelProto.SentencePiece
        # No text spells a control piece, so text that looks like a separator stays text.
        kinds = {token["id"]: kind.CONTROL for token in source["added_tokens"]}
        kinds[source["model"]["unk_id"]] = kind.UNKNOWN
        for token, (piece, score) in enumerate(source["model"]["vocab"]):
            model.pieces.add(piece=piece, score=score, type=kinds.get(token, kind.NORMAL))
        start, _, end = source["post_processor"]["single"]
        model.trainer_spec.bos_piece, model.trainer_spec.eos_piece = (
            mark["SpecialToken"]["id"] for mark in (start, end)
        )
        model.trainer_spec.unk_piece = model.pieces[source["model"]["unk_id"]].piece
        steps = source["normalizer"].get("normalizers", [source["normalizer"]])
        table = next(step["precompiled_charsmap"] for step in steps if step["type"] == "Precompiled")
        model.normalizer_spec.precompiled_charsmap = base64.b64decode(table)
        return bytes(model.SerializeToString())

    return downloads.derived(f"{folder.name}.pieces", convert)

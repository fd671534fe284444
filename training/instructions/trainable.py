"""The network of `trishield.rings.ingest.instructions.network` in PyTorch, and its export as whole numbers."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from trishield.rings.ingest.instructions.encoding import BLOCK, Alphabet, Encoded, Hashes
from trishield.rings.ingest.instructions.network import MAX_ACTIVATION, MAX_EMBEDDING, Vocabulary

WIDTH, PHRASES, HIDDEN = 32, 64, 48
EMBEDDING_LIMIT, ACTIVATION_LIMIT = 1.5, 8.0


class Trainable(nn.Module):
    def __init__(self, features: Hashes) -> None:
        super().__init__()
        self.features = features
        self.vocabulary = Vocabulary(features)
        self.embeddings = torch.randn(len(features) + 1, WIDTH) * 0.01
        self.embeddings[0] = 0
        self._squared_gradients = torch.zeros(len(features) + 1, 1)
        self.phrase = nn.Linear(3 * WIDTH, PHRASES)
        self.sentence = nn.Linear(2 * PHRASES, HIDDEN)
        self.verdict = nn.Linear(HIDDEN, 1)

    def forward(self, encoded: Encoded, kept: np.ndarray) -> Tensor:
        """A logit for each window, seeing only the features that `kept` marks."""
        rows = torch.from_numpy((self.vocabulary.rows(encoded.features) * kept).T.astype(np.int64, order="C"))
        self._rows = rows.view(-1, BLOCK, 4)
        letters = nn.functional.embedding_bag(rows, self.embeddings, mode="sum").view(-1, BLOCK, WIDTH)
        self._blocks, self._winners = letters.max(dim=1)
        blocks = self._blocks.requires_grad_()
        around = torch.cat((blocks.roll(1, 0), blocks, blocks.roll(-1, 0)), dim=1)
        phrases = self.phrase(around).clamp(0, ACTIVATION_LIMIT)
        pooled = torch.cat(
            [
                nn.functional.embedding_bag(torch.from_numpy(view.T.copy()), phrases, mode="max")
                for view in (encoded.windows, encoded.contexts)
            ],
            dim=1,
        )
        pooled = pooled * (torch.rand_like(pooled) > 0.1) / 0.9
        return self.verdict(self.sentence(pooled).clamp(0, ACTIVATION_LIMIT))[:, 0]

    @torch.no_grad()
    def step_embeddings(self, rate: float) -> None:
        """Row-wise Adagrad on the rows in use: autograd's own step over the whole table is ten times slower."""
        # Most texts are already judged rightly, and their gradients are not worth the time.
        active = (self._blocks.grad.abs().sum(dim=1) > 1e-4).nonzero()[:, 0]
        gradients = torch.zeros(len(active), BLOCK, WIDTH)
        gradients.scatter_(1, self._winners[active, None], self._blocks.grad[active, None])
        used, places = np.unique(self._rows[active].numpy(), return_inverse=True)
        rows, places = torch.from_numpy(used), torch.from_numpy(places).view(-1, 4)
        summed = torch.zeros(len(rows), WIDTH)
        for slot in range(4):
            summed.index_add_(0, places[:, slot].contiguous(), gradients.view(-1, WIDTH))
        squared = self._squared_gradients[rows] + summed.square().mean(dim=1, keepdim=True)
        self._squared_gradients[rows] = squared
        # The floor keeps a rare feature from leaping on the strength of one example.
        moved = self.embeddings[rows] - rate * summed / (squared + 1e-5).sqrt()
        self.embeddings[rows] = moved.clamp(-EMBEDDING_LIMIT, EMBEDDING_LIMIT)
        self.embeddings[0] = 0

    @torch.no_grad()
    def export(self, path: Path, alphabet: Alphabet, threshold: float) -> None:
        """`threshold` is the logit that becomes zero."""
        embedding_unit, activation_unit = EMBEDDING_LIMIT / MAX_EMBEDDING, ACTIVATION_LIMIT / MAX_ACTIVATION
        arrays = {"embeddings": (self.embeddings / embedding_unit).round().numpy().astype(np.int8)}
        for name, unit_in, unit_out, offset in (
            ("phrase", embedding_unit, activation_unit, activation_unit / 2),  # so that truncating rounds
            ("sentence", activation_unit, activation_unit, activation_unit / 2),
            ("verdict", activation_unit, 1.0, -threshold),
        ):
            layer = getattr(self, name)
            unit = float(layer.weight.abs().max()) / 127
            arrays[f"{name}_weights"] = (layer.weight.T / unit).round().numpy().astype(np.int8, order="C")
            arrays[f"{name}_bias"] = ((layer.bias + offset) / (unit * unit_in)).round().numpy()
            arrays[f"{name}_scale"] = np.array(unit * unit_in / unit_out, np.float32)
        np.savez_compressed(path, letters=alphabet.letters, kinds=alphabet.kinds, features=self.features, **arrays)

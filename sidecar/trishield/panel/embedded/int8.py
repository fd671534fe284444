"""Loads a transformer with 8-bit linear layers."""

import importlib
import warnings
from typing import Any

import torch

from trishield.panel.embedded import files

SMALLEST_QUANTISED = 16
"""A layer with fewer outputs is a task head: it costs nothing, and its error would go straight into the scores."""


class Int8Linear(torch.nn.Module):
    """Scales each token on its own before quantising it.

    Torch's own dynamic layer has one scale for a whole input, and a few outsized tokens then blur all the others.
    """

    def __init__(self, layer: torch.nn.Linear, narrow: bool) -> None:
        super().__init__()
        weight = layer.weight.detach()
        scales = weight.abs().amax(dim=1).clamp_min(1e-8).double() / 127
        zeros = torch.zeros(len(scales), dtype=torch.long)
        self._packed = torch.ops.quantized.linear_prepack(
            torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8), None
        )
        self._bias = None if layer.bias is None else layer.bias.detach().clone()
        self._narrow = narrow
        self.weight = None  # T5 looks at this attribute

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        peaks = inputs.abs().amax(dim=-1, keepdim=True).clamp_min_(1e-8)
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic(inputs / peaks, self._packed, self._narrow)
        outputs.mul_(peaks)
        return outputs if self._bias is None else outputs.add_(self._bias)


def load(name: str, auto_class: str) -> tuple[Any, Any]:
    """The tokenizer and the model, the latter through the `transformers` class of that name."""
    folder = files.fetch(name)
    transformers = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, auto_class).from_pretrained(folder, dtype=torch.float32).eval()
    if torch.backends.quantized.engine == "none":
        torch.backends.quantized.engine = "qnnpack"
    # Without VNNI, x86 sums 8-bit products in 16 bits, which overflow unless inputs keep to 7 bits.
    cpu = torch.cpu.get_capabilities()
    narrow = cpu["architecture"] == "x86_64" and not cpu.get("avx512_vnni")
    with warnings.catch_warnings(action="ignore"):
        for parent in list(model.modules()):
            for attribute, layer in list(parent.named_children()):
                if isinstance(layer, torch.nn.Linear) and layer.out_features >= SMALLEST_QUANTISED:
                    setattr(parent, attribute, Int8Linear(layer, narrow))
    # The weights that are left would keep the whole full-precision file mapped.
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.clone()
    return transformers.AutoTokenizer.from_pretrained(folder, split_special_tokens=True), model

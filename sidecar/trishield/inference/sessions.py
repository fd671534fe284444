"""Sessions of ONNX Runtime."""

from trishield.inference import downloads  # isort: skip  # noqa: F401

from pathlib import Path
from typing import Any

import onnxruntime

from trishield.resources import usable_cores

_MOST_THREADS = 4


def open_session(graph: Path, *, threaded: bool = False, spins: bool = False, arena: bool = True) -> Any:
    """Both `spins` and `arena` make a run quicker, at a price.

    Threads that spin between its steps slow it down when the cores are busy. An arena keeps what the longest input
    needed, for each thread that ran one at the same time.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(usable_cores(), _MOST_THREADS) if threaded else 1
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = arena
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spins)))
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

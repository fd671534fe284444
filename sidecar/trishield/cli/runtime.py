"""Process-wide settings for a command that runs the app. Import this before the app."""

import os
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

_T = TypeVar("_T")

# Calls are many and their matrices small: a library's own threads would spin and take the cores from other calls.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# Encoding the usual 512 spans at once stalls a call for 30 ms, and the usual queue grows by 17 MB with no collector.
os.environ.setdefault("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "64")
os.environ.setdefault("OTEL_BSP_MAX_QUEUE_SIZE", "1024")


def run(main: Coroutine[Any, Any, _T]) -> _T:
    return uvloop.run(main)

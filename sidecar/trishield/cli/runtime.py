"""Process-wide settings for a command that runs the app. Import this before the app."""

import ctypes
import os
import platform

import uvloop

# Calls are many and their matrices small: a library's own threads would spin and take the cores from other calls.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# Encoding the usual 512 spans at once stalls a call for 30 ms, and the usual queue grows by 17 MB with no collector.
# The two must fit each other, so a user who sets either gets the usual value for the other.
_SPAN_BATCHES = {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "64", "OTEL_BSP_MAX_QUEUE_SIZE": "1024"}
if _SPAN_BATCHES.keys().isdisjoint(os.environ):
    os.environ.update(_SPAN_BATCHES)
# glibc gives each thread its own heap, and each keeps what its largest input needed: 40 MB in all for a worker.
_M_ARENA_MAX = -8
if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    os.environ["MALLOC_ARENA_MAX"] = "2"  # For the further workers.

run = uvloop.run

"""What the container lets this process use, and how it keeps its heap."""

import gc
import os
from functools import cache
from pathlib import Path

_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@cache
def usable_cores() -> int:
    """Within its affinity and its CPU quota, which `os.cpu_count` ignores."""
    from loky import cpu_count

    return int(cpu_count())


def usable_memory() -> int:
    limits = (path.read_text().strip() for path in _MEMORY_LIMITS if path.exists())
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for limit in limits if limit.isdecimal())])


def settle_heap() -> None:
    """For when start-up is over. What it made lives for good, and a collection that walked it would stall a call."""
    gc.freeze()
    # A call makes thousands of objects and hardly any cycles.
    gc.set_threshold(10_000)

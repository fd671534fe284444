"""What the container lets this process use."""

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

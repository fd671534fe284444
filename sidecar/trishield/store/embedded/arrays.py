"""Small NumPy tools. A set of slots is a Python integer with those bits set: immutable, and quick to combine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


class Growing:
    """An array that is only appended to, so a reader's view of it stays valid."""

    def __init__(self, initial: NDArray[Any]) -> None:
        self._room = initial
        self.values = initial

    def reserve(self, needed: int) -> None:
        if needed > len(self._room):
            # The spare half costs no memory until it is written to.
            self._room = np.empty((2 * needed, *self._room.shape[1:]), self._room.dtype)
            self._room[: len(self.values)] = self.values

    def extend(self, more: NDArray[Any]) -> None:
        used, needed = len(self.values), len(self.values) + len(more)
        self.reserve(needed)
        self._room[used:needed] = more
        self.values = self._room[:needed]


def ranges(starts: Integers, counts: Integers) -> Integers:
    """The concatenation of `range(start, start + count)` for each pair."""
    ends = np.cumsum(counts)
    shifts = np.repeat(starts - (ends - counts), counts)
    shifts += np.arange(len(shifts))
    return shifts


def to_bits(slots: Integers) -> int:
    if not len(slots):
        return 0
    first = int(slots.min())
    flags = np.zeros(int(slots.max()) - first + 1, np.bool_)
    flags[slots - first] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little") << first


def to_bitmap(bits: int) -> NDArray[np.uint8]:
    return np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)


def to_slots(bits: int) -> Integers:
    return np.flatnonzero(np.unpackbits(to_bitmap(bits), bitorder="little").view(np.bool_))

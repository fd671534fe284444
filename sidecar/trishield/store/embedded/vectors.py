"""Nearest neighbours among an allowed set of one tenant's vectors.

A small set is scored exactly. A large one is first scanned at one bit a dimension, the signs of a fixed random
rotation, and whatever could still be among the nearest is then scored exactly. Nothing is trained and there is no
graph, so the result depends on the allowed vectors alone: no other passage can crowd, steer or reorder it.
"""

import math
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from trishield.domain.ids import Vectors
from trishield.store.embedded.arrays import Growing, Integers, to_bitmap, to_slots
from trishield.store.search import Hits

EXACT_UP_TO = 4096
"""Allowed passages."""
_MARGIN = 2.0
"""In standard deviations of an estimate. A passage tied with the last result is missed 2% of the time, others less."""
_ROWS_AT_ONCE = 256
"""Fits the processor's cache, and keeps a writer's turn at the lock short."""


class _ReadWriteLock:
    """FAISS allows many searches or one change. A waiting change goes before new searches."""

    def __init__(self) -> None:
        self._entry = threading.Lock()
        self._idle = threading.Condition()
        self._readers = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._entry, self._idle:
            self._readers += 1
        try:
            yield
        finally:
            with self._idle:
                self._readers -= 1
                self._idle.notify()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._entry:
            with self._idle:
                self._idle.wait_for(lambda: not self._readers)
            yield


@cache
def _rotation(dimension: int) -> Vectors:
    """Into a multiple of eight dimensions. `RandomState` gives the same numbers in every NumPy release."""
    width = -(-dimension // 8) * 8
    basis, triangle = np.linalg.qr(np.random.RandomState(0).standard_normal((width, width)))
    return np.ascontiguousarray((basis * np.sign(np.diag(triangle)))[:dimension], np.float32)


def _sign_index(width: int) -> Any:
    """A product quantiser whose centroids are the sign patterns, scaled so that its scores estimate the cosine."""
    index = faiss.IndexPQFastScan(width, width // 4, 4, faiss.METRIC_INNER_PRODUCT)
    signs = 2.0 * (np.arange(16)[:, None] >> np.arange(4) & 1) - 1
    centroids = np.tile(signs * math.sqrt(math.pi / 2 / width), (width // 4, 1))
    faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), index.pq.centroids)
    index.is_trained = True
    return index


def _widened(rows: NDArray[np.uint8]) -> Vectors:
    """From 16-bit floats, many times faster than NumPy."""
    halves = rows.view(np.uint16)
    floats = np.empty(halves.shape, np.float32)
    faiss.fp16_to_fp32(halves.size, faiss.swig_ptr(halves), faiss.swig_ptr(floats))  # type: ignore[attr-defined]
    return floats


class VectorSet:
    def __init__(self, dimension: int, saved: Mapping[str, Any] | None = None) -> None:
        self._dimension = dimension
        self._keys = Growing(saved["keys"] if saved else np.zeros(0, np.int64))
        self._halves = Growing(saved["halves"] if saved else np.zeros((0, 2 * dimension), np.uint8))
        self._signs: Any = faiss.deserialize_index(saved["signs"]) if saved and len(saved["signs"]) else None
        self.lock = _ReadWriteLock()

    def __len__(self) -> int:
        return len(self._keys.values)

    def keys(self, slots: Integers) -> Integers:
        return np.asarray(self._keys.values[slots])

    def reserve(self, count: int) -> None:
        self._halves.reserve(count)

    def extend(self, keys: Integers, encoded: bytes) -> None:
        self._keys.extend(keys)
        self._halves.extend(np.frombuffer(encoded, np.uint8).reshape(len(keys), 2 * self._dimension))
        if len(self) <= EXACT_UP_TO:
            return
        faiss.omp_set_num_threads(1)  # for this thread: the other cores are for searches
        rotation = _rotation(self._dimension)
        if self._signs is None:
            self._signs = _sign_index(rotation.shape[1])
        for start in range(self._signs.ntotal, len(self), _ROWS_AT_ONCE):
            rotated = _widened(self._halves.values[start : start + _ROWS_AT_ONCE]) @ rotation
            with self.lock.alone():
                self._signs.add(rotated)

    def nearest(self, query: Vectors, limit: int, allowed: int) -> Hits:
        """The caller holds `lock.shared`."""
        faiss.omp_set_num_threads(1)
        query = np.ascontiguousarray(query, np.float32)
        count = allowed.bit_count()
        scored = self._shortlist(query, limit, allowed, count) if count > EXACT_UP_TO else None
        slots, scores = scored or (everything := to_slots(allowed), self.cosines(query, everything))
        if len(slots) > limit:
            near = scores >= np.partition(scores, -limit)[-limit]
            slots, scores = slots[near], scores[near]
        keys = self.keys(slots)
        order = np.lexsort((keys, -scores))[:limit]
        return list(zip(keys[order].tolist(), scores[order].tolist(), strict=True))

    def _shortlist(self, query: Vectors, limit: int, allowed: int, count: int) -> tuple[Integers, Vectors] | None:
        """`None` if the estimates rule out too little to be worth it."""
        rotated = (query @ _rotation(self._dimension))[None]
        bitmap = to_bitmap(allowed)
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        first = 4 * limit + 48
        size = 8 * first
        while size < count:
            (estimates,), (slots,) = self._signs.search(rotated, size, params=parameters)
            # Cuts fall between estimates, never within a tie, whose order depends on where other passages lie.
            likely = np.count_nonzero(estimates >= estimates[first])
            if likely < size:
                scores = self.cosines(query, slots[:likely])
                last = float(np.partition(scores, -limit)[-limit])
                deviation = math.sqrt((math.pi / 2 - 1) * max(1 - last**2, 0.1) / rotated.shape[1])
                possible = max(likely, np.count_nonzero(estimates >= last - _MARGIN * deviation))
                if possible < size:
                    return slots[:possible], np.concatenate([scores, self.cosines(query, slots[likely:possible])])
            size *= 8
        return None

    def cosines(self, query: Vectors, slots: Integers) -> Vectors:
        scores = np.empty(len(slots), np.float32)
        for start in range(0, len(slots), _ROWS_AT_ONCE):
            rows = self._halves.values.take(slots[start : start + _ROWS_AT_ONCE], axis=0)
            # One product a row, unlike a matrix product, rounds the same whatever the other rows are.
            np.vecdot(_widened(rows), query, out=scores[start : start + _ROWS_AT_ONCE])
        return scores

    def erase(self, slots: Integers) -> None:
        """A vector gives away much of its text, so none outlives its passage in a file."""
        slots = slots[self._halves.values[slots, 1::2].any(axis=1)]
        for start in range(0, len(slots), _ROWS_AT_ONCE):
            some = slots[start : start + _ROWS_AT_ONCE]
            with self.lock.alone():
                self._halves.values[some] = 0
                if self._signs is not None:
                    packer, codes = self._signs.get_CodePacker(), self._signs.codes
                    blocks = faiss.rev_swig_ptr(codes.get(), codes.size()).reshape(-1, packer.block_size)
                    blank = np.zeros(packer.code_size, np.uint8)
                    for slot in some.tolist():
                        packer.pack_1(blank, slot, blocks)

    def saved(self) -> dict[str, NDArray[Any]]:
        signs = np.zeros(0, np.uint8) if self._signs is None else faiss.serialize_index(self._signs)
        return {"keys": self._keys.values, "halves": self._halves.values, "signs": signs}

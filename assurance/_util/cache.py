"""Remember what a pure function made of a text, in bounded memory.

The bound counts the characters of the texts, with which the results grow, so no input can make a memo large.
Results are shared between items and threads, and must not be changed.
"""

from collections.abc import Callable
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_ENTRY = 16
"""What an entry costs beside its text, in characters."""


class _Memo(dict[K, V]):
    def __init__(self, read: Callable[[K], V], limit: int, size: Callable[[K, V], int]) -> None:
        self._read, self._limit, self._size, self._held = read, limit, size, 0

    def __missing__(self, key: K) -> V:
        value = self._read(key)
        size = self._size(key, value) + _ENTRY
        if size <= self._limit // 2:
            # Starting afresh keeps a hit as cheap as one look-up in a dict, with no order to maintain.
            if self._held + size > self._limit:
                self.clear()
                self._held = 0
            self[key] = value
            self._held += size
        return value


def bounded_cache(
    characters: int, size: Callable[[Any, Any], int] = lambda text, _: len(text)
) -> Callable[[Callable[[K], V]], Callable[[K], V]]:
    """Decorates a function of one text. Give `size` for another key, or a result that may outgrow it."""
    return lambda read: _Memo(read, characters, size).__getitem__

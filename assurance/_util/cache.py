"""Cache the results of pure functions of a text, in bounded memory and for a few seconds.

The bound counts the texts' characters, since results grow with them. So no input can make a memo large.
Results are shared between items and threads, and must not be changed.

Any process may erase a text from the ledger, and an idle process would never learn of it. So a text that
is not used again is dropped within `KEPT_SECONDS`. Use this, not `functools`, for any text from users.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib import parse

K = TypeVar("K")
V = TypeVar("V")

KEPT_SECONDS = 5.0

_ENTRY = 16
"""The cost of an entry in addition to its text, in characters."""
_ABSENT: Any = object()


class _Memo(dict[K, V]):
    """The results that were used since the last sweep. Results from the period before are in `_older`."""

    __slots__ = ("_held", "_held_older", "_limit", "_older", "_read", "_size")

    def __init__(self, read: Callable[[K], V], limit: int, size: Callable[[K, V], int]) -> None:
        self._read, self._limit, self._size = read, limit, size
        self._older: dict[K, V] = {}
        self._held = self._held_older = 0

    def __missing__(self, key: K) -> V:
        older = self._older.pop(key, _ABSENT)
        value = self._read(key) if older is _ABSENT else older
        size = self._size(key, value) + _ENTRY
        if older is not _ABSENT:
            self._held_older -= size
        if size <= self._limit // 2:
            # Emptying a full memo keeps a hit as cheap as one look-up in a dict, with no order to maintain.
            if self._held + self._held_older + size > self._limit:
                self.forget()
            self[key] = value
            self._held += size
            _sweeper.watch(self)
        return value

    def age(self) -> bool:
        """Drop the results that were not used since the last call, and return whether any are left."""
        self._older, self._held_older, self._held = self.copy(), self._held, 0
        self.clear()
        return bool(self._older)

    def forget(self) -> None:
        self.clear()
        self._older, self._held_older, self._held = {}, 0, 0


class _Sweeper:
    """Ages the memos that are not empty. It has a thread only while there are such memos."""

    def __init__(self) -> None:
        self._memos: dict[int, _Memo[Any, Any]] = {}
        self._lock, self._is_due = threading.Lock(), False

    def watch(self, memo: _Memo[Any, Any]) -> None:
        """Make sure that a sweep will age the memo. Call this after adding an entry to it.

        A sweep that is due has not begun, so it will see the new entry.
        """
        if not (self._is_due and id(memo) in self._memos):
            with self._lock:
                self._memos[id(memo)] = memo
                self._schedule()

    def forget(self) -> None:
        with self._lock:
            for memo in self._memos.values():
                memo.forget()
        forget_addresses()

    def start_again(self) -> None:
        """Reset the sweeper in a forked process, which inherits the memos and the lock but not the thread."""
        self._lock, self._is_due = threading.Lock(), False
        self.forget()

    def _sweep(self) -> None:
        with self._lock:
            self._is_due = False  # Set first, so that `watch` waits for the lock while memos are dropped.
            self._memos = {key: memo for key, memo in self._memos.items() if memo.age()}
            self._schedule()
        forget_addresses()

    def _schedule(self) -> None:
        if self._memos and not self._is_due:
            timer = threading.Timer(KEPT_SECONDS / 2, self._sweep)
            timer.name, timer.daemon = "assurance-caches", True
            with suppress(RuntimeError):  # The process is ending.
                timer.start()
                self._is_due = True


_sweeper = _Sweeper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_sweeper.start_again)


def forget_addresses() -> None:
    """Clear Python's cache of split URLs, which can contain a source's address or a search's text."""
    parse.clear_cache()  # type: ignore[attr-defined]


def forget_texts() -> None:
    """Empty every memo of this process now."""
    _sweeper.forget()


def bounded_cache(
    characters: int, size: Callable[[Any, Any], int] = lambda text, _: len(text)
) -> Callable[[Callable[[K], V]], Callable[[K], V]]:
    """Return a decorator that caches a function of one text, up to this many characters in total.

    Give `size` if the key is not a text, or if a result may be larger than its text.
    """
    return lambda read: _Memo(read, characters, size).__getitem__

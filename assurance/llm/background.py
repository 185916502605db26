"""Threads and event loops for work that waits on a model. None of them keeps the process from ending."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[tuple[int, str], asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def submit(work: Coroutine[Any, Any, T], loop_name: str = "assurance-models") -> Future[T]:
    """Run `work` on the background event loop of that name. Cancelling the future cancels the work."""
    key = os.getpid(), loop_name  # A forked process has none of its parent's threads.
    with _starting:
        if key not in _loops:
            _loops[key] = asyncio.new_event_loop()
            threading.Thread(target=_loops[key].run_forever, name=loop_name, daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loops[key])


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` in a thread of its own, so that work which never returns uses up no pool."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except (SystemExit, KeyboardInterrupt, StopIteration) as error:
                # These would end the event loop, or never reach it.
                future.set_exception(RuntimeError(type(error).__name__))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)

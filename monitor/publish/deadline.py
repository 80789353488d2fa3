"""A limit on a whole exchange with a service. A library's timeout starts again with each byte that trickles in."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from monitor.publish.messages import OutageError

DEADLINE_S = 60.0

_Result = TypeVar("_Result")
_overdue: dict[str, Future[Any]] = {}


def within_deadline(service: str, exchange: Callable[[], _Result]) -> _Result:
    """Runs the exchange on a thread, and raises `OutageError` if it takes too long.

    A thread cannot be stopped, so an overdue one is left to end by itself, and its service gets no second.
    """
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(exchange())
        except BaseException as error:
            future.set_exception(error)

    if service not in _overdue or _overdue[service].done():
        threading.Thread(target=run, daemon=True).start()  # a pool's thread would keep the program from ending
        if wait([future], DEADLINE_S).done:
            return future.result()
        _overdue[service] = future
    raise OutageError(f"It has not finished answering after {DEADLINE_S:g} s. Check the service and the network.")

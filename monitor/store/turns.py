"""Splits a long write into short transactions, so that other writers get their turn."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Part = TypeVar("Part")

PHOTOS_A_TRANSACTION = 200  # about a second to store with their outlines, which leaves room for a slower machine
_PAUSE_S = 0.15  # SQLite has no queue: a waiting writer tries again every 0.1 s


def in_turns(parts: Iterable[Part]) -> Iterator[Part]:
    """Pauses between the parts. Write each in a transaction of its own."""
    for place, part in enumerate(parts):
        if place:
            time.sleep(_PAUSE_S)
        yield part

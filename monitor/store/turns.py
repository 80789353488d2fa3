"""Splits a long write into short transactions, so that other writers get their turn."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Batch = TypeVar("Batch")

PHOTOS_A_TRANSACTION = 200  # about a second to store with their outlines, which leaves room for a slower machine
_PAUSE_S = 0.15  # SQLite has no queue: a waiting writer tries again every 0.1 s


def in_turns(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yields the batches with a pause between them. Write each in a transaction of its own."""
    for index, batch in enumerate(batches):
        if index > 0:
            time.sleep(_PAUSE_S)
        yield batch

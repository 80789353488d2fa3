"""Measures many photos at once, through a `concurrent.futures` executor, and hands the findings back in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from pathlib import Path

import cv2
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from monitor.errors import PhotoError, VinepulseError
from monitor.measure.examining import ExaminedFiles, Finding, Measurer, examine_file, examine_in_turn
from monitor.measure.memory import free_bytes
from monitor.measure.photos import count_pixels, read_photo_bytes
from monitor.measure.scale import Scale

PHOTOS_IN_FLIGHT_PER_WORKER = 2  # one being measured, and one waiting
PHOTOS_WORTH_A_WORKER = 8  # starting one takes as long as a few photos
# The memory that one worker is taken to need.
WORKER_BYTES = 450_000_000
WORKER_BYTES_PER_PIXEL = 12  # on top of that, for the largest photo

_resident: list[Measurer] = []  # in a worker process, the measurer that it was started with


class WorkerError(VinepulseError):
    """The workers failed, through no fault of a photo."""


def examine_on_cores(
    paths: Sequence[Path], measurer: Measurer, reference: Scale | None, workers: int | None = None
) -> ExaminedFiles:
    count = min(workers or affordable_workers(paths), len(paths))
    if count <= 1:
        yield from examine_in_turn(paths, measurer, reference)
        return
    # Spawned, so that they inherit no lock, thread or open database.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (measurer,))
    try:
        yield from in_order(paths, lambda content: pool.submit(_examine_here, content, reference), lambda: count)
    except BrokenExecutor as error:
        raise WorkerError(
            "A measuring process was killed, probably for lack of memory. Run the command again with fewer --workers."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    paths: Sequence[Path], submit: Callable[[bytes], Future[Finding]], count_workers: Callable[[], int]
) -> ExaminedFiles:
    """Files are read here and sent, so workers need no disk. Only a few are under way at any time."""
    in_flight: deque[Future[Finding]] = deque()
    for path in paths:
        try:
            in_flight.append(submit(read_photo_bytes(path)))
        except PhotoError as error:
            in_flight.append(Future())
            in_flight[-1].set_result(error)
        while len(in_flight) >= PHOTOS_IN_FLIGHT_PER_WORKER * max(count_workers(), 1):
            yield in_flight.popleft().result()
    while in_flight:
        yield in_flight.popleft().result()


def affordable_workers(paths: Sequence[Path]) -> int:
    """One for each core, as far as memory goes after one worker's share is set aside for a running daemon."""
    sampled = paths[:: max(len(paths) // 100, 1)]
    worker_bytes = WORKER_BYTES + WORKER_BYTES_PER_PIXEL * max(map(count_pixels, sampled), default=0)
    by_memory = free_bytes() // worker_bytes - 1
    by_photos = len(paths) // PHOTOS_WORTH_A_WORKER
    return int(max(min(cpu_count(), by_memory, by_photos), 1))


def _start_worker(measurer: Measurer) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the command deals with it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(10)  # a running daemon goes first
    cv2.setNumThreads(1)
    threadpool_limits(1)
    _resident.append(measurer)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _examine_here(content: bytes, reference: Scale | None) -> Finding:
    return examine_file(content, _resident[0], reference)

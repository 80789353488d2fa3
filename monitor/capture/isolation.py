"""Runs one capture in a child process, because camera libraries hang, leak and crash."""

import logging
import multiprocessing
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from drivers.devices import Camera, CameraError, Conditions, DeviceError, Shot

_POLL_S = 0.1
_OUR_FAULT = "This is a fault in Vinepulse or its installation, not in the camera. Please report it, with the log."
# Children come from a server that has no threads and none of the daemon's files, locks or pins.
_processes = multiprocessing.get_context("forkserver")
_starting = threading.Lock()


def preload_in_children(modules: Iterable[str]) -> None:
    """Has the server load these once, so that no shot pays for them. Call before the first capture."""
    # Every child runs the imports of the `vinepulse` script again.
    _processes.set_forkserver_preload([__name__, "monitor.cli.main", *modules])
    with _starting, suppress(EOFError, OSError):  # each shot then fails too, and says why
        ready = _processes.Process()  # starts the server now, and not while a lamp is on
        ready.start()
        ready.join()
        ready.close()


def capture_in_child(
    camera: Camera, conditions: Conditions, keep: Callable[[Shot], None], deadline_s: float, stopping: threading.Event
) -> None:
    """As `camera.capture`, but ends by the deadline. `keep` runs here, so a stray child can never write a file."""
    ours, theirs = _processes.Pipe()
    child = _processes.Process(target=_capture, args=(camera, conditions, theirs, deadline_s), daemon=True)
    with ours:
        try:
            with theirs, _starting:
                child.start()
        except (EOFError, OSError) as error:
            raise CameraError(f"The process that takes photos cannot start ({error}). {_OUR_FAULT}") from error
        try:
            _receive(ours, keep, deadline_s, stopping)
        except _ChildGoneError:
            with _starting:
                child.join(timeout=1)
                raise CameraError(_cause_of_death(child.exitcode)) from None
        finally:
            with _starting:  # starting a process also collects the ended ones
                child.kill()
                child.join(timeout=5)  # one stuck in a USB driver cannot be killed, and is left behind
                if child.exitcode is not None:
                    child.close()


class _ChildGoneError(Exception):
    pass


def _cause_of_death(exit_code: int | None) -> str:
    """Only a fault inside a camera's own library points at the hardware."""
    if exit_code in (-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT):
        return "The camera's library crashed. Check the camera's cable and power, and the log."
    if exit_code == -signal.SIGKILL:
        return "The process that takes photos was killed, probably for lack of memory. Stop other programs."
    return f"The process that takes photos ended early (exit code {exit_code}). {_OUR_FAULT}"


def _receive(pipe: Connection, keep: Callable[[Shot], None], deadline_s: float, stopping: threading.Event) -> None:
    end = time.monotonic() + deadline_s
    remedy = "The camera had not been asked yet, so check what else keeps this machine busy."
    while not stopping.is_set():
        if time.monotonic() >= end:
            raise CameraError(f"It did not finish within {deadline_s:.3g} s. {remedy}")
        if not pipe.poll(min(_POLL_S, deadline_s)):
            continue
        try:
            message = pipe.recv()
        except (EOFError, OSError):
            raise _ChildGoneError from None
        match message:
            case Conditions():  # the driver is about to run
                remedy = "Check its cable and power."
            case Shot():
                keep(message)
                with suppress(OSError):  # the next read reports it
                    pipe.send("kept")
            case logging.LogRecord():
                logging.getLogger(message.name).handle(message)
            case str():
                raise CameraError(message)
            case _:  # the child has finished
                return
    raise CameraError("Vinepulse was stopped during the shot.")


class _ToParent(logging.Handler):
    def __init__(self, pipe: Connection) -> None:
        super().__init__(logging.WARNING)
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self._pipe.send(record)


def _capture(camera: Camera, conditions: Conditions, pipe: Connection, deadline_s: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_REAL, deadline_s + 1)  # ends this process even if the daemon was killed
    logging.getLogger("drivers").addHandler(_ToParent(pipe))

    def keep(shot: Shot) -> None:
        try:
            pipe.send(shot)
            pipe.recv()
        except (EOFError, OSError):
            sys.exit(1)

    failure = None
    try:
        pipe.send(conditions)
        camera.capture(conditions, keep)
    except DeviceError as error:
        failure = str(error)
    except Exception as error:  # its text is left out, as it may quote a password
        place = traceback.extract_tb(error.__traceback__)[-1]
        failure = f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}. {_OUR_FAULT}"
    with suppress(OSError):
        pipe.send(failure)

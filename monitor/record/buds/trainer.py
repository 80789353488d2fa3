"""Trains the bud model from the grower's marks in the background, while the rig goes on."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from models.errors import ModelsError
from monitor.errors import InputError, VinepulseError
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.model_file import ModelFile

log = logging.getLogger(__name__)

_DIED = "Training stopped before its end, perhaps for lack of memory. Try fewer or smaller photos."
_CUT_SHORT = "The last training was cut short by a restart. Your marks are safe, so train again."


@dataclass(frozen=True)
class TrainingStatus:
    words: str
    ended: bool = False
    failed: bool = False


class Trainer:
    """One training at a time, in a process of its own, so that running out of memory does not end the daemon."""

    def __init__(self, labels: BudLabels, model_path: Path, afterwards: Callable[[], None]) -> None:
        self._labels, self._file, self._afterwards = labels, ModelFile(model_path), afterwards
        self._lock = threading.Lock()
        self._unfinished = labels.folder.with_name(".training")
        cut_short = self._unfinished.exists()
        self.step = TrainingStatus(_CUT_SHORT if cut_short else "", ended=True, failed=cut_short)

    @property
    def verdict(self) -> str:
        """Whether the model in use is good enough to count on, in plain words. Empty if that is not known."""
        card = self._file.card()
        return card.verdict if card else ""

    @property
    def summary(self) -> list[str]:
        """The details of how the model in use was trained and tested."""
        if card := self._file.card():
            return card.summary
        with suppress(FileNotFoundError):
            beside = self._file.path.with_suffix(".txt")  # where version 0.1 kept them
            if beside.stat().st_mtime_ns >= self._file.path.stat().st_mtime_ns:
                return beside.read_text(encoding="utf-8").splitlines()
        return []

    @property
    def can_go_back(self) -> bool:
        return self.step.ended and self._file.previous.exists()

    def go_back(self) -> None:
        """Returns to the model that was last replaced, and has the photos counted with it."""
        with self._lock:
            if not self.step.ended:
                raise InputError("Training is running. Wait for it to end.")
            try:
                self._file.go_back()
            except ModelsError as error:
                raise InputError(str(error)) from error
            self.step = TrainingStatus("The earlier model is in use again.", ended=True)
        self._afterwards()

    def start(self) -> None:
        if not any(map(len, self._labels.marks().values())):
            raise InputError("No bud is marked yet. Open some photos and tap each bud, then train.")
        with self._lock:
            if not self.step.ended:
                raise InputError("Training is running already. Wait for it to end.")
            self._unfinished.touch()
            self.step = TrainingStatus("Starting.")
        threading.Thread(target=self._watch, name="bud training", daemon=True).start()

    def _watch(self) -> None:
        processes = multiprocessing.get_context("spawn")
        ours, theirs = processes.Pipe(duplex=False)
        child = processes.Process(target=_train, args=(self._labels, self._file.path, theirs), daemon=True)
        try:
            with ours:
                with theirs:
                    child.start()
                while not (step := ours.recv()).ended:
                    self.step = step
        except (EOFError, OSError):
            step = TrainingStatus(_DIED, ended=True, failed=True)
        with suppress(OSError):  # the page must learn of the end, also if the disk has failed
            self._unfinished.unlink()
        log.info("Bud training: %s", step.words)
        if not step.failed:
            self._afterwards()
        self.step = step
        multiprocessing.active_children()  # collects the child


def _train(labels: BudLabels, model_path: Path, pipe: Connection) -> None:
    # Imported here, so that the daemon's own process does not carry scikit-learn.
    from monitor.buds.training import Recipe
    from monitor.record.buds.training import train_from_labels

    os.nice(10)
    try:
        training = train_from_labels(labels, model_path, Recipe(), lambda words: pipe.send(TrainingStatus(words)))
    except BrokenPipeError:  # the page's process has gone
        return
    except (VinepulseError, ModelsError, OSError) as error:
        pipe.send(TrainingStatus(str(error), ended=True, failed=True))
    else:
        pipe.send(TrainingStatus(training.choice.words, ended=True))

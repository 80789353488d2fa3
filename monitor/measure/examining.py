"""All that one photo says by itself. This is the work that a worker process is given."""

import logging
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.errors import PhotoError
from monitor.measure.berries import Measurement
from monitor.measure.frame_checks import Cues, inspect_photo
from monitor.measure.memory import within_memory
from monitor.measure.photos import decode_photo, read_photo_bytes
from monitor.measure.scale import Scale

log = logging.getLogger(__name__)

Measurer = Callable[[NDArray[np.uint8]], Measurement]
Finding = tuple[Measurement, Cues] | PhotoError
ExaminedFiles = Generator[Finding, None, None]
Examiner = Callable[[Sequence[Path], Measurer, Scale | None], ExaminedFiles]  # one for each file, in order


def examine(rgb: NDArray[np.uint8], measurer: Measurer, reference: Scale | None) -> tuple[Measurement, Cues]:
    with within_memory():
        return inspect_photo(rgb, measurer(rgb), reference)


def examine_file(content: bytes, measurer: Measurer, reference: Scale | None) -> Finding:
    """A fault of the photo is returned, so that whatever is raised around this call is a fault of the worker."""
    try:
        return examine(decode_photo(content), measurer, reference)
    except PhotoError as error:
        return type(error)(str(error))  # without the traceback, which would keep the pixels in memory
    except Exception as error:  # one odd photo must not hold up the rest of the season
        log.exception("Measuring a photo failed")
        return PhotoError(f"measuring it failed ({error!r}); please report this, with the photo")


def examine_in_turn(paths: Sequence[Path], measurer: Measurer, reference: Scale | None) -> ExaminedFiles:
    for path in paths:
        try:
            yield examine_file(read_photo_bytes(path), measurer, reference)
        except PhotoError as error:
            yield error

"""Measures photos on a Dask cluster. Photos and networks travel with the tasks."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import models
from monitor import measure
from monitor.measure.examining import ExaminedFiles, Finding, Measurer, examine_file
from monitor.measure.scale import Scale
from monitor.record.berries.workers import WorkerError, in_order

CONNECT_TIMEOUT_S = 10
FIRST_WORKER_TIMEOUT_S = 60


def examine_on_cluster(
    paths: Sequence[Path], measurer: Measurer, reference: Scale | None, address: str
) -> ExaminedFiles:
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise WorkerError("--cluster needs Dask. In Vinepulse's folder, run `pip install '.[dask]'`.") from error

    connect: Any = distributed.Client  # it has no annotations
    try:
        with (
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}),
            connect(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False) as client,
        ):
            client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT_S)
            # As a task's result, it is sent once to each worker, and made again if they all are lost.
            resident = client.submit(_as_it_is, measurer, pure=False)
            executor = client.get_executor(pure=False)
            yield from in_order(
                paths,
                lambda content: executor.submit(_examine_there, content, resident, reference, code_digest()),
                lambda: sum(client.nthreads().values()),
            )
    except Exception as error:  # Dask passes on whatever its scheduler or a worker raised
        raise WorkerError(
            f"The Dask cluster failed: {str(error).rstrip('.') or repr(error)}. Check that the scheduler and its "
            "workers run and have this same Vinepulse, then run the command again."
        ) from error


@cache
def code_digest() -> str:
    """Of the code that turns pixels into numbers."""
    files = [file for package in (measure, models) for file in sorted(Path(package.__path__[0]).glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _as_it_is(measurer: Measurer) -> Measurer:
    return measurer


def _examine_there(content: bytes, measurer: Measurer, reference: Scale | None, wanted_code: str) -> Finding:
    if code_digest() != wanted_code:
        raise WorkerError("a worker has another version of Vinepulse, which would put a step into the series")
    return examine_file(content, measurer, reference)

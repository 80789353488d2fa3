"""Tries each part of a rig. The test photos are not stored."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelsError
from monitor.buds.survey import survey_photo
from monitor.capture.hardware import build_stations, resting_relays
from monitor.clock import Clock, clock_problem
from monitor.config.base import secrets_in
from monitor.config.cameras import FolderSettings, LiveCamera
from monitor.config.settings import Config
from monitor.errors import StoreError, VinepulseError
from monitor.measure.berries import OK
from monitor.measure.examining import Measurer, examine
from monitor.measure.photo_files import find_photos
from monitor.measure.photos import read_photo
from monitor.publish.delivering import sinks_of
from monitor.publish.heartbeat import HELD_BACK, Heartbeat
from monitor.record.berries.measuring import MeasurerLoader
from monitor.record.buds.surveying import current_model
from monitor.record.health.checks import clock_fault, inbox_fault
from monitor.record.health.losses import DATABASE, archive_faults
from monitor.record.health.problems import CAMERA, camera_problems, open_problems, undelivered_alerts
from monitor.record.intake import Intake
from monitor.record.seasons import is_winter
from monitor.record.snapshot import reading
from monitor.record.update import FAILED_STEP
from monitor.store.archive import folder_name
from monitor.store.camera_memory import CameraMemory
from monitor.store.database import DATABASE_NAME, Store, check_database, refuse_loss
from monitor.store.guards import DAEMON_JOB, BusyError, exclusive, require_data_disk
from monitor.store.room import ROOM_FOR_DATABASE_BYTES

_PHOTO_REMEDIES = {
    "dark": "Check that the lamp lights, or lengthen the exposure.",
    "blown": "Shorten the exposure.",
    "blurred": "Focus on the bunch.",
    "fogged": "Wipe the lens and keep it dry.",
}


class DoctorCheck(NamedTuple):
    verdict: Literal["ok", "FAILED", "skipped"]
    subject: str
    detail: str


class _FailedError(VinepulseError):
    pass


def examine_rig(
    config: Config,
    folder: Path,
    timezone: ZoneInfo,
    clock: Clock,
    stopping: threading.Event,
    load_measurer: MeasurerLoader,
) -> Iterator[DoctorCheck]:
    measurers: list[Measurer] = []

    def models() -> str:
        measurers.append(load_measurer(config.weights))
        return measurers[0](np.zeros((64, 64, 3), np.uint8)).model

    yield _try("models", models)
    disk = _try("disk", lambda: _disk(config, folder))
    yield disk
    database = _try("database", lambda: _database(folder))
    yield database
    with ExitStack() as stack:
        has_store = (folder / DATABASE_NAME).exists() and database.verdict == "ok"
        store = stack.enter_context(Store(folder, for_reading=True)) if has_store else None
        problem = clock_problem(clock, None)
        if store:
            yield from _stored_data(store)
            with reading(store) as snapshot:
                problem = clock_fault(snapshot, clock)
        yield _verdict("clock", problem, f"{clock.now().astimezone(timezone):%Y-%m-%d %H:%M} in {timezone}")
        secrets = _try("secrets", lambda: f"{len([secret.reveal() for secret in secrets_in(config)])} in use")
        yield secrets
        if secrets.verdict != "ok":
            yield DoctorCheck("skipped", "cameras, lamps and services", "they need their secrets")
            return
        try:
            with suppress(OSError):  # no folder yet, or one that no daemon can have written to
                stack.enter_context(exclusive(folder, DAEMON_JOB))
        except BusyError:
            yield from _devices_in_use(store, clock) if store else ()
            yield DoctorCheck(
                "skipped", "test photos", "the daemon is using the devices; see `vinepulse status`, or stop it"
            )
        else:
            in_winter = _cameras_in_winter(store, config, clock.now().astimezone(timezone))

            def judge(camera: LiveCamera, photo: Path) -> str:
                rgb = read_photo(photo)
                size = f"{rgb.shape[1]} x {rgb.shape[0]} px"
                if camera.name in in_winter:
                    return f"{size}, {_buds_in(rgb, config, folder)}"
                return f"{size}, {_berries_in(rgb, camera, measurers[0])}" if measurers else size

            yield from _devices(config, CameraMemory(folder, read_only=True), timezone, clock, stopping, judge)
        yield from check_services(config, clock.now(), store)


def check_services(config: Config, now: datetime, store: Store | None = None) -> Iterator[DoctorCheck]:
    undelivered = []
    if store:
        with reading(store) as snapshot:
            undelivered = undelivered_alerts(snapshot)
    for reason in undelivered:
        yield DoctorCheck("FAILED", "alerts", f"{reason} Then run `vinepulse publish`.")
    for sink in sinks_of(config):
        if undelivered and isinstance(sink, Heartbeat):
            yield DoctorCheck("skipped", sink.name, HELD_BACK)
        elif (check := _try(sink.name, partial(sink.check, now))).detail:
            yield check
        else:
            yield DoctorCheck("skipped", sink.name, "not contacted; `vinepulse publish --test` sends it a message")


def _try(subject: str, check: Callable[[], str]) -> DoctorCheck:
    try:
        return DoctorCheck("ok", subject, check())
    except (VinepulseError, ModelsError, OSError) as error:
        return DoctorCheck("FAILED", subject, str(error))


def _verdict(subject: str, problem: str | None, when_well: str) -> DoctorCheck:
    return DoctorCheck("FAILED", subject, problem) if problem else DoctorCheck("ok", subject, when_well)


def _disk(config: Config, folder: Path) -> str:
    require_data_disk(folder)
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise StoreError(f"{existing} is not a folder that this user can write to. Check its owner, or `data`.")
    free_gb = shutil.disk_usage(existing).free / 1e9
    if free_gb < max(config.storage.reserve_gb, ROOM_FOR_DATABASE_BYTES / 1e9):
        raise StoreError(f"Only {free_gb:.2f} GB are free for {folder}. Make room, or move `data` to a larger disk.")
    return f"{free_gb:.1f} GB free for {folder}"


def _database(folder: Path) -> str:
    refuse_loss(folder)
    if not (folder / DATABASE_NAME).exists():
        return "none yet"
    check_database(folder / DATABASE_NAME)
    Store(folder, for_reading=True).close()
    return "sound"


def _stored_data(store: Store) -> Iterator[DoctorCheck]:
    with reading(store) as snapshot:
        faults = [(row.kind, row.reason) for row in open_problems(snapshot) if row.kind in (DATABASE, FAILED_STEP)]
    for subject, reason in (*faults, *archive_faults(store), ("inbox", inbox_fault(store))):
        if reason:
            yield DoctorCheck("FAILED", subject, reason)


def _devices_in_use(store: Store, clock: Clock) -> Iterator[DoctorCheck]:
    with reading(store) as snapshot:
        problems = [problem for problem in camera_problems(snapshot, clock.now()) if problem.kind == CAMERA]
    yield from (DoctorCheck("FAILED", f"camera {problem.subject}", problem.reason) for problem in problems)


def _devices(
    config: Config,
    memory: CameraMemory,
    timezone: ZoneInfo,
    clock: Clock,
    stopping: threading.Event,
    judge: Callable[[LiveCamera, Path], str],
) -> Iterator[DoctorCheck]:
    if not config.live_cameras:
        yield DoctorCheck(
            "FAILED", "cameras", "None is configured. `vinepulse init` writes a configuration to fill in."
        )
        return
    for camera in config.live_cameras:
        if isinstance(camera, FolderSettings):
            yield _try(f"camera {camera.name}", partial(_watched_folder, camera.path))
    own = tuple(camera for camera in config.live_cameras if not isinstance(camera, FolderSettings))
    trial = config.model_copy(update={"cameras": tuple(camera.model_copy(update={"attempts": 1}) for camera in own)})
    with TemporaryDirectory() as scratch, Store(Path(scratch)) as store, resting_relays(config) as relays:
        intake = Intake(store, timezone)
        for station in build_stations(trial, relays, intake, clock, stopping, {}, memory):
            failures = station.shoot(even_if_taken=True)
            for camera in (mounted.settings for mounted in station.cameras):
                if camera.name in failures:
                    yield DoctorCheck("FAILED", f"camera {camera.name}", failures[camera.name])
                else:
                    (photo,) = find_photos(intake.archive.folder / folder_name(camera.name))
                    check = _try(f"camera {camera.name}", partial(judge, camera, photo))
                    finds_its_focus = getattr(camera, "driver", None) == "picamera2"
                    if check.verdict == "FAILED" and finds_its_focus and memory.recall(camera.name):
                        remedy = f"To have it find its exposure and focus again, delete {memory.path_of(camera.name)}."
                        check = check._replace(detail=f"{check.detail} {remedy}")
                    yield check
        for relay in relays.lamps.values():
            with relay.engaged(longest_s=1):  # a lamp for the dark has not been tried yet
                pass
        for relay in relays:
            yield _verdict(relay.label, relay.problem, "switches")


def _watched_folder(folder: Path) -> str:
    if not folder.is_dir():
        raise _FailedError(f"The folder {folder} does not exist. Make it, mount it, or correct `path`.")
    return f"{len(find_photos(folder))} photos in {folder}"


def _cameras_in_winter(store: Store | None, config: Config, now: datetime) -> list[str]:
    cameras = [camera.name for camera in config.live_cameras]
    if store is None:  # a new rig has no diary yet
        winters = config.winter.periods(now.year - 1, now.year, now.tzinfo)
        return cameras if any(start <= now < end for start, end in winters) else []
    with reading(store) as snapshot:
        return [camera for camera in cameras if is_winter(snapshot, camera, now)]


def _buds_in(rgb: NDArray[np.uint8], config: Config, folder: Path) -> str:
    if isinstance(model := current_model(config, folder), str):
        raise _FailedError(f"It takes photos, but its buds cannot be counted. {model}")
    if (survey := survey_photo(rgb, model)).count is None:
        raise _FailedError(f"Its photo is {survey.message}.")
    return survey.message


def _berries_in(rgb: NDArray[np.uint8], camera: LiveCamera, measurer: Measurer) -> str:
    measurement, cues = examine(rgb, measurer, camera.reference.build() if camera.reference else None)
    if measurement.quality != OK:
        raise _FailedError(f"Its photo is {measurement.quality}. {_PHOTO_REMEDIES.get(measurement.quality, '')}")
    if not measurement.berries.trusted.any():
        raise _FailedError("Its photo shows no berries. Aim at the bunch, close enough for berries over 30 px wide.")
    if cues.reference not in ("", OK):
        raise _FailedError(f"Its size reference is {cues.reference}. Put it in clear view, out of glare.")
    return f"{measurement.berries.trusted.sum()} berries trusted"

"""Takes the photos of one slot: lamp on, settle, shoot, lamp off, and again for the cameras that failed.

Once a day a second shot without the lamp follows, to measure the share of daylight. It is never stored.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from drivers.devices import Camera, CameraError, Conditions, DeviceError, Shot
from drivers.watched_folder import WatchedFolder
from monitor.capture.isolation import capture_in_child
from monitor.capture.relays import Relay
from monitor.clock import EARLIEST_BELIEVABLE, Clock, is_dark, solar_noon
from monitor.config.cameras import FolderSettings, LiveCamera
from monitor.config.lamps import LampTiming
from monitor.config.settings import Config
from monitor.config.upkeep import Schedule
from monitor.errors import StoreError, VinepulseError
from monitor.measure.daylight import DaylightMap, exif_exposure, map_daylight
from monitor.measure.photos import decode_photo
from monitor.record.intake import Intake
from monitor.record.seasons import is_known_winter
from monitor.store.camera_memory import CameraMemory

log = logging.getLogger(__name__)

_LitShots = dict[str, tuple[Shot, Conditions]]  # by camera


@dataclass(frozen=True)
class MountedCamera:
    settings: LiveCamera
    build: Callable[[], Camera]
    power: Relay | None = None  # engaging it cuts the camera's power


@dataclass(frozen=True)
class Station:
    """The cameras that share one lamp, or a single camera without one. Stations never wait for each other."""

    cameras: Sequence[MountedCamera]
    lamp: LampTiming | None
    relay: Relay | None  # None for a lamp on its own timer
    config: Config
    clock: Clock
    intake: Intake
    memory: CameraMemory
    stopping: threading.Event
    _in_use: threading.Lock = field(default_factory=threading.Lock)
    _retired: threading.Event = field(default_factory=threading.Event)
    _fed_at: dict[str, datetime] = field(default_factory=dict)  # when `collect` last had a folder's photos
    _tried: dict[str, set[str]] = field(default_factory=dict)  # the files that it last saw waiting there

    @property
    def relays(self) -> list[Relay]:
        return [relay for relay in (self.relay, *(camera.power for camera in self.cameras)) if relay]

    @property
    def folders(self) -> list[MountedCamera]:
        return [camera for camera in self.cameras if isinstance(camera.settings, FolderSettings)]

    def shoot(self, *, even_if_taken: bool = False) -> dict[str, str]:
        """Takes this slot's photos. Returns the cause for each camera that gave none."""
        with self._in_use:
            return {} if self._retired.is_set() else self._shoot(even_if_taken)

    def begin_collecting(self) -> None:
        """Counts the watched folders as just fed, since one that is empty at the start has missed no photo yet."""
        self._fed_at.update(dict.fromkeys(_names(self.folders), self.clock.now()))

    def collect(self) -> bool:
        """Takes what has arrived in the watched folders, between slots too. Returns whether it tried any file."""
        tried = False
        for camera in self.folders:
            name, folder = camera.settings.name, camera.build()
            try:
                waiting = set(folder.waiting().values()) if isinstance(folder, WatchedFolder) else set()
            except CameraError:
                self._fed_at.pop(name, None)  # so that the next slot looks too, and reports it
                continue
            new_files = waiting - self._tried.get(name, set())
            self._tried[name] = waiting
            with self._in_use:
                if new_files and not self._retired.is_set() and (now := self.clock.now()) >= EARLIEST_BELIEVABLE:
                    tried, conditions = True, Conditions(now, dark=False, lamp_on=None)
                    if self._capture(camera, conditions, camera.settings.deadline_s, {}) is None:
                        self._fed_at[name] = self.clock.now()
                    else:
                        self._fed_at.pop(name, None)
        return tried

    def retire(self) -> None:
        """Ends a shot in progress, waits for its lamp to go off, and takes no other."""
        self._retired.set()
        self.stopping.set()
        with self._in_use:
            pass

    def test_shot(self, camera: MountedCamera) -> tuple[bytes, DaylightMap | None]:
        """One try, lit as a slot's photo is, and its share of daylight where that can be measured.

        Nothing is stored, and a slot that begins meanwhile waits for it.
        """
        if self._retired.is_set() or not self._in_use.acquire(blocking=False):
            raise CameraError("The camera or its lamp is busy with another photo. Try again in a moment.")
        try:
            shots: list[Shot] = []
            with self._lit() as (dark, lamp_on, lamp_ends):
                conditions = Conditions(self.clock.now(), dark, lamp_on, self.memory.recall(camera.settings.name))
                capture_in_child(
                    camera.build(), conditions, shots.append, _deadline_s(camera, lamp_ends), self.stopping
                )
            return shots[0].content, self._daylight_in(camera, shots[0], conditions)
        finally:
            self._in_use.release()

    def _shoot(self, even_if_taken: bool) -> dict[str, str]:
        started = self.clock.now()
        if started < EARLIEST_BELIEVABLE:
            return {camera.settings.name: f"The clock says {started:%Y-%m-%d}. Set it." for camera in self.cameras}
        failures: dict[str, str] = {}
        waiting = [camera for camera in self.cameras if even_if_taken or self._slot_is_open(camera)]
        attempt = 1
        while waiting:
            causes = dict(zip(_names(waiting), self._attempt(waiting, even_if_taken), strict=True))
            failures = {name: cause for name, cause in (failures | causes).items() if cause}
            waiting = [one for one in waiting if one.settings.name in failures and attempt < one.settings.attempts]
            attempt += 1
            if waiting and not self._prepare_retry(waiting, attempt):
                break
        for camera, cause in failures.items():
            log.error("%s gave no photo. %s", camera, cause)
            schedule = self._schedule_of(camera, started)
            self.intake.record_gap(camera, schedule.slot_of(started), schedule.interval, cause)
        return failures

    def _schedule_of(self, camera: str, now: datetime) -> Schedule:
        return self.config.winter_schedule if is_known_winter(self.intake.store, camera, now) else self.config.schedule

    def _slot_is_open(self, camera: MountedCamera) -> bool:
        """Whether the camera still owes a photo for the present slot."""
        now = self.clock.now()
        schedule = self._schedule_of(camera.settings.name, now)
        slot = schedule.slot_of(now)
        if isinstance(camera.settings, FolderSettings):  # its photos are taken on someone else's schedule
            fed_at = self._fed_at.get(camera.settings.name)
            return fed_at is None or not slot - schedule.interval <= fed_at <= now
        return not self.intake.archive.has_photo(camera.settings.name, slot, slot + schedule.interval)

    @contextmanager
    def _lit(self) -> Iterator[tuple[bool, bool | None, float]]:
        """Yields whether it is dark, whether the lamp is on, and the monotonic time at which it goes off."""
        dark = is_dark(self.clock.now(), self.config.site, self.config.schedule, self.intake.timezone)
        lamp = self.lamp if self.lamp and (dark or self.lamp.when == "always") else None
        relay = self.relay if lamp else None
        with relay.engaged(lamp.max_on_s) if lamp and relay else nullcontext(True) as obeyed:
            lamp_ends = float("inf")
            if lamp and relay:
                lamp_ends = time.monotonic() + lamp.max_on_s
                self.stopping.wait(lamp.settle_s)
            lamp_is_known = self.relay is not None and obeyed
            lamp_on = (lamp is not None) if lamp_is_known else None
            yield dark, lamp_on, lamp_ends

    def _attempt(self, cameras: Sequence[MountedCamera], even_if_taken: bool) -> list[str | None]:
        lit_shots: _LitShots = {}
        with self._lit() as (dark, lamp_on, lamp_ends), ThreadPoolExecutor(len(cameras)) as pool:

            def capture(camera: MountedCamera) -> str | None:
                conditions = Conditions(self.clock.now(), dark, lamp_on)
                if not (even_if_taken or self._slot_is_open(camera)):  # the clock has moved into another slot
                    return None
                return self._capture(camera, conditions, _deadline_s(camera, lamp_ends), lit_shots)

            causes = list(pool.map(capture, cameras))
        for camera in cameras:
            if camera.settings.name in lit_shots:
                self._keep_daylight(camera, *lit_shots[camera.settings.name])
        return causes

    def _keep_daylight(self, camera: MountedCamera, lit: Shot, conditions: Conditions) -> None:
        """Measures and stores the share of daylight, in the berry season's slots that begin nearest to solar noon."""
        name, schedule = camera.settings.name, self.config.schedule
        noon = solar_noon(conditions.time, self.config.site, self.intake.timezone)
        is_midday = schedule.slot_of(conditions.time) == schedule.slot_of(noon + schedule.interval / 2)
        if not is_midday or is_known_winter(self.intake.store, name, conditions.time):
            return
        if daylight := self._daylight_in(camera, lit, conditions):
            with suppress(StoreError, OSError):  # the disk is the cause, and has a problem of its own
                self.intake.keep_daylight(name, conditions.time, daylight)

    def _daylight_in(self, camera: MountedCamera, lit: Shot, conditions: Conditions) -> DaylightMap | None:
        """Takes the same view without the lamp. A failure costs only this figure, so it is no gap and no problem."""
        if not (self.lamp and self.relay and conditions.lamp_on) or conditions.dark or self.relay.problem:
            return None
        if self.stopping.wait(self.lamp.settle_s):  # a lamp fades, and a camera may still hold a lit frame
            return None
        shots: list[Shot] = []
        without_lamp = replace(conditions, time=self.clock.now(), lamp_on=False, memory=lit.memory or conditions.memory)
        try:
            capture_in_child(camera.build(), without_lamp, shots.append, camera.settings.deadline_s, self.stopping)
            pair = lit, shots[0]
            lit_rgb, unlit_rgb = (decode_photo(shot.content) for shot in pair)
            return map_daylight(lit_rgb, unlit_rgb, *(shot.exposure or exif_exposure(shot.content) for shot in pair))
        except (DeviceError, VinepulseError, OSError) as error:
            log.warning("%s gave no shot without the lamp. %s", camera.settings.name, error)
            return None

    def _capture(
        self, camera: MountedCamera, conditions: Conditions, deadline_s: float, lit_shots: _LitShots
    ) -> str | None:
        """Takes and stores a photo, or returns why there is none. One that the lamp lit is added to `lit_shots`."""
        kept = 0
        clock_set = self.clock.is_set()

        def keep(shot: Shot) -> None:
            nonlocal kept
            self.intake.keep(camera.settings.name, shot, conditions, clock_set)
            kept += 1
            if conditions.lamp_on and not shot.original:
                lit_shots[camera.settings.name] = shot, conditions
            self.memory.remember(camera.settings.name, shot.memory)

        try:
            self.intake.require_room()
            conditions = replace(conditions, memory=self.memory.recall(camera.settings.name))
            capture_in_child(camera.build(), conditions, keep, deadline_s, self.stopping)
        except (DeviceError, VinepulseError, OSError) as error:
            if not kept:  # trying again after a late error would take a second photo
                return str(error)
            log.warning("%s gave a photo, then failed. %s", camera.settings.name, error)
        return None

    def _prepare_retry(self, cameras: Sequence[MountedCamera], attempt: int) -> bool:
        """Waits, and before a camera's last attempt cuts its power. Returns whether to go on."""
        try:
            self.intake.require_room()
        except StoreError:
            return False
        wait_s = max(camera.settings.retry_wait_s for camera in cameras)
        for camera in cameras:
            cycle = camera.settings.power_cycle
            if cycle and camera.power and attempt == camera.settings.attempts and not self.stopping.is_set():
                log.warning("Switching %s off and on again.", camera.settings.name)
                with camera.power.engaged(longest_s=cycle.off_s + 1):
                    self.stopping.wait(cycle.off_s)
                wait_s = max(wait_s, cycle.boot_s)
        return not self.stopping.wait(wait_s)


def _names(cameras: Sequence[MountedCamera]) -> list[str]:
    return [camera.settings.name for camera in cameras]


def _deadline_s(camera: MountedCamera, lamp_ends: float) -> float:
    return min(camera.settings.deadline_s, lamp_ends - time.monotonic())

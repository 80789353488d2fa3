"""One turn of the loop: shoot, update the record, deliver."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from monitor.capture.station import Station
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.errors import StoreError
from monitor.publish.delivering import deliver
from monitor.publish.unrecorded import UnrecordedNews
from monitor.record.adopting import adopt, set_timezone
from monitor.record.berries.measuring import Meter
from monitor.record.health.losses import audit_archive, replace_if_damaged
from monitor.record.health.problems import report_recording_again
from monitor.record.intake import Intake
from monitor.record.progress import Progress, quietly
from monitor.record.update import DaemonWork, PhotoWork, UpdateOutcome, update
from monitor.store.room import why_full

log = logging.getLogger(__name__)

AUDIT_EVERY_S = 24 * 3600.0


@dataclass
class Cycle:
    stations: Sequence[Station]
    intake: Intake
    config: Config
    config_path: Path | None
    meter: Meter
    clock: Clock
    progress: Progress = quietly
    hardware: ExitStack = field(default_factory=ExitStack)  # holds the relays
    unrecorded_news: UnrecordedNews = field(default_factory=UnrecordedNews)
    _audit_due: float = 0.0  # on the monotonic clock

    def shoot(self, *, even_if_taken: bool = False) -> dict[str, str]:
        """Has every station shoot at once. Returns the cause for each camera that gave no photo."""
        with ThreadPoolExecutor(len(self.stations)) as pool:
            outcomes = pool.map(lambda station: station.shoot(even_if_taken=even_if_taken), self.stations)
            return {camera: cause for failures in outcomes for camera, cause in failures.items()}

    def adopt_config(self) -> None:
        try:
            running = bool(self.config.live_cameras)  # a rig that waits to be set up must not displace another's file
            adopt(self.intake.store, self.config, self.clock.now(), self.config_path, running=running)
            for camera in self.config.live_cameras:
                set_timezone(self.intake.store, camera.name, self.intake.timezone)
        except StoreError as error:  # the first update finds it too, and tells the grower
            log.error("%s", error)

    def catch_up(self, *, take_in: bool = True) -> list[str]:
        """Deals with whatever the cameras have left on disk, in this run or an earlier one. Returns what failed."""
        store = self.intake.store
        self.intake.require_disk()
        try:
            outcome = self._update(take_in)  # also on a full disk, where it may thin photos
        except (StoreError, OSError):
            if not store.why_nothing_can_be_stored():
                raise
            outcome = UpdateOutcome()
        failures, now = outcome.failures + outcome.bad_photos, self.clock.now()
        if cause := store.why_nothing_can_be_stored() or outcome.unrecorded:
            local = now.astimezone(self.intake.timezone)
            return [*failures, cause, *self.unrecorded_news.send(self.config, store.folder, local, cause)]
        if self.unrecorded_news.told_at and not why_full(store.folder):  # not with each byte that comes free
            report_recording_again(store, now, self.config.site.name)
            self.unrecorded_news.forget()
        return failures + deliver(store, self.config, now, self.intake.timezone)

    def _update(self, take_in: bool) -> UpdateOutcome:
        store, relays = self.intake.store, [relay for station in self.stations for relay in station.relays]
        if store.is_replaced or time.monotonic() >= self._audit_due:
            self._audit()
        photo_work = PhotoWork(self.config, self.meter, [camera.name for camera in self.config.live_cameras])
        daemon_work = DaemonWork(self.clock, lambda: {relay.label: relay.problem for relay in relays}, take_in)
        outcome = update(store, self.clock.now(), photo_work, daemon_work, self.progress)
        if outcome.damaged:
            self._audit()
            outcome.unrecorded = None  # the new database has an alert of its own
        for remark in outcome.remarks:
            log.info("%s", remark)
        return outcome

    def _audit(self) -> None:
        self._audit_due = time.monotonic() + AUDIT_EVERY_S
        try:
            if replace_if_damaged(self.intake.store, self.clock.now()):
                self.adopt_config()
            audit_archive(self.intake.store, self.clock.now())
        except (StoreError, OSError) as error:
            log.error("The stored data could not be checked. %s", error)

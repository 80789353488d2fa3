"""The one way in which the record is brought up to date, for `run`, `import`, `reprocess`, a note and the page alike.

Its steps fail separately. A step that fails is a problem of the rig until it works again.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from monitor.clock import EARLIEST_BELIEVABLE, Clock
from monitor.config.settings import Config
from monitor.errors import StoreError, VinepulseError
from monitor.record.berries import alerts, days
from monitor.record.berries.tracking import track_camera
from monitor.record.buds.counts import count_vine, vines
from monitor.record.buds.marks import read_marks
from monitor.record.doubts import doubt_times
from monitor.record.health.problems import open_problems, report_problem
from monitor.record.pending import pending_notice
from monitor.record.progress import Progress, quietly
from monitor.record.seasons import note_winters, sort_photos
from monitor.record.snapshot import Snapshot, reading
from monitor.record.water.requests import issue_requests
from monitor.store.database import DamagedError, Store
from monitor.store.guards import BULK_JOB, UPDATE_JOB

if TYPE_CHECKING:
    from monitor.record.berries.measuring import Meter

log = logging.getLogger(__name__)

Item = TypeVar("Item")

FAILED_STEP = "update"
BUD_PHOTOS_A_TURN = 48  # chosen, so that a winter's backlog does not hold up the rig's checks


@dataclass(frozen=True)
class PhotoWork:
    """Has an update measure new photos and count their buds. Without a `meter` it only counts buds."""

    config: Config
    meter: "Meter | None" = None
    cameras: Collection[str] = ()  # whose photos are measured
    importing: bool = False  # it holds the import's lock
    again: Collection[str] = ()  # cameras all of whose buds are counted again


@dataclass(frozen=True)
class DaemonWork:
    """Has an update do what only the daemon may: take in shots, raise alerts, request water and check the rig."""

    clock: Clock
    relays: Callable[[], Mapping[str, str | None]] = dict  # the problem of each, by its label
    take_in: bool = True


@dataclass
class UpdateOutcome:
    failures: list[str] = field(default_factory=list)  # of steps
    bad_photos: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    damaged: bool = False  # whether the database is
    unrecorded: str | None = None  # why no failure can be stored, and so no alert either


def update(
    store: Store,
    now: datetime,
    photo_work: PhotoWork | None = None,
    daemon_work: DaemonWork | None = None,
    progress: Progress = quietly,
) -> UpdateOutcome:
    """Brings the record up to date. Without `photo_work`, only from the measurements and counts that are stored."""
    return _Update(store, now, photo_work, daemon_work, progress).run()


@dataclass
class _Update:
    store: Store
    now: datetime
    photo_work: PhotoWork | None
    daemon_work: DaemonWork | None
    progress: Progress
    outcome: UpdateOutcome = field(default_factory=UpdateOutcome)
    results: dict[str, str | None] = field(default_factory=dict)  # each step's problem

    def run(self) -> UpdateOutcome:
        store, photo_work, daemon_work = self.store, self.photo_work, self.daemon_work
        # While another program imports, this one keeps to the newest photos, so that today's advice does not wait.
        look_back = bool(photo_work and photo_work.importing) or not store.is_held(BULK_JOB)
        if daemon_work and daemon_work.take_in:
            self._take_in()
        with self._locked():
            self._sort()
        if photo_work and photo_work.meter:
            for camera in photo_work.cameras:
                with self._step(f"Measuring the photos of {camera}"):
                    bad_photos = photo_work.meter.measure_waiting(store, camera, self.progress, look_back=look_back)
                    self.outcome.bad_photos += bad_photos
        with self._locked():
            self._advise(look_back)
        if photo_work:
            self._count_buds(photo_work)
        with self._locked():
            with self._step("Reading your bud marks"):
                read_marks(store)
            for vine in self._ask(vines):
                with self._step(f"Adding up the buds of {vine}"):
                    count_vine(store, vine)
        if photo_work and daemon_work:
            self._check(photo_work.config, daemon_work)
            if look_back:  # or an import may be changing the week
                self._tell_the_week(photo_work.config, daemon_work)
        if not look_back:
            self.outcome.remarks += self._ask(lambda snapshot: filter(None, [pending_notice(snapshot)]))
        self._report()
        return self.outcome

    @property
    def _time(self) -> datetime | None:
        """The time now, as measuring may have taken long. None while the clock is plainly wrong."""
        now = self.daemon_work.clock.now() if self.daemon_work else self.now
        return now if now >= EARLIEST_BELIEVABLE else None

    def _take_in(self) -> None:
        from monitor.record.intake import file_tickets  # like the imports below: a note should not wait for them

        with self._step("Filing new photos"):
            file_tickets(self.store)

    def _sort(self) -> None:
        for camera in (cameras := self._ask(lambda snapshot: snapshot.fixed_cameras)):
            with self._step(f"Checking the times of {camera}"):
                doubt_times(self.store, camera)
        if self.photo_work and (now := self._time):
            with self._step("Noting the winter's dates"):
                note_winters(self.store, self.photo_work.config.winter, now)
        for camera in cameras:
            with self._step(f"Sorting the photos of {camera} by season"):
                sort_photos(self.store, camera)

    def _advise(self, look_back: bool) -> None:
        for camera in self._ask(lambda snapshot: snapshot.fixed_cameras):
            with self._step(f"Following the berries of {camera}"):
                track_camera(self.store, camera, self.progress, look_back=look_back)
        with self._step("Listing the zones"):
            days.drop_vanished(self.store)
            if self.daemon_work and (now := self._time):
                alerts.begin_watching(self.store, now)
        for bunch in self._ask(days.bunches_to_read):
            with self._step(f"Reading the days of {bunch.name}"):
                days.read_bunch(self.store, bunch)
        if self.daemon_work and (now := self._time):
            with self._step("Raising alerts"):
                alerts.raise_live_alerts(self.store, now)
            with self._step("Requesting water"):
                if self.daemon_work.clock.is_set() is not False:
                    issue_requests(self.store, now)

    def _count_buds(self, photo_work: PhotoWork) -> None:
        from monitor.record.buds.surveying import survey_waiting

        with self._step("Counting buds"):
            at_most = BUD_PHOTOS_A_TURN if self.daemon_work else None
            self.outcome.remarks += survey_waiting(
                self.store, photo_work.config, self.progress, photo_work.again, at_most
            )

    def _check(self, config: Config, daemon_work: DaemonWork) -> None:
        from monitor.record.health.checks import check_rig
        from monitor.record.health.disk import make_room

        with self._step("Making room on the disk"):
            make_room(self.store, config, daemon_work.clock)
        with self._step("Checking the rig"):
            check_rig(self.store, config, daemon_work.clock, daemon_work.relays())

    def _tell_the_week(self, config: Config, daemon_work: DaemonWork) -> None:
        from monitor.record.weekly import raise_weekly_message

        is_wanted = config.alerts.notify and config.alerts.weekly
        if is_wanted and (now := self._time) and daemon_work.clock.is_set() is not False:
            with self._step("Writing the weekly message"):
                raise_weekly_message(self.store, now)

    def _report(self) -> None:
        """Stores each failed step as a problem of the rig, and ends the problems of those that work again."""
        try:
            with reading(self.store) as snapshot:
                known = [row.subject for row in open_problems(snapshot) if row.kind == FAILED_STEP]
            # The daemon runs every step there is, so a step that it did not run no longer exists.
            ended = dict.fromkeys(known) if self.daemon_work else {}
            for step, reason in (ended | self.results).items():
                if reason or step in known:
                    report_problem(self.store, self._time or self.now, FAILED_STEP, step, reason)
        except StoreError as error:
            self.outcome.unrecorded = str(error)

    def _locked(self) -> AbstractContextManager[None]:
        return self.store.lock(UPDATE_JOB, wait=True)

    def _ask(self, question: Callable[[Snapshot], Iterable[Item]]) -> list[Item]:
        """Asks it as a step of its own. The answer is empty if that fails."""
        with self._step("Reading the database"):
            self.store.prepare()  # another version of the program may have been here
            with reading(self.store) as snapshot:
                return list(question(snapshot))
        return []

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        self.results.setdefault(name, None)
        try:
            yield
        except Exception as error:
            cause = str(error)
            if not isinstance(error, VinepulseError | OSError):
                log.exception("%s failed", name)
                cause = f"{type(error).__name__}: {cause[:200]}. Please report this, with the log."
            self.results[name] = reason = f"{name} failed, so the advice may fall behind. {cause}"
            self.outcome.failures.append(reason)
            self.outcome.damaged |= isinstance(error, DamagedError)

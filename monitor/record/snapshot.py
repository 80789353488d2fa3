"""The store at one moment. Every question about the rig is asked of one of these."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property, lru_cache, wraps
from typing import Any, TypeVar, TypeVarTuple
from zoneinfo import ZoneInfo

from sqlalchemy import CursorResult, Executable, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from monitor.readings import NoteKind
from monitor.record.berries.views import Views
from monitor.record.setup import Setup
from monitor.record.subjects import Subjects
from monitor.store.advice_tables import ExclusionRow, NoteRow, ZoneRow
from monitor.store.bud_tables import SurveyRow
from monitor.store.database import Store
from monitor.store.record_tables import BunchRow
from monitor.store.subject_tables import Kind
from monitor.store.tables import CameraRow, PhotoRow, SetupRow

Remembered = TypeVar("Remembered")
Arguments = TypeVarTuple("Arguments")

EXCLUDED = "excluded"

# Most snapshots ask these, and building a query takes longer than running it.
_LATEST_SETUP = select(SetupRow.setup).order_by(SetupRow.id.desc()).limit(1)
_NOTES = select(NoteRow).order_by(NoteRow.time, NoteRow.id)
_EXCLUSIONS = select(ExclusionRow).order_by(ExclusionRow.id)
_CAMERAS_BY_HAND = select(PhotoRow.camera).join(SurveyRow).where(SurveyRow.uploaded)
_TIMEZONES = select(CameraRow.camera, CameraRow.timezone)


@dataclass(frozen=True, order=True)
class Bunch:
    camera: str
    name: str

    @property
    def key(self) -> dict[str, str]:
        return {"camera": self.camera, "bunch": self.name}


@dataclass
class Snapshot:
    """Outlets hand it to the functions of `monitor.record`, and leave `session` alone."""

    store: Store
    session: Session
    _views: dict[str, Views] = field(default_factory=dict)
    _standing_for: dict[tuple[str, int], set[str]] = field(default_factory=dict)
    _watched: dict[str, ZoneRow | None] = field(default_factory=dict)
    _answers: dict[object, Any] = field(default_factory=dict)  # see `once_per_snapshot`

    @cached_property
    def setup(self) -> Setup:
        return _read_setup(self.session.scalar(_LATEST_SETUP) or "{}")

    @cached_property
    def subjects(self) -> Subjects:
        return Subjects.load(self.session)

    @cached_property
    def notes(self) -> Sequence[NoteRow]:
        return self.session.scalars(_NOTES).all()

    @cached_property
    def exclusions(self) -> Sequence[ExclusionRow]:
        return self.session.scalars(_EXCLUSIONS).all()

    @cached_property
    def cameras(self) -> list[str]:
        """Those that have photos."""
        return self.distinct(PhotoRow.camera)

    @cached_property
    def fixed_cameras(self) -> list[str]:
        """Without the views of the bud survey that were taken by hand, which are filed as cameras too."""
        by_hand = set(self.session.scalars(_CAMERAS_BY_HAND))
        return [camera for camera in self.cameras if camera not in by_hand]

    @cached_property
    def bunches(self) -> list[Bunch]:
        """Those that are on record."""
        cameras = self.distinct(BunchRow.camera)
        return [Bunch(camera, name) for camera in cameras for name in self.distinct(BunchRow.bunch, camera=camera)]

    @cached_property
    def live_bunches(self) -> set[Bunch]:
        return {bunch for camera in self.setup.live_cameras for bunch in self.bunches_of(camera)}

    @cached_property
    def zones(self) -> dict[str, list[Bunch]]:
        """Each zone's bunches: those that a camera of the rig sees now, or if there are none, those on record."""
        zones: dict[str, list[Bunch]] = {}
        for bunch in sorted({*self.live_bunches, *self.bunches}):
            zones.setdefault(self.zone_of(bunch), []).append(bunch)
        return {zone: [one for one in own if one in self.live_bunches] or own for zone, own in sorted(zones.items())}

    @cached_property
    def _timezones(self) -> dict[str, ZoneInfo]:
        return {camera: ZoneInfo(name) for camera, name in self.session.execute(_TIMEZONES) if name}

    def afresh(self) -> "Snapshot":
        """A new snapshot in the same transaction, for a writer that needs to see what it has changed."""
        self.session.flush()
        self.session.expire_all()
        return Snapshot(self.store, self.session)

    def known_timezone(self, camera: str | None = None) -> ZoneInfo | None:
        """In which a camera's days begin. Without a camera, the rig's."""
        names = [camera] if camera else [*self.setup.live_cameras, *self._timezones]
        return self.setup.site.timezone or next(filter(None, map(self._timezones.get, names)), None)

    def timezone(self, camera: str | None = None) -> ZoneInfo:
        return self.known_timezone(camera) or self.known_timezone() or ZoneInfo("UTC")

    def date_of(self, time: datetime, camera: str | None = None) -> date:
        """The local day on which that time falls."""
        return time.astimezone(self.timezone(camera)).date()

    def midnight_of(self, day: date, camera: str | None = None) -> datetime:
        """When that local day begins."""
        return datetime.combine(day, datetime.min.time(), self.timezone(camera))

    def zone_of(self, bunch: Bunch) -> str:
        return self.setup.zone_of(bunch.name).name

    def zone_id(self, zone: str) -> str | None:
        """Of the zone that has this name, or else of the one that had it last."""
        subjects = self.subjects
        if zone in self.zones and zone not in self.setup.zone_names:
            return subjects.id_of(Kind.BUNCH, self.zones[zone][0].name)
        bunch_id = subjects.id_of(Kind.BUNCH, zone)
        was_a_zone = bunch_id is not None and bunch_id in subjects.zones_of(bunch_id)
        return subjects.id_of(Kind.ZONE, zone) or (bunch_id if was_a_zone else None)

    def watched(self, zone: str) -> ZoneRow | None:
        """None until the daemon has watched the zone."""
        zone_id = self.zone_id(zone) or ""
        self._watched[zone_id] = self._watched.get(zone_id) or self.session.get(ZoneRow, zone_id)
        return self._watched[zone_id]

    def is_about(self, bunch: Bunch, subject_id: str | None, zoning: int) -> bool:
        """Whether a fact was given for this bunch: for all, for itself, its camera, or the zone it was in then."""
        if subject_id is None or subject_id == self.subjects.id_of(Kind.CAMERA, bunch.camera):
            return True
        if (bunch.name, zoning) not in self._standing_for:
            bunch_id = self.subjects.id_of(Kind.BUNCH, bunch.name)
            self._standing_for[bunch.name, zoning] = self.subjects.standing_for(bunch_id, zoning) if bunch_id else set()
        return subject_id in self._standing_for[bunch.name, zoning]

    def notes_for(self, bunch: Bunch) -> list[NoteRow]:
        return [note for note in self.notes if self.is_about(bunch, note.subject_id, note.zoning)]

    def bunches_of(self, camera: str) -> list[Bunch]:
        """The camera's bunches, as they are configured now."""
        return [Bunch(camera, name) for name in self.views(camera).bunch_names]

    def excluded_periods(self, bunch: Bunch) -> list[tuple[datetime, datetime]]:
        periods = ((row, row.start, row.end) for row in self.exclusions if row.start and row.end)
        return [(start, end) for row, start, end in periods if self.is_about(bunch, row.subject_id, row.zoning)]

    def is_excluded(self, bunch: Bunch, time: datetime) -> bool:
        return any(start <= time < end for start, end in self.excluded_periods(bunch))

    def excluded_berries(self, camera: str, photo_id: int | None = None) -> set[int]:
        """The numbers of those that are excluded for good, or in this photo."""
        own = (row for row in self.exclusions if row.subject == camera and row.photo_id in (None, photo_id))
        return {row.berry for row in own if row.berry is not None}

    def views(self, camera: str) -> Views:
        if camera not in self._views:

            def noted(views: Views, kind: NoteKind) -> list[datetime]:
                notes = (note for name in views.bunch_names for note in self.notes_for(Bunch(camera, name)))
                return sorted({note.time for note in notes if note.kind == kind})

            self._views[camera] = Views(self.session, camera, noted)
        return self._views[camera]

    def presentation_state(self) -> str:
        """A text that changes with the settings, scales and exclusions that are applied to rows as they are read.

        InfluxDB's feed compares it, because no trigger counts such a change as one of any day.
        """
        views = [self.views(camera) for camera in self.cameras]
        scales = [
            ([(row.value, row.starts) for row in one.settings], one.starts, one.checked)
            for one in views
            if one.settings
        ]
        exclusions = [row.id for row in self.exclusions]
        zones = self.setup.zones, {name: one.vine for name, one in self.setup.cameras.items() if one.vine}
        return repr((self.setup.site, self.setup.schedule, zones, self._timezones, exclusions, scales))

    def streaming(self, query: Executable) -> CursorResult[Any]:
        """Fetches rows only as they are asked for. The session would fetch ten seasons to give the newest row."""
        return self.session.connection().execute(query)

    def distinct(self, column: InstrumentedAttribute[str], **conditions: str) -> list[str]:
        """The column's values, sorted. It hops from one to the next in the index, where DISTINCT would read it all."""
        own = " AND ".join(["TRUE", *(f"{name} = :{name}" for name in conditions)])
        lowest = f"SELECT min({column.key}) FROM {column.class_.__tablename__} WHERE {own}"
        hops = f"{lowest} UNION ALL SELECT ({lowest} AND {column.key} > found) FROM hops WHERE found NOT NULL"
        query = f"WITH RECURSIVE hops(found) AS ({hops}) SELECT found FROM hops WHERE found NOT NULL"
        self.session.flush()
        return [name for (name,) in self.session.connection().exec_driver_sql(query, conditions)]


def once_per_snapshot(
    question: Callable[[Snapshot, *Arguments], Remembered],
) -> Callable[[Snapshot, *Arguments], Remembered]:
    """Decorates a question whose answer many rows share, so that each snapshot works it out only once."""

    @wraps(question)
    def remembered(snapshot: Snapshot, *arguments: *Arguments) -> Remembered:
        key = (question, arguments)
        if key not in snapshot._answers:
            snapshot._answers[key] = question(snapshot, *arguments)
        answer: Remembered = snapshot._answers[key]
        return answer

    return remembered


@lru_cache(maxsize=4)
def _read_setup(text: str) -> Setup:
    return Setup.model_validate_json(text)


@contextmanager
def reading(store: Store) -> Iterator[Snapshot]:
    with store.reading() as session:
        yield Snapshot(store, session)


@contextmanager
def writing(store: Store) -> Iterator[Snapshot]:
    with store.writing() as session:
        yield Snapshot(store, session)

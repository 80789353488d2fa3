"""Gives zones, cameras and bunches their ids, and keeps each id with its subject when names change."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import count, product

from sqlalchemy import case, delete, update

from monitor.config.advice import ZoneSettings
from monitor.readings import NoteKind
from monitor.record.berries.views import REGIONS
from monitor.record.snapshot import Snapshot, reading, writing
from monitor.store.advice_tables import AlertRow, ExclusionRow, NoteRow, ProblemRow, ZoneRow
from monitor.store.database import Store
from monitor.store.subject_tables import PRESENT_ZONING, Kind, NameRow, SubjectRow, ZoningRow
from monitor.store.water_tables import RequestRow, SensorRow

SUBJECT_COLUMNS = NoteRow.subject_id, ExclusionRow.subject_id, ZoneRow.zone_id, SensorRow.zone_id, RequestRow.zone_id
NOTES_FOR_A_CAMERA = NoteKind.DORMANT, NoteKind.NEW_SEASON  # they turn it between berries and buds


def ensure_ids(store: Store) -> None:
    with reading(store) as snapshot:  # usually nothing is new, and then no writer is waited for
        if not _lacks_ids(snapshot):
            return
    with writing(store) as snapshot:
        give_ids(snapshot)


def give_ids(snapshot: Snapshot, same_zones: Collection[str] = ()) -> None:
    """Brings ids and zoning into line with the stored settings. Call it before storing a fact about a subject.

    `same_zones` names the zones that are known to go on under their names, whichever bunches they now hold.
    """
    if not _lacks_ids(snapshot):
        return
    for kind, name in _without_id(snapshot):
        add_subject(snapshot, kind, name)
    _match_zones(snapshot, same_zones)
    if (zoning := _zoning(snapshot)) != snapshot.subjects.present_zoning:
        add_zoning(snapshot, zoning)
    for old_id, name in _names_to_place(snapshot).items():
        _place(snapshot, old_id, name)


def zones_with_their_sensors(before: Sequence[ZoneSettings], after: Sequence[ZoneSettings]) -> set[str]:
    """The names of the zones that have kept sensors which no other zone has. Readings must stay with those."""

    def sensors_of(zone: ZoneSettings) -> object:
        sources = [source for sensor in (zone.soil, zone.climate) if sensor for source in sensor.sources()]
        return tuple((source.topic, source.key) for source in sources) or zone.soil  # a logger has only a threshold

    def own_sensors(zones: Sequence[ZoneSettings]) -> set[tuple[str, object]]:
        users = Counter(map(sensors_of, zones))
        return {(zone.name, sensors) for zone in zones if (sensors := sensors_of(zone)) and users[sensors] == 1}

    return {name for name, _ in own_sensors(before) & own_sensors(after)}


def subjects_named(snapshot: Snapshot, name: str) -> dict[Kind, str]:
    """The ids of all that has this name now, the likeliest meaning first."""
    is_camera = name in camera_names(snapshot)
    # A camera's whole view was a bunch of the camera's name before boxes were drawn. The name is then the camera's.
    is_bunch = name in _present_bunch_names(snapshot) or (not is_camera and name in _earlier_bunch_names(snapshot))
    kinds = {Kind.ZONE: name in snapshot.setup.zone_names, Kind.BUNCH: is_bunch, Kind.CAMERA: is_camera}
    ids = {kind: snapshot.subjects.id_of(kind, name) for kind, has_name in kinds.items() if has_name}
    return {kind: subject_id for kind, subject_id in ids.items() if subject_id}


def camera_names(snapshot: Snapshot) -> set[str]:
    return {*snapshot.fixed_cameras, *snapshot.setup.cameras}


def add_subject(snapshot: Snapshot, kind: Kind, name: str, drawn_from: Sequence[str] = ()) -> str:
    """Returns its new id. That follows from its name, so a backup and the rig that went on from it agree on ids."""
    digests = (hashlib.sha256(f"{attempt} {name}".encode()).hexdigest()[:10] for attempt in count())
    subject_id = next(one for digest in digests if (one := f"{kind}-{digest}") not in snapshot.subjects.by_id)
    snapshot.subjects.by_id[subject_id] = row = SubjectRow(id=subject_id, kind=kind, drawn_from=list(drawn_from))
    _give_name(snapshot, row, name)
    return subject_id


def add_zoning(snapshot: Snapshot, zones: dict[str, str]) -> int:
    snapshot.session.add(row := ZoningRow(zones=zones))
    snapshot.session.flush()
    snapshot.subjects.zonings[row.id] = zones
    return row.id


def relabel(snapshot: Snapshot, names: Mapping[str, str]) -> None:
    """Gives subjects new names, by id. All at once, since two may swap theirs."""
    subjects = snapshot.subjects
    changes = {subjects.name_of(one): name for one, name in names.items() if subjects.name_of(one) != name}
    for subject_id, name in names.items():
        _give_name(snapshot, subjects.by_id[subject_id], name)
    kept = camera_names(snapshot)
    rename_in_alerts(snapshot, {old: new for old, new in changes.items() if old not in kept})


def rename_in_alerts(snapshot: Snapshot, names: Mapping[str, str]) -> None:
    """Alerts and problems are about lamps and services too, so they go by name. `names` are the new by the old."""
    for column in (AlertRow.zone, AlertRow.bunch, ProblemRow.subject) if names else ():
        renaming = update(column.class_).prefix_with("OR REPLACE").where(column.in_(names))
        renaming = renaming.values({column: case(names, value=column)})
        snapshot.session.execute(renaming.execution_options(synchronize_session=False))


def merge(snapshot: Snapshot, twin_id: str, kept_id: str) -> None:
    """Makes two subjects one. Where both have a reading or a request of the same moment, the twin's stays."""
    session, subjects = snapshot.session, snapshot.subjects

    def merged(subject_id: str) -> str:
        return kept_id if subject_id == twin_id else subject_id

    for column in (*SUBJECT_COLUMNS, NameRow.subject_id):
        moving = update(column.class_).prefix_with("OR REPLACE").where(column == twin_id).values({column: kept_id})
        session.execute(moving.execution_options(synchronize_session=False))
    session.delete(subjects.by_id.pop(twin_id))
    subjects.ids.update({name: merged(subject_id) for name, subject_id in subjects.ids.items()})
    for row in subjects.by_id.values():
        row.drawn_from = list(map(merged, row.drawn_from))
    for number, zones in subjects.zonings.items():
        twin_last = sorted(zones.items(), key=lambda pair: pair[0] == twin_id)
        subjects.zonings[number] = {merged(bunch_id): merged(zone_id) for bunch_id, zone_id in twin_last}
        session.merge(ZoningRow(id=number, zones=subjects.zonings[number]))


def _lacks_ids(snapshot: Snapshot) -> bool:
    if _without_id(snapshot) or _names_to_place(snapshot):
        return True
    subjects = snapshot.subjects
    if not all(subjects.bearer_of(Kind.ZONE, name) for name in snapshot.setup.zone_names):
        return True
    return _zoning(snapshot) != subjects.present_zoning


def _present_bunch_names(snapshot: Snapshot) -> set[str]:
    """A camera that is no longer configured counts only for the names that no bunch has given up since."""
    subjects, setup = snapshot.subjects, snapshot.setup
    names = {name for zone in setup.zones for name in zone.bunches}
    for camera in camera_names(snapshot):
        for name in snapshot.views(camera).bunch_names:
            is_given_up = subjects.id_of(Kind.BUNCH, name) and not subjects.bearer_of(Kind.BUNCH, name)
            if camera in setup.cameras or not is_given_up:
                names.add(name)
    return names


def _earlier_bunch_names(snapshot: Snapshot) -> set[str]:
    names = {bunch.name for bunch in snapshot.bunches}
    for views in map(snapshot.views, camera_names(snapshot)):
        names |= {box.name for row in views.settings if row.kind == REGIONS for box in views.regions_of(row)}
    return names


def _without_id(snapshot: Snapshot) -> list[tuple[Kind, str]]:
    """The cameras and bunches that lack an id under their present name. For an earlier bunch a former name will do."""
    subjects = snapshot.subjects
    present = {(Kind.CAMERA, name) for name in camera_names(snapshot)}
    present |= {(Kind.BUNCH, name) for name in _present_bunch_names(snapshot)}
    earlier = {(Kind.BUNCH, name) for name in _earlier_bunch_names(snapshot)}
    return sorted({key for key in present if not subjects.bearer_of(*key)} | (earlier - subjects.ids.keys()))


def _match_zones(snapshot: Snapshot, same_zones: Collection[str]) -> None:
    """Apart from `same_zones`, one that holds the same bunches is the same zone. Failing that, so is its namesake."""
    subjects = snapshot.subjects
    members = subjects.last_members()
    names = {zone_id: name for name in same_zones if (zone_id := subjects.bearer_of(Kind.ZONE, name))}

    def holds_the_same(zone_id: str, zone: ZoneSettings) -> bool:
        return members[zone_id] == {subjects.ids[Kind.BUNCH, name] for name in zone.bunches}

    def is_named_alike(zone_id: str, zone: ZoneSettings) -> bool:
        return subjects.name_of(zone_id) == zone.name

    in_use = [zone_id for zone_id in members if zone_id in subjects.present_zoning.values()]
    # The zones in use have the first choice, before those that were removed earlier.
    for known, is_same in product((in_use, list(members)), (holds_the_same, is_named_alike)):
        for zone, zone_id in product(snapshot.setup.zones, known):
            if zone_id not in names and zone.name not in names.values() and is_same(zone_id, zone):
                names[zone_id] = zone.name
    relabel(snapshot, names)
    for name in snapshot.setup.zone_names:
        if name not in names.values():
            add_subject(snapshot, Kind.ZONE, name)


def _zoning(snapshot: Snapshot) -> dict[str, str]:
    subjects = snapshot.subjects
    alone = {row.id: row.id for row in subjects.by_id.values() if row.kind == Kind.BUNCH}
    return alone | {
        subjects.ids[Kind.BUNCH, name]: subjects.ids[Kind.ZONE, zone.name]
        for zone in snapshot.setup.zones
        for name in zone.bunches
    }


def _names_to_place(snapshot: Snapshot) -> dict[str, str]:
    waiting = (row for row in snapshot.subjects.by_id.values() if row.kind == Kind.NAME)
    return {row.id: row.name for row in waiting if subjects_named(snapshot, row.name)}


def _place(snapshot: Snapshot, old_id: str, name: str) -> None:
    """Hands the facts that were stored under a bare name to what that name means now."""
    session, found = snapshot.session, subjects_named(snapshot, name)
    if camera_id := found.get(Kind.CAMERA):
        of_seasons = update(NoteRow).filter_by(subject_id=old_id).where(NoteRow.kind.in_(NOTES_FOR_A_CAMERA))
        of_berries = update(ExclusionRow).filter_by(subject_id=old_id, start=None)
        for facts in (of_seasons, of_berries):
            session.execute(facts.values(subject_id=camera_id))
    for column in (NoteRow.subject_id, ExclusionRow.subject_id, RequestRow.zone_id):
        session.execute(update(column.class_).where(column == old_id).values(zoning=PRESENT_ZONING))
    session.execute(delete(NameRow).filter_by(subject_id=old_id))
    snapshot.subjects.ids.pop((Kind.NAME, name), None)
    merge(snapshot, old_id, next(iter(found.values())))


def _give_name(snapshot: Snapshot, row: SubjectRow, name: str) -> None:
    row.name = name
    snapshot.session.add(row)
    snapshot.session.merge(NameRow(kind=row.kind, name=name, subject_id=row.id))
    snapshot.subjects.ids[row.kind, name] = row.id

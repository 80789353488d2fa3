"""Checks and stores what the grower tells the rig. Update the record afterwards."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, tzinfo

from sqlalchemy import select, update

from monitor.config.water import LONGEST_WATERING_MINUTES
from monitor.errors import InputError
from monitor.irrigation.waterings import Watering
from monitor.readings import NoteKind
from monitor.record.berries.alerts import watched_zone
from monitor.record.berries.numbering import keep_number
from monitor.record.berries.series import Row
from monitor.record.outlines import outlines_in
from monitor.record.snapshot import Bunch, Snapshot, writing
from monitor.record.water.waterings import proposal_for
from monitor.sensor_quality import Quantity
from monitor.store.advice_tables import ExclusionRow, NoteRow
from monitor.store.database import Store
from monitor.store.record_tables import NumberRow
from monitor.store.tables import BEGINNING, END, PhotoRow
from monitor.store.water_tables import rename_zone

Note = NoteRow  # as outlets know it

LONGEST_TEXT = 2000
_MOST_LITRES = 10_000_000
_SAME_TAP = timedelta(minutes=2)
_NOON = timedelta(hours=12)


def read_time(text: str, timezone: tzinfo, bare_date_at: timedelta = _NOON) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
        if len(text.strip()) <= len(date.min.isoformat()):
            moment = datetime.combine(moment, time()) + bare_date_at
    except (ValueError, OverflowError):
        raise InputError(f"'{text[:40]}' is not a time. Write it like 2026-07-14 or '2026-07-14 18:00'.") from None
    if not BEGINNING.year < moment.year < END.year:
        raise InputError(f"{text[:40]} is far in the past or in the future. Check its year.")
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone)


def time_of_note(text: str | None, timezone: tzinfo, now: datetime) -> datetime:
    """Later today counts as now: a bare date means noon, and a phone's clock may run ahead."""
    moment = read_time(text, timezone) if text else now
    if moment.astimezone(timezone).date() > now.astimezone(timezone).date():
        raise InputError(f"{text} is in the future. The diary is for what has happened.")
    return min(moment, now)


def add_note(
    store: Store,
    time: datetime,
    subject: str | None,
    kind: NoteKind,
    text: str = "",
    minutes: float | None = None,
    litres: float | None = None,
    *,
    once: bool = False,
) -> int:
    """With `once`, a note that is in the diary already, as after a double tap, is not added again."""
    if kind != NoteKind.WATERED and (minutes, litres) != (None, None):
        raise InputError("Only a watering has minutes or litres.")
    check_amounts(minutes, litres)
    with writing(store) as snapshot:
        row = NoteRow(time=time, subject=_subject(snapshot, subject), kind=kind, text=_words(text))
        row.minutes, row.litres = minutes, litres
        if kind == NoteKind.CALIBRATED:
            _accept_threshold(snapshot, row)
        return (once and _twin_of(snapshot, row)) or _add(snapshot, row)


def check_amounts(minutes: float | None, litres: float | None) -> None:
    for amount, most, unit in ((minutes, LONGEST_WATERING_MINUTES, "minutes"), (litres, _MOST_LITRES, "litres")):
        if amount is not None and not 0 < amount <= most:
            raise InputError(f"A watering has more than 0 and at most {most:,} {unit}.")


def words_of(note: Note) -> str:
    """Its amount, if it has one, and its text."""
    return " ".join(filter(None, [Watering(note.time, note.minutes, note.litres).amount, note.text]))


def _accept_threshold(snapshot: Snapshot, note: NoteRow) -> None:
    zones = [
        zone
        for zone, own in snapshot.zones.items()
        if any(note.subject in (None, *snapshot.names_of(one)) for one in own)
    ]
    proposals = {zone: proposal for zone in zones if (proposal := proposal_for(snapshot, zone))}
    if not proposals:
        raise InputError("There is no threshold to accept. It takes a dry spell before veraison, with a soil probe.")
    if len(proposals) > 1:
        raise InputError(f"Each zone has its own threshold. Add --for with one of: {', '.join(proposals)}.")
    ((note.subject, proposal),) = proposals.items()
    soil = next((zone.soil for zone in snapshot.setup.zones if zone.name == note.subject), None)
    if soil and (soil.dry_kpa or soil.dry_water_pct):
        raise InputError(f"{proposal} The configuration sets this zone's threshold, so change or remove it there.")
    if proposal.threshold.quantity == Quantity.SUCTION:
        note.dry_kpa = proposal.threshold.value
    else:
        note.dry_water_pct = proposal.threshold.value
    note.text = f"{proposal} {note.text}".strip()


def put_back(store: Store, removed: Note) -> None:
    """Undoes `remove_note`, also when asked twice."""
    with store.writing() as session:
        session.merge(NoteRow(**_contents(removed), id=removed.id, time=removed.time))


def follow_rename(store: Store, old: str, new: str) -> None:
    """Notes, exclusions and readings of a name that nothing bears any longer pass to its heir."""
    with store.writing() as session:
        for table in (NoteRow, ExclusionRow):
            session.execute(update(table).filter_by(subject=old).values(subject=new))
        rename_zone(session, old, new)


def exclude_period(store: Store, subject: str | None, start: datetime, end: datetime, reason: str = "") -> int:
    if end <= start:
        raise InputError("The period ends before it starts. Check --from and --to.")
    with writing(store) as snapshot:
        row = ExclusionRow(subject=_subject(snapshot, subject), start=start, end=end, reason=_words(reason))
        return _add(snapshot, row)


def exclude(
    store: Store, subject: str | None, berry: int | None, photo: str | None, timezone: tzinfo, reason: str = ""
) -> int:
    """A berry, a photo, or a berry in one photo. `photo` is its name or its time, as `export photos` gives them."""
    with writing(store) as snapshot:
        session, subject = snapshot.session, _subject(snapshot, subject)
        cameras = {one.camera for one in _bunches(snapshot) if subject in (None, *snapshot.names_of(one))}
        found = None if photo is None else _find_photo(snapshot, cameras, photo, timezone)
        if found:
            cameras = {found.camera}
            if berry is not None and not len(outlines_in(snapshot, found.camera, [found.id], number=berry).number):
                raise InputError(f"That photo does not show berry {berry}. `vinepulse export berries` lists them.")
        else:
            cameras &= set(session.scalars(select(NumberRow.camera).filter_by(number=berry)))
        if not cameras:
            raise InputError(f"There is no berry {berry}. `vinepulse export berries` lists them.")
        if len(cameras) > 1:
            choices = ", ".join(sorted(cameras))
            raise InputError(f"Several cameras have a berry {berry}. Add --camera with one of: {choices}.")
        row = ExclusionRow(subject=cameras.pop(), berry=berry, photo_id=found and found.id, reason=_words(reason))
        if berry is not None:
            keep_number(snapshot, row.subject or "", berry)
        return _add(snapshot, row)


def exclude_outline(store: Store, camera: str, berry: int, photo_id: int | None, reason: str = "") -> int:
    """A berry that the record knows, in one photo or in all. Asking twice excludes it once."""
    with writing(store) as snapshot:
        same = (
            row.id for row in snapshot.exclusions if (row.subject, row.berry, row.photo_id) == (camera, berry, photo_id)
        )
        row = ExclusionRow(subject=camera, berry=berry, photo_id=photo_id, reason=_words(reason))
        keep_number(snapshot, camera, berry)
        return next(same, None) or _add(snapshot, row)


def remove_note(store: Store, number: int) -> None:
    _remove(store, NoteRow, number, f"There is no note {number}. `vinepulse note` lists them.")


def remove_exclusion(store: Store, number: int) -> None:
    _remove(store, ExclusionRow, number, f"There is no exclusion {number}. `vinepulse exclude` lists them.")


def snooze(store: Store, zone: str | None, now: datetime, until: datetime) -> list[str]:
    """Returns the zones that it applied to."""
    with writing(store) as snapshot:
        if not (zones := sorted(set(map(snapshot.zone_of, snapshot.live_bunches)))):
            raise InputError("No camera is configured, so there are no reminders. Check --config.")
        zones = [one_of(zones, zone)] if zone else zones
        for name in zones:
            watched_zone(snapshot.session, name, now).snoozed_until = until
    return zones


def exclusions(snapshot: Snapshot) -> Iterator[Row]:
    for row in snapshot.exclusions:
        photo = snapshot.session.get(PhotoRow, row.photo_id) if row.photo_id else None
        yield vars(row) | {
            "photo": photo and photo.name,
            "time": photo and photo.time,
            "from": row.start,
            "to": row.end,
        }


def one_of(names: Collection[str], typed: str) -> str:
    alike = [typed] if typed in names else [name for name in names if name.casefold() == typed.strip().casefold()]
    if len(alike) != 1:
        raise InputError(f"Nothing here is named '{typed}'. Choose from: {', '.join(sorted(names)) or 'nothing yet'}.")
    return alike[0]


def zone_named(snapshot: Snapshot, typed: str) -> str:
    """A zone, which may have no photos yet, or the zone of a bunch or of a camera."""
    zones = {zone.name for zone in snapshot.setup.zones}
    name = one_of(subjects(snapshot) | zones | snapshot.setup.cameras.keys(), typed)
    own = {snapshot.zone_of(bunch) for bunch in _bunches(snapshot) if name in snapshot.names_of(bunch)}
    return own.pop() if len(own) == 1 and name not in zones else name


def subjects(snapshot: Snapshot) -> set[str]:
    return {name for bunch in _bunches(snapshot) for name in snapshot.names_of(bunch)}


def _bunches(snapshot: Snapshot) -> set[Bunch]:
    configured = {Bunch(camera, name) for camera in snapshot.cameras for name in snapshot.views(camera).bunch_names}
    return {*snapshot.live_bunches, *snapshot.bunches, *configured}


def _subject(snapshot: Snapshot, typed: str | None) -> str | None:
    return None if typed is None else one_of(subjects(snapshot), typed)


def _find_photo(snapshot: Snapshot, cameras: Collection[str], typed: str, timezone: tzinfo) -> PhotoRow:
    own = select(PhotoRow).where(PhotoRow.camera.in_(cameras))
    found = snapshot.session.scalars(own.where((PhotoRow.name == typed) | (PhotoRow.path == typed))).all()
    if not found:
        try:
            start = read_time(typed, timezone)
        except InputError:
            raise InputError(f"No photo is named '{typed}'. `vinepulse export photos` lists them.") from None
        found = snapshot.session.scalars(own.where(PhotoRow.time.between(start, start + timedelta(seconds=59)))).all()
    if len(found) != 1:
        raise InputError(
            f"{len(found)} photos fit '{typed}'. Give the `file` of `vinepulse export photos`, or --camera."
        )
    return found[0]


def _words(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"That text is over {LONGEST_TEXT} characters. Shorten it.")
    return text.encode(errors="replace").decode()


def _contents(note: Note) -> Row:
    return {one.key: getattr(note, one.key) for one in NoteRow.__table__.columns if one.key not in ("id", "time")}


def _twin_of(snapshot: Snapshot, note: Note) -> int | None:
    """Not across another kind of note, so that a tap which is taken back can be made again."""
    near = [one for one in snapshot.notes if abs(one.time - note.time) <= _SAME_TAP and one.subject == note.subject]
    return near[-1].id if near and _contents(near[-1]) == _contents(note) else None


def _add(snapshot: Snapshot, row: NoteRow | ExclusionRow) -> int:
    snapshot.session.add(row)
    snapshot.session.flush()
    return row.id


def _remove(store: Store, table: type[NoteRow | ExclusionRow], number: int, refusal: str) -> None:
    with store.writing() as session:
        if (row := session.get(table, number)) is None:
            raise InputError(refusal)
        session.delete(row)

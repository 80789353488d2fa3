"""Checks and stores what the grower tells the rig. Update the record afterwards."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo

from sqlalchemy import select

from monitor.config.water import LONGEST_WATERING_MINUTES
from monitor.errors import InputError
from monitor.hand_readings import ByHand, reading_in_words
from monitor.irrigation.waterings import Watering
from monitor.readings import NoteKind
from monitor.record.berries.alerts import watched_zone
from monitor.record.berries.numbering import keep_number
from monitor.record.berries.series import Row
from monitor.record.hand.noting import reading_row
from monitor.record.naming import NOTES_FOR_A_CAMERA
from monitor.record.outlines import outlines_in
from monitor.record.snapshot import Bunch, Snapshot, writing
from monitor.record.typed_names import find_subject, one_of
from monitor.record.water.waterings import proposal_for
from monitor.sensor_quality import Quantity
from monitor.store.advice_tables import ExclusionRow, NoteRow
from monitor.store.database import Store
from monitor.store.diary_gaps import open_gaps
from monitor.store.record_tables import NumberRow
from monitor.store.subject_tables import Kind
from monitor.store.tables import BEGINNING, END, PhotoRow

DiaryNote = NoteRow  # as outlets know it

# These four limits are chosen.
LONGEST_TEXT = 2000  # characters
_MOST_LITRES = 10_000_000
_SAME_TAP = timedelta(minutes=2)  # two like notes so near each other are one
_PHONE_AHEAD = timedelta(minutes=5)  # of the rig's clock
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
    """A bare date means noon, or now if that is earlier on the same day."""
    if not text:
        return now
    if read_time(text, timezone, bare_date_at=timedelta()) > now + _PHONE_AHEAD:
        raise InputError(
            f"{text} is in the future: it is {now.astimezone(timezone):%Y-%m-%d %H:%M} now. "
            "The diary is for what has happened, so nothing was noted."
        )
    return min(read_time(text, timezone), now)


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
    meaning: Kind | None = None,
) -> int:
    """Stores a note and returns its number. `meaning` is the kind of `subject`, where several have its name.

    With `once`, a note that is in the diary already, as after a double tap, is not added again.
    """
    if kind != NoteKind.WATERED and (minutes, litres) != (None, None):
        raise InputError("Only a watering has minutes or litres.")
    if kind == NoteKind.DIARY_CHECKED and subject is not None:
        raise InputError("That note says that the whole diary is complete, so it is for everywhere and no one zone.")
    check_amounts(minutes, litres)
    with writing(store) as snapshot:
        subject_id = find_subject(snapshot, subject, meaning or (Kind.CAMERA if kind in NOTES_FOR_A_CAMERA else None))
        row = NoteRow(time=time, subject_id=subject_id, kind=kind, text=_words(text), minutes=minutes, litres=litres)
        if kind == NoteKind.CALIBRATED:
            _accept_threshold(snapshot, row)
        number = (once and _twin_of(snapshot, row)) or _add(snapshot, row)
        if kind == NoteKind.DIARY_CHECKED:
            for gap in open_gaps(snapshot.session):
                gap.checked_by = number
        return number


def add_reading(
    store: Store,
    time: datetime,
    subject: str | None,
    measure: ByHand,
    value: float,
    text: str = "",
    *,
    once: bool = False,
    meaning: Kind | None = None,
) -> int:
    """As `add_note`, for a pressure in MPa of either sign, or a width in millimetres."""
    with writing(store) as snapshot:
        subject_id = find_subject(snapshot, subject, meaning or (Kind.BUNCH if measure == ByHand.CALLIPER else None))
        row = reading_row(snapshot, time, subject_id, measure, value)
        row.text = _words(text)
        return (once and _twin_of(snapshot, row)) or _add(snapshot, row)


def correct_watering(store: Store, number: int, minutes: float | None, litres: float | None) -> None:
    """Changes a watering's amounts. It keeps its time, its zone and the controller's report that it came from."""
    check_amounts(minutes, litres)
    with store.writing() as session:
        if (note := session.get(NoteRow, number)) is None or note.kind != NoteKind.WATERED:
            raise InputError("That watering is no longer in the diary, so nothing was changed.")
        note.minutes, note.litres = minutes, litres


def check_amounts(minutes: float | None, litres: float | None) -> None:
    for amount, most, unit in ((minutes, LONGEST_WATERING_MINUTES, "minutes"), (litres, _MOST_LITRES, "litres")):
        if amount is not None and not 0 < amount <= most:
            raise InputError(f"A watering has more than 0 and at most {most:,} {unit}.")


def words_of(note: DiaryNote) -> str:
    """Its amount, if it has one, and its text."""
    amount = Watering(note.time, note.minutes, note.litres).amount or reading_in_words(vars(note))
    return " ".join(filter(None, [amount, note.text]))


def words_of_shots(shots: Sequence[DiaryNote]) -> str:
    minutes, litres = sum(shot.minutes or 0 for shot in shots), sum(shot.litres or 0 for shot in shots)
    return f"{Watering(shots[0].time, minutes or None, litres or None).amount} in {len(shots)} shots of the timer"


def _accept_threshold(snapshot: Snapshot, note: NoteRow) -> None:
    chosen = _bunches_under(snapshot, note.subject_id)
    zones = [zone for zone, own in snapshot.zones.items() if not chosen.isdisjoint(own)]
    proposals = {zone: proposal for zone in zones if (proposal := proposal_for(snapshot, zone))}
    if not proposals:
        raise InputError("There is no threshold to accept. It takes a dry spell before veraison, with a soil probe.")
    if len(proposals) > 1:
        raise InputError(f"Each zone has its own threshold. Add --for with one of: {', '.join(proposals)}.")
    ((name, proposal),) = proposals.items()
    note.subject_id = snapshot.zone_id(name)
    soil = next((zone.soil for zone in snapshot.setup.zones if zone.name == name), None)
    if soil and (soil.dry_kpa or soil.dry_water_pct):
        raise InputError(f"{proposal} The configuration sets this zone's threshold, so change or remove it there.")
    if proposal.threshold.quantity == Quantity.SUCTION:
        note.dry_kpa = proposal.threshold.value
    else:
        note.dry_water_pct = proposal.threshold.value
    note.text = f"{proposal} {note.text}".strip()


def exclude_period(
    store: Store, subject: str | None, start: datetime, end: datetime, reason: str = "", meaning: Kind | None = None
) -> int:
    if end <= start:
        raise InputError("The period ends before it starts. Check --from and --to.")
    with writing(store) as snapshot:
        subject_id = find_subject(snapshot, subject, meaning)
        return _add(snapshot, ExclusionRow(subject_id=subject_id, start=start, end=end, reason=_words(reason)))


def exclude(
    store: Store, subject: str | None, berry: int | None, photo: str | None, timezone: tzinfo, reason: str = ""
) -> int:
    """Leaves out a berry, a photo, or a berry in one photo. `photo` is a name or a time from `export photos`."""
    with writing(store) as snapshot:
        session, subject_id = snapshot.session, find_subject(snapshot, subject, Kind.CAMERA)
        cameras = {one.camera for one in _bunches_under(snapshot, subject_id)}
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
        camera = cameras.pop()
        if berry is not None:
            keep_number(snapshot, camera, berry)
        camera_id = snapshot.subjects.id_of(Kind.CAMERA, camera)
        row = ExclusionRow(subject_id=camera_id, berry=berry, photo_id=found and found.id, reason=_words(reason))
        return _add(snapshot, row)


def exclude_outline(store: Store, camera: str, berry: int, photo_id: int | None, reason: str = "") -> int:
    """Leaves out a berry that the record knows, in one photo or in all. Asking twice excludes it once."""
    with writing(store) as snapshot:
        camera_id = find_subject(snapshot, camera, Kind.CAMERA)
        for row in snapshot.exclusions:
            if (row.subject_id, row.berry, row.photo_id) == (camera_id, berry, photo_id):
                return row.id
        keep_number(snapshot, camera, berry)
        return _add(snapshot, ExclusionRow(subject_id=camera_id, berry=berry, photo_id=photo_id, reason=_words(reason)))


def remove_note(store: Store, number: int) -> None:
    _remove(store, NoteRow, number, f"There is no note {number}. `vinepulse note` lists them.")


def remove_exclusion(store: Store, number: int) -> None:
    _remove(store, ExclusionRow, number, f"There is no exclusion {number}. `vinepulse exclude` lists them.")


def snooze(store: Store, zone: str | None, now: datetime, until: datetime) -> list[str]:
    """Holds back the reminders of one zone, or of all. Returns those zones."""
    with writing(store) as snapshot:
        if not (zones := sorted(set(map(snapshot.zone_of, snapshot.live_bunches)))):
            raise InputError("No camera is configured, so there are no reminders. Check --config.")
        zones = [one_of(zones, zone)] if zone else zones
        for name in zones:
            watched_zone(snapshot, name, now).snoozed_until = until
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


def _bunches_under(snapshot: Snapshot, subject_id: str | None) -> set[Bunch]:
    configured = {bunch for camera in snapshot.fixed_cameras for bunch in snapshot.bunches_of(camera)}
    bunches = {*snapshot.live_bunches, *snapshot.bunches, *configured}
    return {one for one in bunches if snapshot.is_about(one, subject_id, snapshot.subjects.present_zoning_number)}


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


def _contents(note: DiaryNote) -> Row:
    keys = (column.key for column in NoteRow.__table__.columns if column.key not in ("id", "time", "zoning"))
    return {key: getattr(note, key) for key in keys}


def _twin_of(snapshot: Snapshot, note: DiaryNote) -> int | None:
    """The number of a like note just before. Only the last counts, so a tap that was taken back can be made again."""
    near = [one for one in snapshot.notes if abs(one.time - note.time) <= _SAME_TAP]
    near = [one for one in near if one.subject_id == note.subject_id]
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

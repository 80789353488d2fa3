"""Takes a file's readings and waterings in, or out again. Update the record afterwards."""

from bisect import bisect_left
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo

from monitor.errors import InputError
from monitor.files.sensor_log import SensorLog
from monitor.hand_readings import ByHand
from monitor.readings import NoteKind, Readings
from monitor.record.diary import check_amounts
from monitor.record.hand.noting import reading_row
from monitor.record.snapshot import Snapshot, writing
from monitor.record.typed_names import zone_named
from monitor.record.water.sensors import EVERY_ZONE, store_readings
from monitor.sensor_quality import Quantity
from monitor.sensor_units import Amount, Measure
from monitor.store.advice_tables import NoteRow
from monitor.store.database import Store

_CLOCK_AHEAD = timedelta(days=1)  # chosen: how far a logger's clock may be ahead of the rig's
_FROM_A_LOG = "from a controller's log"
_FROM_A_FILE = "from a file"
_NOTED_WITHIN = timedelta(minutes=5)  # chosen: a note that is so near a row of the file is of the same event


def period_of(log: SensorLog, timezone: tzinfo, now: datetime) -> str:
    """The log's first and last time in words. Refuses a log that runs into the future."""
    times_s = [time_s for own in log.readings.values() for one in own.values() for time_s in one.times_s[[0, -1]]]
    first, last = (datetime.fromtimestamp(end(times_s), timezone) for end in (min, max))
    if last > now + _CLOCK_AHEAD:
        raise InputError(
            f"The file runs to {last:%Y-%m-%d}, in the future. Check the logger's clock, or the order of dates."
        )
    return f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}"


def take_log(
    store: Store, log: SensorLog, zone: str | None, *, undo: bool = False, names: Mapping[Measure, str] | None = None
) -> str:
    """Stores all of it or nothing, and says what changed. `zone` is as the grower typed it.

    `names` are words for the measures, in place of their columns' names.
    """
    if zone and len(log.readings) > 1:
        raise InputError("The file has a `zone` column with several zones. Name no zone, or keep one zone's rows.")
    reading_count, watering_count, zones = 0, 0, []
    with writing(store) as snapshot:
        for name, own in log.readings.items():
            zone_id = zone_named(snapshot, zone or name) if zone or name else EVERY_ZONE
            zones.append(snapshot.subjects.name_of(zone_id) if zone_id else "every zone")
            readings = {measure: one for measure, one in own.items() if isinstance(measure, Quantity)}
            reading_count += store_readings(snapshot, zone_id, readings, undo=undo)
            for measure in (one for one in ByHand if one in own):
                reading_count += _store_by_hand(snapshot.afresh(), zone_id or None, measure, own[measure], undo)
            watering_count += _store_waterings(snapshot.afresh(), zone_id, _waterings(own, zone_id), undo)
    measures = list(dict.fromkeys(measure for own in log.readings.values() for measure in own))
    counts = []
    if any(isinstance(measure, Quantity | ByHand) for measure in measures):
        counts.append(f"{reading_count} readings")
    if any(isinstance(measure, Amount) for measure in measures):
        counts.append(f"{watering_count} waterings")
    named = [names[measure] if names else measure for measure in measures]
    return f"{' and '.join(counts)} {'removed' if undo else 'are new'}: {', '.join(named)} for {', '.join(zones)}"


def _store_by_hand(snapshot: Snapshot, subject_id: str | None, measure: ByHand, readings: Readings, undo: bool) -> int:
    """Returns how many changed. A corrected file replaces its own reading, and none that was typed in is touched."""
    known = [note for note in snapshot.notes if note.subject_id == subject_id and getattr(note, measure)]
    imported = {note.time: note for note in known if note.text == _FROM_A_FILE}
    typed = [note for note in known if note.text != _FROM_A_FILE]
    count = 0
    for time_s, value in zip(readings.times_s.tolist(), readings.values.tolist(), strict=True):
        time = datetime.fromtimestamp(time_s, UTC)
        old = imported.get(time)
        is_same = old is not None and getattr(old, measure) == value
        is_typed = any(abs(one.time - time) <= _NOTED_WITHIN and getattr(one, measure) == value for one in typed)
        changes = is_same if undo else not (is_same or is_typed)
        if changes and old:
            snapshot.session.delete(old)
        if changes and not undo:
            new = reading_row(snapshot, time, subject_id, measure, value)
            new.text = _FROM_A_FILE
            snapshot.session.add(new)
        count += changes
    return count


def _waterings(readings: Mapping[Measure, Readings], zone_id: str) -> list[NoteRow]:
    """A note for each row that has an amount. One with minutes but 0 litres is a valve that gave no water."""
    minutes_at, litres_at = (
        dict(zip(one.times_s.tolist(), one.values.tolist(), strict=True))
        for one in (readings.get(amount, Readings()) for amount in (Amount.MINUTES, Amount.LITRES))
    )
    has_meter, notes = any(litres_at.values()), []
    for time_s in sorted(minutes_at | litres_at):
        time = datetime.fromtimestamp(time_s, UTC)
        minutes, litres = minutes_at.get(time_s) or None, litres_at.get(time_s) or None
        try:
            check_amounts(minutes, litres)
        except InputError as error:
            raise InputError(
                f"The row of {time:%Y-%m-%d %H:%M} UTC cannot be right. {error} Check the unit."
            ) from error
        if minutes or litres:
            kind = NoteKind.NO_FLOW if has_meter and litres_at.get(time_s) == 0 else NoteKind.WATERED
            note = NoteRow(time=time, subject_id=zone_id or None, kind=kind, text=_FROM_A_LOG)
            note.minutes, note.litres = minutes, litres
            note.report = time.isoformat()  # as a controller's key against duplicates. It also marks it as logged
            notes.append(note)
    return notes


def _store_waterings(snapshot: Snapshot, zone_id: str, waterings: list[NoteRow], undo: bool) -> int:
    """Returns how many changed. One that the diary has by another way is neither doubled nor removed."""
    known = [note for note in snapshot.notes if note.kind in (NoteKind.WATERED, NoteKind.NO_FLOW)]
    known = [note for note in known if note.subject_id == (zone_id or None)]
    imported = {note.time: note for note in known if note.text == _FROM_A_LOG}
    other_times = [note.time for note in known if note.text != _FROM_A_LOG]
    count = 0
    for new in waterings:
        old = imported.get(new.time)
        is_same = old is not None and (old.kind, old.minutes, old.litres) == (new.kind, new.minutes, new.litres)
        # A log may give the start of a watering or its end.
        margin = timedelta(minutes=new.minutes or 0) + _NOTED_WITHIN
        is_noted = bisect_left(other_times, new.time - margin) < bisect_left(other_times, new.time + margin)
        is_news = not is_same if old else not is_noted
        changes = is_same if undo else is_news
        if changes and old:
            snapshot.session.delete(old)
        if changes and not undo:
            snapshot.session.add(new)
        count += changes
    return count

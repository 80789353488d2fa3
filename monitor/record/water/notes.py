"""A zone's notes."""

from monitor.readings import Note, NoteKind
from monitor.record.snapshot import Snapshot
from monitor.store.advice_tables import NoteRow


def notes_of(snapshot: Snapshot, zone: str, kind: NoteKind) -> list[NoteRow]:
    """The notes that were given for the zone, or for any bunch that it holds now."""
    zone_id, bunches = snapshot.zone_id(zone), snapshot.zones.get(zone, [])

    def is_for_zone(note: NoteRow) -> bool:
        for_a_bunch = (snapshot.is_about(bunch, note.subject_id, note.zoning) for bunch in bunches)
        return note.subject_id in (None, zone_id) or any(for_a_bunch)

    return [note for note in snapshot.notes if note.kind == kind and is_for_zone(note)]


def as_note(row: NoteRow) -> Note:
    """The row in the form that the advice reads."""
    is_logged = row.report is not None
    return Note(row.time.timestamp(), NoteKind(row.kind), row.minutes, row.litres, is_logged, row.stem_mpa)

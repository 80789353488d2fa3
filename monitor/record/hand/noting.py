"""Makes the diary's row for a reading that was taken by hand."""

from datetime import datetime

from monitor.errors import InputError
from monitor.hand_readings import ByHand
from monitor.record.hand.calliper import photographed_near
from monitor.record.snapshot import Snapshot
from monitor.store.advice_tables import NoteRow


def reading_row(snapshot: Snapshot, time: datetime, subject_id: str | None, measure: ByHand, value: float) -> NoteRow:
    """Refuses a subject with several zones or bunches, since a reading of one would mislead about the others."""
    row = NoteRow(time=time, subject_id=subject_id, kind=measure.kind, text="")
    setattr(row, measure, measure.as_stored(value))
    zoning = snapshot.subjects.present_zoning_number
    bunches = [one for own in snapshot.zones.values() for one in own if snapshot.is_about(one, subject_id, zoning)]
    if measure != ByHand.CALLIPER:
        if len(zones := sorted(set(map(snapshot.zone_of, bunches)))) > 1:
            raise InputError(f"A pressure is that of one zone. Say which it is for: {', '.join(zones)}.")
    elif len(bunches) > 1:
        names = ", ".join(f"'bunch {one.name}'" for one in bunches)
        raise InputError(f"A calliper reading is that of one bunch. Say which it is for: {names}.")
    elif bunches and (photo := photographed_near(snapshot, bunches[0], time)):
        row.rig_mm = photo["width_mm"]
    return row

"""Where a bunch's seasons begin. Nothing that is learned in one season is carried into the next."""

from collections.abc import Iterable

import numpy as np

from monitor.readings import DAY_S, NEW_SEASON_AFTER_S, Floats, Note, NoteKind

RIPE_AT_MOST_S = 180 * DAY_S  # no bunch hangs for so long after veraison
_ENDS_OF_GROWTH = (NoteKind.VERAISON, NoteKind.PICKED, NoteKind.DORMANT)


def season_starts_s(times_s: Floats, notes: Iterable[Note]) -> list[float]:
    """In time order. `times_s` are those of the readings; each day's first and last are enough.

    A season begins at the first reading, at a `new-season` note, at the first reading after 60 days without any, and at
    the first reading 180 days after a note of veraison, picking or dormancy.
    """
    if not len(times_s):
        return []
    starts_s = [float(times_s[0]), *times_s[1:][np.diff(times_s) > NEW_SEASON_AFTER_S].tolist()]
    notes = sorted(notes, key=lambda note: note.time_s)
    starts_s += [note.time_s for note in notes if note.kind == NoteKind.NEW_SEASON and note.time_s > times_s[0]]
    for note in notes:
        overdue = np.searchsorted(times_s, note.time_s + RIPE_AT_MOST_S)
        if note.kind not in _ENDS_OF_GROWTH or overdue == len(times_s):
            continue
        start_s = float(times_s[overdue])
        later_s = [one.time_s for one in notes if one.kind in (*_ENDS_OF_GROWTH, NoteKind.GREEN)]
        if not any(note.time_s < time_s <= start_s for time_s in (*starts_s, *later_s)):
            starts_s.append(start_s)
    return sorted(set(starts_s))

"""Small size series with a known daily cycle, and a way to store one as a bunch's index."""

from datetime import timedelta

import numpy as np

from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Readings
from monitor.store.record_tables import BunchRow, TrackedRow
from monitor.store.tables import PhotoRow
from tests.fakes.rigs import START

START_S = START.timestamp()
LETTERS = {"learning": "l", "ok": ".", "watch": "w", "irrigate": "I", "ripening": "r", "unknown": "?"}
# Eight days of growth, three of loss, and the rebound. The first short dawn is on day 9, counting from 0.
DRY_SPELL = [1] * 8 + [-1.5] * 3 + [5, 1, 1, 1]


def curve(growths, dips=2.0, *, every_h=1.0, dawn_h=6.0, noise=0.03, seed=0):
    """One growth per day, from its dawn to the next. The dip is deepest 10 hours after dawn and gone after 20."""
    hours = np.arange(0, 24 * len(growths), every_h)
    level = np.interp(
        hours, dawn_h + 24 * np.arange(-1, len(growths) + 1), np.cumsum([-growths[0], growths[0], *growths])
    )
    day, since_dawn_h = np.divmod(hours - dawn_h, 24)
    dip = (
        np.broadcast_to(dips, len(growths))[day.astype(int).clip(0)]
        * np.sin(np.pi * (since_dawn_h / 20).clip(max=1)) ** 2
    )
    return Readings(START_S + HOUR_S * hours, level - dip + np.random.default_rng(seed).normal(0, noise, len(hours)))


def days_of(readings):
    return (readings.times_s - START_S) / DAY_S


def raised(readings, change, start_day, end_day=np.inf):
    inside = (days_of(readings) >= start_day) & (days_of(readings) < end_day)
    return Readings(readings.times_s, readings.values + change * inside)


def without(readings, start_day, end_day):
    return readings[(days_of(readings) < start_day) | (days_of(readings) >= end_day)]


def noted(kind, day):
    return Note(START_S + day * DAY_S, NoteKind(kind))


def letters(days):
    return "".join(LETTERS[day.state] for day in days)


def store_index(store, readings, camera="row-3", bunch=None, *, quality="ok", segment=0):
    """As if photos had been tracked, though with no measurement behind them. Returns the time of the last."""
    with store.writing() as session:
        times = [START + timedelta(seconds=time_s - START_S) for time_s in readings.times_s]
        photos = [PhotoRow(camera=camera, time=time, name="photo.png", sha256=f"{bunch} {time}") for time in times]
        session.add_all(photos)
        session.flush()
        for photo, time, size in zip(photos, times, readings.values, strict=True):
            index = {"index_pct": size, "noise_pct": 0.03} if quality == "ok" else {}
            place = {"photo_id": photo.id, "camera": camera, "time": time, "quality": quality}
            session.add(TrackedRow(**place, unrecognised=False, berries="[]"))
            session.add(BunchRow(**place, **index, bunch=bunch or camera, berries=8, segment=segment))
    return times[-1]

"""Tells a timer's routine shots from other waterings. A shot counts as water, but it is no answer to thirst."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from itertools import pairwise
from statistics import median

from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Series

SHOT_WITHIN_S = 0.5 * HOUR_S  # of its time
HABIT_LASTS_S = 30 * DAY_S  # a plan may pause a timer for weeks
_HABIT_DAYS = 2  # running
_LONGER_SHOT = 1.25  # than the timer is set to, or may be set to: that is still the same shot
_RAISED = 1.4  # times the total of the days before
_DAYS_BEFORE = 3


@dataclass(frozen=True)
class Timer:
    """As the grower describes it. Its daily total is spread evenly over its times."""

    times: tuple[time, ...]
    daily_minutes: float
    reports: bool = False  # a controller reports each shot, so that only those count
    min_daily_minutes: float | None = None
    max_daily_minutes: float | None = None
    litres_per_minute: float | None = None

    @property
    def takes_total(self) -> bool:
        """Whether its controller sets the length of the shots by the advice."""
        return self.reports and self.min_daily_minutes is not None and self.max_daily_minutes is not None

    @property
    def longest_shot_minutes(self) -> float:
        most = self.max_daily_minutes if self.takes_total else None
        return (most or self.daily_minutes) / len(self.times)

    def starts_s(self, start_s: float, end_s: float, timezone: tzinfo) -> Iterator[float]:
        day, last = (datetime.fromtimestamp(at_s, timezone).date() for at_s in (start_s, end_s))
        while day <= last:
            starts_s = (datetime.combine(day, one, timezone).timestamp() for one in sorted(self.times))
            yield from (at_s for at_s in starts_s if start_s <= at_s < end_s)
            day += timedelta(1)

    def start_of(self, note: Note, timezone: tzinfo) -> float | None:
        """The start of the shot that this note is of, if any. A report may come at the shot's end."""
        minutes = note.minutes or 0
        if not (minutes or note.litres or note.kind == NoteKind.NO_FLOW):
            return None
        if minutes > _LONGER_SHOT * self.longest_shot_minutes:
            return None
        near_s = self.starts_s(note.time_s - 60 * minutes - SHOT_WITHIN_S, note.time_s + SHOT_WITHIN_S, timezone)
        return min(near_s, key=lambda at_s: abs(at_s - note.time_s), default=None)


@dataclass(frozen=True)
class Timers:
    """A zone's timer through time, since a change of its setting must not change what it gave before."""

    periods: tuple[tuple[float, Timer | None], ...] = ()  # since when, oldest first
    takes_requests: bool = False  # the zone is watered when it is thirsty, so it gets no daily total

    def at(self, time_s: float) -> Timer | None:
        return next((timer for since_s, timer in reversed(self.periods) if since_s <= time_s), None)

    def routine(self, notes: Iterable[Note], timezone: tzinfo) -> set[Note]:
        """Those of the notes that are a timer's shots. While none is described, a log may show one."""
        notes = list(notes)
        return self._routine(notes, self._by_start(notes, timezone))

    def shots(self, notes: Sequence[Note], start_s: float, end_s: float, timezone: tzinfo) -> list[Note]:
        """Those that are noted, and those that a timer which does not report is taken to have given. In time order."""
        return self._split(notes, start_s, end_s, timezone)[0]

    def missed_s(self, notes: Sequence[Note], start_s: float, now_s: float, timezone: tzinfo) -> list[float]:
        """The starts of the shots whose report is overdue."""
        noted_s = self._by_start(notes, timezone).keys()
        return [
            at_s
            for timer, at_s in self._due(start_s, now_s, timezone)
            if timer.reports and at_s not in noted_s and at_s + 60 * timer.longest_shot_minutes + SHOT_WITHIN_S < now_s
        ]

    def with_shots_apart(self, series: Series, start_s: float, end_s: float, timezone: tzinfo) -> Series:
        shots, others = self._split(series.notes, start_s, end_s, timezone)
        return replace(series, notes=tuple(others), shots=tuple(shots))

    def _split(
        self, notes: Sequence[Note], start_s: float, end_s: float, timezone: tzinfo
    ) -> tuple[list[Note], list[Note]]:
        """The shots of that period, and all the notes that are no shot."""
        by_start = self._by_start(notes, timezone)
        routine = self._routine(notes, by_start)
        shots = [note for note in routine if start_s <= note.time_s < end_s]
        for timer, at_s in self._due(start_s, end_s, timezone):
            if not timer.reports and at_s not in by_start:
                shots.append(Note(at_s, NoteKind.WATERED, timer.daily_minutes / len(timer.times)))
        return sorted(shots, key=lambda note: note.time_s), [note for note in notes if note not in routine]

    def _routine(self, notes: Sequence[Note], by_start: dict[float, Note]) -> set[Note]:
        logged = [note for note in notes if note.is_logged and not self.takes_requests and not self.at(note.time_s)]
        return {note for note in (*by_start.values(), *_habitual(logged)) if note.kind == NoteKind.WATERED}

    def _due(self, start_s: float, end_s: float, timezone: tzinfo) -> Iterator[tuple[Timer, float]]:
        for (since_s, timer), (until_s, _) in pairwise([*self.periods, (end_s, None)]):
            if timer and (first_s := max(since_s, start_s)) < (last_s := min(until_s, end_s)):
                yield from ((timer, at_s) for at_s in timer.starts_s(first_s, last_s, timezone))

    def _by_start(self, notes: Iterable[Note], timezone: tzinfo) -> dict[float, Note]:
        """A shot has one note. A second one at its time is of a watering on top of it."""
        found: dict[float, Note] = {}
        for note in sorted(notes, key=lambda note: not note.is_logged):
            timer = self.at(note.time_s) if note.kind in (NoteKind.WATERED, NoteKind.NO_FLOW) else None
            if timer and (start_s := timer.start_of(note, timezone)) is not None:
                found.setdefault(start_s, note)
        return found


def shots_between(shots: Sequence[Note], start_s: float, end_s: float) -> Sequence[Note]:
    first, last = (bisect_left(shots, at_s, key=lambda note: note.time_s) for at_s in (start_s, end_s))
    return shots[first:last]


def is_raised(shots: Sequence[Note], end_s: float) -> bool:
    """Whether the timer gave clearly more in the day up to then than before, so that the soil may be refilling."""
    ends_s = [end_s - days * DAY_S for days in range(_DAYS_BEFORE + 1)]
    last, *before = (
        sum(shot.minutes or shot.litres or 0 for shot in shots_between(shots, at_s - DAY_S, at_s)) for at_s in ends_s
    )
    return all(before) and last > _RAISED * median(before)


def _habitual(logged: Iterable[Note]) -> Iterator[Note]:
    """The waterings at an hour of the day that has had one on two days running."""
    waterings = [note for note in logged if note.kind == NoteKind.WATERED and (note.minutes or note.litres)]
    waterings.sort(key=lambda note: note.time_s)
    last_shot_s: dict[int, float] = {}  # by the hour

    def has_one(at_s: float) -> bool:
        return bool(shots_between(waterings, at_s - HOUR_S - 1, at_s + HOUR_S + 1))  # summer time moves it by an hour

    for note in waterings:
        hour = round(note.time_s / HOUR_S) % 24
        is_known = hour in last_shot_s and note.time_s - last_shot_s[hour] < HABIT_LASTS_S
        if is_known or all(has_one(note.time_s - days * DAY_S) for days in range(1, _HABIT_DAYS + 1)):
            last_shot_s[hour] = note.time_s
            yield note

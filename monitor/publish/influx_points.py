"""The points that one UTC day of the store amounts to."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from monitor.clock import is_dark
from monitor.irrigation.verdict import Cause, State
from monitor.measure.berries import OK
from monitor.publish.influx_schema import LEVELS, RESTING, Fields, Origin, Sample
from monitor.record.berries.alerts import alerts_between
from monitor.record.berries.series import load_days
from monitor.record.buds.counts import Surveyed, counts_between, surveyed
from monitor.record.fruit.days import carried_pct
from monitor.record.fruit.sizes import true_pct
from monitor.record.fruit.trials import place_in_trial
from monitor.record.photos import BUD_PHOTO, Photo, believed_photos, berries_in, gaps_between, readings_in
from monitor.record.snapshot import EXCLUDED, Bunch, Snapshot
from monitor.record.water.sensors import climate, possible_rows
from monitor.store.influx_cursor import PointKey

MISSED = "missed"
_DAY = timedelta(days=1)


def level_of(state: State, cause: Cause) -> int:
    return LEVELS.index(RESTING if cause == Cause.RESTING else state)


def bounds_of(day: date) -> tuple[datetime, datetime]:
    """The first and the last moment of a UTC day."""
    return datetime.combine(day, time.min, UTC), datetime.combine(day, time.max, UTC)


@dataclass(frozen=True)
class StoredDay:
    snapshot: Snapshot
    origin: Origin
    day: date

    def points(self) -> dict[PointKey, Fields]:
        span = (start := bounds_of(self.day)[0]), start + _DAY
        notes = (vars(note) for note in self.snapshot.notes if span[0] <= note.time < span[1])
        alerts = (
            vars(one) | {"subject": one.zone} for one in alerts_between(self.snapshot, *span) if not one.withdrawn
        )
        parts = (
            (self._photo(gap, MISSED) for gap in gaps_between(self.snapshot, *span)),
            self._photos(believed_photos(self.snapshot, *span)),
            self._days(),
            self._events("diary", notes),
            self._events("alert", alerts),
            (self.origin.sample("climate", air["time"], air) for air in climate(self.snapshot, *span)),
            map(self._sensors, possible_rows(self.snapshot, *span)),
            (self.origin.sample("bud_count", count["time"], count) for count in counts_between(self.snapshot, *span)),
        )
        return {key: fields for part in parts for key, fields in part}

    @cached_property
    def _carried_pct(self) -> dict[Bunch, dict[int, float]]:
        return {bunch: carried_pct(self.snapshot, bunch) for bunch in self.snapshot.bunches}

    def _sensors(self, row: dict[str, Any]) -> Sample:
        return self.origin.sample("sensors", row["time"], row | {"zone": row["zone"] or "all"})

    def _photo(self, row: dict[str, Any], quality: str | None) -> Sample:
        setup = self.snapshot.setup
        night = is_dark(row["time"], setup.site, setup.schedule, self.snapshot.timezone(row["camera"]))
        return self.origin.sample(
            "photo", row["time"], row | {"quality": quality, "usable": quality == OK, "night": night}
        )

    def _photos(self, photos: Iterable[Photo]) -> Iterator[Sample]:
        """The points of the photos that have been judged. A moment has room for one photo of a camera."""
        judged = sorted((photo for photo in photos if photo.quality), key=lambda photo: photo.quality != OK)
        for photo in {(photo.camera, photo.time): photo for photo in reversed(judged)}.values():
            if photo.quality != BUD_PHOTO:
                yield self._photo(vars(photo), photo.quality)
                yield from self._bunches_and_berries(photo)
            elif (one := surveyed(self.snapshot, photo.id)) and one.quality:
                yield self._photo(vars(photo), one.quality)
                yield from self._buds(one)

    def _bunches_and_berries(self, photo: Photo) -> Iterator[Sample]:
        for row in readings_in(self.snapshot, photo):
            bunch = Bunch(photo.camera, row["bunch"])
            if row["quality"] == EXCLUDED:
                row = {name: row[name] for name in ("camera", "bunch", "quality")}
            elif row["index_pct"] is not None:
                row = row | {"season_change_pct": true_pct(row["index_pct"] + self._carried_pct[bunch][row["segment"]])}
            yield self.origin.sample("bunch", photo.time, row | place_in_trial(self.snapshot, bunch))
        for row in berries_in(self.snapshot, photo):
            measurement = "berry" if row["quality"] == OK else "flagged_berry"
            yield self.origin.sample(measurement, photo.time, row | {"slot": row["position"]})

    def _buds(self, one: Surveyed) -> Iterator[Sample]:
        yield self.origin.sample("bud_view", one.photo.time, one.row | {"camera": one.photo.camera})
        for bud in one.bud_rows:
            yield self.origin.sample("bud", one.photo.time, bud | {"camera": one.photo.camera, "slot": bud["bud"]})

    def _days(self) -> Iterator[Sample]:
        """A point for each bunch's day. It stands at its dawn, which may fall on another date in UTC."""
        for bunch in self.snapshot.bunches:
            for day in load_days(self.snapshot, bunch, self.day - 2 * _DAY, self.day + 2 * _DAY):
                if day.dawn.astimezone(UTC).date() == self.day and day.cause != Cause.BEFORE_DAWN:
                    place = bunch.key | {"zone": self.snapshot.zone_of(bunch), "level": level_of(day.state, day.cause)}
                    yield self.origin.sample("day", day.dawn, vars(day) | place | place_in_trial(self.snapshot, bunch))

    def _events(self, measurement: str, events: Iterable[dict[str, Any]]) -> Iterator[Sample]:
        slots: Counter[tuple[datetime, str, str]] = Counter()
        for event in events:
            moment, subject, _ = place = event["time"], event["subject"] or "all", event["kind"]
            yield self.origin.sample(measurement, moment, event | {"subject": subject, "slot": slots[place]})
            slots[place] += 1

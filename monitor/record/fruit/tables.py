"""The rows of the tables about the fruit."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from math import isnan
from statistics import median

from monitor.record.berries.series import Row
from monitor.record.fruit.berries import clean_sizes, suspects
from monitor.record.fruit.days import BunchDay, bunch_days, seasons_of
from monitor.record.fruit.ripening import berry_colour_dates, colour_dates, damaged_berries
from monitor.record.snapshot import Bunch, Snapshot

RIPENING_COLUMNS = ("camera", "bunch", "coloured_pct", "date", "after", "by")
BERRY_RIPENING_COLUMNS = ("camera", "bunch", "berry", "date", "after", "by")
BERRY_DAY_COLUMNS = ("width_mm", "length_mm", "volume_mm3", "area_change_pct")
BERRY_DAY_MEDIANS = (*BERRY_DAY_COLUMNS, "area_sd_pct")
DAMAGE_COLUMNS = (
    *("time", "camera", "bunch", "berry", "kind", "area_change_pct", "x_px", "y_px", "photo"),
    *("time_before", "photo_before"),
)


def clean_rows(snapshot: Snapshot) -> Iterator[Row]:
    return (row for bunch in snapshot.bunches for row in clean_sizes(snapshot, bunch))


def berry_day_sizes(snapshot: Snapshot, bunch: Bunch) -> dict[tuple[int, date], Row]:
    """The medians of each berry's clean sizes on each day."""
    timezone = snapshot.timezone(bunch.camera)
    days: defaultdict[tuple[int, date], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in clean_sizes(snapshot, bunch):
        sizes = days[row["berry"], row["time"].astimezone(timezone).date()]
        for name in BERRY_DAY_MEDIANS:
            if not isnan(row[name]):
                sizes[name].append(row[name])
    return {
        key: {name: median(sizes[name]) if sizes[name] else None for name in BERRY_DAY_MEDIANS}
        for key, sizes in days.items()
    }


def suspect_rows(snapshot: Snapshot) -> Iterator[Row]:
    return (row for bunch in snapshot.bunches for row in suspects(snapshot, bunch))


def ripening_rows(snapshot: Snapshot) -> Iterator[Row]:
    for bunch, days in _seasons(snapshot):
        yield from (bunch.key | vars(one) | {"coloured_pct": level} for level, one in colour_dates(days).items())


def berry_ripening_rows(snapshot: Snapshot) -> Iterator[Row]:
    for bunch, days in _seasons(snapshot):
        yield from berry_colour_dates(snapshot, bunch, days)


def damage_rows(snapshot: Snapshot) -> Iterator[Row]:
    for bunch, days in _seasons(snapshot):
        for one in damaged_berries(snapshot, bunch, days):
            before = {"time_before": one.before.time, "photo_before": one.before.photo}
            yield vars(one) | vars(one.after) | before | bunch.key


def _seasons(snapshot: Snapshot) -> Iterator[tuple[Bunch, list[BunchDay]]]:
    for bunch in snapshot.bunches:
        yield from ((bunch, bunch_days(snapshot, bunch, one.start, one.end)) for one in seasons_of(snapshot, bunch))

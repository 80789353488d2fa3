"""The groups of a trial, and their figures for each day."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime

from monitor.fruit.trials import group_mean
from monitor.record.berries.series import Row
from monitor.record.fruit.days import DAILY_COLUMNS, bunch_days
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.tables import BEGINNING, END

GROUP_COLUMNS = ("date", "group", "quantity", "mean", "low", "high", "sd", "vines", "bunches")


def place_in_trial(snapshot: Snapshot, bunch: Bunch) -> dict[str, str]:
    """Its `group` and `vine`, or nothing. Unless a camera names its vine, what it sees of one zone is one vine."""
    zone, camera = snapshot.setup.zone_of(bunch.name), snapshot.setup.cameras.get(bunch.camera)
    return (
        {"group": zone.group, "vine": (camera and camera.vine) or f"{bunch.camera} in {zone.name}"}
        if zone.group
        else {}
    )


def groups_of(snapshot: Snapshot) -> dict[str, list[Bunch]]:
    groups = defaultdict(list)
    for bunch in snapshot.bunches:
        if place := place_in_trial(snapshot, bunch):
            groups[place["group"]].append(bunch)
    return dict(sorted(groups.items()))


def group_days(snapshot: Snapshot, start: datetime = BEGINNING, end: datetime = END) -> Iterator[Row]:
    """A row for each day, group and quantity, from the vines that have that figure on that day."""
    values: defaultdict[tuple[date, str, int], list[tuple[str, float]]] = defaultdict(list)
    for group, bunches in groups_of(snapshot).items():
        for bunch in bunches:
            vine = place_in_trial(snapshot, bunch)["vine"]
            for day in bunch_days(snapshot, bunch, start, end):
                for place, name in enumerate(DAILY_COLUMNS):
                    is_comparable = not (name == "area_change_pct" and day.lacks_growth)
                    if (value := day.figures[name]) is not None and is_comparable:
                        values[day.date, group, place].append((vine, value))
    for (when, group, place), own in sorted(values.items()):
        yield {"date": when, "group": group, "quantity": DAILY_COLUMNS[place], **vars(group_mean(own))}

"""The groups of a trial, and their figures for each day."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime

from monitor.fruit.trials import group_mean
from monitor.record.berries.series import Row
from monitor.record.fruit.days import DAILY_COLUMNS, bunch_days, daily_values
from monitor.record.snapshot import Bunch, Snapshot, once_per_snapshot
from monitor.store.tables import BEGINNING, END

GROUP_COLUMNS = ("date", "group", "quantity", "mean", "low", "high", "sd", "vines", "bunches")
PLACE_COLUMNS = ("zone", "vine", "group")


def vine_of(snapshot: Snapshot, bunch: Bunch) -> str:
    """Unless a camera names its vine, what it sees of one zone is one vine."""
    zone, camera = snapshot.setup.zone_of(bunch.name), snapshot.setup.cameras.get(bunch.camera)
    if camera and camera.vine:
        return camera.vine
    return bunch.camera if zone.name == bunch.camera and not zone.group else f"{bunch.camera} in {zone.name}"


@once_per_snapshot
def place_of(snapshot: Snapshot, bunch: Bunch) -> Row:
    """The bunch's zone, vine and group, by the present settings."""
    zone = snapshot.setup.zone_of(bunch.name)
    return {"zone": zone.name, "vine": vine_of(snapshot, bunch), "group": zone.group}


def place_in_trial(snapshot: Snapshot, bunch: Bunch) -> dict[str, str]:
    """Its `group` and `vine`, or nothing."""
    place = place_of(snapshot, bunch)
    return {"group": place["group"], "vine": place["vine"]} if place["group"] else {}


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
            days = bunch_days(snapshot, bunch, start, end)
            for place, name in enumerate(DAILY_COLUMNS):
                for when, value in daily_values(days, name).items():
                    values[when, group, place].append((vine_of(snapshot, bunch), value))
    for (when, group, place), own in sorted(values.items()):
        yield {"date": when, "group": group, "quantity": DAILY_COLUMNS[place], **vars(group_mean(own))}

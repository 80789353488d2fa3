"""Keeps the zones right when bunches are renamed, redrawn or removed."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import product
from operator import attrgetter

from monitor.config.advice import ZoneSettings
from monitor.config.cameras import ViewSettings
from monitor.errors import InputError
from monitor.tracking.regions import Region


def kept_boxes(before: Sequence[Region], after: Sequence[Region]) -> dict[Region, Region]:
    """The new box for each old one that goes on: one in exactly its place, whatever its name, or else its namesake."""
    kept: dict[Region, Region] = {}
    for key in (astuple, attrgetter("edges_px"), attrgetter("name")):
        for old, new in product(before, after):
            if key(old) == key(new) and old not in kept and new not in kept.values():
                kept[old] = new
    return kept


def successors_of(before: ViewSettings, after: ViewSettings) -> dict[str, list[str]]:
    """For each bunch that is renamed or gone, the names of the boxes that lie where its box did."""
    kept = kept_boxes(before.regions, after.regions)
    gone = [box for box in before.regions if box not in kept]
    drawn = [box for box in after.regions if box not in kept.values()]
    successors = {old.name: [new.name] for old, new in kept.items() if old.name != new.name}
    if len(gone) == len(drawn) == 1:
        return successors | {gone[0].name: [drawn[0].name]}
    return successors | {old.name: [new.name for new in drawn if old.overlap_px2(new)] for old in gone}


def rezoned(zones: Sequence[ZoneSettings], successors: Mapping[str, Sequence[str]]) -> tuple[ZoneSettings, ...]:
    changed = []
    for zone in zones:
        bunches = tuple(dict.fromkeys(successor for name in zone.bunches for successor in successors.get(name, [name])))
        if not bunches:
            raise InputError(
                f"The zone {zone.name} would be left without a bunch. Change or remove it under Zones first."
            )
        if not (controls := successors.get(zone.reference or "", [zone.reference])):
            raise InputError(
                f"The zone {zone.name} is compared with {zone.reference}. Choose another bunch under Zones first."
            )
        changed.append(zone.model_copy(update={"bunches": bunches, "reference": controls[0]}))
    return tuple(changed)

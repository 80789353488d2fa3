"""Keeps the zones right when bunches are renamed, redrawn or removed."""

from collections.abc import Mapping, Sequence

from monitor.config.advice import ZoneSettings
from monitor.config.cameras import View
from monitor.errors import InputError
from monitor.tracking.regions import Region


def heirs_of(before: View, after: View) -> dict[str, list[str]]:
    """For each name that is gone, the new names whose boxes lie where its box did."""
    old = [region for region in before.regions if region.name not in after.bunch_names]
    new = [region for region in after.regions if region.name not in before.bunch_names]
    if len(old) == len(new) == 1:
        return {old[0].name: [new[0].name]}
    return {one.name: [heir.name for heir in _unmoved(one, new) or new if one.overlap_px2(heir)] for one in old}


def rezoned(zones: Sequence[ZoneSettings], heirs: Mapping[str, Sequence[str]]) -> tuple[ZoneSettings, ...]:
    changed = []
    for zone in zones:
        bunches = tuple(dict.fromkeys(heir for name in zone.bunches for heir in heirs.get(name, [name])))
        if not bunches:
            raise InputError(
                f"The zone {zone.name} would be left without a bunch. Change or remove it under Zones first."
            )
        if not (controls := heirs.get(zone.reference or "", [zone.reference])):
            raise InputError(
                f"The zone {zone.name} is compared with {zone.reference}. Choose another bunch under Zones first."
            )
        changed.append(zone.model_copy(update={"bunches": bunches, "reference": controls[0]}))
    return tuple(changed)


def _unmoved(old: Region, new: Sequence[Region]) -> list[Region]:
    return [one for one in new if one.edges_px == old.edges_px]

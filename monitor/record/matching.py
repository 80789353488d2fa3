"""After a restore, finds each zone, camera and bunch of the replaced data again in the restored data.

The configuration file is not restored. So if the rig went on after the backup, the backup is also given the names,
boxes and zones that the rig has had since, or its facts would meet names that now mean other vines.

The evidence that two subjects are one is tried in this order, and the first that fits decides:

1. A camera has the same last photo, a bunch the same box, or a zone the same id or the same bunches. This holds only if
   the rig went on after the backup.
2. They have the same id.
3. They have the same name.

A subject that nothing fits is new, and is added to the restored data.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import select

from monitor.record import upkeep
from monitor.record.berries.views import FORMATS, REGIONS
from monitor.record.naming import add_subject, relabel
from monitor.record.snapshot import Snapshot, writing
from monitor.store.database import Store
from monitor.store.subject_tables import Kind
from monitor.store.tables import PhotoRow, SetupRow, ViewSettingRow
from monitor.store.water_tables import EVERY_ZONE


@dataclass
class _Matches:
    """Pairs of subjects. None is in two pairs."""

    restored_ids: dict[str, str] = field(default_factory=dict)  # by the id in the replaced data

    def offer(self, replaced_id: str | None, restored_id: str | None) -> None:
        """Pairs them, if both exist and neither has been paired on better evidence."""
        if replaced_id and restored_id and restored_id not in self.restored_ids.values():
            self.restored_ids.setdefault(replaced_id, restored_id)


def match_subjects(store: Store, replaced: Snapshot, configured: Collection[str], *, went_on: bool) -> dict[str, str]:
    """The id in the restored data, for each one in the replaced. Call before newer photos are taken in.

    `configured` are the cameras in the configuration file, and `went_on` says whether `replaced` went on from the
    backup. Safe to repeat.
    """
    matches = _Matches()
    with writing(store) as restored:
        cameras = _present_camera_names(restored, replaced) if went_on else {}
        file_is_put_back = any(old in configured and new not in configured for old, new in cameras.items())
        if follows_names := went_on and not file_is_put_back:
            _rename_cameras(restored, cameras)
            restored = restored.afresh()
            _match_cameras_and_boxes(matches, restored, replaced, cameras.values())
            _match_zones(matches, restored, replaced)
            _copy_names_and_settings(matches, restored, replaced, cameras.values())
            restored = restored.afresh()
        _match_by_id(matches, restored, replaced)
        _match_by_name_or_add(matches, restored, replaced)
        _settle_shared_names(matches, restored, replaced)
    if follows_names:
        upkeep.refile(store)
    return matches.restored_ids | {EVERY_ZONE: EVERY_ZONE}


def _present_camera_names(restored: Snapshot, replaced: Snapshot) -> dict[str, str]:
    """By their names in the backup. A camera is known by its last photo there."""
    names: dict[str, str] = {}
    for camera in restored.fixed_cameras:
        last = restored.session.scalar(select(PhotoRow.sha256).filter_by(camera=camera).order_by(PhotoRow.id.desc()))
        holders = set(replaced.session.scalars(select(PhotoRow.camera).filter_by(sha256=last))) - {*names.values()}
        if camera in holders:
            names[camera] = camera
        elif len(holders) == 1:
            names[camera] = holders.pop()
    return names


def _rename_cameras(restored: Snapshot, names: dict[str, str]) -> None:
    changes = {old: new for old, new in names.items() if old != new}
    # One that was forgotten since must make way if another has taken its name.
    in_the_way = set(restored.cameras).intersection(changes.values()) - names.keys()
    changes |= {name: f"{name} (restored)" for name in in_the_way}
    spare_names = {old: secrets.token_hex() for old in changes}  # so that two can swap
    for old, spare in spare_names.items():
        upkeep.rename(restored.afresh(), old, spare)
    for old, spare in spare_names.items():
        upkeep.rename(restored.afresh(), spare, changes[old])


def _match_cameras_and_boxes(
    matches: _Matches, restored: Snapshot, replaced: Snapshot, cameras: Collection[str]
) -> None:
    """`cameras` have the same name in both by now. Their boxes are compared in the last setting that both have."""
    for camera in cameras:
        matches.offer(replaced.subjects.ids[Kind.CAMERA, camera], restored.subjects.ids[Kind.CAMERA, camera])
        shared = list(zip(_settings(restored, camera, REGIONS), _settings(replaced, camera, REGIONS), strict=False))
        restored_row, replaced_row = shared[-1] if shared else (None, None)
        boxes_in = restored.views(camera).regions_of
        for restored_box, replaced_box in zip(boxes_in(restored_row), boxes_in(replaced_row), strict=False):
            bunch_id = restored.subjects.ids[Kind.BUNCH, restored_box.name]
            if bunch_id in replaced.subjects.by_id:
                matches.offer(bunch_id, bunch_id)
            else:  # it was renamed before there were ids
                matches.offer(replaced.subjects.id_of(Kind.BUNCH, replaced_box.name), bunch_id)


def _match_zones(matches: _Matches, restored: Snapshot, replaced: Snapshot) -> None:
    """Call once the bunches are matched."""
    zone_by_bunches = {}
    for zone_id, bunch_ids in restored.subjects.last_members().items():
        if zone_id in replaced.subjects.by_id:
            matches.offer(zone_id, zone_id)
        else:
            zone_by_bunches[bunch_ids] = zone_id
    for zone_id, bunch_ids in replaced.subjects.last_members().items():
        same_bunches = frozenset(matches.restored_ids.get(one, one) for one in bunch_ids)
        matches.offer(zone_id, zone_by_bunches.get(same_bunches))


def _match_by_id(matches: _Matches, restored: Snapshot, replaced: Snapshot) -> None:
    for subject_id in replaced.subjects.by_id:
        if subject_id in restored.subjects.by_id:
            matches.offer(subject_id, subject_id)


def _match_by_name_or_add(matches: _Matches, restored: Snapshot, replaced: Snapshot) -> None:
    for subject_id, row in replaced.subjects.by_id.items():
        matches.offer(subject_id, restored.subjects.bearer_of(Kind(row.kind), row.name))
        if subject_id not in matches.restored_ids:
            parent_ids = [matches.restored_ids[one] for one in row.drawn_from if one in matches.restored_ids]
            matches.offer(subject_id, add_subject(restored, Kind(row.kind), row.name, parent_ids))


def _settle_shared_names(matches: _Matches, restored: Snapshot, replaced: Snapshot) -> None:
    """Where a name has passed from one subject to another, it means the one that bears it in the replaced data."""
    bearers = (replaced.subjects.bearer_of(Kind(kind), name) for kind, name in replaced.subjects.ids)
    restored_ids = [matches.restored_ids[bearer] for bearer in bearers if bearer]
    relabel(restored, {one: restored.subjects.name_of(one) for one in restored_ids})


def _copy_names_and_settings(
    matches: _Matches, restored: Snapshot, replaced: Snapshot, cameras: Collection[str]
) -> None:
    relabel(restored, {own: replaced.subjects.name_of(later) for later, own in matches.restored_ids.items()})
    for camera in {*replaced.setup.cameras, *cameras}:
        _copy_view_settings(restored, replaced, camera)
    latest = replaced.session.scalar(select(SetupRow).order_by(SetupRow.id.desc()).limit(1))
    if latest and replaced.setup != restored.setup:
        restored.session.add(SetupRow(since=latest.since, setup=latest.setup))


def _copy_view_settings(restored: Snapshot, replaced: Snapshot, camera: str) -> None:
    """Those that the backup has get their present names, and the later ones are added."""
    for kind in FORMATS:
        known, present = _settings(restored, camera, kind), _settings(replaced, camera, kind)
        for row, same in zip(known, present, strict=False):
            row.value = same.value
        for row in present[len(known) :]:
            dates = {"after": row.after, "starts": row.starts, "settled": row.settled}
            restored.session.add(ViewSettingRow(camera=camera, kind=kind, value=row.value, **dates))


def _settings(snapshot: Snapshot, camera: str, kind: str) -> list[ViewSettingRow]:
    return [row for row in snapshot.views(camera).settings if row.kind == kind]

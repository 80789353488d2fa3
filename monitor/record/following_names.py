"""After a restore, gives the backup the names, boxes and zones that the rig has had since.

The configuration file is not restored, so without this the backup's facts would meet names that now mean other vines.
"""

import secrets
from collections.abc import Collection

from sqlalchemy import select

from monitor.record import upkeep
from monitor.record.berries.views import FORMATS, REGIONS
from monitor.record.naming import relabel
from monitor.record.snapshot import Snapshot, writing
from monitor.store.database import Store
from monitor.store.subject_tables import Kind
from monitor.store.tables import PhotoRow, SetupRow, ViewSettingRow


def follow_names(store: Store, replaced: Snapshot, configured: Collection[str]) -> dict[str, str]:
    """Call before newer photos are taken in, and only if `replaced` went on from the backup.

    `configured` are the cameras in the configuration file. Returns the backup's id for each replaced one that it knew.
    """
    with writing(store) as restored:
        cameras = _present_camera_names(restored, replaced)
        if any(old in configured and new not in configured for old, new in cameras.items()):
            return {}  # the file has been put back too
        _rename_cameras(restored, cameras)
        restored = restored.afresh()
        ids = _same_cameras_and_bunches(restored, replaced, set(cameras.values()))
        ids |= _same_zones(restored, replaced, ids)
        relabel(restored, {own_id: replaced.subjects.name_of(later_id) for later_id, own_id in ids.items()})
        for camera in replaced.setup.cameras.keys() | set(cameras.values()):
            _copy_view_settings(restored, replaced, camera)
        if replaced.setup != restored.setup:
            latest = replaced.session.scalars(select(SetupRow).order_by(SetupRow.id.desc())).first()
            restored.session.add_all([SetupRow(since=latest.since, setup=latest.setup)] if latest else [])
    upkeep.refile(store)
    return ids


def _present_camera_names(restored: Snapshot, replaced: Snapshot) -> dict[str, str]:
    """By their names in the backup. A camera is known by its last photo there."""
    names: dict[str, str] = {}
    for camera in restored.fixed_cameras:
        last = restored.session.scalar(select(PhotoRow.sha256).filter_by(camera=camera).order_by(PhotoRow.id.desc()))
        holders = set(replaced.session.scalars(select(PhotoRow.camera).filter_by(sha256=last))) - {*names.values()}
        if camera in holders or len(holders) == 1:
            names[camera] = camera if camera in holders else holders.pop()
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


def _same_cameras_and_bunches(restored: Snapshot, replaced: Snapshot, cameras: Collection[str]) -> dict[str, str]:
    """A bunch is known by its box, in the last setting that the backup has."""
    before, since, ids = restored.subjects, replaced.subjects, dict[str, str]()
    for camera in cameras:
        ids[since.ids[Kind.CAMERA, camera]] = before.ids[Kind.CAMERA, camera]
        views = restored.views(camera)
        rows = list(zip(_settings(restored, camera, REGIONS), _settings(replaced, camera, REGIONS), strict=False))
        old_boxes, same_boxes = map(views.regions_of, rows[-1] if rows else (None, None))
        for old, same in zip(old_boxes, same_boxes, strict=False):
            own_id = before.ids[Kind.BUNCH, old.name]
            # The ids differ only if the bunch was renamed before there were ids.
            later_id = own_id if own_id in since.by_id else since.id_of(Kind.BUNCH, same.name)
            ids |= {later_id: own_id} if later_id else {}
    return ids


def _same_zones(restored: Snapshot, replaced: Snapshot, bunch_ids: dict[str, str]) -> dict[str, str]:
    members = restored.subjects.last_members()
    ids = {zone_id: zone_id for zone_id in members if zone_id in replaced.subjects.by_id}
    by_members = {held: zone_id for zone_id, held in members.items() if zone_id not in ids}
    for later_id, held in replaced.subjects.last_members().items():
        own_id = by_members.get(frozenset(bunch_ids.get(one, one) for one in held))
        if own_id and later_id not in ids and own_id not in ids.values():
            ids[later_id] = own_id
    return ids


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

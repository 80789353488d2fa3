"""Says which bunches are the same, or come from others, when a camera's boxes are drawn or named anew."""

from collections.abc import Sequence

from monitor.config.cameras import ViewSettings
from monitor.config.rezoning import kept_boxes
from monitor.record.berries.views import FORMATS, REGIONS
from monitor.record.naming import add_subject, camera_names, relabel
from monitor.record.snapshot import Snapshot
from monitor.store.subject_tables import Kind
from monitor.store.tables import END
from monitor.tracking.regions import Region


def follow_boxes(snapshot: Snapshot, views: Sequence[ViewSettings]) -> None:
    """Gives each box the id of the bunch that it shows, or a new one. Call before these views are stored."""
    subjects = snapshot.subjects
    names: dict[str, str] = {}  # of the known bunches that have a box, by their ids
    drawn: list[tuple[ViewSettings, Region]] = []  # the boxes that are new or have moved
    for view in views:
        kept = kept_boxes(_stored_boxes(snapshot, view.name), view.regions)
        names |= {subjects.ids[Kind.BUNCH, old.name]: new.name for old, new in kept.items()}
        drawn += [(view, box) for box in view.regions if box not in kept.values()]
    for view, box in drawn:
        namesake = subjects.bearer_of(Kind.BUNCH, box.name)
        if namesake and namesake not in names and not _is_reused_name(snapshot, view.name, box):
            names[namesake] = box.name
    new_bunches = {}
    for view, box in drawn:
        if box.name not in names.values():
            parents = {one: old for one, old in _last_boxes(snapshot, view.name).items() if _show_the_same(old, box)}
            children = [new for old in parents.values() for new in view.regions if _show_the_same(old, new)]
            if len(parents) == 1 and children == [box] and parents.keys().isdisjoint(names):
                names |= dict.fromkeys(parents, box.name)
            else:
                new_bunches[box.name] = list(parents)
    relabel(snapshot, names)
    for name, parent_ids in new_bunches.items():
        add_subject(snapshot, Kind.BUNCH, name, parent_ids)


def _stored_boxes(snapshot: Snapshot, camera: str) -> tuple[Region, ...]:
    views = snapshot.views(camera)
    return views.regions_of(views.latest(REGIONS)) if camera in camera_names(snapshot) else ()


def _last_boxes(snapshot: Snapshot, camera: str) -> dict[str, Region]:
    """By the id of each bunch that has had a box since the camera last moved, even if that is deleted."""
    views = snapshot.views(camera)
    rows = [row for row in views.settings if row.kind == REGIONS and (row.starts or END) >= views.start_of(END)]
    boxes = [*(box for row in rows for box in views.regions_of(row)), *_stored_boxes(snapshot, camera)]
    return {snapshot.subjects.ids[Kind.BUNCH, box.name]: box for box in boxes}


def _is_reused_name(snapshot: Snapshot, camera: str, box: Region) -> bool:
    """Whether the name is that of a box which was deleted, and lay somewhere else.

    A name that comes from a camera's present boxes, or from a camera that is removed, follows its bunch.
    """
    last = _last_boxes(snapshot, camera).get(snapshot.subjects.ids[Kind.BUNCH, box.name])
    if last and _show_the_same(last, box):
        return False
    all_views = list(map(snapshot.views, snapshot.setup.cameras))
    rows = [(views, row) for views in all_views for row in views.settings if row.kind == REGIONS]
    had_a_box = any(old.name == box.name for views, row in rows for old in views.regions_of(row))
    return had_a_box and not any(box.name in views.bunch_names for views in all_views)


def with_last_marks(snapshot: Snapshot, camera: str) -> ViewSettings:
    """The boxes and the scale that the camera last had, whether or not it is configured now."""
    rows = {kind: snapshot.views(camera).latest(kind) for kind in FORMATS}
    bunches, reference = (FORMATS[kind].validate_json(row.value) if row else None for kind, row in rows.items())
    return ViewSettings(name=camera, bunches=bunches or (), reference=reference)


def _show_the_same(one: Region, other: Region) -> bool:
    """Neighbours' boxes overlap a little, so most of the smaller box must lie in the other."""
    smaller_px2 = min(one.overlap_px2(one), other.overlap_px2(other))
    return one.overlap_px2(other) >= smaller_px2 / 2

"""Says which bunches are the same, or come from others, when a camera's boxes are drawn or named anew."""

from collections.abc import Collection

from monitor.config.cameras import View
from monitor.record.berries.views import FORMATS, REGIONS
from monitor.record.naming import add_subject, relabel
from monitor.record.snapshot import Snapshot
from monitor.store.subject_tables import Kind
from monitor.tracking.regions import Region


def follow_boxes(snapshot: Snapshot, view: View, names_in_use: Collection[str]) -> None:
    """Call before the view is stored. `names_in_use` are those of all bunches in the new configuration."""
    subjects, views = snapshot.subjects, snapshot.views(view.name)
    if subjects.id_of(Kind.CAMERA, view.name) is None:
        return
    before = views.regions_of(views.latest(REGIONS))
    ids = {box: bunch_id for box in before if (bunch_id := subjects.id_of(Kind.BUNCH, box.name))}
    for box in view.regions:
        if subjects.bearer_of(Kind.BUNCH, box.name):
            continue
        parents = [old for old in ids if _show_the_same(old, box)]
        parents = [old for old in parents if old.edges_px == box.edges_px] or parents
        heirs = [new for new in view.regions for old in parents if _show_the_same(old, new)]
        heirs = [new for new in heirs if new.edges_px == parents[0].edges_px] or heirs
        if len(parents) == 1 and heirs == [box] and parents[0].name not in names_in_use:
            relabel(snapshot, {ids[parents[0]]: box.name})
        else:
            add_subject(snapshot, Kind.BUNCH, box.name, [ids[old] for old in parents])


def with_last_marks(snapshot: Snapshot, camera: str) -> View:
    """The boxes and the scale that the camera last had, whether or not it is configured now."""
    rows = {kind: snapshot.views(camera).latest(kind) for kind in FORMATS}
    bunches, reference = (FORMATS[kind].validate_json(row.value) if row else None for kind, row in rows.items())
    return View(name=camera, bunches=bunches or (), reference=reference)


def _show_the_same(one: Region, other: Region) -> bool:
    """Neighbours' boxes overlap a little, so most of the smaller box must lie in the other."""
    smaller_px2 = min(one.overlap_px2(one), other.overlap_px2(other))
    return one.overlap_px2(other) >= smaller_px2 / 2

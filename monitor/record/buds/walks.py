"""Which view is a phone's next photo of? A new one, so that no count is replaced unless the grower asks for it."""

from dataclasses import dataclass
from datetime import datetime

from monitor.buds.counting import VineCount
from monitor.buds.names import new_view
from monitor.record.buds.counts import phone_counts
from monitor.record.snapshot import Snapshot

FIRST_VIEW = "spur 1"


@dataclass(frozen=True)
class Walk:
    """How far the grower has come along one vine this winter."""

    taken: tuple[str, ...] = ()  # the views that have a photo, in the order of the row
    new: str = FIRST_VIEW  # empty if the grower must name it


def walks(snapshot: Snapshot, now: datetime) -> dict[str, Walk]:
    """Of each vine that has been photographed by phone, this winter or the last."""
    return {count.vine: _walk(count) for count in phone_counts(snapshot, now)}


def _walk(count: VineCount) -> Walk:
    views = [view for view in count.views if not view.awaited]
    taken = tuple(count.name_of(view) for view in views)
    if count.awaited:
        return Walk(taken, count.awaited[0])
    if not views:
        return Walk()
    latest = max(views, key=lambda view: view.photo_id or 0)
    return Walk(taken, new_view(count.name_of(latest), taken))

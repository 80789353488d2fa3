"""A camera's views, and the regions and scale that hold for each. A view lasts until the camera or a bunch moves."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from monitor.config.cameras import BunchSettings, ScaleSettings, ViewSettings
from monitor.measure.berries import OK
from monitor.measure.scale import Ball, FixedScale, Marker, Scale
from monitor.readings import NoteKind
from monitor.store.record_tables import TrackedRow
from monitor.store.tables import BEGINNING, END, PhotoRow, ViewSettingRow
from monitor.tracking.regions import Region

REGIONS, SCALE = "regions", "scale"
FORMATS: dict[str, TypeAdapter[Any]] = {
    REGIONS: TypeAdapter(tuple[BunchSettings, ...]),
    SCALE: TypeAdapter(ScaleSettings | None),
}
_SETTINGS = select(ViewSettingRow).filter_by(camera=bindparam("camera")).order_by(ViewSettingRow.id)


@dataclass
class Views:
    session: Session
    camera: str
    noted: Callable[["Views", NoteKind], list[datetime]]  # when the diary says that of this camera

    @cached_property
    def settings(self) -> Sequence[ViewSettingRow]:
        return self.session.scalars(_SETTINGS, {"camera": self.camera}).all()

    @cached_property
    def starts(self) -> list[datetime]:
        """When each view but the first began."""
        own = select(TrackedRow).filter_by(camera=self.camera)
        seen = self.session.scalars(own.where(TrackedRow.view_began.is_not(None), ~TrackedRow.unrecognised))
        newest = self.session.scalars(own.filter_by(quality=OK).order_by(TrackedRow.time.desc()).limit(1))
        times = {row.view_began for row in (*seen, *newest)} | set(self.noted(self, NoteKind.MOVED))
        times |= {row.starts for row in self.settings if row.kind == REGIONS}  # new regions hide the change of view
        first = self.session.scalar(select(func.min(PhotoRow.time)).filter_by(camera=self.camera)) or END
        return sorted(time for time in times if time and time > first)

    def start_of(self, time: datetime) -> datetime:
        """When the view that holds `time` began."""
        return [BEGINNING, *self.starts][bisect_right(self.starts, time)]

    def latest(self, kind: str) -> ViewSettingRow | None:
        return next((row for row in reversed(self.settings) if row.kind == kind), None)

    def in_force(self, kind: str, time: datetime) -> ViewSettingRow | None:
        own = (row for row in reversed(self.settings) if row.kind == kind)
        return next((row for row in own if row.starts and row.starts <= time), None)

    @cached_property
    def references(self) -> dict[int, ScaleSettings]:
        """Each ball or marker that was entered, by the id of its setting, oldest first."""
        scales = {row.id: FORMATS[SCALE].validate_json(row.value) for row in self.settings if row.kind == SCALE}
        return {row_id: scale for row_id, scale in scales.items() if scale and scale.size_mm}

    @property
    def last_reference(self) -> ScaleSettings | None:
        """The last ball or marker that was entered, even if it has been removed since."""
        return next(reversed(self.references.values()), None)

    def is_replacement(self, scale: ScaleSettings | None, before_id: float = math.inf) -> bool:
        """Whether it is a new ball or marker, and not the one before it with a corrected size."""
        earlier = [one.since for row_id, one in self.references.items() if row_id < before_id and one.since]
        return bool(scale and scale.since and [scale.since] != earlier[-1:])

    @cached_property
    def replacements(self) -> dict[int, datetime]:
        """When each new ball or marker was put up, by the id of its setting."""
        new = (row for row in self.settings if self.is_replacement(self.references.get(row.id), row.id))
        return {row.id: row.starts for row in new if row.starts}

    def put_up_at(self, row: ViewSettingRow) -> datetime:
        """When this setting's ball or marker was put up. A corrected size holds from then, and not for earlier ones."""
        times = [time for row_id, time in self.replacements.items() if row_id <= row.id]
        return times[-1] if times and row.id in self.references else BEGINNING

    @property
    def bunch_names(self) -> list[str]:
        """As configured now."""
        return [region.name for region in self.regions_of(self.latest(REGIONS))]

    def regions_of(self, row: ViewSettingRow | None) -> tuple[Region, ...]:
        return _regions(self.camera, row.value if row else "[]")

    def regions_at(self, time: datetime) -> tuple[Region, ...]:
        return self.regions_of(self.in_force(REGIONS, time))

    def to_sight(self, time: datetime, *, first_look: bool) -> Ball | Marker | None:
        """The ball or marker to look for in a photo. `first_look` says that it has never been measured."""
        latest = self.latest(SCALE)
        row = latest if latest and time > latest.after else self.in_force(SCALE, time)
        row = row or (latest if first_look else None)
        scale = _scale(row.value) if row else None
        return scale if isinstance(scale, Ball | Marker) else None

    def mm_per_px(self, photo: PhotoRow, tracked: TrackedRow) -> float | None:
        """The photo's scale by the setting that holds for it now. None where that cannot be trusted."""
        if (row := self.in_force(SCALE, photo.time)) is None:
            return None if self._shows_an_unknown_reference(photo.time) else tracked.mm_per_px
        scale = _scale(row.value)
        if isinstance(scale, FixedScale):
            withheld = tracked.unrecognised or self.is_outdated(photo.time)
            return scale.mm_per_px if tracked.quality == OK and not withheld else None
        kind, size_mm = kind_and_size(scale)
        if kind == photo.scale and size_mm and photo.scale_mm and tracked.mm_per_px:
            return tracked.mm_per_px * (size_mm / photo.scale_mm)
        return None

    def _shows_an_unknown_reference(self, time: datetime) -> bool:
        """Whether a photo was measured as showing the first known ball or marker, although that came later."""
        first = next((row for row in self.settings if row.kind == SCALE), None)
        return first is not None and first.id in self.replacements and time > first.after

    def is_fixed(self, row: ViewSettingRow) -> bool:
        return isinstance(_scale(row.value), FixedScale)

    def is_outdated(self, time: datetime) -> bool:
        """Whether the view has changed since its fixed scale was entered or checked."""
        row = self.in_force(SCALE, time)
        if not (row and row.starts and self.is_fixed(row)):
            return False
        return self.start_of(time) > max(row.starts, row.after) and self.start_of(time) not in self.checked

    @property
    def has_unchecked_move(self) -> bool:
        """Whether a first fixed scale, or one from schema 0004, lies on both sides of a change of view."""
        scales = [row for row in self.settings if row.kind == SCALE]
        scale = _scale(scales[0].value) if len(scales) == 1 else None
        if not (isinstance(scale, FixedScale) and self.starts) or self.checked:
            return False
        before = (
            select(TrackedRow.mm_per_px)
            .filter_by(camera=self.camera, quality=OK)
            .where(TrackedRow.time < self.starts[-1])
        )
        same = (
            scales[0].starts == BEGINNING
            or self.session.scalar(before.order_by(TrackedRow.time.desc()).limit(1)) == scale.mm_per_px
        )
        return same and self.starts[-1] <= scales[0].after

    @cached_property
    def checked(self) -> list[datetime]:
        """The starts of the views whose scale the grower has checked."""
        return list(map(self.start_of, self.noted(self, NoteKind.SCALE_CHECKED)))


def kind_and_size(scale: Scale | None) -> tuple[str | None, float | None]:
    """As a photo's row keeps them."""
    match scale:
        case Ball():
            return "ball", scale.diameter_mm
        case Marker():
            return "marker", scale.side_mm
    return None, None


@cache
def _regions(camera: str, text: str) -> tuple[Region, ...]:
    return ViewSettings.model_construct(name=camera, bunches=FORMATS[REGIONS].validate_json(text)).regions


@cache
def _scale(text: str) -> Scale | None:
    settings = FORMATS[SCALE].validate_json(text)
    return settings.build() if isinstance(settings, ScaleSettings) else None

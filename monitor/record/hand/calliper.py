"""How far is the rig's width from the calliper's, and which scale would make them agree? Every outlet asks here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from monitor.config.cameras import ScaleSettings
from monitor.record.berries.series import Row
from monitor.record.berries.views import FORMATS, SCALE
from monitor.record.fruit.sizes import usable_readings
from monitor.record.snapshot import Bunch, Snapshot
from monitor.store.tables import ViewSettingRow

NEAR = timedelta(hours=3)  # a berry's width changes by about 1 % in that time
_WORTH_CORRECTING = 0.02  # chosen, as a share of the scale: a calliper on soft berries is no better


@dataclass(frozen=True)
class CalliperComparison:
    time: datetime
    calliper_mm: float
    photo: Row | None  # the bunch in the nearest usable one
    before_mm: float | None  # the rig's width when the reading was entered, and so before it could correct the scale

    @property
    def rig_mm(self) -> float | None:
        return self.photo["width_mm"] if self.photo else None

    @property
    def difference_pct(self) -> float | None:
        return None if self.rig_mm is None else 100 * (self.rig_mm / self.calliper_mm - 1)

    def __str__(self) -> str:
        read = f"The calliper read {self.calliper_mm:g} mm"
        if self.photo is None:
            return f"{read}. No usable photo lies within {NEAR.seconds // 3600} hours of it."
        if self.rig_mm is None:
            return f"{read}. The rig has no millimetres for that time."
        apart = f"{self.rig_mm - self.calliper_mm:+z.1f} mm, or {self.difference_pct:+z.0f} %"
        was_other = self.before_mm and abs(self.before_mm - self.rig_mm) >= 0.1
        before = f" The rig said {self.before_mm:.1f} mm before it knew." if was_other else ""
        return f"{read} and the rig {self.rig_mm:.1f} mm, a difference of {apart}.{before}"


@dataclass(frozen=True)
class Correction:
    key: str  # of the camera's `reference`
    value: float
    was: float | None
    readings: int

    def applied_to(self, scale: ScaleSettings | None) -> ScaleSettings:
        return scale.model_copy(update={self.key: self.value}) if scale else ScaleSettings(mm_per_px=self.value)

    def __str__(self) -> str:
        by = "this reading" if self.readings == 1 else f"the median of {self.readings} readings"
        if self.key == "mm_per_px":
            instead = f", and not {self.was:g}" if self.was else ""
            return f"By {by}, a pixel is {self.value:g} mm{instead}. That holds until the camera or the bunch moves."
        thing = self.key.removesuffix("_mm")
        return (
            f"By {by}, the {thing} should count as {self.value:g} mm, and not {self.was:g}. "
            f"First check its size, and that it hangs as far from the lens as the berries."
        )


def photographed_near(snapshot: Snapshot, bunch: Bunch, time: datetime) -> Row | None:
    """The bunch in the nearest usable photo of the same view. In another view the berries have another size."""
    views = snapshot.views(bunch.camera)
    rows = usable_readings(snapshot, bunch, time - NEAR, time + NEAR)
    in_view = (row for row in rows if views.start_of(row["time"]) == views.start_of(time))
    return min(in_view, key=lambda row: abs(row["time"] - time), default=None)


def comparisons(snapshot: Snapshot, bunch: Bunch) -> list[CalliperComparison]:
    """Oldest first."""
    return [
        CalliperComparison(note.time, note.calliper_mm, photographed_near(snapshot, bunch, note.time), note.rig_mm)
        for note in snapshot.notes_for(bunch)
        if note.calliper_mm
    ]


def correction_for(snapshot: Snapshot, camera: str) -> Correction | None:
    """The scale that fits the readings since the camera last moved. None without any, or if they agree already."""
    scale = _scale_in(snapshot.views(camera).latest(SCALE))
    key = next((key for key in ("ball_mm", "marker_mm") if getattr(scale, key, None)), "mm_per_px")
    bunches = [bunch for bunch in snapshot.bunches_of(camera) if bunch in snapshot.bunches]
    values = [value for bunch in bunches for value in _values_that_agree(snapshot, bunch, key)]
    was = getattr(scale, key) if scale else None
    if not values or (was and abs(median(values) / was - 1) < _WORTH_CORRECTING):
        return None
    return Correction(key, float(f"{median(values):.4g}"), was, len(values))


def _values_that_agree(snapshot: Snapshot, bunch: Bunch, key: str) -> Iterator[float]:
    """For each reading, the value of `key` at which the rig would have given that width."""
    views, compared = snapshot.views(bunch.camera), comparisons(snapshot, bunch)
    if not (compared and (newest := next(usable_readings(snapshot, bunch, newest_first=True), None))):
        return
    latest = views.latest(SCALE)
    since = max(views.start_of(newest["time"]), views.put_up_at(latest)) if latest else views.start_of(newest["time"])
    for one in compared:
        if not one.photo or one.photo["time"] < since or one.photo["segment"] != newest["segment"]:
            continue
        if key == "mm_per_px":  # a fixed scale is that of the newest photo when it is entered
            magnified = math.exp((newest["correction_pct"] - newest["light_bias_pct"]) / 200)
            yield one.calliper_mm / (one.photo["width_px"] * magnified)
        elif one.rig_mm and (size_mm := getattr(_scale_in(views.in_force(SCALE, one.photo["time"])), key, None)):
            yield size_mm * one.calliper_mm / one.rig_mm


def _scale_in(setting: ViewSettingRow | None) -> ScaleSettings | None:
    return FORMATS[SCALE].validate_json(setting.value) if setting else None

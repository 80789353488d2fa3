"""The one step from a measured photo to identities and index rows, for one camera.

It needs no pixels and knows only earlier photos, so a series replayed from the store comes out as it ran live.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import JUMPED, OK, Berries, Measurement
from monitor.measure.frame_checks import REFERENCE, Cues, flag
from monitor.tracking.bunch import (
    BLOCKED,
    BunchReading,
    BunchState,
    BunchStep,
    Frame,
    in_season,
    place_region,
    track_bunch,
)
from monitor.tracking.drift import Drift, advance_drift
from monitor.tracking.freezing import Still, watch_for_freezing
from monitor.tracking.identity import NO_IDENTITY
from monitor.tracking.light_bias import Lights, look_distance, look_near, sort_light
from monitor.tracking.regions import WHOLE_VIEW, Region

REPEATED = "repeated"
_REMEMBERED_DIGESTS = 48


@dataclass(frozen=True)
class CameraState:
    """Everything that one camera's series remembers. Its size is bounded."""

    bunches: dict[str, BunchState] = field(default_factory=dict)
    next_identity: int = 1
    digests: tuple[str, ...] = ()
    lights: Lights = field(default_factory=Lights.empty)
    drift: Drift = field(default_factory=Drift)
    still: Still | None = None

    @property
    def remembered(self) -> set[int]:
        """The identities that a later photo may still show."""
        known = (tracks for bunch in self.bunches.values() for tracks in (bunch.tracks, bunch.tentative) if tracks)
        return {identity for tracks in known for identity in tracks.identities.tolist()}


@dataclass(frozen=True)
class Step:
    state: CameraState
    quality: str  # of the photo
    scale: str  # OK or what is wrong with it; empty when there is none to check
    mm_per_px: float | None
    berries: Berries  # as measured, flagged where the series knows better
    identities: NDArray[np.int64]
    bunch_names: NDArray[np.str_]  # empty for a berry of no bunch
    bunches: tuple[BunchReading, ...]
    view_changed: bool = False  # the camera or a bunch has moved


def track_photo(
    state: CameraState,
    time: datetime,
    measurement: Measurement,
    cues: Cues,
    regions: Sequence[Region] = (),
    lamp_on: bool | None = None,
    former: Measurement | None = None,
    excluded: frozenset[int] = frozenset(),
) -> Step:
    """Takes a camera's next photo, as `inspect_photo` returned it.

    `former` is the same photo as an earlier model measured it, which makes a change of model exact. The
    `excluded` identities are tracked like any other, but left out of the index.
    """
    regions, time_h, quality = regions or (WHOLE_VIEW,), time.timestamp() / 3600, measurement.quality
    if quality == OK:
        still = watch_for_freezing(state.still, time_h, measurement.berries, cues.look, state.lights)
        state = replace(state, still=still)
        quality = REPEATED if still.frozen or cues.digest in state.digests else OK
    if quality != OK:
        return _unused(state, measurement.berries, regions, quality)

    lights, yesterday = sort_light(state.lights, time_h, cues.look, lamp_on), look_near(state.lights, time_h - 24)
    recent_lights = dict(zip(lights.time_h.tolist(), lights.second_light.tolist(), strict=True))
    light_change = None if yesterday is None else look_distance(cues.look, yesterday)
    frame = Frame(time_h, measurement.model, state.drift.drift_pct, recent_lights, former, excluded, cues, light_change)
    tracked = _track_bunches(state, measurement.berries, regions, frame)
    # A knock to the camera moves a far bunch less than a near one, and perhaps too little to show by itself.
    if len({step.moved for step in tracked.steps}) > 1:
        tracked = _track_bunches(state, measurement.berries, regions, replace(frame, shaken=True))
    readings = tuple(step.reading for step in tracked.steps)
    bunches = {step.reading.bunch: step.state for step in tracked.steps}

    view_changed = any(step.view_changed for step in tracked.steps)
    drift = state.drift.after_movement() if view_changed else state.drift
    scale = cues.reference
    if scale == OK and cues.mm_per_px:
        drift, scale = advance_drift(drift, time_h, cues.mm_per_px)
    mm_per_px = drift.mm_per_px if scale else cues.mm_per_px
    if all(reading.quality == BLOCKED for reading in readings):
        quality, lights = BLOCKED, state.lights
    digests = (*state.digests, cues.digest)[-_REMEMBERED_DIGESTS:]
    state = replace(state, bunches=state.bunches | bunches, next_identity=tracked.next_identity, digests=digests)
    state = replace(state, lights=lights, drift=drift)
    berries = tracked.berries, tracked.identities, tracked.names
    return Step(state, quality, scale, mm_per_px, *berries, readings, view_changed)


def _unused(state: CameraState, berries: Berries, regions: Sequence[Region], quality: str) -> Step:
    readings = tuple(
        BunchReading(region.name, quality, state.bunches.get(region.name, BunchState()).segment) for region in regions
    )
    identities, names = np.full(len(berries), NO_IDENTITY), np.full(len(berries), "")
    return Step(state, quality, "", None, flag(berries, berries.trusted, quality), identities, names, readings)


@dataclass(frozen=True)
class _Tracked:
    steps: list[BunchStep]
    berries: Berries
    identities: NDArray[np.int64]
    names: NDArray[np.str_]
    next_identity: int


def _track_bunches(state: CameraState, berries: Berries, regions: Sequence[Region], frame: Frame) -> _Tracked:
    identities, names = np.full(len(berries), NO_IDENTITY), np.full(len(berries), "", object)
    steps, next_identity = [], state.next_identity
    for region in regions:
        free = np.flatnonzero((names == "") & berries.believed & (berries.quality != REFERENCE))
        bunch = in_season(state.bunches.get(region.name, BunchState()), frame.time_h)
        bunch, inside = place_region(bunch, region, berries[free])
        steps.append(step := track_bunch(bunch, region, berries[free], inside, frame, next_identity))
        identities[free], names[free[step.members]] = step.identities, region.name
        next_identity = max(next_identity, int(identities.max(initial=0)) + 1)
        if step.jumped is not None:
            berries = flag(berries, np.isin(np.arange(len(berries)), free[step.jumped]), JUMPED)
        if step.reading.quality == BLOCKED:
            berries = flag(berries, (names == region.name) & berries.trusted, BLOCKED)
    return _Tracked(steps, berries, identities, names.astype(str), next_identity)

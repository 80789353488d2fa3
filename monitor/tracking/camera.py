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
    PhotoContext,
    TrackedBunch,
    forget_past_season,
    place_region,
    track_bunch,
)
from monitor.tracking.drift import Drift, advance_drift
from monitor.tracking.freezing import StillRun, watch_for_freezing
from monitor.tracking.identity import NO_IDENTITY
from monitor.tracking.light_bias import Lights, classify_light, look_distance, look_near
from monitor.tracking.regions import WHOLE_VIEW, Region

REPEATED = "repeated"
_REMEMBERED_DIGESTS = 48  # photos


@dataclass(frozen=True)
class CameraState:
    """Everything that one camera's series remembers. Its size is bounded."""

    bunches: dict[str, BunchState] = field(default_factory=dict)
    next_identity: int = 1
    digests: tuple[str, ...] = ()  # of the latest photos' pixels, to find a repeated one
    lights: Lights = field(default_factory=Lights.empty)
    drift: Drift = field(default_factory=Drift)
    still: StillRun | None = None

    @property
    def remembered(self) -> set[int]:
        """The identities that a later photo may still show."""
        known = (tracks for bunch in self.bunches.values() for tracks in (bunch.tracks, bunch.tentative) if tracks)
        return {identity for tracks in known for identity in tracks.identities.tolist()}


@dataclass(frozen=True)
class TrackedPhoto:
    """What tracking made of one photo, and the state that the next one starts from."""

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
) -> TrackedPhoto:
    """Tracks a camera's next photo, given its measurement and cues as `inspect_photo` returned them.

    `former` is the same photo as an earlier model measured it, which makes a change of model exact. The
    `excluded` identities are tracked like any other, but left out of the index.
    """
    regions = regions or (WHOLE_VIEW,)
    time_h, quality = time.timestamp() / 3600, measurement.quality
    if quality == OK:
        still = watch_for_freezing(state.still, time_h, measurement.berries, cues.look, state.lights)
        state = replace(state, still=still)
        quality = REPEATED if still.frozen or cues.digest in state.digests else OK
    if quality != OK:
        return _unused_photo(state, measurement.berries, regions, quality)

    lights = classify_light(state.lights, time_h, cues.look, lamp_on)
    look_yesterday = look_near(state.lights, time_h - 24)
    context = PhotoContext(
        time_h=time_h,
        model=measurement.model,
        drift_pct=state.drift.drift_pct,
        recent_lights=dict(zip(lights.time_h.tolist(), lights.second_light.tolist(), strict=True)),
        former=former,
        excluded=excluded,
        cues=cues,
        light_change=None if look_yesterday is None else look_distance(cues.look, look_yesterday),
    )
    tracked = _track_bunches(state, measurement.berries, regions, context)
    # A knock to the camera moves a far bunch less than a near one, and perhaps too little to show by itself.
    only_some_moved = len({bunch.moved for bunch in tracked.bunches}) > 1
    if only_some_moved:
        tracked = _track_bunches(state, measurement.berries, regions, replace(context, camera_knocked=True))
    readings = tuple(bunch.reading for bunch in tracked.bunches)

    view_changed = any(bunch.view_changed for bunch in tracked.bunches)
    drift = state.drift.after_movement() if view_changed else state.drift
    scale = cues.reference
    if scale == OK and cues.mm_per_px:
        drift, scale = advance_drift(drift, time_h, cues.mm_per_px)
    if all(reading.quality == BLOCKED for reading in readings):
        quality, lights = BLOCKED, state.lights
    state = replace(
        state,
        bunches=state.bunches | {bunch.reading.bunch: bunch.state for bunch in tracked.bunches},
        next_identity=tracked.next_identity,
        digests=(*state.digests, cues.digest)[-_REMEMBERED_DIGESTS:],
        lights=lights,
        drift=drift,
    )
    return TrackedPhoto(
        state=state,
        quality=quality,
        scale=scale,
        mm_per_px=drift.mm_per_px if scale else cues.mm_per_px,
        berries=tracked.berries,
        identities=tracked.identities,
        bunch_names=tracked.bunch_names,
        bunches=readings,
        view_changed=view_changed,
    )


def _unused_photo(state: CameraState, berries: Berries, regions: Sequence[Region], quality: str) -> TrackedPhoto:
    """The result for a bad photo: its quality is every bunch's and every berry's reason."""
    readings = tuple(
        BunchReading(region.name, quality, state.bunches.get(region.name, BunchState()).segment) for region in regions
    )
    return TrackedPhoto(
        state=state,
        quality=quality,
        scale="",
        mm_per_px=None,
        berries=flag(berries, berries.trusted, quality),
        identities=np.full(len(berries), NO_IDENTITY),
        bunch_names=np.full(len(berries), ""),
        bunches=readings,
    )


@dataclass(frozen=True)
class _TrackedBunches:
    bunches: list[TrackedBunch]
    berries: Berries
    identities: NDArray[np.int64]
    bunch_names: NDArray[np.str_]
    next_identity: int


def _track_bunches(
    state: CameraState, berries: Berries, regions: Sequence[Region], context: PhotoContext
) -> _TrackedBunches:
    """Tracks each region's bunch in turn, among the berries that no earlier one has taken."""
    identities, names = np.full(len(berries), NO_IDENTITY), np.full(len(berries), "", object)
    bunches, next_identity = [], state.next_identity
    for region in regions:
        free = np.flatnonzero((names == "") & berries.believed & (berries.quality != REFERENCE))
        before = forget_past_season(state.bunches.get(region.name, BunchState()), context.time_h)
        before, in_region = place_region(before, region, berries[free])
        bunch = track_bunch(before, region, berries[free], in_region, context, next_identity)
        bunches.append(bunch)
        identities[free] = bunch.identities
        names[free[bunch.members]] = region.name
        next_identity = max(next_identity, int(identities.max(initial=0)) + 1)
        if bunch.jumped is not None:
            berries = flag(berries, np.isin(np.arange(len(berries)), free[bunch.jumped]), JUMPED)
        if bunch.reading.quality == BLOCKED:
            berries = flag(berries, (names == region.name) & berries.trusted, BLOCKED)
    return _TrackedBunches(bunches, berries, identities, names.astype(str), next_identity)

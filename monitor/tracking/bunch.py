"""Tracks one bunch through one photo: is it there, which berry is which, and what is its index."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from monitor.measure.berries import JUMPED, OK, Berries, Measurement
from monitor.measure.frame_checks import Cues, flag
from monitor.readings import HOUR_S, NEW_SEASON_AFTER_S
from monitor.tracking import pooling
from monitor.tracking.alignment import FEW_BERRIES
from monitor.tracking.colour import Tint, judge_colour
from monitor.tracking.identity import NO_IDENTITY, Recognition, Tracks, advance_tracks, layout_of, recognise
from monitor.tracking.index import IndexPhoto, IndexState, advance_index
from monitor.tracking.jumps import SizeMemory, find_jumps
from monitor.tracking.regions import Region
from monitor.tracking.spacing import MAX_GAP_H, Spacing, advance_spacing, daily_swing_pct, moved_during_gap, was_knocked
from monitor.values import take_rows

BLOCKED = "blocked"
MOVED = "moved"
NO_BERRIES = "no berries"

_BLOCKED_SHARE = 0.5  # of the usual number of berries; with fewer, something is in the way
_COUNTED_PHOTOS = 24  # the latest, whose counts give the usual number
_USUAL_QUANTILE = 0.25  # of those counts: low, so that dim nights, and soon a thinned bunch, count as usual
_REMNANT_SHARE = 0.2  # of the usual number; a last berry or two below this share never become usual
_MOVED_SD_PCT = 0.2  # how differently a berry reads after any movement
_MOVED_SD_SHARE = 0.1  # of the movement's size, added to that
_MAX_UNLINKED_H = 3  # how long the index waits for a known berry before it starts a new segment
_MAX_BRIDGED_PCT = 15  # across a larger movement, berries at different depths change too differently
_NEW_SEASON = "A new season starts here, with new berries and the index at 0."


@dataclass(frozen=True)
class BunchReading:
    """One row of the bunch's series. The percentages are 100 ln(area), and None unless `quality` is OK."""

    bunch: str
    quality: str
    segment: int  # the index is only comparable within one
    berries: int = 0
    index_pct: float | None = None
    noise_pct: float | None = None
    spacing_pct: float | None = None  # the spread of the berries' centres, less what was taken out of the index
    light_bias_pct: float | None = None  # already taken out of this index
    note: str = ""  # for the grower, when something happened
    correction_pct: float | None = None  # all that is taken off each berry's size: movement, drift and the light
    coloured: float | None = None  # share of the trusted berries that have changed colour, where the light shows it
    blur_px: float | None = None  # the width of the berries' edges
    light_change: float | None = None  # how far the photo's look is from that of a day earlier


@dataclass(frozen=True)
class BunchState:
    """Everything that is remembered of one bunch from one photo to the next."""

    tracks: Tracks | None = None
    tentative: Tracks | None = None  # from a photo that fitted no track: the start of a new segment if they stay
    tracked_h: float = 0.0  # when its berries were last recognised
    region: str = ""  # as configured when `region_shift_px` was zero
    region_shift_px: complex = 0j  # how far the bunch has moved since
    recent_counts: tuple[tuple[int, int], ...] = ()  # of all berries, and of the trusted ones
    spacing: Spacing = field(default_factory=Spacing)
    index: IndexState = field(default_factory=IndexState)
    segment: int = 0
    swing_noted_h: float = 0.0  # when the grower was last told of a daily swing
    green_tint: Tint | None = None  # of the bunch while it was green, against the scene
    sizes: SizeMemory | None = None


@dataclass(frozen=True)
class PhotoContext:
    """What all the bunches of one photo share."""

    time_h: float
    model: str
    drift_pct: float
    recent_lights: dict[float, bool]  # by time: whether each recent photo is in the second light
    former: Measurement | None  # this photo as an earlier model measured it
    excluded: frozenset[int]  # identities that are left out of the index
    cues: Cues
    light_change: float | None
    camera_knocked: bool = False  # some bunch in the view has just moved


@dataclass(frozen=True)
class TrackedBunch:
    """One bunch after one photo. The arrays have an entry for each berry that `track_bunch` was given."""

    state: BunchState
    reading: BunchReading
    members: NDArray[np.bool_]  # the berry belongs to this bunch
    identities: NDArray[np.int64]
    view_changed: bool = False
    moved: bool = False  # the same berries were found again, and had moved
    jumped: NDArray[np.bool_] | None = None


def track_bunch(
    state: BunchState,
    region: Region,
    berries: Berries,
    in_region: NDArray[np.bool_],
    context: PhotoContext,
    next_identity: int,
) -> TrackedBunch:
    """Finds the bunch among a photo's berries, gives them identities and reads its index.

    Only berries `in_region` may join the bunch as new ones, but any may be recognised as its own.
    """
    found = recognise(state.tracks, berries) if state.tracks else None
    members = in_region.copy()
    if found:
        members[found.berry_rows] = True
    identities = np.full(len(berries), NO_IDENTITY)
    trusted = int(berries.trusted[members].sum())
    count = int(members.sum()) if found or trusted else 0
    state, blocked = _count_berries(state, count, trusted)
    if blocked or not count:
        reading = BunchReading(region.name, BLOCKED if blocked else NO_BERRIES, state.segment)
        return TrackedBunch(state, reading, members, identities)

    known = state.tracks
    if not found and state.tentative and (found := recognise(state.tentative, berries)):
        known = state.tentative
        members[found.berry_rows] = True
    if known and found:
        identities[found.berry_rows] = known.identities[found.track_rows]
    new = members & (identities == NO_IDENTITY)
    tracks = Tracks.start(berries[new], next_identity)
    identities[new] = tracks.identities
    if known and not found:
        note = "These are not the berries of the last photo. If the view stays so, a new segment will start."
        reading = BunchReading(region.name, MOVED, state.segment, note=note)
        return TrackedBunch(replace(state, tentative=tracks), reading, members, identities)

    lost = known is not state.tracks  # the tentative tracks take over
    note = _NEW_SEASON if state.segment and not known else ""
    elapsed_h = max(context.time_h - state.tracked_h, 0)
    if known and found:
        tracks = advance_tracks(known, found, berries, tracks, elapsed_h)
        if not lost:
            state, note = _allow_for_movement(state, known, found, elapsed_h, context.camera_knocked)
    # A movement or another model may redraw a half-hidden berry, and that is no jump.
    sizes = None if note or context.model != state.index.model else state.sizes
    sizes, jumped = find_jumps(sizes, berries, identities, tracks.identities, elapsed_h)
    berries = flag(berries, jumped, JUMPED)
    state = replace(state, tracks=tracks, tentative=None, tracked_h=context.time_h, sizes=sizes)
    state, reading = _read_index(state, region.name, berries[members], identities[members], tracks, context, lost)
    return TrackedBunch(
        state=state,
        reading=replace(reading, note=reading.note or note),
        members=members,
        identities=identities,
        view_changed=lost or bool(note),
        moved=bool(note) and known is not None,
        jumped=jumped,
    )


def _count_berries(state: BunchState, count: int, trusted: int) -> tuple[BunchState, bool]:
    """Notes how many are in view, and says whether something must be in the way."""
    usual, usual_trusted = np.quantile(state.recent_counts or [(0, 0)], _USUAL_QUANTILE, axis=0)
    blocked = count < _BLOCKED_SHARE * usual and trusted <= _BLOCKED_SHARE * usual_trusted
    if count and count >= min(FEW_BERRIES, _REMNANT_SHARE * usual):
        state = replace(state, recent_counts=(*state.recent_counts, (count, trusted))[-_COUNTED_PHOTOS:])
    return state, bool(blocked)


def _allow_for_movement(
    state: BunchState, known: Tracks, found: Recognition, elapsed_h: float, camera_knocked: bool
) -> tuple[BunchState, str]:
    """Updates the spacing and the region's position. The note for the grower is empty unless the bunch has moved."""
    during_gap = moved_during_gap(state.spacing, found, elapsed_h)
    spacing, moved_pct = advance_spacing(state.spacing, found, elapsed_h, camera_knocked)
    shift_px = complex(np.mean(found.expected.centres_px - known.centres_px))
    state = replace(state, spacing=spacing, region_shift_px=state.region_shift_px + shift_px)
    if not (moved_pct or during_gap or was_knocked(found)):
        return state, ""
    pool = pooling.loosen(state.index.pool, _MOVED_SD_PCT + _MOVED_SD_SHARE * abs(moved_pct))
    state = replace(state, index=replace(state.index, pool=pool))
    if elapsed_h > MAX_GAP_H or abs(moved_pct) > _MAX_BRIDGED_PCT or not np.isfinite(found.spacing_sd_pct):
        return replace(state, segment=state.segment + 1), (
            "The camera or the bunch has moved. The berries were found again, but their size may have jumped, "
            "so a new segment starts here. Check the mount and the tie on the stalk."
        )
    if moved_pct:
        return state, (
            f"The bunch moved {'towards' if moved_pct > 0 else 'away from'} the lens; the {abs(moved_pct):.1f} % "
            "that this made was taken out of the index. Check the mount, and tie the stalk to the reference's support."
        )
    return state, "The camera or the bunch has moved. The berries were found again, and the index goes on."


def _read_index(
    state: BunchState,
    name: str,
    berries: Berries,
    identities: NDArray[np.int64],
    tracks: Tracks,
    context: PhotoContext,
    lost: bool,
) -> tuple[BunchState, BunchReading]:
    """Adds the bunch's own berries to its index, and makes the photo's row."""
    magnification_pct = state.spacing.moved_pct + context.drift_pct
    second_light = context.recent_lights[context.time_h]

    def sizes_of(measured: Berries, their_identities: NDArray[np.int64]) -> pooling.Sizes:
        used = measured.trusted & ~np.isin(their_identities, [NO_IDENTITY, *context.excluded])
        size_pct = 100 * np.log(measured.area_px2[used]) - magnification_pct
        return pooling.Sizes(their_identities[used], size_pct, measured.area_sd_pct[used], second_light)

    former_sizes = None
    if context.former and context.former.model == state.index.model != context.model:
        former_sizes = sizes_of(context.former.berries, _identify(tracks, context.former.berries))
    spacing_pct = state.spacing.total_pct - magnification_pct
    photo = IndexPhoto(
        time_h=context.time_h,
        sizes=sizes_of(berries, identities),
        model=context.model,
        remembered=tracks.identities,
        spacing_pct=spacing_pct,
        recent_lights=context.recent_lights,
        former_sizes=former_sizes,
    )
    history = state.index.history
    may_restart = lost or not len(history) or context.time_h - history.time_h[-1] > _MAX_UNLINKED_H
    advanced = advance_index(state.index, photo, may_restart)
    if advanced is None:
        return state, BunchReading(name, NO_BERRIES, state.segment)
    index, point, carried_over = advanced
    green_tint, coloured = judge_colour(state.green_tint, berries, context.cues.look)
    state, note = replace(state, index=index, green_tint=green_tint), ""
    if carried_over:
        state = replace(state, segment=state.segment + 1)
        note = (
            "None of the earlier berries could be found again, so a new segment starts here, from the last index. "
            "If you did not move the camera or the bunch, check the mount."
        )
    elif context.time_h - state.swing_noted_h >= 24 and (
        swing := daily_swing_pct(state.spacing, index.history, index.light_bias_pct)
    ):
        state = replace(state, swing_noted_h=context.time_h)
        note = (
            f"The berries' spacing rose and fell by {swing:.1f} % with their size over the last day. Unless the bunch "
            "is tightly packed, it is swinging towards the lens: tie the stalk to the reference's support."
        )
    light_bias_pct = index.light_bias_pct * second_light
    return state, BunchReading(
        bunch=name,
        quality=OK,
        segment=state.segment,
        berries=point.berries,
        index_pct=point.index_pct,
        noise_pct=point.noise_pct,
        spacing_pct=spacing_pct if len(berries) > FEW_BERRIES else None,
        light_bias_pct=light_bias_pct,
        note=note,
        correction_pct=magnification_pct + light_bias_pct,
        coloured=coloured,
        blur_px=context.cues.blur_px,
        light_change=context.light_change,
    )


def _identify(tracks: Tracks, berries: Berries) -> NDArray[np.int64]:
    identities = np.full(len(berries), NO_IDENTITY)
    if found := recognise(tracks, berries):
        identities[found.berry_rows] = tracks.identities[found.track_rows]
    return identities


def forget_past_season(state: BunchState, time_h: float) -> BunchState:
    """Forgets a bunch that has long been gone, so that the next one does not inherit its berries or its place."""
    if state.tracks is not None and (time_h - state.tracked_h) * HOUR_S > NEW_SEASON_AFTER_S:
        return BunchState(segment=state.segment + 1)
    return state


def place_region(state: BunchState, region: Region, berries: Berries) -> tuple[BunchState, NDArray[np.bool_]]:
    """Which berries lie in the region, which travels with its bunch until the grower draws it anew."""
    if state.region != repr(region):
        tracks = state.tracks
        if tracks and not region.contains(tracks.centres_px).all():
            tracks = take_rows(tracks, region.contains(tracks.centres_px))
        state = replace(state, tracks=tracks, region=repr(region), region_shift_px=0j)
    return state, region.contains(layout_of(berries).centres_px - state.region_shift_px)

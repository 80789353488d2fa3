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
from monitor.tracking.spacing import MAX_GAP_H, Spacing, advance_spacing, daily_swing_pct, moved_unseen, was_knocked
from monitor.values import take_rows

BLOCKED = "blocked"
MOVED = "moved"
NO_BERRIES = "no berries"

_BLOCKED_SHARE = 0.5  # of the berries usually seen
_COUNTED_PHOTOS = 24
_USUAL_QUANTILE = 0.25
_REMNANT_SHARE = 0.2
_VIEW_SD_PCT, _VIEW_SD_SHARE = 0.2, 0.1  # how differently berries read after a movement, and for each per cent of it
_MAX_UNLINKED_H = 3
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
    tracks: Tracks | None = None
    tentative: Tracks | None = None  # from a photo that fitted no track: the start of a new segment if they stay
    tracked_h: float = 0.0
    region: str = ""  # as configured when `region_shift_px` was zero
    region_shift_px: complex = 0j  # how far the bunch has moved since
    recent_counts: tuple[tuple[int, int], ...] = ()  # of all berries, and of the trusted ones
    spacing: Spacing = field(default_factory=Spacing)
    index: IndexState = field(default_factory=IndexState)
    segment: int = 0
    swing_noted_h: float = 0.0
    green: Tint | None = None
    sizes: SizeMemory | None = None


@dataclass(frozen=True)
class Frame:
    """What all the bunches of one photo share."""

    time_h: float
    model: str
    drift_pct: float
    recent_lights: dict[float, bool]
    former: Measurement | None
    excluded: frozenset[int]
    cues: Cues
    light_change: float | None
    shaken: bool = False  # a bunch in it has just moved


@dataclass(frozen=True)
class BunchStep:
    state: BunchState
    reading: BunchReading
    members: NDArray[np.bool_]  # which of the berries offered belong to this bunch
    identities: NDArray[np.int64]
    view_changed: bool = False
    moved: bool = False  # visibly, and not only lost
    jumped: NDArray[np.bool_] | None = None  # which of the berries offered


def track_bunch(
    state: BunchState, region: Region, berries: Berries, open_to_it: NDArray[np.bool_], frame: Frame, next_identity: int
) -> BunchStep:
    """`open_to_it` marks the berries that may join the bunch as new ones; any may be recognised as its own."""
    found = recognise(state.tracks, berries) if state.tracks else None
    members = open_to_it.copy()
    if found:
        members[found.berry_rows] = True
    identities = np.full(len(berries), NO_IDENTITY)
    trusted = int(berries.trusted[members].sum())
    count = int(members.sum()) if found or trusted else 0
    state, blocked = _count_berries(state, count, trusted)
    if blocked or not count:
        reading = BunchReading(region.name, BLOCKED if blocked else NO_BERRIES, state.segment)
        return BunchStep(state, reading, members, identities)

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
        return BunchStep(replace(state, tentative=tracks), reading, members, identities)

    note, lost = _NEW_SEASON if state.segment and not known else "", known is not state.tracks
    elapsed_h = max(frame.time_h - state.tracked_h, 0)
    if known and found:
        tracks = advance_tracks(known, found, berries, tracks, elapsed_h)
        if not lost:
            state, note = _take_movement(state, known, found, elapsed_h, frame.shaken)
    sizes = None if note or frame.model != state.index.model else state.sizes  # either may redraw a half-hidden berry
    sizes, jumped = find_jumps(sizes, berries, identities, tracks.identities, elapsed_h)
    berries = flag(berries, jumped, JUMPED)
    state = replace(state, tracks=tracks, tentative=None, tracked_h=frame.time_h, sizes=sizes)
    state, reading = _read(state, region.name, berries[members], identities[members], tracks, frame, lost)
    return BunchStep(
        state,
        replace(reading, note=reading.note or note),
        members,
        identities,
        lost or bool(note),
        bool(note) and known is not None,
        jumped,
    )


def _count_berries(state: BunchState, count: int, trusted: int) -> tuple[BunchState, bool]:
    """Notes how many are in view, and says whether something must be in the way."""
    # The lower quartile lets dim nights, and soon a thinned bunch, count as usual; a last berry or two never do.
    usual, usual_trusted = np.quantile(state.recent_counts or [(0, 0)], _USUAL_QUANTILE, axis=0)
    blocked = count < _BLOCKED_SHARE * usual and trusted <= _BLOCKED_SHARE * usual_trusted
    if count and count >= min(FEW_BERRIES, _REMNANT_SHARE * usual):
        state = replace(state, recent_counts=(*state.recent_counts, (count, trusted))[-_COUNTED_PHOTOS:])
    return state, bool(blocked)


def _take_movement(
    state: BunchState, known: Tracks, found: Recognition, elapsed_h: float, shaken: bool
) -> tuple[BunchState, str]:
    unseen = moved_unseen(state.spacing, found, elapsed_h)
    spacing, moved_pct = advance_spacing(state.spacing, found, elapsed_h, shaken)
    shift_px = complex(np.mean(found.expected.centres_px - known.centres_px))
    state = replace(state, spacing=spacing, region_shift_px=state.region_shift_px + shift_px)
    if not (moved_pct or unseen or was_knocked(found)):
        return state, ""
    pool = pooling.loosen(state.index.pool, _VIEW_SD_PCT + _VIEW_SD_SHARE * abs(moved_pct))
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


def _read(
    state: BunchState,
    name: str,
    berries: Berries,
    identities: NDArray[np.int64],
    tracks: Tracks,
    frame: Frame,
    lost: bool,
) -> tuple[BunchState, BunchReading]:
    view_pct = state.spacing.moved_pct + frame.drift_pct

    def sizes_of(measured: Berries, names: NDArray[np.int64]) -> pooling.Sizes:
        used = measured.trusted & ~np.isin(names, [NO_IDENTITY, *frame.excluded])
        size_pct = 100 * np.log(measured.area_px2[used]) - view_pct
        return pooling.Sizes(names[used], size_pct, measured.area_sd_pct[used], frame.recent_lights[frame.time_h])

    former_sizes = None
    if frame.former and frame.former.model == state.index.model != frame.model:
        former_sizes = sizes_of(frame.former.berries, _identify(tracks, frame.former.berries))
    spacing_pct = state.spacing.total_pct - view_pct
    photo = IndexPhoto(
        frame.time_h,
        sizes_of(berries, identities),
        frame.model,
        tracks.identities,
        spacing_pct,
        frame.recent_lights,
        former_sizes,
    )
    history = state.index.history
    may_restart = lost or not len(history) or frame.time_h - history.time_h[-1] > _MAX_UNLINKED_H
    advanced = advance_index(state.index, photo, may_restart)
    if advanced is None:
        return state, BunchReading(name, NO_BERRIES, state.segment)
    index, point, carried_over = advanced
    green, coloured = judge_colour(state.green, berries, frame.cues.look)
    state, note = replace(state, index=index, green=green), ""
    if carried_over:
        state = replace(state, segment=state.segment + 1)
        note = (
            "None of the earlier berries could be found again, so a new segment starts here, from the last index. "
            "If you did not move the camera or the bunch, check the mount."
        )
    elif frame.time_h - state.swing_noted_h >= 24 and (
        swing := daily_swing_pct(state.spacing, index.history, index.light_bias_pct)
    ):
        state = replace(state, swing_noted_h=frame.time_h)
        note = (
            f"The berries' spacing rose and fell by {swing:.1f} % with their size over the last day. Unless the bunch "
            "is tightly packed, it is swinging towards the lens: tie the stalk to the reference's support."
        )
    return state, BunchReading(
        name,
        OK,
        state.segment,
        point.berries,
        point.index_pct,
        point.noise_pct,
        spacing_pct if len(berries) > FEW_BERRIES else None,
        index.light_bias_pct * photo.sizes.second_light,
        note,
        view_pct + index.light_bias_pct * photo.sizes.second_light,
        coloured,
        frame.cues.blur_px,
        frame.light_change,
    )


def _identify(tracks: Tracks, berries: Berries) -> NDArray[np.int64]:
    identities = np.full(len(berries), NO_IDENTITY)
    if found := recognise(tracks, berries):
        identities[found.berry_rows] = tracks.identities[found.track_rows]
    return identities


def in_season(state: BunchState, time_h: float) -> BunchState:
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

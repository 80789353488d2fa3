"""What is the advice now? Every outlet asks here, so freshness has this one rule."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, pairwise
from statistics import median

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.day import Day
from monitor.irrigation.verdict import Cause, State
from monitor.irrigation.zones import ADVICE_LASTS, THIRSTY, BunchAdvice, ZoneAdvice, advise_zone, after_watering
from monitor.measure.berries import OK
from monitor.readings import NoteKind
from monitor.record.berries.series import latest_days, readings_of
from monitor.record.chains import Chain, find_chain
from monitor.record.outlines import outlines_in
from monitor.record.seasons import is_winter
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.probe import by_probe, is_wetted
from monitor.record.water.timers import routine_ids
from monitor.store.staleness import RecordPart
from monitor.store.tables import BEGINNING

# These limits are all chosen.
FRESH_FOR_PHOTOS = 3  # intervals since the last usable one
_LONGEST_INTERVAL = timedelta(hours=4)  # that the photos' own spacing can vouch for
SPACING_FROM_PHOTOS = 13  # the usual interval is the median between so many of the newest
_CLOCK_SLACK = timedelta(hours=3)  # by which a dawn or a note may lie ahead of the clock
_THIRST_REMEMBERED_DAYS = 60
_RESTS_AT_MOST = timedelta(days=300)  # after a note, for a bunch without any dawn

_SEASON_NOTES = (NoteKind.PICKED, NoteKind.DORMANT, NoteKind.NEW_SEASON)
_NO_BUNCH_IN_VIEW = ("no berries", "blocked")
_IN_WINTER = "Noted as dormant: the rig counts buds, and gives no irrigation advice until the new season."
_ALL_EXCLUDED = "Every berry that could be measured is excluded. Restore some under Fruit, Excluded."
_PAST = {
    State.IRRIGATE: "the vine needed water",
    State.WATCH: "the vine was getting thirsty",
    State.OK: "the vine showed no thirst",
    State.LEARNING: "the rig was still learning the vine",
    State.RIPENING: "the berries were ripening",
    State.UNKNOWN: "the vine could not be judged",
}


def advice_now(snapshot: Snapshot, now: datetime) -> list[ZoneAdvice]:
    advices = []
    for zone, bunches in snapshot.zones.items():
        advice = advise_zone(zone, [_bunch_advice(snapshot, bunch, now) for bunch in bunches])
        row = snapshot.watched(zone)
        snoozed_until = row.snoozed_until if row and row.snoozed_until and row.snoozed_until > now else None
        advices.append(replace(advice, live=bunches[0] in snapshot.live_bunches, snoozed_until=snoozed_until))
    return advices


def usual_interval(snapshot: Snapshot, times: list[datetime]) -> timedelta:
    """The configured interval, or the photos' own if that is longer, as on cron. `times` are newest first."""
    steps = [(later - earlier).total_seconds() for later, earlier in pairwise(times)]
    return max(snapshot.setup.schedule.interval, min(timedelta(seconds=median(steps or [0])), _LONGEST_INTERVAL))


def _bunch_advice(snapshot: Snapshot, bunch: Bunch, now: datetime) -> BunchAdvice:
    """The last day's advice, as it stands now after notes, a lack of photos, the soil probe and waterings."""
    if is_winter(snapshot, bunch.camera, now):
        return BunchAdvice(bunch.name, State.UNKNOWN, _IN_WINTER, Cause.RESTING)
    day = next((day for day in latest_days(snapshot, bunch, 2) if day.cause != Cause.BEFORE_DAWN), None)
    advice = BunchAdvice(bunch.name, State.UNKNOWN, "No dawn has been photographed yet.", Cause.BEFORE_DAWN)
    advice = BunchAdvice.of(bunch.name, day) if day else advice
    # A note counts at once, even if the camera was switched off before it was written.
    notes = snapshot.notes_for(bunch)
    season = [one for one in notes if one.kind in _SEASON_NOTES and one.time >= (advice.as_of or now - _RESTS_AT_MOST)]
    if season and season[-1].kind != NoteKind.NEW_SEASON:
        return BunchAdvice(bunch.name, State.UNKNOWN, f"Noted as {season[-1].kind}.", Cause.RESTING)
    if advice.cause == Cause.RESTING and not season:
        return advice
    new_season = season[-1].time if season else None
    if new_season:  # last season's verdict does not carry over
        advice = BunchAdvice(bunch.name, State.UNKNOWN, "No dawn of the new season has been read.", Cause.BEFORE_DAWN)
    seen = _last_usable(snapshot, bunch)
    if bunch in snapshot.live_bunches and (blind := _blindness(snapshot, bunch, now, seen, new_season)):
        if advice.ripe and _is_gone(snapshot, bunch, seen):
            return BunchAdvice(bunch.name, State.UNKNOWN, "The ripe bunch seems to have been picked.", Cause.RESTING)
        advice = BunchAdvice(bunch.name, State.UNKNOWN, blind, Cause.NO_DAWN, blind=blind)
    advice = _if_fresh(snapshot, bunch, advice, now, seen)
    if day and day.ripe and not new_season:
        advice = by_probe(snapshot, bunch, day, advice, now)
    if advice.state == State.UNKNOWN and _has_only_excluded_berries(snapshot, bunch):
        advice = replace(advice, reason=_ALL_EXCLUDED)
    thirst = _last_thirst(snapshot, bunch, now) if advice.state == State.UNKNOWN and not new_season else None
    dawn = thirst.dawn if thirst else advice.as_of or now - ADVICE_LASTS
    watered = _watered_since(snapshot, bunch, dawn, now)
    if thirst and not watered:
        how = "thirsty" if thirst.state == State.IRRIGATE else "getting thirsty"
        last_seen = f"It was last seen {how} on {thirst.date}, so look at the vine now."
        advice = replace(advice, reason=f"{advice.reason} {last_seen}", last_thirst=thirst.state)
    if watered or is_wetted(snapshot, bunch, advice, now):
        advice = after_watering(advice, is_noted=watered is not None)
    return replace(advice, measured=seen, watered=watered)


def _watered_since(snapshot: Snapshot, bunch: Bunch, dawn: datetime, now: datetime) -> datetime | None:
    """The time of the last watering that the dawn does not show yet. A timer's shots never take an alarm down."""
    since = dawn - timedelta(seconds=PREDAWN_S)  # a dawn cannot show the result of a watering during its own hours
    shots = routine_ids(snapshot, snapshot.zone_of(bunch))
    waterings = (note for note in snapshot.notes_for(bunch) if note.kind == NoteKind.WATERED and note.id not in shots)
    return max((note.time for note in waterings if since <= note.time <= now + _CLOCK_SLACK), default=None)


def _if_fresh(
    snapshot: Snapshot, bunch: Bunch, advice: BunchAdvice, now: datetime, seen: datetime | None
) -> BunchAdvice:
    """The advice with the time until which it holds, or `unknown` once its dawn or its last photo is too old."""
    if advice.as_of is None:
        return advice
    timezone, dawn_lasts = snapshot.timezone(bunch.camera), advice.as_of + ADVICE_LASTS
    # A dawn well ahead of the clock means that the clock, or the photos' dates, cannot be trusted.
    if not advice.as_of - _CLOCK_SLACK <= now <= dawn_lasts:
        reason = f"There is no current advice. On {advice.as_of.astimezone(timezone):%Y-%m-%d} {_PAST[advice.state]}."
        return BunchAdvice(bunch.name, State.UNKNOWN, reason, Cause.NO_DAWN)
    if advice.state == State.UNKNOWN:
        return advice
    seen = seen or advice.as_of
    times = [row["time"] for row in islice(readings_of(snapshot, bunch, newest_first=True), SPACING_FROM_PHOTOS)]
    fresh_until = seen + FRESH_FOR_PHOTOS * usual_interval(snapshot, times)
    # Thirst does not pass by itself, so it holds for longer than all being well.
    holds_until = max(fresh_until, seen + snapshot.setup.blind_after) if advice.state in THIRSTY else fresh_until
    doubt = f"The last usable photo was taken {(now - seen) / timedelta(hours=1):.0f} hours ago."
    if now > holds_until:
        reason = f"{doubt} Until then {_PAST[advice.state]}, but that may no longer hold. Look at the vine."
        return BunchAdvice(bunch.name, State.UNKNOWN, reason, Cause.NO_DAWN)
    reason = f"{advice.reason} This may be out of date. {doubt}" if now > fresh_until else advice.reason
    return replace(advice, reason=reason, valid_until=min(holds_until, dawn_lasts), out_of_date=now > fresh_until)


def _last_usable(snapshot: Snapshot, bunch: Bunch) -> datetime | None:
    """The time of the last usable photo that the days rest on. So a failing update makes the advice stale too."""
    chain = find_chain(snapshot.session, Chain(RecordPart.DAYS, bunch.camera, bunch.name))
    end = chain.through + timedelta(seconds=1) if chain and chain.through else BEGINNING
    rows = readings_of(snapshot, bunch, end=end, newest_first=True)
    return next((row["time"] for row in rows if row["quality"] == OK), None)


def _last_thirst(snapshot: Snapshot, bunch: Bunch, now: datetime) -> Day | None:
    """The last day that could be judged, if the vine was thirsty on it."""
    for day in latest_days(snapshot, bunch, _THIRST_REMEMBERED_DAYS):
        if day.state != State.UNKNOWN or day.cause in (Cause.RESTING, Cause.ASK_VERAISON):
            return day if day.state in THIRSTY and (now - day.dawn).days < _THIRST_REMEMBERED_DAYS else None
    return None


def _is_gone(snapshot: Snapshot, bunch: Bunch, seen: datetime | None) -> bool:
    """Whether a good photo has shown no bunch since it was last seen."""
    return seen is not None and any(row["quality"] in _NO_BUNCH_IN_VIEW for row in readings_of(snapshot, bunch, seen))


def _has_only_excluded_berries(snapshot: Snapshot, bunch: Bunch) -> bool:
    """Whether the newest photo shows sound berries of the bunch, all of which the grower has excluded for good."""
    if not (excluded := snapshot.excluded_berries(bunch.camera)):
        return False
    newest = [row["photo_id"] for row in islice(readings_of(snapshot, bunch, newest_first=True), 1)]
    outlines = outlines_in(snapshot, bunch.camera, newest, bunch=bunch.name)
    numbers = set(outlines.number[outlines.measured_ok].tolist())
    return bool(numbers) and numbers <= excluded


def _blindness(
    snapshot: Snapshot, bunch: Bunch, now: datetime, seen: datetime | None, new_season: datetime | None
) -> str:
    """Why the berries have long gone unmeasured, and what to do. Empty if they have not."""
    watched, timezone = snapshot.watched(snapshot.zone_of(bunch)), snapshot.timezone(bunch.camera)
    # The wait starts with the daemon, so that old imported photos raise nothing at its first run.
    since = max(seen or BEGINNING, watched.watched_since if watched else now, new_season or BEGINNING)
    if now - since <= snapshot.setup.blind_after:
        return ""
    if since == new_season:
        return (
            f"No berry has been measured since the new season began on {since.astimezone(timezone):%-d %B %Y}. "
            "Aim the camera at a bunch once the berries have set."
        )
    latest = next(readings_of(snapshot, bunch, since + timedelta(seconds=1), newest_first=True), None)
    what = f"The latest photo is marked '{latest['quality']}'" if latest else "No photo has come"
    return (
        f"No berry has been measured since {(seen or since).astimezone(timezone):%-d %B %Y, %H:%M}. {what}. "
        "Check the camera, lens, lamp and leaves. If the bunch is gone, say so with `vinepulse note picked`."
    )

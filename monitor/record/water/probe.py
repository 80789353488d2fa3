"""What a soil probe adds to the advice from reading to reading: all of it once the bunch ripens, and unnoted water."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from monitor.irrigation.cycle import PREDAWN_S
from monitor.irrigation.day import Day
from monitor.irrigation.soil import judge_soil, with_shrivel
from monitor.irrigation.thresholds import Proposal
from monitor.irrigation.verdict import Cause, State, Verdict
from monitor.irrigation.zones import BunchAdvice
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.sensors import probe_of
from monitor.record.water.timers import extra_waterings, shots_of
from monitor.record.water.waterings import proposal_for
from monitor.sensor_quality import fresh_until_s

_DAY = timedelta(days=1)
_WITHOUT_PHOTOS = 14 * _DAY  # chosen: after that the bunch may have been picked


def how_to_accept(proposal: Proposal) -> str:
    return f"{proposal} To have the probe advise at that threshold after veraison, use `vinepulse note calibrated`."


def by_probe(snapshot: Snapshot, bunch: Bunch, day: Day, advice: BunchAdvice, now: datetime) -> BunchAdvice:
    """The advice for a ripe bunch, by its probe. `day` is the last one read, and `advice` is by the photos alone."""
    if not -_DAY < now - day.dawn < _WITHOUT_PHOTOS:
        return advice
    zone, probe = snapshot.zone_of(bunch), probe_of(snapshot, bunch, now - 3 * _DAY, now + timedelta(seconds=1))
    dawn = day.dawn + max((now - day.dawn) // _DAY, 0) * _DAY
    waterings_s = [note.time.timestamp() for note in extra_waterings(snapshot, zone)]
    verdict = judge_soil(probe, now.timestamp(), dawn.timestamp(), waterings_s)
    if verdict is None or probe.threshold is None:
        proposal = proposal_for(snapshot, zone) if probe.levels(now.timestamp()) else None
        return replace(advice, reason=f"{advice.reason} {how_to_accept(proposal)}") if proposal else advice
    if advice.cause == Cause.SHRIVEL and with_shrivel(Verdict(day.state, day.reason, day.cause), verdict) != verdict:
        return replace(advice, reason=f"{advice.reason} {verdict.reason}")
    fresh_until = None
    if verdict.state != State.UNKNOWN:
        fresh_until = datetime.fromtimestamp(fresh_until_s(probe.readings[probe.threshold.quantity]), UTC)
    by_soil = BunchAdvice(bunch.name, **vars(verdict), as_of=dawn, blind=advice.blind, valid_until=fresh_until)
    return replace(by_soil, ripe=True, dose=day.dose if dawn == day.dawn else None)


def is_wetted(snapshot: Snapshot, bunch: Bunch, advice: BunchAdvice, now: datetime) -> bool:
    """Whether water has reached the probe since the dawn that called for it."""
    if advice.state != State.IRRIGATE or advice.cause == Cause.DEEP_DIP or advice.as_of is None:
        return False
    if shots_of(snapshot, snapshot.zone_of(bunch), advice.as_of - timedelta(seconds=PREDAWN_S), now):
        return False  # a timer's shot wets the probe too, and is no answer to thirst
    probe = probe_of(snapshot, bunch, advice.as_of - 3 * _DAY, now + timedelta(seconds=1))
    return probe.is_wetted(advice.as_of.timestamp() - PREDAWN_S, now.timestamp())

"""Keeps InfluxDB in step with the record, a UTC day at a time.

An overwrite cannot take a field away. What no longer holds is deleted where the server allows it, and otherwise named
in the point's `withdrawn` field.
"""

import hashlib
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path

from monitor.clock import EARLIEST_BELIEVABLE
from monitor.config.influx import InfluxSettings
from monitor.config.settings import Config
from monitor.irrigation.verdict import State
from monitor.irrigation.zones import Alert
from monitor.publish.influx_points import StoredDay, bounds_of, level_of
from monitor.publish.influx_schema import HISTORY, LEVELS, Fields, Origin, Sample, line_of
from monitor.publish.influx_server import Server, connect
from monitor.publish.messages import OutageError
from monitor.publish.sinks import DeliveryRound
from monitor.record.berries.advice import advice_now
from monitor.record.health.problems import REJECTION, problems_now, report_problem
from monitor.record.snapshot import reading
from monitor.store import influx_cursor as cursor
from monitor.store.identity import recall, signing_in
from monitor.store.influx_cursor import HeldPoints, PointKey
from monitor.store.room import free_bytes

DAEMON_TURN_S = 300  # of catching up at a time, so that new photos and alerts do not wait
_SIGNS_LOOKED_BACK = timedelta(days=1)  # before the last delivery, since a twin's clock may be behind


@dataclass(frozen=True)
class InfluxSink:
    settings: InfluxSettings
    site: str
    name = "InfluxDB"
    carries_alerts = False

    def check(self, now: datetime) -> str:
        with connect(self.settings) as server:
            server.prove(line_of(*Origin(self.site, "doctor").sample("delivery", now, {})))
        return "took a test point"

    def send_unrecorded(self, config: Config, folder: Path, alert: Alert) -> None:
        """Says that nothing can be stored, and withdraws each zone's advice. It writes nothing on the rig."""
        now = alert.time
        origin = Origin(self.site, cursor.last_rig_in(folder) or recall(folder, now).id)
        health = {"problems": 1, "summary": alert.reason, "disk_free_gb": free_bytes(folder) / 1e9}
        advice = {"state": State.UNKNOWN, "level": LEVELS.index(State.UNKNOWN), "reason": alert.reason}
        samples = [origin.sample("advice", now, advice | {"zone": zone}) for zone in config.live_zone_names]
        with connect(self.settings) as server:
            server.prove(line_of(*origin.sample("health", now, health)))
            server.write({key: line_of(key, fields) for key, fields in samples})

    def deliver(self, round_: DeliveryRound) -> list[str]:
        store, now, settings = round_.store, round_.now, self.settings
        if now < EARLIEST_BELIEVABLE:
            raise OutageError("Nothing is sent until this machine's clock is set.")
        with store.lock("influxdb", wait=round_.by_hand), connect(settings) as server:
            with reading(store) as snapshot:
                shaping = (self.site, snapshot.presentation_state(), HISTORY)
            context = hashlib.sha256(repr(shaping).encode()).hexdigest()
            destination = f"{settings.url} {settings.org} {settings.bucket}"
            with signing_in(store, now) as rig:
                before = cursor.last_delivery(store)
                server.prove(line_of(*Origin(self.site, rig.id).sample("delivery", now, {})))
                signs = server.signs(rig, (before or now) - _SIGNS_LOOKED_BACK)
                rig.part_from_twins(signs)
            cursor.open_link(store, destination, context, retry_rejected=round_.by_hand)
            origin = Origin(self.site, rig.id)
            lost = before is not None and (
                server.read(rig.id, ["delivery"], before, before) == {}
                or any(twin.last_run > before for twin in rig.twins_among(signs))  # it may have deleted some
            )
            delivery = origin.sample("delivery", now, vars(rig) | {"waiting_days": len(cursor.waiting_days(store))})
            refused = server.write({key: line_of(key, fields) for key, fields in (delivery, *_present(round_, origin))})
            cursor.note_delivery(store, now, server_lost_points=lost)
            remarks = [f"The rig's present state was rejected: {reason}" for reason in set(refused.values())]
            return remarks + self._catch_up(round_, server, origin)

    def _catch_up(self, round_: DeliveryRound, server: Server, origin: Origin) -> list[str]:
        turn_ends, days = time.monotonic() + DAEMON_TURN_S, cursor.waiting_days(round_.store)
        remarks, refusals = [], []
        for done, (day, revision) in enumerate(days.items()):
            if not round_.by_hand and time.monotonic() > turn_ends:
                remarks.append(f"Still catching up: {len(days) - done} days are waiting.")
                break
            refusals += _send_day(round_, server, origin, day, revision)
        count, latest, reason = cursor.rejections(round_.store)
        problem = (
            f"InfluxDB rejected {count} points, the latest of {latest}: '{reason}'. They are set aside, and the rest "
            "is delivered. Remove the cause on the server, then run `vinepulse publish`."
        )
        report_problem(round_.store, round_.now, REJECTION, self.name, problem if count else None)
        if expired := sum(map(_is_expired, refusals)):
            remarks.append(
                f"{expired} points are older than the server keeps. To have them there, lengthen its retention and "
                "run `vinepulse publish --all`."
            )
        if len(refusals) > expired:
            remarks.append(problem)
        return remarks


def _present(round_: DeliveryRound, origin: Origin) -> Iterator[Sample]:
    """The points that are true of this moment: each zone's advice, and the rig's health."""
    now = round_.now
    with reading(round_.store) as snapshot:
        advices = advice_now(snapshot, now) if round_.config.live_cameras else []
        problems = problems_now(snapshot, now)
    for advice in advices:
        yield origin.sample("advice", now, vars(advice) | {"level": level_of(advice.state, advice.bunches[0].cause)})
        problems += [f"I cannot see the berries of {one.bunch}." for one in advice.bunches if one.blind]
    if not round_.by_hand:
        health = {"problems": len(problems), "summary": " ".join(problems) or "None known."}
        yield origin.sample("health", now, health | {"disk_free_gb": free_bytes(round_.store.folder) / 1e9})


def _send_day(round_: DeliveryRound, server: Server, origin: Origin, day: date, revision: int) -> list[str]:
    """Brings one day on the server in step with the record. Returns the reason for each point that it refused.

    `held` is what the server has: for each point, a checksum of the line that was sent, and the names of its fields.
    """
    with reading(round_.store) as snapshot:
        wanted = StoredDay(snapshot, origin, day).points()
    held, doubted = cursor.load_holding(round_.store, day)
    if doubted:
        held = _rechecked(held, server.read(origin.rig, HISTORY, *bounds_of(day)), wanted)
    for key, fields in wanted.items():
        crc, names = held.get(key, (None, frozenset()))
        held[key] = crc, names.union(fields)
    cursor.save_holding(round_.store, day, held, None, [])  # first, so that a round that breaks off strands no point

    outdated = [key for key, (_, names) in held.items() if names.difference(wanted.get(key, ()))]
    for measurement in {key.measurement for key in outdated}:
        times_ns = [key.time_ns for key in outdated if key.measurement == measurement]
        if server.delete(origin.rig, measurement, first := min(times_ns), last := max(times_ns)):
            swept = {key for key in held if key.measurement == measurement and first <= key.time_ns <= last}
            held = {key: held[key] for key in held.keys() - swept}
            held |= {key: (None, frozenset(wanted[key])) for key in swept & wanted.keys()}

    lines = {key: line_of(key, wanted.get(key, {}), names) for key, (_, names) in held.items()}
    crcs = {key: zlib.crc32(line.encode(errors="replace")) for key, line in lines.items()}
    refused = server.write({key: line for key, line in lines.items() if crcs[key] != held[key][0]})
    rejected = {key: reason for key, reason in refused.items() if not _is_expired(reason)}
    held = {key: (None if key in rejected else crcs[key], held[key][1]) for key in sorted(held)}
    cursor.save_holding(round_.store, day, held, revision, list(rejected.values()))
    return list(refused.values())


def _rechecked(held: HeldPoints, found: HeldPoints | None, wanted: dict[PointKey, Fields]) -> HeldPoints:
    """What the server really holds, from the points that were `found` there.

    Points of moments that the record knows nothing of are left alone, since after a restore they are the only copy.
    """
    if found is None:
        return {key: (None, names) for key, (_, names) in held.items()}
    known = {(key.measurement, key.time_ns, dict(key.tags).get("camera")) for key in wanted}
    return {
        key: point
        for key, point in found.items()
        if key in held or known & {(kind, key.time_ns, dict(key.tags).get("camera")) for kind in (key[0], "photo")}
    }


def _is_expired(reason: str) -> bool:
    return "retention" in reason.lower()

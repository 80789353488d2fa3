"""Each zone's advice on MQTT, for a controller or Home Assistant.

Stale advice must not look current. So the broker is told to drop a retained state that is not renewed, the state
says until when it holds, and a last will marks the rig offline. MQTT 3.1.1 cannot drop a message, so there the state
is not retained.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion

from drivers.mqtt_client import TIMEOUT_S, new_client, staying_connected
from monitor.clock import Clock
from monitor.config.advice import MqttSettings
from monitor.config.settings import Config
from monitor.irrigation.verdict import State
from monitor.irrigation.zones import ZoneAdvice
from monitor.publish.alerts import send_waiting_alerts
from monitor.publish.deadline import within_deadline
from monitor.publish.home_assistant import NUMBERS, Json, rig_entities, zone_entities
from monitor.publish.messages import Message, OutageError
from monitor.publish.mqtt_connection import NO_ANSWER, Connection
from monitor.publish.mqtt_topics import BrokerSign, TopicClaim, memory_of, reason_for_moving, root_topic
from monitor.publish.sinks import DeliveryRound
from monitor.record.berries.advice import advice_now
from monitor.record.health.problems import NOTHING_STORED, TOPICS, problems_now, report_problem
from monitor.record.snapshot import reading
from monitor.record.water.requests import Request, claim_request, request_to_repeat, waiting_requests
from monitor.record.water.summary import published_numbers
from monitor.store.database import Store
from monitor.store.identity import recall, signing_in

_DISCOVERY_LASTS = timedelta(days=30)  # so that a zone that was removed goes away by itself
_EXPIRY_SLACK = timedelta(seconds=2)  # a broker counts in whole seconds
_MISSED_CYCLES = 3  # after which a state that was not renewed expires
_CURSOR = "mqtt"
_Result = TypeVar("_Result")


def _plain(number: float) -> float:
    """A whole number as an int, since some controllers read 20 but not 20.0."""
    return int(number) if number.is_integer() else number


@contextmanager
def last_will(settings: MqttSettings, root: str, is_still_used: Callable[[], bool]) -> Iterator[None]:
    """While this lasts, the broker marks the rig offline if it dies.

    So does a clean end, unless the rig has left these topics to another.
    """
    topic, broker = f"{root}/availability", settings.broker()
    client = new_client(broker)
    client.will_set(topic, "offline", qos=1, retain=True)
    with staying_connected(client, broker, lambda: client.publish(topic, "online", qos=1, retain=True)):
        try:
            yield
        finally:
            with suppress(RuntimeError):  # not connected
                if is_still_used():
                    client.publish(topic, "offline", qos=1, retain=True).wait_for_publish(TIMEOUT_S)


@dataclass(frozen=True)
class MqttSink:
    settings: MqttSettings
    site: str  # as configured
    name = "MQTT"
    carries_alerts = True

    def check(self, now: datetime) -> str:
        speaks_5 = within_deadline(_CURSOR, lambda: self._connected(self.site, lambda to: to.can_expire))
        return "accepted a connection" + ("" if speaks_5 else " by MQTT 3.1.1 only, so states are not retained")

    def send_unrecorded(self, config: Config, folder: Path, now: datetime, message: Message | None = None) -> None:
        """Says that nothing can be stored, and withdraws each zone's advice. It needs no database.

        Like any state this expires, so repeat it each round. Give the `message` only when it is due as an alert.
        """
        zones = config.live_zone_names
        reason = message.alert.reason if message else NOTHING_STORED
        advices = [ZoneAdvice(zone, State.UNKNOWN, reason, as_of=None, bunches=()) for zone in zones]
        renewed_within = _MISSED_CYCLES * config.schedule.interval

        def send(to: _Publisher) -> None:
            to.send_advice(advices, now, renewed_within)
            to.send_numbers({zone: dict.fromkeys(NUMBERS) for zone in zones}, [reason], renewed_within)
            if message:
                to.send_alert(message)

        def choose_site(broker: Connection) -> str:
            return TopicClaim(broker, recall(folder, now), self.settings, self.site, set(zones)).choose_site()

        within_deadline(_CURSOR, lambda: self._connected(self._connected(self.site, choose_site), send))

    def claim_topics(
        self, store: Store, now: datetime, zones: Iterable[str], problems: Sequence[str]
    ) -> list[BrokerSign]:
        """Settles which topics are this rig's. Returns the signs of the other rigs that publish under its site."""
        with reading(store) as snapshot:
            cameras, interval = sorted(snapshot.setup.live_cameras), snapshot.setup.schedule.interval

        def claim(broker: Connection) -> list[BrokerSign]:
            with signing_in(store, now, sign_lasts=interval) as rig:
                neighbours = TopicClaim(broker, rig, self.settings, self.site, set(zones)).leave_sign(problems)
                rig.topics.first_cameras = rig.topics.first_cameras or cameras
            report_problem(store, now, TOPICS, self.name, reason_for_moving(self.settings, rig.topics))
            return neighbours

        return within_deadline(_CURSOR, lambda: self._connected(self.site, claim))

    def take_over(self, store: Store, now: datetime) -> None:
        """Frees the configured topics of another rig's claim, so that the next delivery goes back to them."""
        with reading(store) as snapshot:
            zones = set(snapshot.zones)

        def take(broker: Connection) -> None:
            with signing_in(store, now) as rig:
                TopicClaim(broker, rig, self.settings, self.site, zones).take_over()

        within_deadline(_CURSOR, lambda: self._connected(self.site, take))

    def repeat_request(self, store: Store, zone: str, clock: Clock) -> None:
        """Sends the zone's open request again, for a controller that asks whether it has missed one."""

        def repeat(to: _Publisher) -> None:
            if request := request_to_repeat(store, zone, clock.now()):
                to.send_request(request, clock.now())

        within_deadline(_CURSOR, lambda: self._connected(self._site_in_use(store, clock.now()), repeat))

    def deliver(self, round_: DeliveryRound) -> list[str]:
        with reading(round_.store) as snapshot:
            advices = advice_now(snapshot, round_.now)
            numbers = {advice.zone: published_numbers(snapshot, advice, round_.now) for advice in advices}
            problems, requests = problems_now(snapshot, round_.now), waiting_requests(snapshot, round_.now)
        now, renewed_within = round_.now.astimezone(round_.timezone), _MISSED_CYCLES * round_.config.schedule.interval

        def send(to: _Publisher) -> None:
            to.send_advice(advices, now, renewed_within)  # first, which proves the connection before a request is spent
            for request in requests:
                if claim_request(round_.store, request, round_.current_time):
                    to.send_request(request, round_.current_time)
            # The site has one topic for problems, where a sound rig must not hide those of another.
            theirs = [one for sign in neighbours if now - sign.last_run < renewed_within for one in sign.problems]
            to.send_numbers(numbers, [*problems, *theirs], renewed_within)

        def send_alert(message: Message) -> None:
            self._connected(self._site_in_use(round_.store, now), lambda to: to.send_alert(message))

        try:
            neighbours = self.claim_topics(round_.store, round_.now, numbers.keys(), problems)
            within_deadline(_CURSOR, lambda: self._connected(self._site_in_use(round_.store, now), send))
        finally:  # if alerts wait too, theirs is the failure to report
            send_waiting_alerts(round_, self.name, _CURSOR, send_alert)
        return []

    def _site_in_use(self, store: Store, now: datetime) -> str:
        return memory_of(recall(store.folder, now), self.settings, self.site).site

    def _connected(self, site: str, job: Callable[["_Publisher"], _Result]) -> _Result:
        """Runs `job` on a new connection: by MQTT 5, or else by 3.1.1."""
        broker = self.settings.broker()
        for protocol in (MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311):
            publisher = _Publisher(new_client(broker, protocol), self.settings, site)
            try:
                if publisher.connect(broker):
                    return job(publisher)
            finally:
                publisher.client.disconnect()
        raise OutageError(NO_ANSWER)


class _Publisher(Connection):
    """Writes the topics under one site's name."""

    def __init__(self, client: Client, settings: MqttSettings, site: str) -> None:
        super().__init__(client)
        self.settings, self.site = settings, site

    def send_advice(self, advices: Sequence[ZoneAdvice], now: datetime, renewed_within: timedelta) -> None:
        for advice in advices:
            topic = self._zone_topic(advice.zone)
            valid_until = now + renewed_within
            if advice.valid_until and advice.state != State.UNKNOWN:
                valid_until = min(valid_until, advice.valid_until)
            details = {
                "zone": advice.zone,
                "state": advice.state,
                "reason": advice.reason,
                "as_of": advice.as_of and advice.as_of.isoformat(timespec="seconds"),
                "valid_until": valid_until.isoformat(timespec="seconds"),
            }
            self._announce(zone_entities(self.site, self._root, advice.zone, topic, renewed_within))
            self._publish(f"{topic}/advice", json.dumps(details), valid_until - now, harmless_if_old=True)
            self._publish(f"{topic}/state", advice.state, valid_until - now)
        self._publish(f"{self._root}/availability", "online", renewed_within)

    def send_alert(self, message: Message) -> None:
        alert = message.alert
        details = {"time": alert.time.isoformat(), "zone": alert.zone, "kind": alert.kind, "reason": alert.reason}
        self._publish(f"{self._root}/alerts", json.dumps(details | {"title": message.title}))

    def send_numbers(self, numbers: Mapping[str, Json], problems: Sequence[str], renewed_within: timedelta) -> None:
        for zone, own in numbers.items():
            text = json.dumps(own, default=lambda time: time.isoformat(timespec="seconds"))
            self._publish(f"{self._zone_topic(zone)}/numbers", text, renewed_within)
        self._announce(rig_entities(self.site, self._root, renewed_within))
        self._publish(
            f"{self._root}/problems", json.dumps({"count": len(problems), "problems": problems}), renewed_within
        )

    def send_request(self, request: Request, now: datetime) -> None:
        """Sends a request for water.

        Never retained. A broker that cannot drop an expired one is not asked to keep it for an absent controller.
        """
        details = {"id": request.id, "minutes": _plain(request.minutes), "expires": request.expires.isoformat()}
        if (left := request.expires - now) > _EXPIRY_SLACK:
            topic, expiry = f"{self._zone_topic(request.zone)}/request", self._expiry(left - _EXPIRY_SLACK)
            self._send(topic, json.dumps(details), qos=2 if self.can_expire else 0, retain=False, expiry=expiry)

    @property
    def _root(self) -> str:
        return root_topic(self.settings, self.site)

    def _zone_topic(self, zone: str) -> str:
        return f"{self._root}/zones/{quote(zone, safe='')}"

    def _announce(self, entities: Iterable[tuple[str, Json]]) -> None:
        for topic, description in entities if self.settings.discovery else ():
            announcement = f"{self.settings.discovery_prefix}/{topic}"
            self._publish(announcement, json.dumps(description), _DISCOVERY_LASTS, harmless_if_old=True)

    def _publish(self, topic: str, text: str, lasts: timedelta | None = None, *, harmless_if_old: bool = False) -> None:
        """With `lasts` it is retained for that long. Where that would be for ever, only if it is harmless."""
        expiry = None if lasts is None else self._expiry(lasts)
        self._send(topic, text, qos=1, retain=expiry is not None or harmless_if_old, expiry=expiry)

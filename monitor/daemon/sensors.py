"""Listens to the sensors of the air and the soil on the MQTT broker, and stores what they read."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from paho.mqtt.client import MQTTMessage

from drivers.mqtt_client import new_client, staying_connected
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.config.water import SensorSource, SoilSettings
from monitor.errors import InputError, VinepulseError
from monitor.record.water.sensors import EVERY_ZONE, record_reading, repeat_reading
from monitor.sensor_messages import value_at, values_in
from monitor.sensor_quality import Quantity
from monitor.store.database import Store

log = logging.getLogger(__name__)

_TICK_S = 1.0
_READING_EVERY = timedelta(minutes=10)
_BURST = timedelta(seconds=30)  # Zigbee2MQTT sends its whole state as each value arrives, so the first one is stale
_PAIRED_WITHIN = timedelta(hours=1)  # a temperature and a humidity that come apart
_REPEATED_EVERY = timedelta(hours=1)  # the last reading of a live probe that sends only changes
_ONLINE = re.compile(rb'\s*(?:online|true|1)\s*|\{.*"state"\s*:\s*"online".*', re.IGNORECASE | re.DOTALL)


@dataclass
class Availability:
    """Whether a probe that sends only changes is alive."""

    own_topics: tuple[str, ...] = ()
    bridge_topics: tuple[str, ...] = ()  # a bridge that has died leaves its devices marked as online
    said: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, soil: SoilSettings) -> "Availability":
        """The configured topic, or by default those on which Zigbee2MQTT and ESPHome say so."""
        topic = soil.topic or ""
        esphome = re.fullmatch(r"(.+)/sensor/[^/]+/state", topic)
        usual = f"{esphome[1]}/status" if esphome else f"{topic}/availability"
        return cls((soil.availability_topic or usual,), (f"{topic.partition('/')[0]}/bridge/state",))

    @property
    def topics(self) -> tuple[str, ...]:
        return (*self.own_topics, *self.bridge_topics)

    @property
    def is_online(self) -> bool:
        return all(self.said.values()) and any(topic in self.said for topic in self.own_topics)


@dataclass
class Recorder:
    """Stores one sensor's latest reading, at most every ten minutes."""

    store: Store
    zone: str
    sources: list[SensorSource]
    availability: Availability = field(default_factory=Availability)
    _latest: dict[Quantity, tuple[datetime, float]] = field(default_factory=dict)
    _retained: dict[Quantity, float] = field(default_factory=dict)
    _row_time: datetime | None = None
    _row: dict[Quantity, float] = field(default_factory=dict)
    _waiting: bool = False  # a reading has come since the last row
    _failing: bool = False  # its last message held no reading
    _has_unit: bool = False  # the last reading's unit was stated, and not assumed
    _complaints: set[str] = field(default_factory=set)

    @property
    def topics(self) -> set[str]:
        return {*(source.topic for source in self.sources), *self.availability.topics}

    def hear(self, topic: str, payload: bytes, retained: bool, now: datetime) -> None:
        if topic in self.availability.topics:
            self.availability.said[topic] = bool(_ONLINE.fullmatch(payload))
        sources = [source for source in self.sources if source.topic == topic]
        values = {one.quantity: value for one in sources if (value := self._read(one, payload)) is not None}
        if sources:
            self._failing = not values
            self._retained = values if retained else {}  # of unknown age, unless the probe is known to be alive
        if values and not retained:
            self._take(values, now)

    def tick(self, now: datetime) -> None:
        """Writes a reading that has waited its turn, or repeats the last one of a probe that is alive."""
        if self._waiting and self._row_time and self._is_row_older(_READING_EVERY, now):
            self._write(min(now, self._row_time + _READING_EVERY))
        if not all(self.availability.said.values()):
            self._retained = {}  # by the time that it is back, this will be old
        if not self.availability.is_online or self._failing:
            return
        if self._retained:
            self._take(self._retained, now)
            self._retained = {}
        elif self._is_row_older(_REPEATED_EVERY, now):
            self._row_time, self._row = now, {}
            with self._logging_failure():
                repeat_reading(self.store, self.zone, now, self.sources[0].quantity)

    def finish(self, now: datetime) -> None:
        if self._waiting:
            self._write(now)

    def _read(self, source: SensorSource, payload: bytes) -> float | None:
        values = values_in(payload)
        value = value_at(values, source.key, source.may_be_bare)
        try:
            if value is None:
                keys = ", ".join(one.key for one in values[:20] if one.key) or "none"
                raise InputError(f"it has no number under '{source.key}'. The keys of its numbers are: {keys}")
            self._has_unit = value.unit(source.quantity, source.topic, source.unit) is not None
            return value.converted(source.quantity, source.topic, source.unit)
        except InputError as error:
            if source.quantity not in self._complaints:
                self._complaints.add(source.quantity)
                log.warning("A message on %s gives no %s: %s.", source.topic, source.quantity, error)
            return None

    def _take(self, values: dict[Quantity, float], now: datetime) -> None:
        self._latest |= {quantity: (now, value) for quantity, value in values.items()}
        if self._is_row_older(_READING_EVERY, now):
            self._write(now)
        elif self._row_time and not self._is_row_older(_BURST, now):
            self._write(self._row_time)
        else:
            self._waiting = True

    def _is_row_older(self, age: timedelta, now: datetime) -> bool:
        return self._row_time is None or abs(now - self._row_time) >= age

    def _write(self, time: datetime) -> None:
        row = {one: value for one, (heard, value) in self._latest.items() if abs(time - heard) <= _PAIRED_WITHIN}
        if not row or (time, row) == (self._row_time, self._row):
            self._waiting = False
            return
        self._row_time, self._row, self._waiting = time, {}, True  # so it is tried again if it fails
        with self._logging_failure():
            record_reading(self.store, self.zone, time, row, self.sources[0].sign, has_unit=self._has_unit)
            self._row, self._waiting = row, False

    @contextmanager
    def _logging_failure(self) -> Iterator[None]:
        try:
            yield
        except VinepulseError as error:
            log.warning("A sensor's reading was not recorded. %s", error)


def recorders_of(store: Store, config: Config) -> list[Recorder]:
    recorders = []
    for sensor in config.live_sensors:
        availability = Availability.of(sensor.settings) if isinstance(sensor.settings, SoilSettings) else Availability()
        recorders.append(Recorder(store, sensor.zone or EVERY_ZONE, sensor.sources, availability))
    return recorders


@contextmanager
def recording_sensors(store: Store, config: Config, clock: Clock) -> Iterator[None]:
    if not (config.mqtt and (recorders := recorders_of(store, config))):
        yield
        return
    broker = config.mqtt.broker()
    lock, ending = threading.Lock(), threading.Event()
    topics = [(topic, 0) for topic in sorted({topic for recorder in recorders for topic in recorder.topics})]

    def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
        with lock:
            for recorder in recorders:
                recorder.hear(message.topic, bytes(message.payload), message.retain, clock.now())

    def on_disconnect(*_: object) -> None:
        with lock:
            for recorder in recorders:
                recorder.availability.said.clear()  # a change could now go unheard

    def keep_time() -> None:
        while not ending.wait(_TICK_S):
            with lock:
                for recorder in recorders:
                    recorder.tick(clock.now())

    client, timekeeper = new_client(broker), threading.Thread(target=keep_time, name="sensors", daemon=True)
    client.on_message, client.on_disconnect = on_message, on_disconnect
    timekeeper.start()
    try:
        with staying_connected(client, broker, lambda: client.subscribe(topics)):
            yield
    finally:
        ending.set()
        timekeeper.join()
        for recorder in recorders:
            recorder.finish(clock.now())

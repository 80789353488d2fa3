"""Air temperature and humidity, and soil water, from sensors that publish on MQTT."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from paho.mqtt.client import MQTTMessage

from drivers.mqtt_client import new_client, staying_connected
from drivers.settings import Broker

log = logging.getLogger(__name__)

_MAX_PAYLOAD_BYTES = 65_536
_PAIRS_WITHIN_S = 3600  # some sensors publish only on a change


@dataclass(frozen=True)
class Air:
    temperature_c: float
    humidity_pct: float


class Climate(Protocol):
    def listening(self, on_air: Callable[[Air], None]) -> AbstractContextManager[None]:
        """Calls `on_air`, from another thread, with each new reading."""


@dataclass(frozen=True)
class MqttClimate:
    """A message is a bare number, or JSON in which a key such as `AM2301.Temperature` leads to one."""

    broker: Broker
    temperature_topic: str
    humidity_topic: str
    temperature_key: str = "temperature"
    humidity_key: str = "humidity"
    fahrenheit: bool = False

    @contextmanager
    def listening(self, on_air: Callable[[Air], None]) -> Iterator[None]:
        latest: dict[str, tuple[float, float]] = {}  # value, and when it came
        complained = False

        def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
            nonlocal complained
            if message.retain:  # of unknown age
                return
            values = self._values_in(message)
            if not values and not complained:
                keys = f"'{self.temperature_key}' or '{self.humidity_key}'"
                log.warning("A message on %s holds no plausible %s. Check its `climate`.", message.topic, keys)
                complained = True
            now = time.monotonic()
            latest.update({name: (value, now) for name, value in values.items()})
            if values and len(latest) == 2 and all(now - came <= _PAIRS_WITHIN_S for _, came in latest.values()):
                on_air(Air(**{name: value for name, (value, _) in latest.items()}))

        client = new_client(self.broker)
        topics = [(topic, 0) for topic in {self.temperature_topic, self.humidity_topic}]
        client.on_message = on_message
        with staying_connected(client, self.broker, lambda: client.subscribe(topics)):
            yield

    def _values_in(self, message: MQTTMessage) -> dict[str, float]:
        values = {}
        bare = self.temperature_topic != self.humidity_topic
        if message.topic == self.temperature_topic:
            degrees = _number(message.payload, self.temperature_key, bare)
            if -60 <= (celsius := (degrees - 32) / 1.8 if self.fahrenheit else degrees) <= 70:
                values["temperature_c"] = celsius
        if (
            message.topic == self.humidity_topic
            and 0 < (pct := _number(message.payload, self.humidity_key, bare)) <= 105
        ):
            values["humidity_pct"] = min(pct, 100)
        return values


@dataclass(frozen=True)
class MqttProbe:
    """A soil probe. A message is a bare number, or JSON in which the key leads to one."""

    broker: Broker
    topic: str
    key: str

    @contextmanager
    def listening(self, on_reading: Callable[[float], None]) -> Iterator[None]:
        complained = False

        def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
            nonlocal complained
            if not math.isfinite(value := _number(message.payload, self.key, bare=True)):
                if not complained:
                    log.warning("A message on %s holds no number under '%s'. Check `soil.key`.", self.topic, self.key)
                complained = True
            elif not message.retain:  # of unknown age
                on_reading(value)

        client = new_client(self.broker)
        client.on_message = on_message
        with staying_connected(client, self.broker, lambda: client.subscribe(self.topic)):
            yield


def _number(payload: bytes | bytearray, key: str, bare: bool) -> float:
    """NaN if there is none."""
    try:
        value = json.loads(payload[:_MAX_PAYLOAD_BYTES])
        if isinstance(value, dict) or not bare:
            for part in key.casefold().split("."):
                value = {name.casefold(): inner for name, inner in value.items()}[part]
        return float("nan") if isinstance(value, bool) else float(value)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        return float("nan")

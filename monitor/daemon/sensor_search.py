"""Listens to everything on a broker for a while, so that the grower can pick a sensor's value from what was heard."""

import threading
from dataclasses import dataclass, field

from paho.mqtt.client import MQTTMessage

from drivers.mqtt_client import new_client, staying_connected
from drivers.settings import Broker
from monitor.publish.messages import OutageError
from monitor.publish.mqtt_connection import NO_ANSWER, Connection
from monitor.sensor_messages import Value, values_in

MOST_TOPICS = 300
_MOST_VALUES = 100  # of one topic
_LONGEST_NAME = 500  # of a topic or a key, as in the configuration


@dataclass(frozen=True)
class HeardTopic:
    values: dict[str, Value]  # by key
    retained: bool  # so of unknown age


def require_reachable(broker: Broker) -> None:
    connection = Connection(new_client(broker))
    try:
        if not connection.connect(broker):
            raise OutageError(NO_ANSWER)
    finally:
        connection.client.disconnect()


@dataclass
class SensorSearch:
    """Collects the values on every topic. What it has heard stays until it is started on another broker."""

    heard: dict[str, HeardTopic] = field(default_factory=dict)  # by topic. Replaced whole, so any thread may read it
    _broker: Broker | None = None
    _listener: threading.Thread | None = None
    _ending: threading.Event = field(default_factory=threading.Event)
    _starting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_listening(self) -> bool:
        return self._listener is not None and self._listener.is_alive()

    def start(self, broker: Broker, own_prefix: str, lasts_s: float) -> None:
        def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
            if not _is_housekeeping(message.topic, own_prefix):
                self._note(message)

        def listen() -> None:
            client = new_client(broker)
            client.on_message = on_message
            with staying_connected(client, broker, lambda: client.subscribe("#")):
                self._ending.wait(lasts_s)

        with self._starting:
            self.stop()
            if broker != self._broker:
                self.heard, self._broker = {}, broker
            self._ending.clear()
            self._listener = threading.Thread(target=listen, name="sensor search", daemon=True)
            self._listener.start()

    def stop(self) -> None:
        self._ending.set()
        if self._listener:
            self._listener.join()

    def _note(self, message: MQTTMessage) -> None:
        """Adds a message's values to those of its topic, since each message may hold others."""
        values = {value.key: value for value in values_in(message.payload) if len(value.key) <= _LONGEST_NAME}
        before = self.heard.get(message.topic)
        if values and len(message.topic) <= _LONGEST_NAME and (before or len(self.heard) < MOST_TOPICS):
            values = dict(list(((before.values if before else {}) | values).items())[:_MOST_VALUES])
            self.heard = self.heard | {message.topic: HeardTopic(values, message.retain)}


def _is_housekeeping(topic: str, own_prefix: str) -> bool:
    """Whether it is a rig's own topic, Home Assistant's discovery, or a bridge's list of devices."""
    return topic.startswith(f"{own_prefix}/") or topic.endswith("/config") or "/bridge/" in topic

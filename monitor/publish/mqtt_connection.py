"""A short connection to the broker, on which every step is acknowledged or raises `DeliveryError`."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from drivers.mqtt_client import TIMEOUT_S
from drivers.settings import Broker
from monitor.publish.messages import DeliveryError, OutageError

NO_ANSWER = "The broker does not answer. Check its port, and whether it needs TLS."
_RETAINED_COME_WITHIN_S = 0.2  # of a subscription's acknowledgement. MQTT marks neither their end nor that none is kept


class _RefusalError(DeliveryError):
    pass


class Connection:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._answers: list[ReasonCode] = []

    @property
    def can_expire(self) -> bool:
        return self.client.protocol == MQTTProtocolVersion.MQTTv5

    def connect(self, broker: Broker) -> bool:
        """Connects. Returns False if the broker may not know this version of MQTT: some say so, some hang up."""
        client, answers = self.client, self._answers
        client.on_connect = client.on_publish = lambda _client, _data, _about, answer, _more: answers.append(answer)
        client.on_subscribe = lambda _client, _data, _about, each, _more: answers.append(each[0])
        client.on_unsubscribe = lambda *_: answers.append(ReasonCode(PacketTypes.UNSUBACK))
        try:
            client.connect(broker.host, broker.port)
        except (OSError, UnicodeError) as error:
            raise OutageError(
                f"The broker at {broker.host} cannot be reached: {error}. Check its address and port."
            ) from error
        return self._is_acknowledged()

    def read_retained(self, pattern: str) -> dict[str, bytes]:
        """The retained messages, by topic. Empty if this user may not read there."""
        found: dict[str, bytes] = {}
        self.client.on_message = lambda _client, _data, one: found.update({one.topic: bytes(one.payload)})
        with suppress(_RefusalError):
            self.client.subscribe(pattern, qos=0)
            self._await_answer()
            self._comes(lambda: bool(found), _RETAINED_COME_WITHIN_S)
            self.client.unsubscribe(pattern)  # its answer comes after the rest
            self._await_answer()
        return found

    def retain(self, topic: str, text: str) -> None:
        """Leaves a message for good, if this user may write there. An empty text removes it."""
        with suppress(_RefusalError):
            self._send(topic, text, qos=1, retain=True, expiry=None)

    def _expiry(self, lasts: timedelta) -> Properties | None:
        if not self.can_expire:
            return None
        expiry = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        expiry.MessageExpiryInterval = max(int(lasts.total_seconds()), 1)
        return expiry

    def _send(self, topic: str, text: str, qos: int, retain: bool, expiry: Properties | None) -> None:
        self.client.publish(topic, text, qos, retain, expiry)
        self._await_answer()

    def _await_answer(self) -> None:
        if not self._is_acknowledged():
            raise OutageError(NO_ANSWER)

    def _is_acknowledged(self) -> bool:
        if not self._comes(lambda: bool(self._answers), TIMEOUT_S):
            return False
        if (answer := self._answers.pop()).is_failure and answer != "Unsupported protocol version":
            raise _RefusalError(f"The broker refused: {answer}. Check the user, password and permissions.")
        return not answer.is_failure

    def _comes(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition():
            lost = self.client.loop(timeout=0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS
            if lost or time.monotonic() > deadline:
                break
        return condition()

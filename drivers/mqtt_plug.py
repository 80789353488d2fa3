"""A smart plug behind an MQTT broker, such as a Shelly, or one that runs Tasmota or joins Zigbee2MQTT."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from pydantic import Field

from drivers.devices import LightError
from drivers.mqtt_client import new_client
from drivers.settings import Broker, Switch

ASK_EVERY_S = 0.5
_SHELLY_COMMANDS = re.compile(r"/command/switch:\d+$")  # from Gen2 on
_SAME_STATE = {"true": "on", "false": "off"}


class MqttSwitch(Switch):
    driver: Literal["mqtt"]
    """A smart plug on the broker in `mqtt`."""
    command_topic: str = Field(pattern=r"^[^+#]+$")
    """Where it takes commands."""
    state_topic: str = Field(pattern=r"^[^+#]+$")
    """Where it must confirm within 5 s."""
    payload_on: str = "ON"
    """The command that switches it on."""
    payload_off: str = "OFF"
    """The command that switches it off."""
    state_key: str = "state"
    """The place of its state, if it reports in JSON."""

    def light(self, broker: Callable[[], Broker]) -> "MqttPlug":
        plug = MqttPlug(
            broker(), self.command_topic, self.state_topic, self.payload_on, self.payload_off, self.state_key
        )
        if not _SHELLY_COMMANDS.search(self.command_topic):
            return plug
        on, off = self.payload_on.lower(), self.payload_off.lower()
        return replace(plug, payload_on=on, payload_off=off, state_key="output", payload_ask="status_update")


@dataclass(frozen=True)
class MqttPlug:
    broker: Broker
    command_topic: str
    state_topic: str
    payload_on: str = "ON"
    payload_off: str = "OFF"
    state_key: str = "state"
    payload_ask: str | None = None  # makes a plug report that does not do so by itself
    timeout_s: float = 5.0

    def switch(self, on: bool) -> None:
        """Sends the command and waits for the plug's report.

        Commands are never retained: a plug that came back days later would obey an old one.
        """
        payload = self.payload_on if on else self.payload_off
        reports: list[MQTTMessage] = []
        client = new_client(self.broker)
        client.connect_timeout = self.timeout_s
        client.on_message = lambda _client, _data, message: reports.append(message)
        ask_at = time.monotonic()
        end = ask_at + self.timeout_s
        try:
            client.connect(self.broker.host, self.broker.port)
            client.subscribe(self.state_topic)  # the broker takes these in order, so the answer cannot be missed
            client.publish(self.command_topic, payload, qos=1)
            while time.monotonic() < end:
                if self.payload_ask and time.monotonic() >= ask_at:
                    client.publish(self.command_topic, self.payload_ask)
                    ask_at = time.monotonic() + ASK_EVERY_S
                if client.loop(timeout=0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                    raise ConnectionError("the connection was refused or dropped")
                if reports and not reports[-1].retain and self._says(reports[-1], payload):
                    return
        except (OSError, UnicodeError) as error:
            raise LightError(
                f"The MQTT broker at {self.broker.host} cannot be used: {error}. Check its address and password."
            ) from error
        finally:
            client.disconnect()
        # Some plugs only report changes. Their last report can show that they are off, never that a lamp is lit.
        if on or not (reports and self._says(reports[-1], payload)):
            raise LightError(f"The plug did not confirm on {self.state_topic}. Check its power, Wi-Fi and topics.")

    def _says(self, report: MQTTMessage, payload: str) -> bool:
        state = report.payload.decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            state = str(json.loads(state)[self.state_key])
        said, wanted = (_SAME_STATE.get(word, word) for word in (state.strip().casefold(), payload.casefold()))
        return said == wanted

    def close(self) -> None:
        """Each switch makes its own connection."""

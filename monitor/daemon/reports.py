"""Listens for the waterings that a controller reports."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from urllib.parse import unquote

from paho.mqtt.client import MQTTMessage
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from drivers.mqtt_client import TIMEOUT_S, new_client, staying_connected
from monitor.clock import EARLIEST_BELIEVABLE, Clock
from monitor.config.settings import Config
from monitor.errors import InputError, StoreError
from monitor.publish.mqtt_topics import Address
from monitor.record.water.reports import Report, take_report
from monitor.store.database import Store

log = logging.getLogger(__name__)

_MAX_PAYLOAD_BYTES = 4096


class _Payload(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    minutes: float | None = None
    litres: float | None = None
    id: str | None = Field(default=None, max_length=200)
    time: datetime | None = None

    @field_validator("minutes", "litres", mode="before")
    @classmethod
    def _is_no_switch(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("give a number")
        return value


@contextmanager
def taking_reports(
    store: Store, config: Config, address: Address, clock: Clock, timezone: tzinfo, on_news: Callable[[], object]
) -> Iterator[None]:
    """The broker keeps for this session what is reported while the rig is off. That is taken in before the block."""
    assert config.mqtt
    broker = config.mqtt.broker()
    client = new_client(broker, session=_session_name(config, address))
    settled = threading.Event()

    def on_message(_client: object, _data: object, message: MQTTMessage) -> None:
        try:
            if message.payload and take_report(store, _report(message, timezone), clock.now()):
                on_news()
        except InputError as error:
            log.warning("A report on %r was not entered. %s", message.topic, error)
        except StoreError as error:
            log.error("A watering was not entered; the broker will report it again after a restart. %s", error)
            return
        client.ack(message.mid, message.qos)

    client.manual_ack_set(True)
    client.on_message = on_message
    client.on_subscribe = client.on_connect_fail = client.on_disconnect = lambda *_: settled.set()
    with staying_connected(client, broker, lambda: client.subscribe(f"{address.root}/zones/+/watered", qos=1)):
        settled.wait(TIMEOUT_S)
        yield


def _session_name(config: Config, address: Address) -> str:
    """The first rig of a site goes by its settings alone, so that it finds its session again after a wipe."""
    settings = (address.root, sorted(camera.name for camera in config.live_cameras))
    rig = repr((*settings, address.junior_id) if address.junior_id else settings)
    return f"vinepulse{hashlib.sha256(rig.encode()).hexdigest()[:14]}"


def _report(message: MQTTMessage, timezone: tzinfo) -> Report:
    try:
        payload = _Payload.model_validate_json(message.payload[:_MAX_PAYLOAD_BYTES])
    except ValidationError as error:
        where = "".join(f"`{key}`: " for key in error.errors()[0]["loc"])
        raise InputError(f'{where}{error.errors()[0]["msg"]}. Send JSON such as {{"minutes": 20}}.') from None
    time = payload.time and payload.time.replace(tzinfo=payload.time.tzinfo or timezone)
    if time and time.year < EARLIEST_BELIEVABLE.year:  # the controller's clock is not set
        time = None
    zone = unquote(message.topic.split("/")[-2])
    return Report(zone, payload.minutes, payload.litres, payload.id or None, time, message.retain, bool(message.dup))

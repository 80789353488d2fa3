"""Listens to the controller: for the waterings that it reports, and for its question whether it missed a request."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, tzinfo
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from drivers.mqtt_client import TIMEOUT_S, new_client, staying_connected
from monitor.clock import EARLIEST_BELIEVABLE, Clock
from monitor.config.settings import Config
from monitor.errors import InputError, StoreError, VinepulseError
from monitor.publish.mqtt import MqttSink
from monitor.publish.mqtt_topics import Address
from monitor.record.water.reports import Report, take_report
from monitor.store.database import Store
from monitor.store.guards import REPORT_JOB

log = logging.getLogger(__name__)

RETRY_S = 10.0
_WATERED, _MISSED = "watered", "missed"  # the last part of a zone's topics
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
    """Records the controller's reports while the block lasts.

    The broker keeps what is reported while the rig is off. That is taken in before the block begins.
    """
    assert config.mqtt
    broker = config.mqtt.broker()
    client = new_client(broker, session=address.session)
    sink = MqttSink(config.mqtt, config.site.name)
    listener = _Listener(store, client, timezone, on_news, lambda zone: sink.repeat_request(store, zone, clock))
    client.manual_ack_set(True)  # so that the broker keeps a report until it is stored
    client.on_message = lambda _client, _data, message: listener.hear(message, clock.now())
    client.on_subscribe = client.on_connect_fail = client.on_disconnect = lambda *_: listener.note_end_of_backlog()

    def subscribe() -> None:
        listener.expect_backlog()
        client.subscribe([(f"{address.root}/zones/+/{leaf}", 1) for leaf in (_WATERED, _MISSED)])

    with staying_connected(client, broker, subscribe), listener.working():
        listener.caught_up.wait(TIMEOUT_S)
        yield


class _Listener:
    """Deals with messages in their order, on a thread of its own, since the database may keep it waiting."""

    def __init__(
        self,
        store: Store,
        client: Client,
        timezone: tzinfo,
        on_news: Callable[[], object],
        on_ask: Callable[[str], object],
    ) -> None:
        self._store, self._client, self._timezone = store, client, timezone
        self._on_news, self._on_ask = on_news, on_ask
        self._asking_zones: set[str] = set()
        self._waiting: deque[tuple[MQTTMessage, datetime]] = deque()  # each with the time of its arrival
        self._has_work, self._closing = threading.Event(), threading.Event()
        self._has_whole_backlog = False
        self.caught_up = threading.Event()  # the broker's backlog is dealt with, or cannot be stored for now

    def hear(self, message: MQTTMessage, now: datetime) -> None:
        self._waiting.append((message, now))
        self._has_work.set()

    def expect_backlog(self) -> None:
        self._has_whole_backlog = False

    def note_end_of_backlog(self) -> None:
        self._has_whole_backlog = True
        self._has_work.set()

    @contextmanager
    def working(self) -> Iterator[None]:
        worker = threading.Thread(target=self._work, name="reports", daemon=True)
        worker.start()
        try:
            yield
        finally:
            self._closing.set()
            self._has_work.set()
            worker.join(TIMEOUT_S)

    def _work(self) -> None:
        while not self._closing.is_set():
            self._has_work.wait()
            self._has_work.clear()
            had_whole_backlog = self._has_whole_backlog
            if self._waiting and self._take_all():
                self._on_news()
            if had_whole_backlog:
                self._answer_asks()
                self.caught_up.set()

    def _answer_asks(self) -> None:
        """Repeats missed requests once every report is in, since a later one may say that one was served."""
        while self._asking_zones and not self._waiting:
            zone = self._asking_zones.pop()
            try:
                self._on_ask(zone)
            except VinepulseError as error:
                log.warning("%s: the controller asked for a missed request, but got no answer. %s", zone, error)
            except Exception:  # or one message would end the listening for the season
                log.exception("%s: a missed request could not be repeated; please report this.", zone)

    def _take_all(self) -> bool:
        """Stores the waiting reports, and returns whether the record needs an update.

        It tries until all are stored or the rig stops, and holds requests back meanwhile.
        """
        is_news, has_failed = False, False
        with ExitStack() as stack:
            with suppress(OSError):  # on such a disk no request can be marked as sent either
                stack.enter_context(self._store.lock(REPORT_JOB, wait=True))
            while self._waiting:
                message, arrived = self._waiting[0]
                try:
                    is_news |= self._take(message, arrived)
                except StoreError as error:
                    if not has_failed:
                        log.error("A watering cannot be entered yet. No water is requested until it is. %s", error)
                    has_failed = True
                    self.caught_up.set()
                    if self._closing.wait(RETRY_S):
                        break
                else:
                    self._waiting.popleft()
                    self._client.ack(message.mid, message.qos)
        return is_news or has_failed  # a request may have been held back

    def _take(self, message: MQTTMessage, arrived: datetime) -> bool:
        if message.topic.endswith(f"/{_MISSED}"):
            if not message.retain:  # that would ask again with each connection, though no controller has started
                self._asking_zones.add(_zone_of(message))
            return False
        try:
            return bool(message.payload) and take_report(self._store, _report(message, self._timezone), arrived)
        except InputError as error:
            log.warning("A report on %r was not entered. %s", message.topic, error)
        except StoreError:
            raise
        except Exception:  # or one message would end the listening for the season
            log.exception("A report on %r was not entered; please report this.", message.topic)
        return False


def _zone_of(message: MQTTMessage) -> str:
    return unquote(message.topic.split("/")[-2])


def _report(message: MQTTMessage, timezone: tzinfo) -> Report:
    try:
        payload = _Payload.model_validate_json(message.payload[:_MAX_PAYLOAD_BYTES])
    except ValidationError as error:
        where = "".join(f"`{key}`: " for key in error.errors()[0]["loc"])
        raise InputError(f'{where}{error.errors()[0]["msg"]}. Send JSON such as {{"minutes": 20}}.') from None
    time = payload.time and payload.time.replace(tzinfo=payload.time.tzinfo or timezone)
    if time and time.year < EARLIEST_BELIEVABLE.year:  # the controller's clock is not set
        time = None
    zone = _zone_of(message)
    return Report(zone, payload.minutes, payload.litres, payload.id or None, time, message.retain, bool(message.dup))

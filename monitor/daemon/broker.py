"""What the daemon keeps open to the MQTT broker while it runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import partial

from drivers.climate import Air, Climate, MqttClimate, MqttProbe
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.daemon.reports import taking_reports
from monitor.errors import VinepulseError
from monitor.publish import mqtt
from monitor.publish.mqtt_topics import Address, address_of
from monitor.record.health.problems import problems_now
from monitor.record.snapshot import reading
from monitor.record.water.sensors import EVERY_ZONE, record_reading
from monitor.sensor_quality import Quantity
from monitor.store.database import Store

log = logging.getLogger(__name__)

ADDRESS_CHECK_S = 1.0
_READING_EVERY = timedelta(minutes=10)


@contextmanager
def connected(
    store: Store, config: Config, clock: Clock, timezone: tzinfo, on_watering: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Around the daemon's loop: holds the MQTT last will, and records the sensors and the controller's waterings."""
    with ExitStack() as stack:
        if config.mqtt:
            broker = config.mqtt.broker()
            for zone, air in ((EVERY_ZONE, config.mqtt.climate), *((one.name, one.climate) for one in config.zones)):
                if air:
                    topics, keys = (air.topic, air.humidity_topic or air.topic), (air.temperature_key, air.humidity_key)
                    climate: Climate = MqttClimate(broker, *topics, *keys, air.fahrenheit)
                    stack.enter_context(climate.listening(_Recorder(store, clock, zone).air))
            for zone, soil in ((one.name, one.soil) for one in config.zones):
                if soil and soil.topic and soil.quantity:
                    probe = MqttProbe(broker, soil.topic, soil.key or soil.quantity)
                    stack.enter_context(probe.listening(partial(_Recorder(store, clock, zone).soil, soil.quantity)))
            stack.enter_context(_on_own_topics(store, config, clock, timezone, on_watering))
        yield


@contextmanager
def connected_for_one_cycle(store: Store, config: Config, clock: Clock, timezone: tzinfo) -> Iterator[None]:
    """Takes reports in, but holds no last will, which would mark a rig on cron as offline between its runs."""
    with ExitStack() as stack:
        if config.mqtt:
            _claim_topics(store, config, clock)
            if address := address_of(store.folder, config.mqtt, config.site.name, clock.now()):
                stack.enter_context(taking_reports(store, config, address, clock, timezone, lambda: None))
        yield


def _claim_topics(store: Store, config: Config, clock: Clock) -> None:
    """Before anything is heard or said on topics that may be another rig's."""
    assert config.mqtt
    with suppress(VinepulseError):  # each delivery tries again, and reports what fails
        with reading(store) as snapshot:
            zones, problems = list(snapshot.zones), problems_now(snapshot, clock.now())
        mqtt.MqttSink(config.mqtt, config.site.name).claim_topics(store, clock.now(), zones, problems)


@contextmanager
def _on_own_topics(
    store: Store, config: Config, clock: Clock, timezone: tzinfo, on_watering: Callable[[], object]
) -> Iterator[None]:
    """Holds the last will and the listener, and takes them along when a delivery moves the rig to other topics."""
    assert config.mqtt
    settings, connections, ending = config.mqtt, ExitStack(), threading.Event()

    def address_now() -> Address | None:
        return address_of(store.folder, settings, config.site.name, clock.now())

    def connect_at(address: Address) -> None:
        def is_still_used() -> bool:
            return (address_now() or address).root == address.root

        connections.close()
        connections.enter_context(mqtt.last_will(settings, address.root, is_still_used))
        connections.enter_context(taking_reports(store, config, address, clock, timezone, on_watering))

    def follow(address: Address | None) -> None:
        while not ending.wait(ADDRESS_CHECK_S):
            if (new := address_now()) and new != address:
                connect_at(address := new)

    _claim_topics(store, config, clock)
    with connections:
        if first := address_now():
            connect_at(first)
        follower = threading.Thread(target=follow, args=[first], name="topics", daemon=True)
        follower.start()
        try:
            yield
        finally:
            ending.set()
            follower.join()


@dataclass
class _Recorder:
    """For one sensor."""

    store: Store
    clock: Clock
    zone: str
    recorded_at: datetime | None = None

    def air(self, air: Air) -> None:
        self._record(vars(air))

    def soil(self, quantity: str, value: float) -> None:
        self._record({quantity: abs(value) if quantity == Quantity.SUCTION else value})

    def _record(self, values: dict[str, float]) -> None:
        now = self.clock.now()
        if self.recorded_at is None or abs(now - self.recorded_at) >= _READING_EVERY:
            self.recorded_at = now
            try:
                record_reading(self.store, self.zone, now, values)
            except VinepulseError as error:
                log.warning("A sensor's reading was not recorded. %s", error)

"""What the daemon keeps open to the MQTT broker while it runs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import partial

from drivers.climate import Air, Climate, MqttClimate, MqttProbe
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.daemon.reports import taking_reports
from monitor.errors import VinepulseError
from monitor.publish import mqtt
from monitor.record.water.sensors import EVERY_ZONE, record_reading
from monitor.sensor_quality import Quantity
from monitor.store.database import Store

log = logging.getLogger(__name__)

_READING_EVERY = timedelta(minutes=10)


@contextmanager
def connected(
    store: Store, config: Config, clock: Clock, timezone: tzinfo, on_watering: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Around the daemon's loop: holds the MQTT last will, and records the sensors and the controller's waterings."""
    with ExitStack() as stack:
        if config.mqtt:
            broker = config.mqtt.broker()
            stack.enter_context(mqtt.last_will(config.mqtt, config.site.name))
            for zone, air in ((EVERY_ZONE, config.mqtt.climate), *((one.name, one.climate) for one in config.zones)):
                if air:
                    topics, keys = (air.topic, air.humidity_topic or air.topic), (air.temperature_key, air.humidity_key)
                    climate: Climate = MqttClimate(broker, *topics, *keys, air.fahrenheit)
                    stack.enter_context(climate.listening(_Recorder(store, clock, zone).air))
            for zone, soil in ((one.name, one.soil) for one in config.zones):
                if soil and soil.topic and soil.quantity:
                    probe = MqttProbe(broker, soil.topic, soil.key or soil.quantity)
                    stack.enter_context(probe.listening(partial(_Recorder(store, clock, zone).soil, soil.quantity)))
            stack.enter_context(taking_reports(store, config, clock, timezone, on_watering))
        yield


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

"""What the daemon keeps open to the MQTT broker while it runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import tzinfo

from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.daemon.reports import taking_reports
from monitor.daemon.sensors import recording_sensors
from monitor.errors import VinepulseError
from monitor.publish import mqtt
from monitor.publish.mqtt_topics import Address, address_of
from monitor.record.health.problems import problems_now
from monitor.record.snapshot import reading
from monitor.store.database import Store

log = logging.getLogger(__name__)

ADDRESS_CHECK_S = 1.0


@contextmanager
def connected(
    store: Store, config: Config, clock: Clock, timezone: tzinfo, on_watering: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Around the daemon's loop: holds the MQTT last will, and records the sensors and the controller's waterings."""
    with ExitStack() as stack:
        if config.mqtt:
            stack.enter_context(recording_sensors(store, config, clock))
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
    """Settles which topics are this rig's. Call before anything is heard or said on them."""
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

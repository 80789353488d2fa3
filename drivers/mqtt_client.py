"""Connections to the grower's broker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from drivers.settings import Broker

TIMEOUT_S = 10


def new_client(
    broker: Broker, protocol: MQTTProtocolVersion = MQTTProtocolVersion.MQTTv311, session: str = ""
) -> Client:
    """Brokers that know MQTT 5 speak 3.1.1 too, but not the other way round. A named `session` outlasts the program."""
    client = Client(CallbackAPIVersion.VERSION2, session, False if session else None, protocol=protocol)
    client.connect_timeout = TIMEOUT_S
    client.username_pw_set(broker.username, broker.password)
    if broker.tls:
        client.tls_set()
    return client


@contextmanager
def staying_connected(client: Client, broker: Broker, on_connect: Callable[[], object]) -> Iterator[None]:
    """Connects in the background, and again whenever the broker has been away."""

    def connected(*_: object) -> None:
        on_connect()

    client.on_connect = connected
    client.suppress_exceptions = True  # or one failed callback would end the connection for the season
    client.reconnect_delay_set(1, 60)
    client.connect_async(broker.host, broker.port)
    client.loop_start()
    try:
        yield
    finally:
        client.disconnect()
        client.loop_stop()

"""`vinepulse publish`."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import DEMO_MARKER, Rig, rig_of, show_progress, tell
from monitor.errors import ConfigError

if TYPE_CHECKING:
    from monitor.config.settings import Config
    from monitor.store.database import Store


def publish(
    context: typer.Context,
    again: Annotated[bool, typer.Option("--all", help="Refill InfluxDB: send it every stored point again.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test message to each of `alerts.notify`.")] = False,
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="Use the MQTT topics of a rig with the same names that is gone for good."),
    ] = False,
) -> None:
    """Deliver at once whatever is waiting, and refill an InfluxDB that is found empty. Fails if anything is left."""
    from monitor.publish.delivering import deliver, send_test, sinks_of
    from monitor.publish.messages import DeliveryError
    from monitor.publish.mqtt import MqttSink
    from monitor.record.update import update
    from monitor.store.influx_cursor import resend_all_days

    rig, now = rig_of(context), datetime.now(UTC)
    config = rig.config
    if again and not config.influxdb:
        raise ConfigError(f"There is nothing to refill. Add an `influxdb` section to {rig.config_path}.")
    if take_over and not config.mqtt:
        raise ConfigError(f"There is nothing to take over. Add an `mqtt` section to {rig.config_path}.")
    if test:
        if not config.alerts.notify:
            raise ConfigError(f"There is nowhere to send it. Add a URL under `alerts.notify` in {rig.config_path}.")
        problems = send_test(config, now)
    else:
        with rig.open_store() as store:
            problems = update(store, now, progress=show_progress).failures  # whose alerts must go out too
            if again:
                with store.writing() as session:
                    resend_all_days(session)
            config = _config_for(rig, store)
            if take_over and config.mqtt:
                MqttSink(config.mqtt, config.site.name).take_over(store, now)
            problems += deliver(store, config, now, rig.timezone(), by_hand=True)
    if problems:
        raise DeliveryError("\n  ".join(["Not everything was delivered.", *problems]))
    print("Everything is delivered." if any(sinks_of(config)) else "No service is configured, so nothing is waiting.")


def publish_changes(rig: Rig, store: Store) -> None:
    """Feeds InfluxDB after a command has changed the store. A server that is down does not fail that command."""
    if rig.config.influxdb:
        from monitor.publish.influx_feed import InfluxSink
        from monitor.publish.sinks import DeliveryRound, feed, lines_of

        round_ = DeliveryRound(store, _config_for(rig, store), datetime.now(UTC), rig.timezone(), by_hand=True)
        for problem in lines_of(feed([InfluxSink(rig.config.influxdb, round_.config.site.name)], round_)):
            tell(problem)


def _config_for(rig: Rig, store: Store) -> Config:
    """The settings to publish by. The demo has its own, so that it never passes for the site, nor alerts anyone."""
    if not (store.folder / DEMO_MARKER).exists():
        return rig.config
    from monitor.demo import summer
    from monitor.store.influx_cursor import name_rig

    name_rig(store, "demo")  # so that each demo replaces the last
    return summer.CONFIG.model_copy(update={"influxdb": rig.config.influxdb, "cameras": ()})

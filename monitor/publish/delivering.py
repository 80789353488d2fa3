"""Feeds every configured service: first those that carry alerts, since InfluxDB may have a season to catch up."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from monitor.config.settings import Config
from monitor.irrigation.zones import Alert
from monitor.publish.deadline import within_deadline
from monitor.publish.heartbeat import Heartbeat
from monitor.publish.influx_feed import InfluxSink
from monitor.publish.messages import DeliveryError, Message, title_of
from monitor.publish.mqtt import MqttSink
from monitor.publish.notifications import notifiers
from monitor.publish.sinks import DeliveryRound, Sink, feed, lines_of
from monitor.record.deliveries import end_outage
from monitor.record.health.problems import forget_problems, service_problems
from monitor.record.snapshot import reading
from monitor.store.database import Store


def sinks_of(config: Config) -> Iterator[Sink]:
    yield from notifiers(config.alerts.notify)
    if config.mqtt:
        yield MqttSink(config.mqtt, config.site.name)
    if config.alerts.heartbeat:
        yield Heartbeat(config.alerts.heartbeat)
    if config.influxdb:  # last, so that `feed` runs it where Ctrl-C reaches it
        yield InfluxSink(config.influxdb, config.site.name)


def deliver(store: Store, config: Config, now: datetime, timezone: ZoneInfo, *, by_hand: bool = False) -> list[str]:
    """Feeds each service once. Returns what could not be delivered, and why."""
    round_, sinks = DeliveryRound(store, config, now, timezone, by_hand), list(sinks_of(config))
    carriers = [sink for sink in sinks if sink.carries_alerts]
    with store.lock("publish", wait=True):  # or `publish` and the daemon could both send an alert
        before = _problems(store)
        removed = {(kind, name) for kind, name in before if name not in (sink.name for sink in sinks)}
        forget_problems(store, lambda kind, name: (kind, name) in removed)
        for _, name in removed:
            end_outage(store, name)
        left = feed(carriers, round_)
        if _problems(store) != before:  # that is an alert for the services that work
            left |= feed([sink for sink in carriers if not left[sink.name]], round_)
    return lines_of(left | feed([sink for sink in sinks if not sink.carries_alerts], round_))


def _problems(store: Store) -> set[tuple[str, str]]:
    with reading(store) as snapshot:
        return {(one.kind, one.subject) for one in service_problems(snapshot)}


def send_test(config: Config, now: datetime) -> list[str]:
    """Sends a test message to each recipient. Returns where it failed, and why."""
    alert = Alert(now, config.site.name, "test", "Alerts from this rig will reach you here.")
    message, failures = Message(alert, title_of(alert), alert.reason), []
    for notifier in notifiers(config.alerts.notify):
        try:
            within_deadline(notifier.cursor, partial(notifier.send, message))
        except DeliveryError as error:
            failures.append(f"{notifier.name}: {error}")
    return failures

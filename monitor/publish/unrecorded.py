"""Says that nothing can be stored. This alert cannot wait in the database, so what was sent is kept in memory."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from monitor.config.settings import Config
from monitor.irrigation.zones import Alert
from monitor.publish.deadline import within_deadline
from monitor.publish.influx_feed import InfluxSink
from monitor.publish.messages import Message, title_of
from monitor.publish.mqtt import MqttSink
from monitor.publish.notifications import Notifier, notifiers
from monitor.publish.sinks import explain_failure
from monitor.record.deliveries import is_retry_due
from monitor.record.health.problems import NOTHING_STORED, UNRECORDED

REPEATED_EVERY = timedelta(days=1)


@dataclass
class UnrecordedNews:
    told_at: dict[str, datetime] = field(default_factory=dict)  # by recipient
    _failures: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)  # each recipient's first and last

    def send(self, config: Config, folder: Path, now: datetime, cause: str) -> list[str]:
        """Call each round, in place of `deliver`, so that no request and no heartbeat leaves. Returns what failed."""
        alert = Alert(now, config.site.name, UNRECORDED, f"{NOTHING_STORED} {cause}")
        message = Message(alert, title_of(alert), alert.reason)
        jobs = {one.name: partial(self._notify, one, message) for one in notifiers(config.alerts.notify)}
        if config.mqtt:
            broker = MqttSink(config.mqtt, config.site.name)
            jobs[broker.name] = partial(self._publish, broker, config, folder, message)
        if config.influxdb:
            database = InfluxSink(config.influxdb, config.site.name)
            jobs[database.name] = partial(database.send_unrecorded, config, folder, alert)
        with ThreadPoolExecutor(max(len(jobs), 1)) as pool:
            return list(filter(None, pool.map(_failure_of, jobs, jobs.values())))

    def forget(self) -> None:
        self.told_at.clear()
        self._failures.clear()

    def _notify(self, notifier: Notifier, message: Message) -> None:
        now, failures = message.alert.time, self._failures.get(notifier.cursor)
        if not self._is_due(notifier.cursor, now) or (failures and not is_retry_due(*failures, now)):
            return

        def hand_over() -> None:  # it may end after the deadline, and has then still arrived
            notifier.send(message)
            self.told_at[notifier.cursor] = now
            self._failures.pop(notifier.cursor, None)

        self._failures[notifier.cursor] = failures[0] if failures else now, now
        within_deadline(notifier.cursor, hand_over)

    def _publish(self, broker: MqttSink, config: Config, folder: Path, message: Message) -> None:
        now = message.alert.time
        is_due = self._is_due(broker.name, now)
        broker.send_unrecorded(config, folder, now, message if is_due else None)
        if is_due:
            self.told_at[broker.name] = now

    def _is_due(self, recipient: str, now: datetime) -> bool:
        return recipient not in self.told_at or abs(now - self.told_at[recipient]) >= REPEATED_EVERY


def _failure_of(name: str, job: Callable[[], None]) -> str | None:
    try:
        job()
    except Exception as error:
        return f"{name}: {explain_failure(name, error)}"
    return None

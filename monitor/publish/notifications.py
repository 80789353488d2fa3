"""Mail, chat, push and webhook messages through Apprise."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from monitor.config.base import Secret
from monitor.irrigation.zones import AlertKind
from monitor.publish.alerts import chart_of, send_waiting_alerts
from monitor.publish.messages import DeliveryError, Message
from monitor.publish.sinks import Round
from monitor.record.water.checks import DIARY, NO_FLOW, STOPPED, UNANSWERED

_URGENT_NEWS = (
    AlertKind.IRRIGATE,
    AlertKind.REMINDER,
    AlertKind.VALVE,
    AlertKind.WET_SOIL,
    UNANSWERED,
    STOPPED,
    NO_FLOW,
    DIARY,
)
_GOOD_NEWS = (AlertKind.RECOVERED, AlertKind.CLEARED)
_PLAIN_NEWS = (AlertKind.RIPENING, AlertKind.REBOUND, AlertKind.QUESTION)

# Apprise quotes URLs and servers' replies in its log, and both can hold tokens.
logging.getLogger("apprise").disabled = True


@dataclass(frozen=True)
class Notifier:
    name: str  # for the grower
    cursor: str  # it survives a corrected password or a reordered list
    usual: Apprise
    urgent: Apprise
    carries_alerts = True

    def check(self, now: datetime) -> str:
        if not len(self.usual):
            raise DeliveryError("Apprise does not understand this URL. Check it in `alerts.notify`.")
        return ""

    def deliver(self, round_: Round) -> list[str]:
        send_waiting_alerts(round_, self.name, self.cursor, lambda one: self.send(one, chart_of(round_, one.alert)))
        self.check(round_.now)  # even if nothing waits
        return []

    def send(self, message: Message, chart_png: bytes | None = None) -> None:
        self.check(message.alert.time)
        kind = message.alert.kind
        apprise = self.urgent if kind in _URGENT_NEWS else self.usual
        tone = (
            NotifyType.SUCCESS if kind in _GOOD_NEWS else NotifyType.INFO if kind in _PLAIN_NEWS else NotifyType.WARNING
        )
        if chart_png:
            with TemporaryDirectory() as folder:
                (chart := Path(folder, "berries.png")).write_bytes(chart_png)
                if apprise.notify(message.body, message.title, tone, NotifyFormat.TEXT, attach=str(chart)):
                    return
        # A server that refuses pictures must still get the words.
        if not apprise.notify(message.body, message.title, tone, NotifyFormat.TEXT):
            raise DeliveryError(
                "The service is unreachable or refused the message. Check the network, and the address and password "
                "in `alerts.notify`."
            )


def notifiers(urls: Sequence[Secret]) -> Iterator[Notifier]:
    seen: list[str] = []
    for number, url in enumerate(dict.fromkeys(url.reveal() for url in urls), 1):
        usual = _apprise(url)
        masked = " ".join(usual.urls(privacy=True)).split("?")[0]
        key = hashlib.sha256(f"{masked} {seen.count(masked)}".encode()).hexdigest()[:16]
        seen.append(masked)
        services = ", ".join(str(service.service_name) for service in usual) or "unknown"
        yield Notifier(f"Notification {number} ({services})", f"notify {key}", usual, _with_high_priority(url, usual))


def _apprise(url: str) -> Apprise:
    # Its own deadline runs in a pool's thread, which would keep the program from ending.
    return Apprise(url, asset=AppriseAsset(service_timeout=0))


def _with_high_priority(url: str, usual: Apprise) -> Apprise:
    """If the service has priorities, and the grower has chosen none."""
    if "priority=" in url.lower() or not any("priority" in service.template_args for service in usual):
        return usual
    urgent = _apprise(f"{url}{'&' if '?' in url else '?'}priority=high")
    return urgent if len(urgent) == len(usual) else usual

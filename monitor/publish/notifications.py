"""Mail, chat, push and webhook messages through Apprise."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType, OverflowMode

from monitor.config.base import Secret
from monitor.irrigation.zones import AlertKind
from monitor.publish.alerts import chart_of, send_waiting_alerts
from monitor.publish.messages import DeliveryError, Message
from monitor.publish.recipients import Recipient, recipients_of
from monitor.publish.sinks import DeliveryRound
from monitor.record.berries.alerts import WEEKLY
from monitor.record.deliveries import inherit_cursor
from monitor.record.water.checks import DIARY, MISSED_SHOT, NO_FLOW, STOPPED, UNANSWERED

_URGENT_NEWS = (
    AlertKind.IRRIGATE,
    AlertKind.REMINDER,
    AlertKind.VALVE,
    AlertKind.WET_SOIL,
    UNANSWERED,
    STOPPED,
    NO_FLOW,
    MISSED_SHOT,
    DIARY,
)
_GOOD_NEWS = (AlertKind.RECOVERED, AlertKind.CLEARED)
_PLAIN_NEWS = (AlertKind.RIPENING, AlertKind.REBOUND, AlertKind.QUESTION, AlertKind.GENEROUS, WEEKLY)

# Apprise quotes URLs and servers' replies in its log, and both can hold tokens.
logging.getLogger("apprise").disabled = True


@dataclass(frozen=True)
class Notifier:
    """One recipient of one URL."""

    name: str  # for the grower
    cursor: str  # it survives a corrected password, a reordered list, and a change to the URL's other recipients
    url_cursor: str  # version 0.2 kept one for the whole URL
    usual: NotifyBase | None  # None if Apprise does not understand the URL
    urgent: NotifyBase | None
    hint: str = ""  # tells it from the URL's other recipients
    carries_alerts = True

    def check(self, now: datetime) -> str:
        if self.usual is None:
            raise DeliveryError("Apprise does not understand this URL. Check each part of it.")
        return ""

    def deliver(self, round_: DeliveryRound) -> list[str]:
        def send(message: Message) -> None:
            self.send(message, chart_of(round_, message.alert))

        inherit_cursor(round_.store, self.cursor, self.url_cursor)
        send_waiting_alerts(
            round_, self.name, self.cursor, send, back_off=not round_.by_hand, weekly=round_.config.alerts.weekly
        )
        self.check(round_.now)  # even if nothing waits
        return []

    def send(self, message: Message, chart_png: bytes | None = None) -> None:
        self.check(message.alert.time)
        kind = message.alert.kind
        service = self.urgent if kind in _URGENT_NEWS else self.usual
        assert service is not None
        if kind == WEEKLY and service.overflow_mode == OverflowMode.UPSTREAM:  # many zones may be too long for it
            service = copy(service)
            service.overflow_mode = OverflowMode.TRUNCATE
        with _as_file(chart_png) as chart:
            apprise = _apprise(_with_a_retry_in_words(service) if chart else service)
            if not apprise.notify(message.body, message.title, _tone_of(kind), NotifyFormat.TEXT, attach=chart):
                recipient = f" for {self.hint}" if self.hint else ""
                raise DeliveryError(
                    f"The service is unreachable or refused the message{recipient}. Check the network, and the "
                    "address and its password."
                )


def _tone_of(kind: str) -> NotifyType:
    if kind in _GOOD_NEWS:
        return NotifyType.SUCCESS
    return NotifyType.INFO if kind in _PLAIN_NEWS else NotifyType.WARNING


def service_name(service: NotifyBase) -> str:
    """What a grower calls the service. Apprise names a webhook after its format."""
    return "Webhook" if service.service_name in ("JSON", "XML", "Form") else str(service.service_name)


def notifiers(urls: Sequence[Secret]) -> Iterator[Notifier]:
    urls_seen: list[str] = []
    recipients_seen: list[str] = []
    for number, url in enumerate(dict.fromkeys(url.reveal() for url in urls), 1):
        usual = _apprise(url)
        name = f"Notification {number} ({', '.join(map(service_name, usual)) or 'unknown'})"
        url_cursor = f"notify {_key(_masked(usual), urls_seen)}"
        if not (recipients := _recipients(usual)):
            yield Notifier(name, cursor=url_cursor, url_cursor=url_cursor, usual=None, urgent=None)
        urgent = _recipients(_with_high_priority(url, usual))
        for place, (one, urgently) in enumerate(zip(recipients, urgent, strict=True), 1):
            cursor = f"recipient {_key(f'{_masked(_apprise(one.service))} {one.target}', recipients_seen)}"
            own_name, hint = (f"{name}, recipient {place}", one.hint) if len(recipients) > 1 else (name, "")
            yield Notifier(own_name, cursor, url_cursor, usual=one.service, urgent=urgently.service, hint=hint)


def _recipients(apprise: Apprise) -> list[Recipient]:
    return [recipient for service in apprise for recipient in recipients_of(service)]


def _masked(apprise: Apprise) -> str:
    return " ".join(apprise.urls(privacy=True)).split("?")[0]


def _key(masked: str, seen: list[str]) -> str:
    """A cursor's key for an address. Two may differ only in what is masked, so those that look alike are counted."""
    earlier = seen.count(masked)
    seen.append(masked)
    return hashlib.sha256(f"{masked} {earlier}".encode()).hexdigest()[:16]


@contextmanager
def _as_file(chart_png: bytes | None) -> Iterator[str | None]:
    """Yields the chart as a temporary file, or None if the disk has no room, since the words matter more."""
    with ExitStack() as stack:
        path = None
        with suppress(OSError):
            if chart_png:
                chart = Path(stack.enter_context(TemporaryDirectory()), "berries.png")
                chart.write_bytes(chart_png)
                path = str(chart)
        yield path


def _with_a_retry_in_words(service: NotifyBase) -> NotifyBase:
    """A copy of the service that tries again without the picture, for a server that refuses pictures.

    Slack and Discord post the words before the picture. Only Apprise's own retry knows that they have arrived, and so
    does not send them twice.
    """
    retrying, attempts = copy(service), count()

    def notify(**arguments: Any) -> bool:
        return type(service).notify(retrying, **(arguments | {"attach": None} if next(attempts) else arguments))

    retrying.retry = max(service.retry, 1)
    retrying.notify = notify  # type: ignore[method-assign]
    return retrying


def _apprise(url: str | NotifyBase) -> Apprise:
    # Its own deadline runs in a pool's thread, which would keep the program from ending.
    return Apprise(url, asset=AppriseAsset(service_timeout=0))


def _with_high_priority(url: str, usual: Apprise) -> Apprise:
    """The same URL at high priority, if the service has priorities and the grower has chosen none."""
    if "priority=" in url.lower() or not any("priority" in service.template_args for service in usual):
        return usual
    urgent = _apprise(f"{url}{'&' if '?' in url else '?'}priority=high")
    return urgent if len(urgent) == len(usual) else usual

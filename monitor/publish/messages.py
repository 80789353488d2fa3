"""An alert as it leaves the rig."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from monitor.errors import VinepulseError
from monitor.irrigation.zones import Alert, AlertKind
from monitor.record.berries.alerts import WEEKLY
from monitor.record.deliveries import REFUSED
from monitor.record.health.problems import TOPICS, UNDELIVERED, UNRECORDED
from monitor.record.water.checks import DIARY, MISSED_SHOT, NO_FLOW, OLD_SETTING, STOPPED, UNANSWERED

_LATE = timedelta(hours=1)
_HEADLINES: dict[str, str] = {
    AlertKind.WATCH: "keep an eye on the vine",
    AlertKind.IRRIGATE: "irrigate",
    AlertKind.REMINDER: "still needs water",
    AlertKind.REBOUND: "after the watering",
    AlertKind.VALVE: "watered but still thirsty, check the valve",
    AlertKind.WET_SOIL: "thirsty on wet soil, have a look",
    AlertKind.RECOVERED: "recovered",
    AlertKind.RIPENING: "ripening has begun",
    AlertKind.QUESTION: "please have a look",
    AlertKind.GENEROUS: "please water generously",
    AlertKind.UNKNOWN: "no advice",
    AlertKind.BLIND: "I cannot see the berries",
    AlertKind.CLEARED: "working again",
    UNANSWERED: "the request for water was not answered",
    STOPPED: "watering does not help, requests have stopped",
    NO_FLOW: "the valve ran, but no water came",
    DIARY: "check the diary, requests for water have stopped",
    MISSED_SHOT: "the timer has missed a shot",
    OLD_SETTING: "a setting must be replaced",
    UNDELIVERED: "alerts are not arriving",
    REFUSED: "a message did not arrive",
    TOPICS: "another rig has the same name",
    UNRECORDED: "nothing can be stored",
    WEEKLY: "the week",
    "test": "test message",
}


class DeliveryError(VinepulseError):
    """A service did not take something. The message holds no secret."""


class OutageError(DeliveryError):
    """A failure that may pass by itself, unlike a refusal, and that holds up no alert."""


def failure_for(http_status: int) -> type[DeliveryError]:
    return OutageError if http_status in (408, 429) or http_status >= 500 else DeliveryError


@dataclass(frozen=True)
class Message:
    alert: Alert
    title: str
    body: str


def title_of(alert: Alert) -> str:
    return " ".join(f"{alert.zone}: {_HEADLINES.get(alert.kind, f'{alert.kind} problem')}".split())


def compose(alert: Alert, site: str, now: datetime, state_now: str | None) -> Message:
    """The message for an alert, marked as delayed if an outage held it up. `now` is in the grower's zone."""
    title = title_of(alert)
    origin = "\nWritten" if alert.kind == WEEKLY else f"{alert.zone} at {site},"
    lines = [alert.reason, f"{origin} {alert.time.astimezone(now.tzinfo):%Y-%m-%d %H:%M %Z}."]
    if now - alert.time > _LATE:
        title = f"Delayed. {title}"
        lines.append("This message was held up." + (f" The state now is: {state_now}." if state_now else ""))
    return Message(alert, title, "\n".join(lines))

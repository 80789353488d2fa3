"""What every output looks like, and what happens when one fails."""

import logging
import time
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Protocol
from zoneinfo import ZoneInfo

from monitor.config.settings import Config
from monitor.errors import ConfigError, VinepulseError
from monitor.publish.messages import OutageError
from monitor.record.deliveries import end_outage, note_outage
from monitor.record.health.problems import DELIVERY, UNDELIVERED, report_problem
from monitor.store.database import Store
from monitor.store.guards import BusyError

log = logging.getLogger(__name__)

OUTAGE_TOLERATED = timedelta(hours=6)


@dataclass(frozen=True)
class DeliveryRound:
    """One occasion on which the sinks are fed."""

    store: Store
    config: Config
    now: datetime
    timezone: ZoneInfo
    by_hand: bool = False  # it takes as long as it needs, and does not show that the rig is alive
    began_s: float = field(default_factory=time.monotonic)

    @property
    def current_time(self) -> datetime:
        """The time now, which is later than `now` if the round has waited for a lock or a server."""
        return self.now + timedelta(seconds=time.monotonic() - self.began_s)


class Sink(Protocol):
    """An outside service. `check` and `deliver` raise `DeliveryError`, and talk to it only `within_deadline`."""

    @property
    def name(self) -> str: ...

    @property
    def carries_alerts(self) -> bool:
        """Such services are fed first, and their failure is a problem of the rig at once."""

    def check(self, now: datetime) -> str:
        """Tries the service without alerting anyone. Says what it did, or nothing if it cannot be tried in silence."""

    def deliver(self, round_: DeliveryRound) -> list[str]:
        """Sends what waits behind its stored cursor. Returns remarks on anything that is left."""


def feed(sinks: Sequence[Sink], round_: DeliveryRound) -> dict[str, list[str]]:
    """Feeds all at once, so that none waits for another. Returns by name what each left undelivered, and why."""
    with ThreadPoolExecutor(max(len(sinks), 1)) as pool:
        # The last runs here, where Ctrl-C reaches it: InfluxDB may have a season to catch up.
        others = pool.map(partial(_feed_one, round_), sinks[:-1])
        last = [_feed_one(round_, sink) for sink in sinks[-1:]]
        return {sink.name: left for sink, left in zip(sinks, [*others, *last], strict=True)}


def lines_of(left: dict[str, list[str]]) -> list[str]:
    return [f"{name}: {remark}" for name, remarks in left.items() for remark in remarks]


def _feed_one(round_: DeliveryRound, sink: Sink) -> list[str]:
    try:
        remarks = sink.deliver(round_)
    except BusyError:  # another program is feeding it
        return []
    except Exception as error:
        return [_note_failure(round_, sink, error)]
    end_outage(round_.store, sink.name)
    _report(round_, sink, None)
    return remarks


def explain_failure(name: str, error: Exception) -> str:
    """The cause, for the grower. A library's own words may quote a secret, so they are left out."""
    if isinstance(error, VinepulseError):
        return str(error)
    log.error("Feeding %s failed:\n%s", name, "".join(traceback.format_tb(error.__traceback__)))
    return f"Vinepulse failed with {type(error).__name__}. Please report this, with the log."


def _note_failure(round_: DeliveryRound, sink: Sink, error: Exception) -> str:
    cause = explain_failure(sink.name, error)
    if round_.by_hand and isinstance(error, ConfigError):  # this shell lacks a secret that the daemon may have
        return cause
    since = note_outage(round_.store, sink.name, round_.now)
    if not isinstance(error, OutageError) or round_.now - since >= OUTAGE_TOLERATED:
        _report(round_, sink, cause)
    return cause


def _report(round_: DeliveryRound, sink: Sink, cause: str | None) -> None:
    kind, harm = (UNDELIVERED, "is not delivering alerts") if sink.carries_alerts else (DELIVERY, "is not being fed")
    report_problem(round_.store, round_.now, kind, sink.name, cause and f"{sink.name} {harm}. {cause}")

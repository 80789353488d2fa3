"""Tells an outside monitor that the rig is alive, and that its alerts arrive."""

from dataclasses import dataclass
from datetime import datetime

import requests

from monitor.config.base import Secret
from monitor.publish.deadline import within_deadline
from monitor.publish.messages import DeliveryError, OutageError, failure_for
from monitor.publish.sinks import DeliveryRound
from monitor.record.health.problems import undelivered_alerts
from monitor.record.snapshot import reading

HELD_BACK = "It is held back while alerts are not being delivered."
_ADDRESS = "the heartbeat's address in the configuration file"
_TIMEOUT_S = 10


@dataclass(frozen=True)
class Heartbeat:
    url: Secret
    name = "Heartbeat"
    carries_alerts = False

    def check(self, now: datetime) -> str:
        within_deadline(self.url.get_secret_value(), self._beat)
        return "took a beat"

    def deliver(self, round_: DeliveryRound) -> list[str]:
        with reading(round_.store) as snapshot:
            if undelivered_alerts(snapshot):
                return [HELD_BACK]
        self.check(round_.now)
        return []

    def _beat(self) -> None:
        """Fetches the URL. The library's own errors are not passed on, since they quote it and it is a secret."""
        try:
            with requests.get(self.url.reveal(), timeout=_TIMEOUT_S, stream=True) as response:
                status = response.status_code
        except (requests.RequestException, ValueError) as error:
            failure = DeliveryError if isinstance(error, ValueError) else OutageError
            raise failure(f"{type(error).__name__}. Check the network, and {_ADDRESS}.") from None
        if status >= 400:
            raise failure_for(status)(f"The server answered {status}. Check {_ADDRESS}.")

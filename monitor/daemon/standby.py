"""What the daemon does when its disk is full or read-only at the start: it says so, and waits."""

import logging
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from monitor.capture.hardware import resting_relays
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.daemon.service import DELIVERY_RETRY_S, notify_systemd
from monitor.publish.unrecorded import UnrecordedNews
from monitor.store.database import DamagedError, Store, why_nothing_can_be_stored
from monitor.store.guards import DAEMON_JOB, exclusive, require_data_disk
from monitor.store.room import UnwritableError, free_bytes

log = logging.getLogger(__name__)

LOOK_EVERY_S = 2.0


@dataclass(frozen=True)
class Standby:
    config: Config
    folder: Path
    timezone: ZoneInfo
    clock: Clock
    stopping: threading.Event
    news: UnrecordedNews

    def tell(self, cause: str) -> None:
        for failure in self.news.send(self.config, self.folder, self.clock.now().astimezone(self.timezone), cause):
            log.warning("%s", failure)

    def wait(self, cause: str) -> None:
        """Returns when the database can be opened, or the daemon is told to stop."""
        log.error("%s The rig waits, and goes on by itself.", cause)
        with ExitStack() as stack:
            with suppress(OSError):  # the lock's file cannot be made on such a disk
                stack.enter_context(exclusive(self.folder, DAEMON_JOB))
            relays = stack.enter_context(resting_relays(self.config))
            notify_systemd("READY=1")
            while not self.stopping.is_set():
                self.tell(why_nothing_can_be_stored(self.folder) or cause)
                if self._recovers_within(DELIVERY_RETRY_S):
                    return
                for relay in relays:
                    relay.rest()

    def _recovers_within(self, wait_s: float) -> bool:
        """Whether the database can be opened within the wait.

        A try may copy the whole database, so it is made once, and again only when there is more room.
        """
        ends, most_bytes = time.monotonic() + wait_s, 0
        while time.monotonic() < ends and not self.stopping.wait(LOOK_EVERY_S):
            notify_systemd("WATCHDOG=1")
            require_data_disk(self.folder)
            room_bytes = 0 if why_nothing_can_be_stored(self.folder) else free_bytes(self.folder)
            if room_bytes > most_bytes and self._opens():
                return True
            most_bytes = max(most_bytes, room_bytes)
        return False

    def _opens(self) -> bool:
        try:
            with suppress(DamagedError):  # the daemon deals with that
                Store(self.folder).close()
        except UnwritableError:
            return False
        return True

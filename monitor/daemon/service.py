"""Runs the cycle until told to stop.

Each station is a scheduler job of its own, and analysis has its own thread, so nothing slow delays a shot.
"""

import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from monitor.capture.station import Station
from monitor.config.upkeep import Schedule
from monitor.daemon.cycle import Cycle
from monitor.errors import VinepulseError
from monitor.record.progress import Stopped

log = logging.getLogger(__name__)
# It would warn each time that a look into a folder is skipped because a backlog is still being taken in.
logging.getLogger("apscheduler.scheduler").addFilter(lambda record: "_collect" not in record.getMessage())

TICK_S = 1.0
CLOCK_STEP_S = 5.0  # a larger jump between two ticks means that the clock was set
RELAY_RETRY_S = 15.0
FOLDER_LOOK_S = 10.0
DELIVERY_RETRY_S = 300.0
_MOST_JOBS = 256  # up to three for each station; a thread is made only when one is needed
STALLED_S = 3600.0  # the longest single step is making a season's series again on a Pi


class SlotTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires at the start of each slot of any of its schedules, however far the clock has moved since it last did."""

    def __init__(self, *schedules: Schedule) -> None:
        self._schedules = schedules

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return min(schedule.slot_of(now) + schedule.interval for schedule in self._schedules)


class WaitTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires after a wait from now. The library's interval would list each run that a clock step passed over."""

    def __init__(self, wait_s: float) -> None:
        self._wait = timedelta(seconds=wait_s)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._wait


class Service:
    def __init__(self, cycle: Cycle, stopping: threading.Event) -> None:
        self._cycle = replace(cycle, progress=self._until_stopped)
        self._stopping = stopping
        self._work_waits = threading.Event()
        self._rearranging = threading.RLock()
        self._progress_at = time.monotonic()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(_MOST_JOBS)},
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1},
        )

    def serve(self) -> None:
        analysis = threading.Thread(target=self._analyse_until_stopped, name="analysis", daemon=True)
        analysis.start()
        self._scheduler.start()
        try:
            self._schedule()
            notify_systemd("READY=1")
            self._watch()
        finally:
            notify_systemd("STOPPING=1")
            with self._rearranging:
                self._stopping.set()
            for station in self._cycle.stations:
                station.stopping.set()
            self._work_waits.set()
            self._scheduler.shutdown()
            analysis.join(timeout=30)  # unfinished work is taken up at the next start

    def reconfigure(self, change: Callable[[Cycle], Cycle]) -> Sequence[Station]:
        """Goes on with a changed cycle. A new camera takes its first photo at once."""
        with self._rearranging:
            if not self._stopping.is_set():
                before, self._cycle = self._cycle, change(self._cycle)
                if self._cycle.stations is not before.stations and self._scheduler.running:
                    self._schedule()
            return self._cycle.stations

    def _schedule(self) -> None:
        with self._rearranging:
            self._scheduler.remove_all_jobs()
            for station in self._cycle.stations:
                # The station knows which of the two holds, and skips a slot that has its photo.
                slots = SlotTrigger(station.config.schedule, station.config.winter_schedule)
                if station.folders:
                    station.begin_collecting()
                    self._scheduler.add_job(self._collect, WaitTrigger(FOLDER_LOOK_S), [station])
                self._scheduler.add_job(self._shoot, slots, [station])
                self._scheduler.add_job(_rest_relays, WaitTrigger(RELAY_RETRY_S), [station])
            self._run_jobs_now()

    def wake(self) -> None:
        """Has the analysis run again now."""
        self._work_waits.set()

    def _watch(self) -> None:
        """Notices when the clock is set, which the sleeping scheduler does not, and feeds systemd's watchdog."""
        offset_s = self._clock_offset_s()
        while not self._stopping.wait(TICK_S):
            offset_before_s, offset_s = offset_s, self._clock_offset_s()
            if abs(offset_s - offset_before_s) > CLOCK_STEP_S:
                log.warning("The clock was moved by %+.0f s. The schedule follows it.", offset_s - offset_before_s)
                self._run_jobs_now()
            self._cycle.intake.require_disk()  # ends the daemon; systemd starts it again once the disk is back
            if time.monotonic() - self._progress_at < STALLED_S:
                notify_systemd("WATCHDOG=1")

    def _clock_offset_s(self) -> float:
        return self._cycle.clock.now().timestamp() - time.monotonic()

    def _run_jobs_now(self) -> None:
        """Runs every job at once. That is harmless, as a slot that has its photo is skipped."""
        with self._rearranging:
            for job in self._scheduler.get_jobs():
                job.modify(next_run_time=self._cycle.clock.now())

    def _shoot(self, station: Station) -> None:
        try:
            station.shoot()
        finally:
            self._work_waits.set()

    def _collect(self, station: Station) -> None:
        try:
            if station.collect():
                self._work_waits.set()
        except VinepulseError as error:  # the update finds a damaged database too, and tells the grower
            log.debug("%s", error)

    def _analyse_until_stopped(self) -> None:
        while not self._stopping.is_set():
            self._work_waits.clear()
            try:
                for problem in self._cycle.catch_up():
                    log.warning("%s", problem)
            except Stopped:
                return
            except (VinepulseError, OSError) as error:
                log.error("%s Photos are still taken, and are measured later.", error)
            except Exception:
                log.exception("Analysis failed; please report this. Photos are still taken.")
            self._progress_at = time.monotonic()
            if not self._stopping.is_set():
                self._work_waits.wait(DELIVERY_RETRY_S)

    def _until_stopped(self, items: Sequence[Any], _: str) -> Iterator[Any]:
        for item in items:
            if self._stopping.is_set():
                raise Stopped
            self._progress_at = time.monotonic()
            yield item


def _rest_relays(station: Station) -> None:
    for relay in station.relays:
        relay.rest()


@contextmanager
def stopping_on_signals() -> Iterator[threading.Event]:
    """Turns a signal into an event, so that a shot in progress ends by switching its lamp off."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        threading.Thread(target=stopping.set).start()  # the interrupted code may hold the event's lock

    wanted = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT]
    # `nohup` ignores SIGHUP on purpose.
    previous = {one: signal.signal(one, stop) for one in wanted if signal.getsignal(one) != signal.SIG_IGN}
    try:
        yield stopping
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)

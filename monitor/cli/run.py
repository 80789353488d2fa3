"""`vinepulse run` and `lamps-off`."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from drivers.devices import DeviceError
from monitor.cli.context import DEMO_MARKER, rig_of, tell
from monitor.errors import ConfigError, StoreError

if TYPE_CHECKING:
    from monitor.capture.station import Station
    from monitor.config.settings import Config
    from monitor.daemon.cycle import Cycle
    from monitor.daemon.standby import Standby

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Do one full cycle now, and exit.")] = False,
) -> None:
    """Photograph, measure and advise on the schedule, and serve the rig's page, until stopped.

    Without a camera, the page guides you through the set-up.
    """
    from monitor.clock import SystemClock
    from monitor.daemon.broker import connected_for_one_cycle
    from monitor.daemon.service import stopping_on_signals
    from monitor.daemon.standby import Standby
    from monitor.publish.unrecorded import UnrecordedNews

    rig = rig_of(context)
    config, timezone = rig.config, rig.timezone()
    if not config.live_cameras and (once or not config.web.enabled):
        raise ConfigError(
            f"No camera is configured. Add one under `cameras` in {rig.config_path}, which `init` writes, "
            "or on the page of `vinepulse run`."
        )
    if (rig.data_folder / DEMO_MARKER).exists():
        raise ConfigError(f"{rig.data_folder} holds the demo's simulated vine. Choose another --data folder.")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for package in ("monitor", "drivers"):
        logging.getLogger(package).setLevel(logging.INFO)
    clock = SystemClock(config.schedule.trust_clock)
    with stopping_on_signals() as stopping, ExitStack() as stack:
        standby = Standby(config, rig.data_folder, timezone, clock, stopping, UnrecordedNews())
        if not (cycle := _start(stack, standby, rig.config_source, once=once)):
            return
        _require_secrets(config)
        log.info("Storing in %s. Local times are in %s.", rig.data_folder, timezone)
        if not once:
            _serve(cycle, rig.config_path, stopping)
            return
        failures = [f"{name} gave no photo. {cause}" for name, cause in cycle.shoot(even_if_taken=True).items()]
        with connected_for_one_cycle(cycle.intake.store, config, clock, timezone):
            for problem in cycle.catch_up():
                tell(problem)
    failures += [relay.problem for station in cycle.stations for relay in station.relays if relay.problem]
    if failures:
        raise DeviceError("\n".join(failures))


def _start(stack: ExitStack, standby: Standby, source: Path | None, *, once: bool) -> Cycle | None:
    """Puts the rig together, after waiting for a disk that is full or read-only. None if it is stopped meanwhile."""
    from monitor.daemon.assembly import assembled
    from monitor.record.berries.measuring import load_measurer
    from monitor.store.room import UnwritableError

    config, folder, stopping = standby.config, standby.folder, standby.stopping
    halt = stopping if once else Event()  # the daemon's stations need their own, since the page may replace them
    while not stopping.is_set():
        try:
            rig = assembled(config, folder, standby.timezone, standby.clock, halt, load_measurer, config_path=source)
            return replace(stack.enter_context(rig), unrecorded_news=standby.news)
        except UnwritableError as error:
            from monitor.web.standby import showing_standby

            _require_secrets(config)
            if once:
                standby.tell(str(error))
                raise
            with showing_standby(config.web):
                standby.wait(str(error))
    return None


def _require_secrets(config: Config) -> None:
    """Refuses a missing secret now, and not with the first alert. The page's own stops only the page."""
    from monitor.config.base import secrets_in

    for secret in secrets_in(config.model_copy(update={"web": None})):
        secret.reveal()


def _serve(cycle: Cycle, config_path: Path, stopping: Event) -> None:
    from monitor.daemon.assembly import reconfigured
    from monitor.daemon.broker import connected
    from monitor.daemon.service import Service
    from monitor.record.deliveries import end_waits
    from monitor.web.context import Daemon, Page
    from monitor.web.server import beside_the_daemon

    store, service, broker = cycle.intake.store, Service(cycle, stopping), ExitStack()

    def retry_alerts() -> None:
        with suppress(StoreError):  # the next update finds that too, and tells the grower
            end_waits(store)

    def reconfigure(config: Config, timezone: ZoneInfo) -> Sequence[Station]:
        _require_secrets(config)
        stations = service.reconfigure(lambda running: reconfigured(running, config, config_path, timezone))
        retry_alerts()
        broker.close()
        broker.enter_context(connected(store, config, cycle.clock, timezone, service.wake))
        return stations

    daemon = Daemon(cycle.stations, cycle.meter.measurer, service.wake, reconfigure)
    if not cycle.stations:
        log.info("No camera is configured yet. Open the page to set the rig up.")
    retry_alerts()
    with broker:
        broker.enter_context(connected(store, cycle.config, cycle.clock, cycle.intake.timezone, service.wake))
        with beside_the_daemon(Page(store, cycle.config, config_path, cycle.intake.timezone, cycle.clock, daemon)):
            service.serve()


def lamps_off(context: typer.Context) -> None:
    """Switch every lamp off and every camera's power on."""
    from monitor.capture.hardware import resting_relays

    with resting_relays(rig_of(context).config) as relays:
        pass
    if problems := [relay.problem for relay in relays if relay.problem]:
        raise DeviceError("\n".join(problems))
    print("Every lamp that Vinepulse switches is off.")

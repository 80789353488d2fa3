"""Puts a rig together from its configuration."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo

from drivers.devices import Camera
from monitor.capture.hardware import build_stations, resting_relays
from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.daemon.cycle import Cycle
from monitor.errors import StoreError
from monitor.record.berries.measuring import MeasurerLoader, Meter
from monitor.record.health.losses import open_or_salvage
from monitor.record.intake import Intake
from monitor.store.database import why_nothing_can_be_stored
from monitor.store.guards import DAEMON_JOB, BusyError, exclusive, require_data_disk
from monitor.store.room import UnwritableError, blaming_the_disk


@contextmanager
def assembled(
    config: Config,
    data_folder: Path,
    timezone: ZoneInfo,
    clock: Clock,
    stopping: threading.Event,
    load_measurer: MeasurerLoader,
    stand_ins: Mapping[str, Camera] | None = None,
    config_path: Path | None = None,
) -> Iterator[Cycle]:
    """Opens the store and the devices, and yields the cycle that uses them.

    Lamps are switched off before anything that may fail, unless another daemon is using them. `stand_ins` replace the
    named cameras' drivers. Raises `UnwritableError` if the disk is full or read-only.
    """
    with ExitStack() as stack:
        try:
            require_data_disk(data_folder)
            with blaming_the_disk(data_folder):
                data_folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(exclusive(data_folder, DAEMON_JOB))
        except BusyError:
            raise
        except (StoreError, OSError):
            with resting_relays(config):
                raise
        hardware = stack.enter_context(ExitStack())
        relays = hardware.enter_context(resting_relays(config))
        if cause := why_nothing_can_be_stored(data_folder):
            raise UnwritableError(cause)
        with blaming_the_disk(data_folder):
            intake = Intake(stack.enter_context(open_or_salvage(data_folder, clock.now())), timezone)
            intake.inbox.discard_unfinished()
        stations = build_stations(config, relays, intake, clock, stopping, stand_ins or {})
        meter = Meter(load_measurer(config.weights))
        cycle = Cycle(
            stations=stations,
            intake=intake,
            config=config,
            config_path=config_path,
            meter=meter,
            clock=clock,
            hardware=hardware,
        )
        cycle.adopt_config()
        yield cycle


def reconfigured(cycle: Cycle, config: Config, config_path: Path, timezone: ZoneInfo) -> Cycle:
    """The same store and models under new settings. The devices are built again only if theirs have changed."""
    before = cycle
    cycle = replace(before, config=config, config_path=config_path, intake=Intake(before.intake.store, timezone))
    if (_device_settings(config), timezone) != (_device_settings(before.config), before.intake.timezone):
        for station in cycle.stations:
            station.retire()
        cycle.hardware.close()
        relays = cycle.hardware.enter_context(resting_relays(config))
        cycle.stations = build_stations(config, relays, cycle.intake, cycle.clock, threading.Event(), {})
    cycle.adopt_config()
    return cycle


def _device_settings(config: Config) -> object:
    cameras = [camera.model_copy(update={"bunches": (), "reference": None}) for camera in config.live_cameras]
    return cameras, config.lamps, config.mqtt, config.site, config.schedule, config.winter

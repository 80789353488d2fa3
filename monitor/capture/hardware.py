"""Builds the devices that the configuration names."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from drivers.devices import Camera, Light
from drivers.settings import Broker, Switch
from drivers.simulated import SimulatedCamera
from drivers.watched_folder import WatchedFolder
from monitor.capture.isolation import preload_in_children
from monitor.capture.relays import Relay
from monitor.capture.simulation import CaneScene, VineScene
from monitor.capture.station import MountedCamera, Station
from monitor.clock import Clock
from monitor.config import cameras, lamps
from monitor.config.settings import Config
from monitor.measure.photo_files import find_photos
from monitor.measure.photos import read_whole_photo
from monitor.record.intake import Intake
from monitor.store.camera_memory import CameraMemory


@dataclass(frozen=True)
class Relays:
    lamps: Mapping[str, Relay]
    power: Mapping[str, Relay]  # by camera

    def __iter__(self) -> Iterator[Relay]:
        return iter([*self.lamps.values(), *self.power.values()])


@contextmanager
def resting_relays(config: Config) -> Iterator[Relays]:
    """Puts every lamp off and every camera's power on, both first and last."""
    lamp_relays = {
        lamp.name: Relay(f"The lamp {lamp.name}", build_switch(lamp, config))
        for lamp in config.lamps
        if isinstance(lamp, Switch)
    }
    power_relays = {
        camera.name: Relay(
            f"The power of {camera.name}", build_switch(cycle.switch, config), rests_on=cycle.cuts_power_when == "off"
        )
        for camera in config.live_cameras
        if (cycle := camera.power_cycle)
    }
    relays = Relays(lamp_relays, power_relays)
    with ExitStack() as cleanup:
        for relay in relays:
            cleanup.callback(relay.light.close)
            cleanup.callback(relay.rest)
            relay.rest()
        yield relays


def build_stations(
    config: Config,
    relays: Relays,
    intake: Intake,
    clock: Clock,
    stopping: threading.Event,
    stand_ins: Mapping[str, Camera],
    memory: CameraMemory | None = None,
) -> list[Station]:
    """One station for each lamp, and one for each camera without a lamp.

    `stand_ins` replace the named cameras' drivers. The cameras' `memory` is by default that of the intake's rig.
    """
    memory = memory or CameraMemory(intake.store.folder)

    def camera_for(settings: cameras.LiveCamera) -> Camera:
        return stand_ins.get(settings.name) or build_camera(settings, intake)

    def station(members: list[cameras.LiveCamera], lamp: lamps.LampTiming | None) -> Station:
        mounted = [MountedCamera(one, partial(camera_for, one), relays.power.get(one.name)) for one in members]
        relay = relays.lamps.get(lamp.name) if lamp else None
        return Station(mounted, lamp, relay, config, clock, intake, memory, stopping)

    live = config.live_cameras
    drivers = [camera_for(settings) for settings in live]
    scenes = [driver.scene for driver in drivers if isinstance(driver, SimulatedCamera)]
    preload_in_children(part.__module__ for part in (*drivers, *scenes))
    lit = [station([camera for camera in live if camera.lamp == lamp.name], lamp) for lamp in config.lamps]
    return lit + [station([camera], None) for camera in live if camera.lamp is None]


def build_camera(settings: cameras.LiveCamera, intake: Intake) -> Camera:
    match settings:
        case cameras.DeviceCamera():
            return settings.build()
        case cameras.FolderSettings():
            find = partial(find_photos, excluded=intake.archive.folder.resolve())
            return WatchedFolder(
                settings.path, find, read_whole_photo, intake.receipts(settings.name), settings.quiet_s
            )
        case cameras.SimulatedSettings():
            canes = settings.scene == "canes"
            return SimulatedCamera(CaneScene(settings.seed) if canes else VineScene(settings.seed, intake.timezone))
    raise TypeError(f"no driver for {type(settings).__name__}")


def build_switch(switch: Switch, config: Config) -> Light:
    def broker() -> Broker:
        assert config.mqtt
        return config.mqtt.broker()

    return switch.light(broker)

"""The whole configuration, and the rules that span its sections."""

from typing import Self

from pydantic import model_validator

from drivers.mqtt_plug import MqttSwitch
from monitor.config.advice import AdviceSections
from monitor.config.base import BadSettingError, ConfigPath
from monitor.config.cameras import CameraSettings, LiveCamera, ViewSettings
from monitor.config.lamps import LampSettings
from monitor.config.site import Site
from monitor.config.upkeep import Schedule, Storage
from monitor.config.web import WebSettings
from monitor.config.winter import WinterSettings


class Config(AdviceSections):
    site: Site = Site()
    data: ConfigPath | None = None
    """The folder for photos and numbers. By default it is your user's data directory."""
    weights: ConfigPath | None = None
    """A folder of [your own networks](training.md)."""
    schedule: Schedule = Schedule()
    storage: Storage = Storage()
    web: WebSettings = WebSettings()
    winter: WinterSettings = WinterSettings()
    cameras: tuple[CameraSettings, ...] = ()
    lamps: tuple[LampSettings, ...] = ()

    @property
    def live_zone_names(self) -> list[str]:
        return sorted({self.zone_of(bunch).name for camera in self.live_cameras for bunch in camera.bunch_names})

    @property
    def live_cameras(self) -> list[LiveCamera]:
        return [camera for camera in self.cameras if isinstance(camera, LiveCamera)]

    @property
    def bunch_names(self) -> list[str]:
        return [bunch for camera in self.cameras for bunch in camera.bunch_names]

    @property
    def winter_schedule(self) -> Schedule:
        return self.schedule.model_copy(update={"every_minutes": self.winter.every_minutes})

    def view_of(self, camera: str) -> ViewSettings:
        """A camera's settings. One that is not configured sees one bunch and no reference."""
        return next((view for view in self.cameras if view.name == camera), None) or ViewSettings.model_construct(
            name=camera
        )

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        for section, entries in (("cameras", self.cameras), ("lamps", self.lamps)):
            names = [entry.name for entry in entries]
            for position, name in enumerate(names):
                if name in names[:position]:
                    raise BadSettingError(f"'{name}' is used twice", section, position, "name")
        bunches: set[str] = set()
        for position, camera in enumerate(self.cameras):
            for bunch in camera.bunch_names:
                if bunch in bunches:
                    raise BadSettingError(f"two bunches are named '{bunch}'", "cameras", position, "bunches")
                bunches.add(bunch)
        return self

    @model_validator(mode="after")
    def _lamps_and_cameras_match(self) -> Self:
        lamps = [lamp.name for lamp in self.lamps]
        for position, camera in enumerate(self.cameras):
            if isinstance(camera, LiveCamera) and camera.lamp not in (None, *lamps):
                raise BadSettingError(f"no lamp is named '{camera.lamp}'", "cameras", position, "lamp")
        for position, lamp in enumerate(lamps):
            if all(camera.lamp != lamp for camera in self.live_cameras):
                raise BadSettingError(f"no camera uses this lamp; add `lamp: {lamp}` to one", "lamps", position)
        return self

    @model_validator(mode="after")
    def _plugs_have_a_broker(self) -> Self:
        power_switches = [camera.power_cycle.switch for camera in self.live_cameras if camera.power_cycle]
        for section, switches in (("lamps", self.lamps), ("cameras", power_switches)):
            if self.mqtt is None and any(isinstance(switch, MqttSwitch) for switch in switches):
                raise BadSettingError("an MQTT plug needs the broker's `mqtt` section", section)
        return self

    @model_validator(mode="after")
    def _zones_name_real_bunches(self) -> Self:
        bunches = self.bunch_names
        for position, zone in enumerate(self.zones if bunches else ()):
            for key, name in (*(("bunches", name) for name in zone.bunches), ("reference", zone.reference)):
                if name is not None and name not in bunches:
                    message = f"no camera has a bunch named '{name}'; choose from {', '.join(bunches)}"
                    raise BadSettingError(message, "zones", position, key)
        return self

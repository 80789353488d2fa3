"""The settings that bear on the record. They are kept with the data, so every program answers by the same ones."""

from datetime import timedelta

from pydantic import Field

from monitor.config.advice import AlertSettings, Zoning
from monitor.config.base import Section
from monitor.config.site import Site
from monitor.config.upkeep import Schedule
from monitor.config.winter import WinterSettings


class CameraSetup(Section):
    live: bool = False
    vine: str | None = None
    lamp: str | None = None
    is_folder: bool = False  # another program takes its photos


class Setup(Zoning):
    """Stored as JSON, so a field that is renamed or removed needs a migration. It holds no secret."""

    source: str = ""  # the configuration file that describes the whole rig
    site: Site = Site()
    schedule: Schedule = Schedule()
    winter_minutes: int = WinterSettings().every_minutes
    blind_after_h: float = AlertSettings().blind_after_h
    has_broker: bool = False
    has_climate: bool = False  # a live sensor of the whole house
    cameras: dict[str, CameraSetup] = Field(default_factory=dict)

    @property
    def live_cameras(self) -> list[str]:
        return [name for name, camera in self.cameras.items() if camera.live]

    @property
    def blind_after(self) -> timedelta:
        return max(timedelta(hours=self.blind_after_h), 2 * self.schedule.interval)

    def vine_of(self, camera: str) -> str:
        return self.cameras.get(camera, CameraSetup()).vine or camera

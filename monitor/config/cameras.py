"""Cameras, and what to look for in their photos."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from drivers.settings import CameraDriver, declared
from monitor.config.base import (
    BadSettingError,
    ConfigPath,
    Name,
    Secret,
    Section,
    chosen_by_driver,
    from_config_folder,
    joined,
)
from monitor.config.lamps import PowerCycle
from monitor.measure.scale import Ball, FixedScale, Marker, Scale
from monitor.tracking.regions import Region


class BunchSettings(Section):
    name: Name
    """It must be unique across cameras."""
    region: tuple[float, float, float, float]
    """`[left, top, right, bottom]`, in pixels of the upright photo."""

    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        left, top, right, bottom = self.region
        if right <= left or bottom <= top:
            raise ValueError("`region` is [left, top, right, bottom], with right beyond left and bottom below top")
        return self


class ScaleSettings(Section):
    ball_mm: float | None = Field(default=None, gt=0)
    """The diameter of a [ball](series.md#mounting-the-reference-and-the-bunch)."""
    ball_at: tuple[float, float] | None = None
    """`[x, y]` of that ball, if it is not the only one."""
    marker_mm: float | None = Field(default=None, gt=0)
    """The side of the printed marker's black square."""
    mm_per_px: float | None = Field(default=None, gt=0)
    """A fixed scale."""
    since: datetime | None = None
    """When this ball or marker [took another's place](data.md#a-new-ball-or-marker), such as `2026-07-14 09:30`."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if [self.ball_mm, self.marker_mm, self.mm_per_px].count(None) != 2:
            raise ValueError("give exactly one of `ball_mm`, `marker_mm` and `mm_per_px`")
        if self.ball_at and not self.ball_mm:
            raise ValueError("`ball_at` needs `ball_mm`")
        if self.since and self.mm_per_px:
            raise ValueError("`since` needs `ball_mm` or `marker_mm`")
        if self.since and not 2000 <= self.since.year < 2100:
            raise ValueError("`since` is a date and time, such as 2026-07-14 09:30")
        return self

    @property
    def size_mm(self) -> float | None:
        """The size of the ball or marker."""
        return self.ball_mm or self.marker_mm

    def build(self) -> Scale:
        if self.ball_mm:
            return Ball(self.ball_mm, *(self.ball_at or (None, None)))
        if self.mm_per_px:
            return FixedScale(self.mm_per_px)
        assert self.marker_mm
        return Marker(self.marker_mm)


class ViewSettings(Section):
    """What one camera sees. This is all that processing needs, so imported photos have one too."""

    name: Name
    """The camera's name."""
    bunches: tuple[BunchSettings, ...] = ()
    """Without any, the photo shows one bunch, which is named like the camera."""
    reference: ScaleSettings | None = None
    """What gives millimetres: one of `ball_mm`, `marker_mm` and `mm_per_px`."""
    vine: Name | None = None
    """The vine whose buds it counts, and the replicate in a trial. By default it is the camera's name."""

    @property
    def regions(self) -> tuple[Region, ...]:
        return tuple(Region(bunch.name, *bunch.region) for bunch in self.bunches) or (Region(self.name),)

    @property
    def bunch_names(self) -> list[str]:
        return [region.name for region in self.regions]


class ImportedCamera(ViewSettings):
    driver: Literal["import"]
    """Takes no photos, and gives an imported series its `bunches` and `reference`."""


class LiveCamera(ViewSettings):
    lamp: Name | None = None
    """A lamp's name. Cameras may share one."""
    deadline_s: float = Field(default=60, gt=0, le=600)
    """The time for one attempt."""
    attempts: int = Field(default=3, ge=1, le=10)
    """How often a slot's photo is tried."""
    retry_wait_s: float = Field(default=5, ge=0, le=600)
    """The wait between attempts."""
    power_cycle: PowerCycle | None = None
    """[Cuts the camera's power](configuration.md#power-cycling) before the last attempt."""

    @model_validator(mode="after")
    def _can_retry_after_a_power_cycle(self) -> Self:
        if self.power_cycle and self.attempts < 2:
            raise BadSettingError("needs `attempts` of 2 or more, as it comes before the last one", "power_cycle")
        return self


class DeviceCamera(LiveCamera):
    """A camera that a driver works. It is joined with each `CameraDriver`, which brings the device's own keys."""

    @field_validator("*")
    @classmethod
    def _as_in_other_sections(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, SecretStr):
            return Secret(value.get_secret_value())
        return from_config_folder(value, info) if isinstance(value, Path) else value

    def build(self) -> CameraDriver:
        """The driver alone, with its secrets filled in."""
        (driver,) = (base for base in type(self).__bases__ if issubclass(base, CameraDriver))
        own: dict[str, Any] = {
            key: SecretStr(value.reveal()) if isinstance(value, Secret) else value for key, value in self
        }
        return driver.model_construct(**{key: own[key] for key in driver.model_fields})


class FolderSettings(LiveCamera):
    driver: Literal["folder"]
    """A [watched folder](rig.md#watched-folder)."""
    path: ConfigPath
    """Where another program puts photos."""
    quiet_s: float = Field(default=2, ge=0, le=300)
    """A file must stay unchanged this long."""
    deadline_s: float = Field(default=600, gt=0, le=600)
    """It is long, because a backlog takes a while."""
    attempts: int = Field(default=1, ge=1, le=10)
    """How often the folder is looked at in a slot."""


class SimulatedSettings(LiveCamera):
    driver: Literal["simulated"]
    """A rendered, watered vine."""
    seed: int = Field(default=0, ge=0)
    """Chooses the vine."""
    scene: Literal["bunch", "canes"] = "bunch"
    """Berries, or canes with buds."""


_DEVICES = [joined(driver, DeviceCamera) for driver in declared(CameraDriver)]
CameraSettings = Annotated[
    LiveCamera | ImportedCamera, chosen_by_driver(*_DEVICES, FolderSettings, SimulatedSettings, ImportedCamera)
]

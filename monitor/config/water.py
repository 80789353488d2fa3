"""A zone's sensors, and how it is watered."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from monitor.config.base import BadSettingError, Name, Section
from monitor.errors import InputError
from monitor.irrigation.settings import LASTS_DAYS
from monitor.sensor_quality import Quantity
from monitor.sensor_units import Sign, Unit, unit_named

Topic = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^+#\x00]+$", max_length=500)]
Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
LONGEST_WATERING_MINUTES = 24 * 60
Minutes = Annotated[float, Field(gt=0, le=LONGEST_WATERING_MINUTES)]


@dataclass(frozen=True)
class SensorSource:
    """Where one quantity comes from."""

    quantity: Quantity
    topic: str
    key: str
    unit: Unit | None  # as the user states it
    may_be_bare: bool = True  # whether a message that is only a number is this quantity
    sign: Sign | None = None


def _unit(quantity: Quantity, typed: str | None, key: str) -> Unit | None:
    try:
        return unit_named(quantity, typed) if typed else None
    except InputError as error:
        raise BadSettingError(str(error).rstrip("."), key) from error


class ClimateSettings(Section):
    topic: Topic
    """Where the [sensor](water.md#sensors) sends its messages."""
    humidity_topic: Topic | None = None
    """If humidity has a topic of its own. Each may then carry a bare number."""
    temperature_key: Key = "temperature"
    """Its [place in the message](water.md#messages). A dot leads into a nested object or a list."""
    humidity_key: Key = "humidity"
    """The same for humidity."""
    temperature_unit: Name | None = None
    """`C`, `F` or `K`, for messages that state no [unit](water.md#units)."""
    humidity_unit: Name | None = None
    """`%` or `fraction`, likewise."""
    fahrenheit: bool = False
    """The same as `temperature_unit: F`."""

    def sources(self) -> list[SensorSource]:
        humidity_topic = self.humidity_topic or self.topic
        apart = humidity_topic != self.topic
        degrees = self.temperature_unit or ("F" if self.fahrenheit else None)
        temperature_unit = _unit(Quantity.TEMPERATURE, degrees, "temperature_unit")
        humidity_unit = _unit(Quantity.HUMIDITY, self.humidity_unit, "humidity_unit")
        return [
            SensorSource(Quantity.TEMPERATURE, self.topic, self.temperature_key, temperature_unit, may_be_bare=apart),
            SensorSource(Quantity.HUMIDITY, humidity_topic, self.humidity_key, humidity_unit, may_be_bare=apart),
        ]

    @model_validator(mode="after")
    def _units_are_known(self) -> Self:
        self.sources()
        return self


class SoilSettings(Section):
    dry_kpa: float | None = Field(default=None, ge=-1500, le=1500)
    """The [threshold](water.md#after-veraison) as suction, of either sign."""
    dry_water_pct: float | None = Field(default=None, ge=1, lt=100)
    """The threshold as water content."""
    topic: Topic | None = None
    """Where the probe sends its messages."""
    key: Key | None = None
    """The reading's [place in the message](water.md#messages). By default it is the name of what the probe measures."""
    measures: Literal["soil_kpa", "soil_water_pct"] | None = None
    """By default it is what the threshold is in."""
    unit: Name | None = None
    """Such as `m3/m3` or `MPa`, for messages that state no [unit](water.md#units)."""
    sign: Sign | None = None
    """The [sign](water.md#faulty-sensors) of the probe's suction. By default its readings show it."""
    availability_topic: Topic | None = None
    """Where a probe that [sends only changes](water.md#a-probe-that-sends-only-changes) is said to be `online`."""

    @property
    def quantity(self) -> str | None:
        return "soil_kpa" if self.dry_kpa else "soil_water_pct" if self.dry_water_pct else self.measures

    def sources(self) -> list[SensorSource]:
        if not (self.topic and self.quantity):
            return []
        quantity = Quantity(self.quantity)
        return [
            SensorSource(quantity, self.topic, self.key or quantity, _unit(quantity, self.unit, "unit"), sign=self.sign)
        ]

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if self.dry_kpa == 0:
            raise BadSettingError("soil at 0 kPa is saturated; give the suction at which it is too dry", "dry_kpa")
        if self.dry_kpa and self.dry_water_pct:
            raise BadSettingError("give either `dry_kpa` or `dry_water_pct`", "dry_water_pct")
        if self.measures not in (None, self.quantity):
            raise BadSettingError(f"the threshold is for a probe that measures {self.quantity}", "measures")
        if self.topic and not self.quantity:
            raise BadSettingError("say what it gives, with `measures: soil_kpa` or `soil_water_pct`", "topic")
        self.sources()  # which checks the unit
        return self


class WateringSettings(Section):
    minutes: Minutes
    """Your own [figure](water.md#how-much). With `mqtt`, it also turns on [requests](controller.md#requests)."""
    min_minutes: Minutes | None = None
    """The shortest watering that is advised. By default it is half of `minutes`."""
    max_minutes: Minutes | None = None
    """The longest. By default it is `minutes`, so that more is never asked without leave."""
    lasts_days: float = Field(default=LASTS_DAYS, ge=1, le=30)
    """How long a watering should last."""
    expires_after_minutes: float = Field(default=180, ge=10, le=720)
    """How long a request holds."""

    @model_validator(mode="after")
    def _limits_hold_the_figure(self) -> Self:
        if (self.max_minutes or self.minutes) < self.minutes:
            raise BadSettingError("it is less than `minutes`", "max_minutes")
        if (self.min_minutes or 0) > self.minutes:
            raise BadSettingError("it is more than `minutes`", "min_minutes")
        return self

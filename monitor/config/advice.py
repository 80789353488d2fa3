"""Irrigation zones, and where advice is sent."""

from datetime import date
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from drivers.settings import Broker
from monitor.config.base import BadSettingError, Name, Secret, Section
from monitor.config.influx import InfluxSettings
from monitor.config.timer import PlanSettings, TimerSettings
from monitor.config.water import ClimateSettings, SensorSource, SoilSettings, Topic, WateringSettings
from monitor.config.winter import DayOfYear, in_year


class TargetSettings(Section):
    width_mm: float = Field(gt=0, le=100)
    """The [width that you aim for](fruit.md#a-target)."""
    by: DayOfYear | None = None
    """Such as `15 August`, which means the nearest such day."""

    def due(self, today: date) -> date | None:
        """The target's date in whichever year is nearest, so that it serves each season and both hemispheres."""
        dates = [in_year(self.by, today.year + years) for years in (-1, 0, 1)] if self.by else []
        return min(dates, key=lambda day: abs(day - today), default=None)


class ZoneSettings(Section):
    name: Name
    """The [zone's](advice.md#zones) name."""
    bunches: tuple[Name, ...] = Field(min_length=1)
    """The bunches that are watered together."""
    reference: Name | None = None
    """The control: a bunch that you keep well watered."""
    deficit_pct: float = Field(default=0, ge=0, le=50)
    """It has no effect, and the rig asks you to [replace it with a plan](timer.md#a-planned-deficit)."""
    group: Name | None = None
    """The treatment in a [trial](trials.md)."""
    target: TargetSettings | None = None
    climate: ClimateSettings | None = None
    """The zone's own air sensor."""
    soil: SoilSettings | None = None
    watering: WateringSettings | None = None
    timer: TimerSettings | None = None
    plan: PlanSettings = ()
    """A [planned deficit](timer.md#a-planned-deficit): `mild`, or a list of parts. It ends at veraison."""

    @model_validator(mode="after")
    def _has_one_kind_of_control(self) -> Self:
        if self.watering and self.timer and self.timer.build().takes_total:
            message = "a zone takes requests or a daily total, never both; remove `watering`, or the timer's limits"
            raise BadSettingError(message, "watering")
        return self


class AlertSettings(Section):
    notify: tuple[Secret, ...] = ()
    """The Apprise URLs that [alerts](alerts.md) go to."""
    weekly: bool = True
    """Whether those URLs also get a [weekly message](alerts.md#the-weekly-message)."""
    heartbeat: Secret | None = None
    """A URL that is fetched with each delivery, so that a monitor can notice a dead rig."""
    blind_after_h: float = Field(default=12, ge=1, le=240)
    """The hours without a measured berry that raise an alert."""


class MqttSettings(Section):
    host: Name
    """The [broker's](alerts.md#mqtt) address."""
    port: int = Field(default=1883, ge=1, le=65535)
    """Its port."""
    username: str | None = None
    """If it asks for a login."""
    password: Secret | None = None
    """That login's password."""
    tls: bool = False
    """Whether to connect with TLS."""
    prefix: Topic = "vinepulse"
    """The first part of every topic."""
    discovery: bool = True
    """Whether Home Assistant is told of each zone."""
    discovery_prefix: Topic = "homeassistant"
    """Where Home Assistant listens for that."""
    climate: ClimateSettings | None = None
    """The air sensor of the whole house."""

    def broker(self) -> Broker:
        return Broker(self.host, self.port, self.username, self.password.reveal() if self.password else None, self.tls)


class LiveSensor(NamedTuple):
    zone: str  # empty for the whole house
    kind: str  # its key in the configuration
    settings: ClimateSettings | SoilSettings

    @property
    def sources(self) -> list[SensorSource]:
        return self.settings.sources()


class Zoning(Section):
    zones: tuple[ZoneSettings, ...] = ()

    @property
    def zone_names(self) -> list[str]:
        return [zone.name for zone in self.zones]

    def zone_of(self, bunch: str) -> ZoneSettings:
        """The zone that a bunch is watered with.

        A bunch that no zone lists is a zone of its own. If a zone has its name, it is called "bunch NAME".
        """
        if listed := next((zone for zone in self.zones if bunch in zone.bunches), None):
            return listed
        name = bunch
        while name in self.zone_names:
            name = f"bunch {name}"
        return ZoneSettings.model_construct(name=name, bunches=(bunch,))


class AdviceSections(Zoning):
    alerts: AlertSettings = AlertSettings()
    mqtt: MqttSettings | None = None
    influxdb: InfluxSettings | None = None

    @property
    def live_sensors(self) -> list[LiveSensor]:
        """The sensors that report to the broker."""
        sensors = [LiveSensor("", "climate", self.mqtt.climate)] if self.mqtt and self.mqtt.climate else []
        for zone in self.zones:
            if zone.climate:
                sensors.append(LiveSensor(zone.name, "climate", zone.climate))
            if zone.soil and zone.soil.topic:
                sensors.append(LiveSensor(zone.name, "soil", zone.soil))
        return sensors

    @model_validator(mode="after")
    def _zones_are_distinct(self) -> Self:
        for position, zone in enumerate(self.zones):
            for earlier in self.zones[:position]:
                if earlier.name == zone.name:
                    raise BadSettingError(f"'{zone.name}' is used twice", "zones", position, "name")
                if shared := sorted(set(earlier.bunches) & set(zone.bunches)):
                    message = f"'{shared[0]}' is already in the zone '{earlier.name}'"
                    raise BadSettingError(message, "zones", position, "bunches")
            if zone.reference and self.zone_of(zone.reference).reference:
                message = "a reference bunch must be in a zone that has no reference itself"
                raise BadSettingError(message, "zones", position, "reference")
            if not self.mqtt and (zone.climate or (zone.soil and zone.soil.topic)):
                raise BadSettingError("a sensor's `topic` needs the broker's `mqtt` section", "zones", position)
        return self

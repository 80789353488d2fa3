"""The air, the soil and the waterings, as panels under a bunch's curve."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from monitor.charts.model import GREY, PALETTE, Line, Mark, Panel
from monitor.irrigation.response import Result
from monitor.irrigation.soil import Probe
from monitor.irrigation.waterings import WateringOutcome
from monitor.publish.chart import COLOURS
from monitor.publish.periods import Period
from monitor.readings import Readings
from monitor.record.berries.series import readings_of
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.sensors import air_of, probe_of
from monitor.record.water.timers import DayOfShots, by_day, shots_of
from monitor.record.water.waterings import outcomes_of
from monitor.sensor_quality import Quantity

_HEIGHT_PX = 70
_SOIL = {Quantity.SOIL_WATER: ("Soil water", "%"), Quantity.SUCTION: ("Soil suction", "kPa")}
_AIR_COLOUR = PALETTE[4]
_SOIL_COLOUR = PALETTE[5]
_WATER_COLOUR = PALETTE[6]


@dataclass(frozen=True)
class WaterSeries:
    """A bunch's air, soil and waterings in one period. It holds only readings that are believed."""

    vpd_kpa: Readings
    probe: Probe
    waterings: Sequence[WateringOutcome]
    shots: Sequence[DayOfShots] = ()

    def panels(self) -> Iterator[Panel]:
        if len(self.vpd_kpa):
            line = _line("VPD", self.vpd_kpa, _AIR_COLOUR)
            yield Panel("Dryness of the air (VPD)", "kPa", [line], height_px=_HEIGHT_PX, least_range=1)
        for quantity, (title, unit) in _SOIL.items():
            if len(readings := self.probe.readings[quantity]):
                lines, threshold = [_line("soil", readings, _SOIL_COLOUR)], self.probe.threshold
                if threshold and threshold.quantity == quantity:
                    lines.append(Line("threshold", readings.times_s[[0, -1]], [threshold.value] * 2, GREY, "dashed"))
                yield Panel(title, unit, lines, height_px=_HEIGHT_PX, least_range=5)
        if self.shots:
            yield _timer_panel(self.shots)
        if any(one.amount for one in self.waterings):  # without one, the diary's own marks say as much
            yield Panel("Waterings", marks=list(map(_mark, self.waterings)))


def load_water(snapshot: Snapshot, bunch: Bunch, period: Period) -> WaterSeries:
    span = period.start, period.end
    _, vpd_kpa = air_of(snapshot, bunch, *span)
    zone = snapshot.zone_of(bunch)
    # A timer that does not report is drawn only as far as the photos go.
    last_photo = next((row["time"] for row in readings_of(snapshot, bunch, newest_first=True)), period.start)
    shots = by_day(snapshot, shots_of(snapshot, zone, period.start, min(period.end, last_photo)))
    return WaterSeries(vpd_kpa, probe_of(snapshot, bunch, *span), outcomes_of(snapshot, zone, *span), list(shots))


def _timer_panel(days: Sequence[DayOfShots]) -> Panel:
    unit, in_minutes = ("min", True) if any(day.minutes for day in days) else ("l", False)
    totals = [(day.minutes if in_minutes else day.litres) or 0 for day in days]
    line = Line("timer", [day.time.timestamp() for day in days], totals, _WATER_COLOUR, "dots")
    return Panel("The timer's total for each day", unit, [line], height_px=_HEIGHT_PX, least_range=max(totals) / 2)


def _line(name: str, readings: Readings, colour: str) -> Line:
    hourly = readings.hourly()
    return Line(name, hourly.times_s, hourly.values, colour, "thin")


def _mark(one: WateringOutcome) -> Mark:
    name, colour = (
        ("no rebound", COLOURS["irrigate"]) if one.result == Result.NO_REBOUND else ("watering", _WATER_COLOUR)
    )
    return Mark(name, one.time.timestamp(), "triangle", colour, one.amount, f"{one.amount or 'watered'}: {one.verdict}")

"""How hard the weather drew water on a day, as an air sensor or a well-watered control shows it."""

import math
from dataclasses import dataclass
from statistics import median

from monitor.readings import DAY_S, HOUR_S, Readings, Series

_DEMAND_S = (5 * HOUR_S, 10 * HOUR_S)  # after dawn: the hours that make the afternoon's dip
_USUAL_DAYS = 21
_LEAST_USUAL_DAYS = 2
_LEAST_VPD_KPA = 0.05
_VPD_EXPONENT = 0.65  # stomata narrow in dry air, and the sun draws water too
# Errors of ln(demand).
_AIR_ERROR = 0.12
_EXPONENT_ERROR = 0.2  # for each unit of ln(VPD) above the usual, since vines differ in how they take heat
_CONTROL_ERROR = 0.1


@dataclass(frozen=True)
class Air:
    vpds_kpa: tuple[float, ...] = ()  # of recent middays

    def after(self, series: Series, dawn_s: float, now_s: float) -> tuple["Air", tuple[float, float] | None]:
        """The air with one more day, and that day's demand against a usual day's, with its error."""
        air, shown = self, None
        vpd_kpa = series.vpd_kpa.between(dawn_s + _DEMAND_S[0], min(dawn_s + _DEMAND_S[1], now_s + 1)).mean()
        if vpd_kpa is not None:
            air = Air((*self.vpds_kpa, max(vpd_kpa, _LEAST_VPD_KPA))[-_USUAL_DAYS:])
            if len(air.vpds_kpa) > _LEAST_USUAL_DAYS:
                ratio = air.vpds_kpa[-1] / median(air.vpds_kpa)
                error = math.hypot(_AIR_ERROR, _EXPONENT_ERROR * math.log(max(ratio, 1)))
                shown = math.pow(ratio, _VPD_EXPONENT), error
        by_control = at_dawn(series.control.demand, dawn_s) if series.control else None
        return air, shown if by_control is None else (by_control, _CONTROL_ERROR)


def at_dawn(daily: Readings, dawn_s: float) -> float | None:
    """Another bunch's figure for the same day."""
    return daily.between(dawn_s - DAY_S / 2, dawn_s + DAY_S / 2).mean()

"""May a zone's controller be given today's total? If not, its timer stays as the grower set it."""

from datetime import datetime
from typing import NamedTuple

from monitor.irrigation.dose import DoseReason
from monitor.irrigation.verdict import Cause
from monitor.irrigation.zones import ADVICE_LASTS, ZoneAdvice
from monitor.record.snapshot import Snapshot
from monitor.record.water.timers import settings_of
from monitor.store.diary_gaps import open_gaps

_UNSEEN = (Cause.NO_DAWN, Cause.NO_PROBE, Cause.BEFORE_DAWN)


class ControllersTotal(NamedTuple):
    minutes: float
    valid_until: datetime


def takes_total(snapshot: Snapshot, zone: str) -> bool:
    settings = settings_of(snapshot, zone)
    return bool(snapshot.setup.has_broker and settings and settings.timer and settings.timer.build().takes_total)


def controllers_total(snapshot: Snapshot, advice: ZoneAdvice) -> ControllersTotal | None:
    dose = advice.dose
    if not (advice.live and advice.as_of and takes_total(snapshot, advice.zone)):
        return None
    if dose is None or dose.daily is None or dose.daily_minutes is None or dose.daily.why == DoseReason.WEATHER:
        return None
    # A bunch that is not seen may be the thirsty one, and a diary with gaps may lack waterings or the picking.
    if any(one.out_of_date or one.cause in _UNSEEN for one in advice.bunches) or open_gaps(snapshot.session):
        return None
    return ControllersTotal(dose.daily_minutes, advice.valid_until or advice.as_of + ADVICE_LASTS)

"""The three sentences that open a report: what was measured, how thirsty the vines were, and how it ended."""

import math
from collections.abc import Sequence
from datetime import date

from monitor.irrigation.verdict import State
from monitor.publish.curves import Curve

_JUDGED = (State.OK, State.WATCH, State.IRRIGATE)
_ENDINGS = {  # the most urgent first
    State.IRRIGATE: "{} needed water",
    State.WATCH: "{} showed first signs of thirst",
    State.UNKNOWN: "there was no advice for {}",
    State.LEARNING: "Vinepulse was still learning {}",
    State.OK: "{} needed no water",
    State.RIPENING: "ripening had begun on {}",
}


def summarise(curves: Sequence[Curve]) -> str:
    return " ".join(sentence(curves) for sentence in (_measured, _thirst, _ending))


def listed(names: Sequence[str], plural: str) -> str:
    if len(names) > 3:
        return f"{len(names)} {plural}"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _measured(curves: Sequence[Curve]) -> str:
    photos = _counted(len({point.photo_id for curve in curves for point in curve.used}), "photo")
    sentence = f"Vinepulse measured the berries of {_names(curves)} in {photos}"
    changes = [change for curve in curves if (change := _growth_pct(curve)) is not None]
    if len(changes) < len(curves):
        return f"{sentence}."
    # One figure for all would hide what a trial is about.
    least, most = round(min(changes)), round(max(changes))
    if least < 0 < most:
        return f"{sentence}. Some shrank by up to {-least} % in area, and some grew by up to {most} %."
    amounts = " to ".join(map(str, sorted({abs(least), abs(most)})))
    return f"{sentence}, and they {'shrank' if least < 0 else 'grew'} by {amounts} % in area."


def _growth_pct(curve: Curve) -> float | None:
    """The change in area from the first dawn to the last, if their sizes can be compared."""
    dawns = [day.predawn for day in curve.days if day.predawn is not None]
    if len(dawns) < 2 or len({point.segment for point in curve.used}) > 1:
        return None
    return 100 * math.expm1((dawns[-1] - dawns[0]) / 100)


def _thirst(curves: Sequence[Curve]) -> str:
    judged, thirsty, watched = (
        sorted({day.date for curve in curves for day in curve.days if day.state in states})
        for states in (_JUDGED, [State.IRRIGATE], [State.WATCH])
    )
    if not judged:
        return f"None of the {_counted(len(curves[0].period.dates), 'day')} could be judged for thirst."
    days = f"the {_counted(len(judged), 'day')} that could be judged"
    if not thirsty:
        signs = f", but saw first signs of thirst on {len(watched)}" if watched else ""
        return f"On {days} it never called for water{signs}."
    dry = [curve for curve in curves if any(day.state == State.IRRIGATE for day in curve.days)]
    where = f" for {_names(dry)}" if len(curves) > 1 else ""
    return f"It called for water{where} on {len(thirsty)} of {days}, first on {_day(thirsty[0])}."


def _ending(curves: Sequence[Curve]) -> str:
    last = max((curve.days[-1].date for curve in curves if curve.days), default=curves[0].period.last)
    states = [next((day.state for day in curve.days if day.date == last), State.UNKNOWN) for curve in curves]
    worst = min(states, key=list(_ENDINGS).index)
    concerned = [curve for curve, state in zip(curves, states, strict=True) if state == worst]
    return f"On the last day, {_day(last)}, {_ENDINGS[worst].format(_names(concerned))}."


def _names(curves: Sequence[Curve]) -> str:
    return listed([curve.bunch.name for curve in curves], "bunches")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _day(day: date) -> str:
    return f"{day:%-d %B}"

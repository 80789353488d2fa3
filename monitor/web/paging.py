"""Which days a chart on the page shows, and the links to others."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from flask import request, url_for

from monitor.publish.periods import DAY, Period, read_date
from monitor.record.berries.series import readings_of
from monitor.record.snapshot import Bunch, Snapshot
from monitor.web.context import page

SPANS = {3: "3 days", 14: "2 weeks", 60: "2 months", 365: "Year"}
USUAL_SPAN = 14  # days


@dataclass(frozen=True)
class Paging:
    period: Period
    spans: list[tuple[str, str, bool]]  # label, address, and whether it is the one shown
    earlier: str | None
    later: str | None
    units: dict[str, str]  # the address of the same days in each


def page_through(snapshot: Snapshot, bunch: Bunch, around: date | None = None) -> Paging:
    """The days that the request asks for, and the links to others.

    Ends today, or with the last photo if that is long past. The links jump over winters.
    """
    timezone, span = page().timezone, request.args.get("days", USUAL_SPAN, int)
    span = span if 1 <= span <= max(SPANS) else USUAL_SPAN

    def photographed(*, last: bool = False, **between: datetime) -> date | None:
        """The date of the bunch's first or last photo, between `start` and `end` if they are given."""
        times = (row["time"] for row in readings_of(snapshot, bunch, newest_first=last, **between))
        return next((time.astimezone(timezone).date() for time in times), None)

    def link(**changes: Any) -> str:
        query: dict[str, Any] = {
            key: request.args[key] for key in ("camera", "bunch", "days", "until", "unit") if key in request.args
        }
        return url_for(str(request.endpoint), _anchor="curve", **query | changes | (request.view_args or {}))

    today = page().clock.now().astimezone(timezone).date()
    newest = photographed(last=True) or today
    end = today if 0 <= (today - newest).days < span else newest
    if until := request.args.get("until"):
        end = read_date(until)
    elif around:
        end = min(around + span // 2 * DAY, end)
    period = Period.ending(end, span, timezone)
    earlier = photographed(end=period.start, last=True)
    later = photographed(start=period.end)
    return Paging(
        period=replace(period, first=photographed(start=period.start, end=period.end) or period.first),
        spans=[(label, link(days=days), days == span) for days, label in SPANS.items()],
        earlier=link(until=earlier) if earlier else None,
        later=link(until=min(later + (span - 1) * DAY, newest)) if later else None,
        units={unit: link(unit=unit) for unit in ("mm", "pct")},
    )

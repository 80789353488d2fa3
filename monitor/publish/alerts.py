"""Hands a recipient its pending alerts. An outage delays them and loses none, and a refused one holds up no other."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from monitor.charts.model import Chart
from monitor.errors import ConfigError
from monitor.irrigation.zones import Alert, AlertKind
from monitor.publish.curves import load_curve
from monitor.publish.deadline import within_deadline
from monitor.publish.fruit_charts import bunches_chart
from monitor.publish.messages import DeliveryError, Message, compose
from monitor.publish.periods import Period
from monitor.publish.sinks import DeliveryRound, explain_failure
from monitor.record.berries.advice import advice_now
from monitor.record.berries.alerts import WEEKLY, StoredAlert
from monitor.record.deliveries import Pending, note_failure, note_taken, note_try, pending_alerts
from monitor.record.fruit.days import last_season_days
from monitor.record.health.problems import UNDELIVERED
from monitor.record.snapshot import reading
from monitor.record.weekly import Week

log = logging.getLogger(__name__)

_CHART_DAYS = 12
_WEEKLY_CHART_DAYS = 28


def send_waiting_alerts(
    round_: DeliveryRound,
    name: str,
    cursor: str,
    send: Callable[[Message], None],
    *,
    back_off: bool = False,
    weekly: bool = False,
) -> None:
    """Sends the alerts that wait behind `cursor`. Raises `DeliveryError` while any is left.

    `name` is the service's, as the grower reads it, and `cursor` is a key of its own that never changes. `send` is run
    within the deadline. A new alert is tried at once, even with `back_off`. Without `weekly`, the weekly message is
    passed over.
    """
    store, now = round_.store, round_.now.astimezone(round_.timezone)
    pending = []
    for one in pending_alerts(store, name, cursor, now):
        is_about_itself = one.alert.zone == name  # in an alert on a problem, `zone` names the part that has it
        if is_about_itself and one.alert.kind in (UNDELIVERED, AlertKind.CLEARED):
            note_taken(store, cursor, one.alert)  # news of its own failure would arrive when that is over
        elif one.alert.kind == WEEKLY and not weekly:
            note_taken(store, cursor, one.alert)
        else:
            pending.append(one)
    if not pending:
        return
    if back_off and not any(one.is_due for one in pending):
        raise DeliveryError(pending[0].cause)
    with reading(store) as snapshot:
        states = {advice.zone: advice.state for advice in advice_now(snapshot, now)}
    taken: list[StoredAlert] = []
    failed: dict[StoredAlert, str] = {}

    def hand_over(alert: StoredAlert) -> None:
        send(compose(alert, round_.config.site.name, now, states.get(alert.zone) if alert.bunch else None))
        note_taken(store, cursor, alert)  # also after the deadline, or a slow service would get it again and again

    def attempt(alerts: Iterable[Pending]) -> None:
        for alert in (one.alert for one in alerts if one.alert not in taken and one.alert not in failed):
            note_try(store, cursor, alert)
            try:
                within_deadline(cursor, partial(hand_over, alert))
                taken.append(alert)
            except ConfigError:  # a missing secret, which `publish` may lack and the daemon have
                raise
            except Exception as error:
                failed[alert] = explain_failure(name, error)

    attempt(pending[:1])
    if failed:  # either the service is down, or it refuses this one alert
        attempt(_worth_trying(pending[1:]))
    if taken:  # the service works, so it gets all the rest
        attempt(pending)
    if failed:
        cause = next(iter(failed.values()))
        note_failure(store, name, cursor, now, cause, refused=failed if taken else ())
        raise DeliveryError(cause)  # not an `OutageError`, since an alert cannot wait for one to pass


def _worth_trying(pending: Sequence[Pending]) -> list[Pending]:
    """The new alerts, or else the one that was tried least, so that each gets its turn."""
    return [one for one in pending if not one.cause] or sorted(pending, key=lambda one: one.tries)[:1]


def chart_of(round_: DeliveryRound, alert: Alert) -> bytes | None:
    """A PNG of the days that led to it. An alert goes out without one that cannot be drawn."""
    try:
        from monitor.charts.png import chart_png  # seldom needed

        chart = _weekly_chart(round_, alert) if alert.kind == WEEKLY else _alert_chart(round_, alert)
        return chart_png(chart) if chart else None
    except Exception:
        log.exception("The chart for an alert could not be drawn.")
        return None


def _alert_chart(round_: DeliveryRound, alert: Alert) -> Chart | None:
    period = Period.ending(alert.time.astimezone(round_.timezone).date(), _CHART_DAYS, round_.timezone)
    with reading(round_.store) as snapshot:
        for bunch in snapshot.zones.get(alert.zone, []):
            if bunch.name == alert.bunch and (curve := load_curve(snapshot, bunch, period)).used:
                first = curve.points[0].time.astimezone(round_.timezone).date()
                return replace(curve, period=replace(period, first=first)).chart()
    return None


def _weekly_chart(round_: DeliveryRound, alert: Alert) -> Chart | None:
    """The bunches' last four weeks. The chart ends with the week, also where the photos ended earlier."""
    period = Period.ending(Week.told_at(alert.time, round_.timezone).last, _WEEKLY_CHART_DAYS, round_.timezone)
    with reading(round_.store) as snapshot:
        bunches = sorted(snapshot.live_bunches)
        days = {bunch.name: last_season_days(snapshot, bunch, period.start, period.end) for bunch in bunches}
    has_scale = all(any(day.figures["width_mm"] for day in own) for own in days.values() if own)
    chart = bunches_chart(days, ["width_mm" if has_scale else "area_change_pct", "stress"], round_.timezone)
    return replace(chart, end_s=period.end.timestamp()) if chart else None

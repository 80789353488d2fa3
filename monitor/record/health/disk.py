"""Keeps the disk from filling: warns first, and a day later thins old photos if that is enough."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from astral import Observer, sun
from sqlalchemy import func, select

from monitor.clock import Clock
from monitor.config.settings import Config
from monitor.config.site import Site
from monitor.config.upkeep import Storage
from monitor.errors import StoreError
from monitor.record.health.problems import Problem, open_problems, report_problem, report_problems
from monitor.record.health.thinning import spare_days, thin
from monitor.record.snapshot import reading
from monitor.store.database import Store
from monitor.store.room import free_bytes
from monitor.store.tables import PhotoRow

NOTICE_BEFORE_THINNING = timedelta(days=1)  # chosen
DISK_WARNING, DISK_FULL = "disk filling", "disk full"
_WARNING_AT_BUDGET_SHARE = 0.9  # chosen: when the photos fill so much of `storage.budget_gb`
_WARNING_AT_RESERVES = 2  # chosen: when less than so many times `storage.reserve_gb` is free


class _Shortage(NamedTuple):
    """How much room is lacking. Each is 0 or less if there is enough."""

    disk_bytes: float
    budget_bytes: float


def make_room(store: Store, config: Config, clock: Clock) -> None:
    storage, site, now = config.storage, config.site.name, clock.now()
    warning = (
        f"{store.folder} is close to its budget, or its disk is nearly full. From tomorrow, photos over "
        f"{storage.keep_all_days} days old may be thinned to two a day. Every number is kept. To keep every photo "
        "too, run `vinepulse backup` or make room."
    )
    found = []
    if _is_close(store, storage):
        report_problem(store, now, DISK_WARNING, site, warning)
        if not _thin_if_enough(store, config, now, may_delete=_notice_given(store, clock) >= NOTICE_BEFORE_THINNING):
            reason = (
                f"Thinning old photos cannot free enough space in {store.folder}, so they are kept. Make room or "
                "raise `storage.budget_gb` in the configuration file. No photos are taken while the disk is full."
            )
            found.append(Problem(DISK_FULL, site, reason))
    if _is_close(store, storage):
        found.append(Problem(DISK_WARNING, site, warning))
    report_problems(store, now, (DISK_WARNING, DISK_FULL), found)


def _thin_if_enough(store: Store, config: Config, now: datetime, *, may_delete: bool) -> bool:
    """Deletes only as much as ends a shortage, and nothing for one that it cannot end. Returns whether it can."""
    shortage = _shortage(store, config.storage)
    if max(shortage) <= 0:
        return True
    with reading(store) as snapshot:
        timezone = snapshot.timezone()
    before = now - timedelta(days=config.storage.keep_all_days)
    days = list(spare_days(store, before, timezone, partial(_moments_to_keep, config.site, timezone)))
    counts = [
        _days_needed(shortage.disk_bytes, [day.disk_bytes for day in days]),
        _days_needed(shortage.budget_bytes, [day.budget_bytes for day in days]),
    ]
    if may_delete:
        for day in days[: max(count or 0 for count in counts)]:
            thin(store, day)
    return None not in counts


def _days_needed(lacking_bytes: float, gains_bytes: list[int]) -> int | None:
    """None if all of them together are not enough."""
    totals = accumulate(gains_bytes, initial=0)
    return next((count for count, total in enumerate(totals) if total >= lacking_bytes), None)


def _notice_given(store: Store, clock: Clock) -> timedelta:
    """How long ago the warning was raised. The clock may have been set since, so the machine's uptime must agree."""
    with reading(store) as snapshot:
        warning = [row for row in open_problems(snapshot) if row.kind == DISK_WARNING][-1]
    uptime_s, lasted_s = clock.uptime_s(), warning.lasted_s or 0.0
    if warning.uptime_s is not None:
        has_rebooted = uptime_s < warning.uptime_s
        lasted_s += uptime_s if has_rebooted else uptime_s - warning.uptime_s
    warning.lasted_s, warning.uptime_s = lasted_s, uptime_s
    with suppress(StoreError), store.writing() as session:  # thinning must still work when the disk is quite full
        session.merge(warning)
    return min(timedelta(seconds=lasted_s), abs(clock.now() - warning.since))


def _is_close(store: Store, storage: Storage) -> bool:
    return max(_shortage(store, storage, _WARNING_AT_BUDGET_SHARE, _WARNING_AT_RESERVES)) > 0


def _shortage(store: Store, storage: Storage, budget_share: float = 1, reserves: float = 1) -> _Shortage:
    over_budget_bytes = 0.0
    if storage.budget_gb is not None:
        with store.reading() as session:
            kept_bytes = session.scalar(select(func.sum(PhotoRow.size_bytes)).where(PhotoRow.path.is_not(None))) or 0
        over_budget_bytes = kept_bytes - budget_share * storage.budget_gb * 1e9
    return _Shortage(reserves * storage.reserve_gb * 1e9 - free_bytes(store.folder), over_budget_bytes)


def _moments_to_keep(site: Site, timezone: tzinfo, day: date) -> list[datetime]:
    """Just before dawn and mid-afternoon, when berries are largest and smallest."""
    if site.position:
        place = Observer(*site.position)
        with suppress(ValueError):  # no sunrise in a polar summer
            sunrise, noon = sun.sunrise(place, day, timezone), sun.noon(place, day, timezone)
            return [sunrise - timedelta(minutes=30), noon + timedelta(hours=3)]
    return [datetime.combine(day, time(hour), timezone) for hour in (5, 15)]

"""`vinepulse status`: first the advice, then the cameras, then what needs doing."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

import typer

from monitor.cli.context import load_record, rig_of

if TYPE_CHECKING:
    from monitor.record.snapshot import Snapshot


def status(context: typer.Context) -> None:
    """Show the advice for each zone, each camera's last photo, and any problems."""
    load_record()
    from monitor.record.health.problems import disk_problems
    from monitor.record.snapshot import reading
    from monitor.record.update import update
    from monitor.store.guards import UPDATE_JOB, is_held

    rig = rig_of(context)
    if not rig.has_store():
        print(f"No photos are stored in {rig.data_folder} yet. Start with `vinepulse run` or `vinepulse import`.")
        if problems := disk_problems(rig.data_folder):
            print("", "Problems", *(f"  {problem}" for problem in problems), sep="\n")
        return
    with rig.open_store(for_reading=True) as store:
        if not is_held(store.folder, UPDATE_JOB):
            update(store, datetime.now(UTC))
        with reading(store) as snapshot:
            print("\n".join(status_lines(snapshot, datetime.now(UTC), rig.timezone())))


def status_lines(snapshot: Snapshot, now: datetime, timezone: tzinfo) -> list[str]:
    from monitor.record.health.problems import problems_now

    names = dict.fromkeys([*snapshot.setup.live_cameras, *snapshot.fixed_cameras])
    sections = {
        "Advice": advice_lines(snapshot, now) or ["none yet"],
        "Water": list(_water_lines(snapshot, now, timezone)),
        "Fruit": fruit_lines(snapshot, now),
        "Buds": bud_lines(snapshot, now, timezone),
        "Cameras": [line for name in names for line in _camera_lines(snapshot, name, now, timezone)] or ["none yet"],
        "Problems": problems_now(snapshot, now) or ["none known"],
    }
    lines = [f"Data in {snapshot.store.folder}, times in {timezone}"]
    for heading, own in sections.items():
        lines += ["", heading, *(f"  {line}" for line in own)] if own else []
    return lines


def advice_lines(snapshot: Snapshot, now: datetime) -> list[str]:
    from monitor.record.berries.advice import advice_now

    lines = []
    for advice in advice_now(snapshot, now):
        stress = f" Stress is {advice.stress}, where a watered vine has 1." if advice.stress else ""
        potential = f" At midday the stem is at about {advice.stem_mpa:.1f} MPa." if advice.stem_mpa else ""
        lines.append(f"{advice.zone}: {advice.state}. {advice.reason}{stress}{potential}")
    return lines


def _water_lines(snapshot: Snapshot, now: datetime, timezone: tzinfo) -> Iterator[str]:
    from monitor.record.berries.advice import advice_now
    from monitor.record.water.probe import how_to_accept
    from monitor.record.water.summary import water_of

    for advice in advice_now(snapshot, now):
        zone, water = advice.zone, water_of(snapshot, advice, now)
        if water.soil or water.threshold:
            threshold = f", dry at {water.threshold}" if water.threshold else ""
            yield f"{zone}: soil {' and '.join(map(str, water.soil)) or 'not read lately'}{threshold}."
        if water.proposal:
            yield f"{zone}: {how_to_accept(water.proposal)}"
        if last := water.last:
            amount = f" ({last.amount})" if last.amount else ""
            yield f"{zone}: watered {last.time.astimezone(timezone):%Y-%m-%d %H:%M}{amount}: {last.verdict}."
        yield from (f"{zone}: {sentence}" for sentence in water.sentences)


def fruit_lines(snapshot: Snapshot, now: datetime) -> list[str]:
    from monitor.record.fruit.summary import fruit_summary

    summaries = (fruit_summary(snapshot, bunch, now) for bunches in snapshot.zones.values() for bunch in bunches)
    return [f"{one.bunch.name}: {' '.join(one.sentences)}" for one in summaries if one and one.sentences]


def bud_lines(snapshot: Snapshot, now: datetime, timezone: tzinfo) -> list[str]:
    from monitor.record.buds.counts import vine_counts

    lines = []
    for count in vine_counts(snapshot, now):
        heading = f"{count.vine}: {count.headline}, on {count.time.astimezone(timezone):%Y-%m-%d}."
        lines.append(" ".join(filter(None, (heading, count.pruning, count.note))))
    return lines


def _camera_lines(snapshot: Snapshot, camera: str, now: datetime, timezone: tzinfo) -> Iterator[str]:
    from monitor.record.health.daylight import daylight_on
    from monitor.record.photos import describe_photos, newest_photos, readings_in

    yield f"{camera}: {describe_photos(snapshot, camera)}"
    if photo := next(newest_photos(snapshot, camera), None):
        reference = f", reference {photo.reference}" if photo.reference else ""
        yield f"  last photo {photo.time.astimezone(timezone):%Y-%m-%d %H:%M}: {photo.quality or 'waiting'}{reference}"
        for row in readings_in(snapshot, photo):
            reading = row["quality"]
            if reading == "ok":
                area = f"area {row['area_change_pct']:+.2f} % since the start (noise {row['noise_pct']:.2f} %)"
                reading = f"{row['berries']} berries, {area}"
            yield f"  bunch {row['bunch']}: {reading}. {row['note']}".rstrip()
    for bunch in snapshot.bunches_of(camera):
        if daylight := daylight_on(snapshot, bunch, now):
            yield f"  bunch {bunch.name}: {daylight.in_words(timezone)}"

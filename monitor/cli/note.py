"""`vinepulse note`, `exclude` and `snooze`: what the grower tells the rig."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import Rig, TimezoneOption, load_record, rig_of
from monitor.cli.publish import publish_changes
from monitor.cli.status import advice_lines
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.hand_readings import ByHand
    from monitor.readings import NoteKind
    from monitor.store.database import Store
    from monitor.store.subject_tables import Kind

SubjectOption = Annotated[str | None, typer.Option("--for", help="A zone, bunch or camera. Default: all.")]
ZoneOption = Annotated[str | None, typer.Option(help="As --for, where a bunch or camera has the same name.")]
BunchOption = Annotated[str | None, typer.Option(help="As --for, where a zone or camera has the same name.")]
CameraOption = Annotated[str | None, typer.Option(help="As --for, where a zone or bunch has the same name.")]
UndoOption = Annotated[int | None, typer.Option(min=1, max=2**62, help="Remove the entry with this number.")]
_KINDS = (
    "watered, thinned, sprayed, moved, scale-checked, green, veraison, picked, dormant, new-season, repaired, "
    "calibrated, diary-checked, pressure, calliper or other"
)


def read_kind(text: str) -> NoteKind:
    from monitor.readings import NoteKind

    spelling = "-".join(text.lower().replace("\u00e9", "e").replace("_", " ").replace("caliper", "calliper").split())
    try:
        return NoteKind("moved" if spelling.startswith("moved-") else spelling)
    except ValueError:
        raise InputError(f"'{text}' is not a kind of note. Use {_KINDS}.") from None


def _chosen(subject: str | None, **of_kind: str | None) -> tuple[str | None, Kind | None]:
    """The name that was given, and the kind of thing that its option asks for."""
    from monitor.store.subject_tables import Kind

    given = [(name, Kind(kind)) for kind, name in of_kind.items() if name is not None]
    if len(given) + (subject is not None) > 1:
        raise InputError("Give only one of --for, --zone, --bunch and --camera.")
    return given[0] if given else (subject, None)


def note(
    context: typer.Context,
    kind: Annotated[str | None, typer.Argument(help=f"{_KINDS}. Without it, the diary is listed.")] = None,
    text: Annotated[list[str] | None, typer.Argument(help="Your own words.")] = None,
    subject: SubjectOption = None,
    zone: ZoneOption = None,
    bunch: BunchOption = None,
    camera: CameraOption = None,
    at: Annotated[str | None, typer.Option(help="When, such as '2026-07-14 18:00'. Default: now.")] = None,
    minutes: Annotated[float | None, typer.Option(help="How long a watering ran.")] = None,
    litres: Annotated[float | None, typer.Option("--litres", "--liters", help="How much it gave.")] = None,
    mpa: Annotated[float | None, typer.Option(help="A pressure chamber's reading, of either sign.")] = None,
    bar: Annotated[float | None, typer.Option(help="The same in bar.")] = None,
    bare_leaf: Annotated[bool, typer.Option("--bare-leaf", help="The leaf was not bagged.")] = False,
    mm: Annotated[float | None, typer.Option(help="The berries' median width by calliper.")] = None,
    undo: UndoOption = None,
    timezone: TimezoneOption = None,
) -> None:
    """Keep the diary that the advice uses. `dormant` starts the bud survey, and `new-season` ends it."""
    load_record()
    from monitor.record import diary

    rig, now = rig_of(context), datetime.now(UTC)
    if not kind and (minutes, litres) != (None, None):
        raise InputError("To note a watering, write `vinepulse note watered` before its amount.")
    by_hand = _by_hand(read_kind(kind) if kind else None, mpa, bar, mm, is_bare=bare_leaf)
    if by_hand and (minutes, litres) != (None, None):
        raise InputError("Only a watering has minutes or litres.")
    timezone = rig.timezone(timezone)
    subject, meaning = _chosen(subject, zone=zone, bunch=bunch, camera=camera)
    with rig.open_store(create=bool(kind and rig.config.cameras), for_reading=not (kind or undo)) as store:
        if undo:
            diary.remove_note(store, undo)
            print(f"Removed note {undo}.")
        elif kind:
            moment, words = diary.time_of_note(at, timezone, now), " ".join(text or ())
            if by_hand:
                rig.update(store)  # so that the rig's own figure is there to be held against it
                number = diary.add_reading(store, moment, subject, *by_hand, words, meaning=meaning)
            else:
                noted = read_kind(kind)
                number = diary.add_note(store, moment, subject, noted, words, minutes, litres, meaning=meaning)
            print(f"Noted, with the time in {timezone}. `vinepulse note --undo {number}` removes it.")
        else:
            print("\n".join(_describe_notes(store, timezone)) or "The diary is empty.")
            return
        _advise_again(rig, store)
        if by_hand and not undo:
            for line in _describe_reading(store, number):
                print(line)


def _by_hand(
    kind: NoteKind | None, mpa: float | None, bar: float | None, mm: float | None, *, is_bare: bool
) -> tuple[ByHand, float] | None:
    """What was measured, and its value. None for any other note."""
    from monitor.hand_readings import MPA_PER_BAR, ByHand

    pressure = ByHand.LEAF if is_bare else ByHand.STEM
    options = ((pressure, mpa), (pressure, bar and bar * MPA_PER_BAR), (ByHand.CALLIPER, mm))
    given = [(measure, value) for measure, value in options if value is not None]
    if not (given or is_bare or kind in {measure.kind for measure in ByHand}):
        return None
    if [measure.kind for measure, _ in given] != [kind] or (is_bare and mm is not None):
        raise InputError("Write a reading as `vinepulse note pressure --mpa 0.9`, `--bar 9`, or `calliper --mm 15.2`.")
    return given[0]


def _describe_reading(store: Store, number: int) -> Iterator[str]:
    from monitor.record.berries.series import load_days, season_starts
    from monitor.record.hand.calliper import comparisons, correction_for
    from monitor.record.hand.pressure import calibration_in_words, pressures
    from monitor.record.snapshot import reading

    with reading(store) as snapshot:
        for bunch in snapshot.bunches:
            if not (noted := next((one for one in snapshot.notes_for(bunch) if one.id == number), None)):
                continue
            if noted.calliper_mm:
                yield f"{bunch.name}: {[one for one in comparisons(snapshot, bunch) if one.time == noted.time][-1]}"
                if fix := correction_for(snapshot, bunch.camera):
                    how = f"write `{fix.key}: {fix.value:g}` under the `reference` of the camera {bunch.camera}"
                    yield f"{fix} To take that over, use the page's first-season check, or {how}."
            else:
                yield f"{bunch.name}: {[one for one in pressures(snapshot, bunch) if one.time == noted.time][-1]}"
                start = max(season_starts(snapshot, bunch), default=noted.time)
                yield calibration_in_words(load_days(snapshot, bunch, start.date()))


def exclude(
    context: typer.Context,
    subject: SubjectOption = None,
    zone: ZoneOption = None,
    bunch: BunchOption = None,
    camera: CameraOption = None,
    berry: Annotated[int | None, typer.Option(min=0, max=2**62, help="Its number in `export berries`.")] = None,
    photo: Annotated[str | None, typer.Option(help="Its name or time in `export photos`.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="Start of a bad period.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="Its end. A bare date includes that day.")] = None,
    reason: Annotated[str, typer.Option(help="Why, in your own words.")] = "",
    undo: UndoOption = None,
    timezone: TimezoneOption = None,
) -> None:
    """Leave out a berry, a photo, a berry in one photo, or a period. Nothing is deleted. With no option, list them."""
    from monitor.record import diary

    rig = rig_of(context)
    subject, meaning = _chosen(subject, zone=zone, bunch=bunch, camera=camera)
    timezone = rig.timezone(timezone)
    asked = sum((berry is not None or photo is not None, bool(start), bool(undo)))  # how many things at once
    if bool(start) != bool(end) or asked > 1 or (reason and not asked):
        raise InputError("Give one of: --berry, --photo or the two together; both --from and --to; or --undo.")
    with rig.open_store(for_reading=not asked) as store:
        if not asked:
            print("\n".join(_describe_exclusions(store, timezone)) or "Nothing is excluded.")
            return
        if undo:
            diary.remove_exclusion(store, undo)
            print(f"Removed exclusion {undo}.")
        else:
            if start and end:
                period = (
                    diary.read_time(start, timezone, timedelta()),
                    diary.read_time(end, timezone, timedelta(days=1)),
                )
                number = diary.exclude_period(store, subject, *period, reason, meaning)
            else:
                rig.update(store)  # or a record that is new would know no berry
                number = diary.exclude(store, subject, berry, photo, timezone, reason)
            print(f"Excluded. `vinepulse exclude --undo {number}` takes it back.")
        _advise_again(rig, store)


def snooze(
    context: typer.Context,
    zone: Annotated[str | None, typer.Argument(help="Default: every zone.")] = None,
    days: Annotated[float, typer.Option(min=0, max=60, help="0 ends a snooze.")] = 3,
) -> None:
    """Pause the daily reminders to irrigate. The state itself, and every other alert, go on."""
    from monitor.record import diary

    rig, now = rig_of(context), datetime.now(UTC)
    if not days >= 0:
        raise InputError("--days must be a number.")
    until = now + timedelta(days=days)
    with rig.open_store() as store:
        zones = ", ".join(diary.snooze(store, zone, now, until))
    print(
        f"No reminders for {zones} until {until.astimezone(rig.timezone()):%Y-%m-%d %H:%M %Z}."
        if days
        else "Reminders are on."
    )


def _advise_again(rig: Rig, store: Store) -> None:
    from monitor.record.snapshot import reading

    rig.update(store)
    with reading(store) as snapshot:
        for line in advice_lines(snapshot, datetime.now(UTC)):
            print(line)
    publish_changes(rig, store)


def _describe_notes(store: Store, timezone: tzinfo) -> Iterator[str]:
    from monitor.record.diary import words_of, words_of_shots
    from monitor.record.snapshot import reading
    from monitor.record.typed_names import as_typed
    from monitor.record.water.timers import diary_entries

    with reading(store) as snapshot:
        for entry in diary_entries(snapshot):
            row, *more = entry
            subject = as_typed(snapshot, row.subject_id) if row.subject_id else "all"
            numbers = ", ".join(str(one.id) for one in entry)
            words = f"{words_of_shots(entry)} (notes {numbers})" if more else words_of(row)
            yield f"{row.id:3}  {_local(row.time, timezone)}  {subject}: {row.kind} {words}".rstrip()


def _describe_exclusions(store: Store, timezone: tzinfo) -> Iterator[str]:
    from monitor.record.diary import exclusions
    from monitor.record.snapshot import reading

    with reading(store) as snapshot:
        for row in exclusions(snapshot):
            parts = [f"{name} {row[name]}" for name in ("berry", "photo") if row[name] is not None]
            what = " in ".join(parts) or f"{_local(row['from'], timezone)} to {_local(row['to'], timezone)}"
            yield f"{row['id']:3}  {row['subject'] or 'all'}: {what}  {row['reason'] or ''}".rstrip()


def _local(time: datetime, timezone: tzinfo) -> str:
    return f"{time.astimezone(timezone):%Y-%m-%d %H:%M}"

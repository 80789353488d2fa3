"""Finds what the grower means by a name."""

from collections.abc import Collection

from monitor.errors import InputError
from monitor.record.naming import give_ids, subjects_named
from monitor.record.snapshot import Snapshot
from monitor.store.subject_tables import Kind


def one_of(names: Collection[str], typed: str) -> str:
    if (name := _spelt_like(names, typed)) is None:
        raise InputError(f"Nothing here is named '{typed}'. Choose from: {', '.join(sorted(names)) or 'nothing yet'}.")
    return name


def present_names(snapshot: Snapshot) -> set[str]:
    """Of all zones, bunches and cameras."""
    return {row.name for row in snapshot.subjects.by_id.values() if subjects_named(snapshot, row.name)}


def find_subject(snapshot: Snapshot, typed: str | None, meaning: Kind | None = None) -> str | None:
    """The id to store a fact under, for a writer. Nothing typed means all, which is None.

    Where several have the name, it is the one of the kind `meaning`, or else the zone, or else the bunch. The grower
    can also put the kind first, as in "bunch row-3".
    """
    give_ids(snapshot)
    if typed is None:
        return None
    names = present_names(snapshot)
    if _spelt_like(names, typed) is None:
        first_word, _, rest = typed.strip().partition(" ")
        if first_word.lower() in list(Kind) and _spelt_like(names, rest):
            typed, meaning = rest, Kind(first_word.lower())
    found = subjects_named(snapshot, name := one_of(names, typed))
    if meaning in found:
        return found[Kind(meaning)]
    was_a_bunch = list(found) == [Kind.CAMERA] and snapshot.subjects.id_of(Kind.BUNCH, name)
    if was_a_bunch and meaning in (Kind.ZONE, Kind.BUNCH):  # as from an old tab. The camera has other bunches too
        others = ", ".join(sorted(names - {name}))
        raise InputError(f"The bunch '{name}' has been renamed or removed. Choose from: {others}.")
    if Kind.ZONE in found and Kind.BUNCH in found and snapshot.setup.zone_of(name).name != name:
        raise InputError(f"'{name}' is a zone, and also a bunch outside it. Write 'zone {name}' or 'bunch {name}'.")
    return next(iter(found.values()))


def as_typed(snapshot: Snapshot, subject_id: str) -> str:
    """Its name, with its kind before it where the name alone would mean another subject."""
    subject = snapshot.subjects.by_id[subject_id]
    likeliest = next(iter(subjects_named(snapshot, subject.name).values()), subject_id)
    return subject.name if likeliest == subject_id else f"{subject.kind} {subject.name}"


def zone_named(snapshot: Snapshot, typed: str) -> str:
    """For a writer: the id of a zone, of a bunch's zone, or of a camera's if all its bunches are in one."""
    subject_id = find_subject(snapshot, typed, Kind.ZONE if _spelt_like(snapshot.setup.zone_names, typed) else None)
    assert subject_id
    subject, zones = snapshot.subjects.by_id[subject_id], snapshot.subjects.present_zoning
    if subject.kind != Kind.CAMERA:
        return zones.get(subject_id, subject_id)
    own = {zones[snapshot.subjects.ids[Kind.BUNCH, bunch.name]] for bunch in snapshot.bunches_of(subject.name)}
    return own.pop() if len(own) == 1 else subject_id


def _spelt_like(names: Collection[str], typed: str) -> str | None:
    alike = [typed] if typed in names else [name for name in names if name.casefold() == typed.strip().casefold()]
    return alike[0] if len(alike) == 1 else None

"""What a period's numbers rest on: the program, the models, the settings with their dates, and the exclusions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import NamedTuple

from sqlalchemy import func, select

from monitor.record import diary
from monitor.record.berries.series import Row
from monitor.record.setting_words import in_words, label_of
from monitor.record.setup import Setup
from monitor.record.snapshot import Snapshot
from monitor.store.bud_tables import OF_BERRIES
from monitor.store.tables import BEGINNING, END, PhotoRow, SetupRow

_NOT_OF_THE_BERRIES = {"source", "winter_minutes", "blind_after_h"}
_OF_A_VIEW = {"regions": "bunches", "scale": "scale"}


class ModelUse(NamedTuple):
    model: str
    first: datetime
    last: datetime
    photos: int


class Setting(NamedTuple):
    since: datetime | None  # None if it holds for all photos
    name: str
    value: str


@dataclass(frozen=True)
class Provenance:
    version: str
    models: list[ModelUse]
    settings: list[Setting]
    exclusions: list[Row]


def provenance_of(snapshot: Snapshot, start: datetime, end: datetime) -> Provenance:
    used = select(PhotoRow.model, func.min(PhotoRow.time), func.max(PhotoRow.time), func.count())
    used = used.where(PhotoRow.time >= start, PhotoRow.time < end, PhotoRow.model != "", OF_BERRIES)
    models = [ModelUse._make(row) for row in snapshot.session.execute(used.group_by(PhotoRow.model))]
    exclusions = [
        row
        for row in diary.exclusions(snapshot)
        if (row["from"] or row["time"] or BEGINNING) < end and start <= (row["to"] or row["time"] or END)
    ]
    settings = [*_rig_settings(snapshot), *_view_settings(snapshot, start, end)]
    return Provenance(version("vinepulse"), sorted(models, key=lambda use: use.first), settings, exclusions)


def _rig_settings(snapshot: Snapshot) -> Iterator[Setting]:
    """The present settings, each with the date of its last change. All days are derived by these, whatever the date."""
    found: dict[str, Setting] = {}
    for row in snapshot.session.scalars(select(SetupRow).order_by(SetupRow.id)):
        setup = Setup.model_validate_json(row.setup).model_dump(mode="json", exclude=_NOT_OF_THE_BERRIES)
        parts = {f"zone {zone.pop('name')}": zone for zone in setup.pop("zones")}
        parts |= {f"camera {name}": camera for name, camera in setup.pop("cameras").items()}
        parts = {label_of(key): value for key, value in setup.items()} | parts
        texts = {name: in_words(value) for name, value in parts.items()}
        found = {
            name: found[name] if name in found and found[name].value == text else Setting(row.since, name, text)
            for name, text in texts.items()
            if text
        }
    yield from found.values()


def _view_settings(snapshot: Snapshot, start: datetime, end: datetime) -> Iterator[Setting]:
    """Those that held for some of the period."""
    for camera in snapshot.cameras:
        views = snapshot.views(camera)
        for row in views.settings:
            if row.starts and row.starts < end and views.in_force(row.kind, max(row.starts, start)) is row:
                since, value = row.starts if row.starts > BEGINNING else None, in_words(json.loads(row.value))
                yield Setting(since, f"{_OF_A_VIEW[row.kind]} of {camera}", value or "none")

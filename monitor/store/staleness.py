"""Has SQLite mark what each changed row makes stale, so that no writer can forget to.

A mark is a row of `record_stale`, and belongs to one chain. In the SQL below, ROW is the row that came, went or
changed, and `chain` is a row of `record_chains`.
"""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection

from monitor.readings import NoteKind
from monitor.store.tables import BEGINNING, END
from monitor.store.triggers import ROWS_BY_EVENT


class RecordPart(StrEnum):
    """The parts of the record, and what each chain is named after."""

    CLOCK = "clock"  # a camera
    WINTERS = "winters"  # a camera
    TRACKING = "tracking"  # a camera
    DAYS = "days"  # a camera, and one of its bunches
    BUDS = "buds"  # a vine


_BEGINNING, _END = (f"'{time:%Y-%m-%d %H:%M:%S.%f}'" for time in (BEGINNING, END))
_PREFIX = "stale_"


@dataclass(frozen=True)
class _Rule:
    """A change to `table` marks those chains of `part` for which `chains` holds. All the other fields are SQL too."""

    table: str
    part: RecordPart
    chains: str = "TRUE"
    since: str = _BEGINNING
    until: str = _END
    when: str = "TRUE"  # of the row alone
    columns: str = ""  # whose updates count; by default all
    about: str = "NULL, NULL, NULL"  # see `StaleRow`


def _of_photo(column: str) -> str:
    return f"(SELECT {column} FROM photos WHERE id = ROW.photo_id)"


_OWN_CAMERA = "chain.name = ROW.camera"
_PHOTO_TIME = _of_photo("time")
_IS_OF_WINTER = f"ROW.kind IN ('{NoteKind.DORMANT}', '{NoteKind.NEW_SEASON}')"
_CLOCK_RULES = [
    _Rule(
        "photos", RecordPart.CLOCK, _OWN_CAMERA, "ROW.time", when="ROW.clock NOT NULL", columns="camera, time, clock"
    ),
    _Rule("setups", RecordPart.CLOCK),
]
_WINTERS_RULES = [
    _Rule("photos", RecordPart.WINTERS, _OWN_CAMERA, "ROW.time", columns="camera, time"),
    _Rule("diary", RecordPart.WINTERS, since="ROW.time", when=_IS_OF_WINTER),
    _Rule("view_settings", RecordPart.WINTERS, _OWN_CAMERA, columns="camera, value"),
    *(_Rule(table, RecordPart.WINTERS) for table in ("zonings", "names")),
]

_ITS_CAMERA = f"chain.name = {_of_photo('camera')}"
_FIRST_SEEN = "(SELECT min(first_seen) FROM record_numbers WHERE camera = chain.name AND number = ROW.berry)"
_IS_NEW_REFERENCE = "json_extract(ROW.value, '$.since') NOT NULL"
_TRACKING_RULES = [
    _Rule(
        "photos",
        RecordPart.TRACKING,
        _OWN_CAMERA,
        "ROW.time",
        when="ROW.model NOT NULL",
        columns="camera, time, lamp_on, model, measured_quality, cues, former, scale_mm",
    ),
    # A photo's outlines are stored together, so the first stands for all.
    _Rule(
        "berries",
        RecordPart.TRACKING,
        _ITS_CAMERA,
        _PHOTO_TIME,
        when="ROW.position = 0",
        columns="x_px, y_px, major_px, minor_px, quality",
    ),
    _Rule(
        "surveys",
        RecordPart.TRACKING,
        _ITS_CAMERA,
        _PHOTO_TIME,
        when=f"{_of_photo('model')} NOT NULL",
        columns="photo_id",
    ),
    _Rule("record_doubts", RecordPart.TRACKING, _OWN_CAMERA, "ROW.time", when=f"{_of_photo('model')} NOT NULL"),
    _Rule(
        "exclusions",
        RecordPart.TRACKING,
        "chain.name = (SELECT name FROM subjects WHERE id = ROW.subject_id)",
        f"coalesce({_PHOTO_TIME}, {_FIRST_SEEN}, {_BEGINNING})",
        when="ROW.start IS NULL",
    ),
    _Rule(
        "view_settings",
        RecordPart.TRACKING,
        _OWN_CAMERA,
        "ROW.starts",
        when=f"ROW.starts NOT NULL AND (ROW.kind = 'regions' OR {_IS_NEW_REFERENCE})",
        columns="camera, value, starts",
    ),
]

_HAS_SOIL = "(ROW.soil_kpa NOT NULL OR ROW.soil_water_pct NOT NULL)"
_OTHER_SOIL = (
    "SELECT 1 FROM sensors WHERE zone_id = ROW.zone_id AND time != ROW.time "
    "AND (soil_kpa IS NOT NULL OR soil_water_pct IS NOT NULL)"
)
_MIDNIGHT = "ROW.date || ' 00:00:00.000000'"
_DAYS_RULES = [
    _Rule("record_bunches", RecordPart.DAYS, f"{_OWN_CAMERA} AND chain.bunch = ROW.bunch", "ROW.time", "ROW.time"),
    _Rule("record_days", RecordPart.DAYS, "chain.control = ROW.bunch", _MIDNIGHT, _MIDNIGHT),
    _Rule("diary", RecordPart.DAYS, since="ROW.time", until="ROW.time", about="ROW.subject_id, ROW.zoning, ROW.kind"),
    _Rule(
        "exclusions",
        RecordPart.DAYS,
        since="ROW.start",
        until='ROW."end"',
        when="ROW.start NOT NULL",
        about="ROW.subject_id, ROW.zoning, NULL",
    ),
    # A reading that is newer than a bunch's last photo is read with the next one.
    _Rule("sensors", RecordPart.DAYS, "ROW.time <= chain.through", "ROW.time", "ROW.time"),
    # A zone's own soil probe replaces that of the whole house for all time.
    _Rule("sensors", RecordPart.DAYS, when=f"{_HAS_SOIL} AND NOT EXISTS ({_OTHER_SOIL})"),
    _Rule("view_settings", RecordPart.DAYS, _OWN_CAMERA, when="ROW.kind = 'regions'", columns="camera, value"),
    *(_Rule(table, RecordPart.DAYS) for table in ("setups", "zonings", "names", "subjects", "cameras")),
]

_ITS_VINE = "chain.name = (SELECT vine FROM surveys WHERE photo_id = ROW.photo_id)"
_BUDS_RULES = [
    _Rule("surveys", RecordPart.BUDS, "chain.name = ROW.vine", _PHOTO_TIME),
    _Rule("photos", RecordPart.BUDS, _ITS_VINE.replace("ROW.photo_id", "ROW.id"), "ROW.time", columns="camera, time"),
    _Rule("record_marks", RecordPart.BUDS, _ITS_VINE, "ROW.time"),
    _Rule("record_doubts", RecordPart.BUDS, _ITS_VINE, "ROW.time"),
    _Rule("keeps", RecordPart.BUDS, "chain.name = ROW.vine"),
    _Rule("diary", RecordPart.BUDS, since="ROW.time", when=_IS_OF_WINTER),
    _Rule("setups", RecordPart.BUDS, since="ROW.since"),
]
_RULES = [*_CLOCK_RULES, *_WINTERS_RULES, *_TRACKING_RULES, *_DAYS_RULES, *_BUDS_RULES]


def create_marking_triggers(connection: Connection) -> None:
    for number, rule in enumerate(_RULES):
        mark = (
            "INSERT INTO record_stale (chain_id, since, until, subject_id, zoning, note_kind) "
            f"SELECT chain.id, {rule.since}, {rule.until}, {rule.about} FROM record_chains AS chain "
            f"WHERE chain.part = '{rule.part}' AND ({rule.when}) AND ({rule.chains});"
        )
        for event, rows in ROWS_BY_EVENT.items():
            name = f"{_PREFIX}{rule.table}_{number}_{event.lower()}"
            columns = f" OF {rule.columns}" if event == "UPDATE" and rule.columns else ""
            when = " OR ".join(f"({rule.when})".replace("ROW.", f"{row}.") for row in rows)
            body = " ".join(mark.replace("ROW.", f"{row}.") for row in rows)
            connection.exec_driver_sql(
                f"CREATE TRIGGER {name} AFTER {event}{columns} ON {rule.table} WHEN {when} BEGIN {body} END"
            )


def drop_marking_triggers(connection: Connection) -> None:
    names = connection.exec_driver_sql(
        f"SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB '{_PREFIX}*'"
    )
    for name in names.scalars().all():
        connection.exec_driver_sql(f"DROP TRIGGER {name}")

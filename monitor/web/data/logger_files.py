"""Takes a logger's file, shows what was understood of it, and stores it only at the grower's word."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from werkzeug import Response
from werkzeug.exceptions import RequestEntityTooLarge

from monitor.errors import InputError, QuestionError
from monitor.files.log_columns import ANY_VALUE, columns_called, labels_in, likely_columns
from monitor.files.sensor_log import LogChoices, SensorLog, read_sensor_log
from monitor.files.sensors import FileOptions
from monitor.files.table import Table, read_table
from monitor.measure.photo_files import DateOrder
from monitor.record.water.logs import period_of, take_log
from monitor.sensor_units import MEASURES, UNITS, Measure, unit_named
from monitor.store.archive import digest
from monitor.web.context import page
from monitor.web.sensor_words import LABELS
from monitor.web.undo import undoable

blueprint = Blueprint("logger_files", __name__, url_prefix="/data/logger")

MAX_FILE_MB = 10  # it is read again for each view, on a small computer
_FILES_KEPT = 5
_WHERE = "where:"  # begins the name of a field that chooses rows. The heading follows
_NAMES = {measure: label.lower() for measure, label in LABELS.items()}


@blueprint.get("")
def index() -> str:
    return render_template("data/logger_upload.html", max_mb=MAX_FILE_MB)


@blueprint.post("")
def upload() -> Response:
    request.max_content_length = MAX_FILE_MB * 10**6
    try:
        file = request.files.get("file")
    except RequestEntityTooLarge:
        raise InputError(
            f"The page takes up to {MAX_FILE_MB} MB. Split the file, or use `vinepulse import-sensors`."
        ) from None
    if not (file and file.filename):
        raise InputError("No file was chosen. Choose one, then send it.")
    content = file.read()
    for old in sorted(_folder().iterdir(), key=lambda path: path.stat().st_mtime)[: 1 - _FILES_KEPT]:
        old.unlink(missing_ok=True)
    (path := _folder() / digest(content)[:16]).write_bytes(content)
    return redirect(url_for(".preview", file=path.name))


def _folder() -> Path:
    """Where uploaded files wait for their preview. It is deleted when the program ends."""
    if "logger files" not in current_app.extensions:
        current_app.extensions["logger files"] = TemporaryDirectory(prefix="vinepulse-")
    return Path(current_app.extensions["logger files"].name)


@blueprint.get("/preview")
def preview() -> str:
    path, table = _uploaded(), None
    shown: dict[str, Any] = {"log": None, "doubt": None, "columns": {}, "headings": {}, "rows": {}}
    asked = [name.removeprefix(_WHERE) for name in request.args if name.startswith(_WHERE)]
    try:
        table = read_table(path, request.args.get("time_column") or None)
        shown["columns"] = {name: heading.title for name, heading in table.headings.items()}
        shown["headings"] = _headings(table)
        log = _read(table)
        shown |= {"log": log, "period": period_of(log, _timezone(), page().clock.now())}
    except InputError as error:
        shown["doubt"] = f"This file cannot be stored yet: {error}"
        if isinstance(error, QuestionError) and error.answer[:1] == ("--where",):
            asked.append(error.answer[1].partition("=")[0])
    if table:
        shown["rows"] = {_WHERE + name: labels_in(table.cells[name]) for name in asked if name in table.headings}
    with page().reading() as snapshot:
        zones = list(dict.fromkeys([*snapshot.setup.zone_names, *snapshot.zones]))
    return render_template(
        "data/logger_preview.html",
        **shown,
        labels=LABELS,
        units=UNITS,
        zones=zones,
        any_value=ANY_VALUE,
        date_orders=list(DateOrder),
        timezones=sorted({page().timezone.key, *available_timezones()}),
        pairs=lambda values: [(value, value) for value in values],
    )


@blueprint.post("/store")
def store() -> Response:
    try:
        log = _read(read_table(_uploaded(), request.args.get("time_column") or None))
        period = period_of(log, _timezone(), page().clock.now())
        with undoable() as action:
            changed = take_log(page().store, log, request.args.get("zone") or None, names=_NAMES)
            action.news = f"{changed}, {period}."
    except InputError as error:
        raise InputError(f"Nothing was changed: {error}") from error
    page().update()
    return redirect(url_for(".index"))


def _uploaded() -> Path:
    name = request.args.get("file", "")
    if not (re.fullmatch("[0-9a-f]{16}", name) and (_folder() / name).exists()):
        raise InputError("The rig no longer has that file. Send it again, under Data.")
    return _folder() / name


def _headings(table: Table) -> dict[Measure, str]:
    """Each measure's column: as chosen in the form, or else the one that bears its name, or else a guess."""
    if "chosen" in request.args:
        return {measure: request.args.get(measure, "") for measure in MEASURES}
    named = {measure: found[0] for measure in MEASURES if (found := columns_called(table, measure))}
    return named or likely_columns(table)


def _read(table: Table) -> SensorLog:
    asked = request.args
    if "chosen" in asked and not any(map(asked.get, MEASURES)):
        raise InputError("no column is chosen.")
    units = {measure: unit_named(measure, name) for measure in MEASURES if (name := asked.get(f"unit-{measure}"))}
    where = [(name.removeprefix(_WHERE), value) for name, value in asked.items() if name.startswith(_WHERE) and value]
    how = FileOptions(
        _timezone(),
        date_order=next((order for order in DateOrder if order == asked.get("date_order")), None),
        decimal_comma={"comma": True, "point": False}.get(asked.get("decimal", "")),
        standard_time="standard_time" in asked,
    )
    return read_sensor_log(table, how, LogChoices(_headings(table), units, where), names=LABELS)


def _timezone() -> ZoneInfo:
    name = request.args.get("timezone", "")
    return ZoneInfo(name) if name in available_timezones() else page().timezone

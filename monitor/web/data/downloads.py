"""The stored tables as CSV files and workbooks, and the report."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import islice

from flask import Blueprint, Response, abort, render_template, request

from monitor.errors import InputError, StoreError
from monitor.files.csv_text import csv_lines
from monitor.files.workbook import workbook
from monitor.publish.periods import Period, read_date
from monitor.record.exports import TABLES, ExportTable, rows_between
from monitor.record.glossary import meaning
from monitor.record.snapshot import Snapshot
from monitor.store.guards import BULK_JOB
from monitor.web.attachments import saved_as
from monitor.web.context import page
from monitor.web.login.roles import open_to_staff
from monitor.web.report.chapters import chapters_of, find_season, report_html

blueprint = Blueprint("downloads", __name__, url_prefix="/data")

_LINES_PER_CHUNK = 500
_MOST_WANTED = {"days": "Each day", "bunches": "Each photo", "berry-sizes": "Each berry"}
_MOST_WANTED_IN_WINTER = {"vines": "Each vine", "views": "Each photo", "buds": "Each bud"}
_WORKBOOK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@blueprint.get("")
@open_to_staff
def index() -> str:
    return render_template(
        "data/index.html",
        tables=TABLES,
        meaning=meaning,
        dates={key: day for key, day in zip(("from", "to"), _dates(), strict=True) if day},
        most_wanted=_MOST_WANTED,
        most_wanted_in_winter=_MOST_WANTED_IN_WINTER,
    )


@blueprint.get("/<table>.csv")
@open_to_staff
def csv(table: str) -> Response:
    found = TABLES.get(table) or abort(404)
    rig, period = page(), _asked_period()
    _await_figures()

    def chunks() -> Iterator[bytes]:
        with rig.reading() as snapshot:
            lines = csv_lines(found.columns, _rows(found, snapshot, period), rig.timezone)
            while chunk := "".join(islice(lines, _LINES_PER_CHUNK)):
                yield chunk.encode(errors="replace")

    return Response(chunks(), mimetype="text/csv", headers=saved_as(f"{_file_stem(table)}.csv"))


@blueprint.get("/<table>.xlsx")
@open_to_staff
def spreadsheet(table: str) -> Response:
    found = TABLES.get(table) or abort(404)
    rig, period = page(), _asked_period()
    _await_figures()
    meanings = {column: meaning(table, column) for column in found.columns}
    with rig.reading() as snapshot:
        book = workbook(table, meanings, _rows(found, snapshot, period), rig.timezone)
    return Response(book, mimetype=_WORKBOOK_TYPE, headers=saved_as(f"{_file_stem(table)}.xlsx"))


@blueprint.get("/report.html")
@open_to_staff
def report() -> Response:
    rig = page()
    _await_figures()
    period = find_season(rig.store, rig.timezone, *_dates())
    markup = report_html(rig.store, rig.config.site.name, period, chapters_of(rig.store, period))
    return Response(markup, headers=saved_as(f"{period.first}_{period.last}.html"))


def _rows(table: ExportTable, snapshot: Snapshot, period: Period | None) -> Iterable[Mapping[str, object]]:
    return rows_between(table, snapshot, period.start, period.end) if period else table.rows(snapshot)


def _file_stem(table: str) -> str:
    return "_".join(str(part) for part in (table, *_dates()) if part)


def _await_figures() -> None:
    """Waits a moment for an update, and then refuses, since a saved file could hold half old and half new figures.

    An update that has failed refuses nothing. Today names that problem, and the grower can still save what there is.
    """
    rig = page()
    if rig.pending_notice() and not rig.is_updating:
        rig.update()
    if (rig.is_updating or rig.store.is_held(BULK_JOB)) and (notice := rig.pending_notice()):
        raise StoreError(notice)


def _asked_period() -> Period | None:
    dates = _dates()
    return Period.between(*dates, page().timezone) if any(dates) else None


def _dates() -> tuple[date | None, date | None]:
    first, last = (read_date(text) if (text := request.args.get(key)) else None for key in ("from", "to"))
    if first and last and last < first:
        raise InputError("The last day lies before the first. Go back and check the dates.")
    return first, last

"""The first page: the answer, then the evidence."""

from pathlib import Path
from typing import Any

from flask import Blueprint, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from monitor.charts.model import Chart
from monitor.irrigation.decide import THIRSTY_STRESS
from monitor.irrigation.verdict import State
from monitor.publish.curves import load_curve
from monitor.publish.periods import Period
from monitor.record.berries.advice import advice_now
from monitor.record.buds.counts import recent_counts
from monitor.record.fruit.summary import fruit_summary
from monitor.record.health.daylight import daylight_on
from monitor.record.pending import unmeasured_photos
from monitor.record.photos import find_photo
from monitor.record.seasons import camera_seasons
from monitor.record.snapshot import Bunch, Snapshot
from monitor.record.water.summary import can_check_first_week, water_of
from monitor.record.water.waterings import next_amount
from monitor.web.aim.samples import folder_of
from monitor.web.attachments import svg_file, wants_svg
from monitor.web.context import page
from monitor.web.diary.notes import ACTED_ON
from monitor.web.guide.stepping import first_step
from monitor.web.login.roles import may, open_to_staff
from monitor.web.paging import page_through
from monitor.web.pictures import outlined
from monitor.web.today.answer import Answer, answer_now

blueprint = Blueprint("home", __name__)

SPARKLINE_DAYS = 7


@blueprint.get("/")
@open_to_staff
def index() -> ResponseReturnValue:
    with page().reading() as snapshot:
        if not snapshot.cameras and (step := first_step()) and may("guide.site"):
            return redirect(step)
        answer = answer_now(snapshot, now := page().clock.now())
        bunches = [*(bunch for zone in answer.zones for bunch in answer.bunches[zone.zone]), *answer.former]
        asked = Bunch(request.args.get("camera", ""), request.args.get("bunch", ""))
        evidence = (
            _evidence(snapshot, answer, asked if asked in bunches else bunches[0]) if bunches else {"curve": None}
        )
        if wants_svg():
            return svg_file(evidence["curve"].chart() if evidence["curve"] else None, "curve")
        thirsty = [zone.zone for zone in answer.zones if zone.state == State.IRRIGATE]
        return render_template(
            "today/index.html",
            answer=answer,
            bunches=bunches,
            sparklines=_sparklines(snapshot, answer),
            amounts={zone: next_amount(snapshot, zone, now) for zone in thirsty},
            thirsty_stress=THIRSTY_STRESS,
            unchecked=[zone.zone for zone in answer.zones if not can_check_first_week(snapshot, zone.zone)],
            surveying=[one.camera for one in camera_seasons(snapshot, now) if one.winter],
            bud_counts=recent_counts(snapshot, now),
            unmeasured=unmeasured_photos(snapshot) if page().daemon else {},
            empty_folders=_empty_folders(snapshot),
            acted_on=session.pop(ACTED_ON, None),
            **evidence,
        )


def _empty_folders(snapshot: Snapshot) -> dict[str, Path]:
    """The watched folders of the cameras that have had no photo yet."""
    new = [camera.name for camera in page().config.live_cameras if camera.name not in snapshot.cameras]
    return {camera: folder for camera in new if (folder := folder_of(camera))}


def _sparklines(snapshot: Snapshot, answer: Answer) -> dict[str, Chart]:
    """A small chart of each zone's most urgent bunch, where there are several zones."""
    period = Period.ending(page().clock.now().astimezone(page().timezone).date(), SPARKLINE_DAYS, page().timezone)
    zones = answer.zones if len(answer.zones) > 1 else ()
    return {zone.zone: load_curve(snapshot, answer.bunches[zone.zone][0], period).chart() for zone in zones}


def _evidence(snapshot: Snapshot, answer: Answer, bunch: Bunch) -> dict[str, Any]:
    """The template's values for the bunch that is shown under the answer."""
    paging = page_through(snapshot, bunch)
    curve = load_curve(snapshot, bunch, paging.period, request.args.get("unit"))
    now = page().clock.now()
    watched = dict.fromkeys([bunch, *sorted(snapshot.live_bunches)])
    summaries = [fruit_summary(snapshot, one, now) for one in watched]
    photo = find_photo(snapshot, curve.points[-1].photo_id) if curve.points else None
    zones = advice_now(snapshot, now) if bunch in answer.former else answer.zones
    advice = next(one for one in zones if one.zone == snapshot.zone_of(bunch))
    return {
        "paging": paging,
        "curve": curve,
        "summary": summaries[0],
        "damaged": [one for one in summaries if one and one.current and one.damage],
        "daylight": daylight_on(snapshot, bunch, now),
        "picture": photo and outlined(snapshot, photo),
        "water": water_of(snapshot, advice, now),
    }

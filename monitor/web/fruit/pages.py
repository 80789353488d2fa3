"""A bunch's season in millimetres and colour, bunches and groups side by side, and the suspect outlines."""

from datetime import date
from typing import Any

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from monitor.publish.fruit_charts import QUANTITIES
from monitor.publish.periods import DAY, Period, read_date
from monitor.record import diary
from monitor.record.fruit.berries import suspects as suspects_of
from monitor.record.fruit.days import BunchSeason, seasons_of
from monitor.record.fruit.result import trial_result
from monitor.record.fruit.ripening import BerryPosition, DamagedBerry, berry_colour_dates
from monitor.record.fruit.trials import groups_of
from monitor.record.photos import berries_in, find_photo
from monitor.record.snapshot import Bunch, Snapshot
from monitor.web.attachments import svg_file, wants_svg
from monitor.web.context import page
from monitor.web.fruit import seasons
from monitor.web.fruit.trial_words import in_words
from monitor.web.login.roles import open_to_staff
from monitor.web.paging import page_through
from monitor.web.undo import undoable

blueprint = Blueprint("fruit", __name__, url_prefix="/fruit")

SUSPECTS_SHOWN = 24
_LARGEST_PX = 20_000  # of a close-up's place and size
_LONGEST_COMPARISON = 400 * DAY


@blueprint.get("")
@open_to_staff
def index() -> ResponseReturnValue:
    with page().reading() as snapshot:
        bunch, view = _chosen_bunch(snapshot), None
        values: dict[str, Any] = {}
        own = seasons_of(snapshot, bunch) if bunch else []
        if own:
            season = next((one for one in own if _first_day(one).isoformat() == request.args.get("season")), own[-1])
            earlier = seasons.earlier_seasons(snapshot, season)
            behind = dict(enumerate(earlier)).get(request.args.get("behind", 0, int))
            by_veraison = request.args.get("align") == "veraison"
            view = seasons.view_season(snapshot, season, page().clock.now(), behind, by_veraison=by_veraison)
            values = {"own": own, "earlier": earlier, "behind": behind, "by_veraison": by_veraison}
        if wants_svg():
            return svg_file(view.chart if view else None, "season")

        def picture(damage: DamagedBerry, place: BerryPosition) -> dict[str, Any] | None:
            photo = seasons.photo_showing(snapshot, damage.bunch, place, before=place is damage.before)
            where: dict[str, Any] = {"x": round(place.x_px), "y": round(place.y_px), "length": round(damage.length_px)}
            return {"time": photo.time, "source": url_for(".close_up", photo_id=photo.id, **where)} if photo else None

        return render_template(
            "fruit/index.html",
            bunches=snapshot.bunches,
            bunch=bunch,
            view=view,
            is_excluded=bool(bunch and (own or snapshot.excluded_berries(bunch.camera))),
            picture=picture,
            turned=list(berry_colour_dates(snapshot, bunch, view.days)) if bunch and view and view.colour_dates else [],
            first_day=_first_day,
            season_name=lambda one: seasons.season_name(one, page().timezone),
            **values,
        )


@blueprint.get("/compare")
@open_to_staff
def compare() -> ResponseReturnValue:
    with page().reading() as snapshot:
        bunches, groups = snapshot.bunches, groups_of(snapshot)
        latest = [own[-1] for bunch in bunches if (own := seasons_of(snapshot, bunch))]
        newest = max(latest, key=lambda one: one.end, default=None)
        if not newest:
            return render_template("fruit/compare.html", period=None)
        current = [one for one in latest if one.end > newest.start]
        first = read_date(request.args.get("from") or str(min(map(_first_day, current))))
        last = read_date(request.args.get("to") or str(newest.end.astimezone(page().timezone).date()))
        period = Period(max(first, last - _LONGEST_COMPARISON), last, page().timezone)
        ticked = request.args.getlist("bunch", int)
        shown = [one for at, one in enumerate(bunches) if at in ticked] or [one.bunch for one in current]
        by_group = bool(groups) and request.args.get("by") != "bunches"
        asked = request.args.get("quantity")
        for quantity in [asked] if asked in QUANTITIES else ["width_mm", "area_change_pct"]:
            if by_group:
                chart = seasons.compare_groups(snapshot, period.start, period.end, [quantity])
            else:
                chart = seasons.compare_bunches(snapshot, shown, period.start, period.end, [quantity])
            if chart:
                break
        if wants_svg():
            return svg_file(chart, f"{quantity}_{period.first}_{period.last}")
        return render_template(
            "fruit/compare.html",
            period=period,
            results=list(map(in_words, trial_result(snapshot, period.start, period.end))),
            bunches=bunches,
            shown=shown,
            groups=groups,
            by_group=by_group,
            quantities=QUANTITIES,
            quantity=quantity,
            chart=chart,
        )


@blueprint.get("/suspects")
@open_to_staff
def suspects() -> str:
    with page().reading() as snapshot:
        if not (bunch := _chosen_bunch(snapshot)):
            return render_template("fruit/suspects.html", bunches=[], bunch=None)
        paging = page_through(snapshot, bunch)
        found = list(suspects_of(snapshot, bunch, paging.period.start, paging.period.end))[::-1]
        found.sort(key=lambda one: not one["in_curve"])  # those that matter come first
        skip = max(request.args.get("skip", 0, int), 0)
        return render_template(
            "fruit/suspects.html",
            bunches=snapshot.bunches,
            bunch=bunch,
            paging=paging,
            count=len(found),
            in_curve=sum(one["in_curve"] for one in found),
            suspects=found[skip : skip + SUSPECTS_SHOWN],
            more=skip + SUSPECTS_SHOWN if skip + SUSPECTS_SHOWN < len(found) else None,
        )


@blueprint.post("/exclude/<int:photo_id>/<int:position>")
def exclude(photo_id: int, position: int) -> ResponseReturnValue:
    """Leaves a berry out. It is named by its place in a photo, since importing older photos renumbers the berries."""
    with page().reading() as snapshot:
        rows = berries_in(snapshot, find_photo(snapshot, photo_id) or abort(404))
        row = next((one for one in rows if one["position"] == position and one["berry"]), None) or abort(404)
    for_good = request.form.get("photos") == "all"
    reason = request.form.get("reason", "")
    photos = "every photo" if for_good else "that one photo"
    with undoable(f"Berry {row['berry']} is left out of {photos}.", "That was left out already."):
        diary.exclude_outline(page().store, row["camera"], row["berry"], None if for_good else photo_id, reason)
    page().update()
    return redirect(request.referrer or url_for(".suspects"))


@blueprint.get("/excluded")
@open_to_staff
def excluded() -> str:
    with page().reading() as snapshot:
        return render_template("fruit/excluded.html", exclusions=list(diary.exclusions(snapshot))[::-1])


@blueprint.post("/excluded/<int:number>/restore")
def restore(number: int) -> ResponseReturnValue:
    with page().reading() as snapshot:
        is_there = any(one.id == number for one in snapshot.exclusions)
    with undoable("That exclusion is taken back.", "That was restored already."):
        if is_there:
            diary.remove_exclusion(page().store, number)
    page().update()
    return redirect(url_for(".excluded"))


@blueprint.get("/close-up/<int:photo_id>.jpg")
@open_to_staff
def close_up(photo_id: int) -> Response:
    x_px, y_px, length_px = numbers = [request.args.get(name, 0, int) for name in ("x", "y", "length")]
    if length_px <= 0 or max(map(abs, numbers)) > _LARGEST_PX:
        abort(404)
    with page().reading() as snapshot:
        photo = find_photo(snapshot, photo_id) or abort(404)
    jpeg = seasons.close_up_jpeg(photo, x_px, y_px, length_px) or abort(404)
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"})


def _chosen_bunch(snapshot: Snapshot) -> Bunch | None:
    asked = Bunch(request.args.get("camera", ""), request.args.get("bunch", ""))
    live_first = sorted(snapshot.bunches, key=lambda one: (one != asked, one not in snapshot.live_bunches))
    return next(iter(live_first), None)


def _first_day(season: BunchSeason) -> date:
    return season.start.astimezone(page().timezone).date()

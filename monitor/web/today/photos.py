"""One photo with its outlines, and one berry's history."""

from flask import Blueprint, Response, abort, render_template, request

from monitor.errors import PhotoError
from monitor.publish.curves import berry_chart, load_curve
from monitor.record.photos import find_photo, neighbours, readings_in
from monitor.record.snapshot import Bunch
from monitor.web.context import page
from monitor.web.login.roles import open_to_staff
from monitor.web.paging import page_through
from monitor.web.pictures import jpeg_of, outlined

blueprint = Blueprint("photos", __name__, url_prefix="/photos/<int:photo_id>")


@blueprint.get("")
@open_to_staff
def photo(photo_id: int) -> str:
    with page().reading() as snapshot:
        found = find_photo(snapshot, photo_id) or abort(404)
        earlier, later = neighbours(snapshot, found)
        picture, readings = outlined(snapshot, found), readings_in(snapshot, found)
    return render_template("today/photo_page.html", picture=picture, readings=readings, earlier=earlier, later=later)


@blueprint.get("/image.jpg")
@open_to_staff
def image(photo_id: int) -> Response:
    with page().reading() as snapshot:
        file = (find_photo(snapshot, photo_id) or abort(404)).file or abort(404)
    try:
        return Response(jpeg_of(file), mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=600"})
    except PhotoError:
        abort(404)


@blueprint.get("/berries/<int:position>")
@open_to_staff
def berry(photo_id: int, position: int) -> str:
    """One berry's page. It is named by its place in a photo, since importing older photos renumbers the berries."""
    with page().reading() as snapshot:
        picture = outlined(snapshot, find_photo(snapshot, photo_id) or abort(404))
        row = next((one for one in picture.berries if one["position"] == position and one["berry"]), None) or abort(404)
        bunch = Bunch(row["camera"], row["bunch"] or abort(404))
        paging = page_through(snapshot, bunch, around=row["time"].astimezone(page().timezone).date())
        of_bunch = load_curve(snapshot, bunch, paging.period, request.args.get("unit"))
        curve, chart = berry_chart(snapshot, of_bunch, row["berry"])
        return render_template(
            "today/berry_page.html",
            berry=row,
            excluded=row["berry"] in snapshot.excluded_berries(bunch.camera),
            picture=picture,
            paging=paging,
            curve=curve,
            chart=chart,
        )

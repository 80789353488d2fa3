import pytest

from monitor.errors import ConfigError
from tests.fakes.pages import undo_address, words
from tests.fakes.rigs import exported

WEB = {"port": 0, "password": "the-owner's", "staff_password": "the-staff's"}
# All that staff may use. A route belongs here only if it looks, notes or counts buds.
OPEN_TO_STAFF = {
    "static",
    "login",
    "logout",
    "undo.index",
    "undo.undo",
    "home.index",
    "diary.index",
    "diary.add",
    "first_season.index",
    "first_season.add",
    "first_season.download",
    "photos.photo",
    "photos.image",
    "photos.berry",
    "fruit.index",
    "fruit.compare",
    "fruit.suspects",
    "fruit.excluded",
    "fruit.close_up",
    "downloads.index",
    "downloads.csv",
    "downloads.spreadsheet",
    "downloads.report",
    "winter.index",
    "winter.progress",
    "winter.vine",
    "bud_photos.upload",
    "bud_photos.photo",
    "bud_photos.progress",
    "bud_photos.image",
    "bud_photos.mark",
    "bud_photos.move",
}


def logged_in(rig, key):
    client = rig.client.application.test_client()
    assert client.post("/login", data={"password": WEB[key]}).status_code == 302
    return client


def test_every_route_is_closed_to_staff_unless_it_is_listed(site):
    rig = site(web=WEB)
    app = rig.client.application
    app.add_url_rule("/added-later", "added_later", lambda: "done", methods=["GET", "POST"])
    staff, answered = logged_in(rig, "staff_password"), set()
    for rule in sorted(app.url_map.iter_rules(), key=lambda rule: rule.endpoint == "logout"):
        path = rule.build(dict.fromkeys(rule.arguments, 1))[1]
        for method in rule.methods - {"OPTIONS"}:
            if staff.open(path, method=method).status_code != 403:
                answered.add(rule.endpoint)
    assert answered == OPEN_TO_STAFF
    assert logged_in(rig, "password").post("/added-later").text == "done"


def test_staff_note_and_undo_their_own_note_but_not_the_owners(site, cli):
    rig = site(web=WEB)
    owner, staff = logged_in(rig, "password"), logged_in(rig, "staff_password")
    owners = undo_address(owner.post("/diary", data={"kind": "sprayed"}, follow_redirects=True))
    diary = staff.post("/diary", data={"kind": "watered"}, follow_redirects=True)
    assert len(exported(cli, "diary")) == 2
    assert not any(offer in words(diary) for offer in ("Remove", "Set-up", "dormant"))
    assert staff.post(owners).status_code == staff.post("/diary", data={"kind": "dormant"}).status_code == 403
    staff.post(undo_address(diary))
    assert [note["kind"] for note in exported(cli, "diary")] == ["sprayed"]


@pytest.mark.parametrize(
    ("web", "cause"),
    [
        ({"staff_password": "the-staff's"}, "limits nobody"),
        (WEB | {"staff_password": "short"}, "too short"),
        (WEB | {"staff_password": WEB["password"]}, "the same"),
    ],
)
def test_a_staff_password_that_would_guard_nothing_is_refused(site, web, cause):
    with pytest.raises(ConfigError, match=cause):
        site(web=web)

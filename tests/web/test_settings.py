"""Settings that are changed on the page, by hand and by command, and the way back."""

import io
import re

import pytest

from monitor.config.loading import load_config
from monitor.record.berries.views import SCALE
from monitor.web.app import create_app
from tests.fakes.pages import undo_address, words

OWN = "the-owner's"


def send(client, address, /, **fields):
    return client.post(address, data=fields, follow_redirects=True)


def edit(rig, old, new):
    text = rig.page.config_path.read_text()
    assert old in text
    rig.page.config_path.write_text(text.replace(old, new))


def test_a_removed_camera_comes_back_with_its_secret_address_and_that_can_be_changed(site):
    rig = site(script=["photo"])
    client, path = rig.client, rig.page.config_path
    added = send(client, "/setup/cameras", name="far", source="stream", url="rtsp://a:b@127.0.0.1:1/old")
    before, inode = path.read_bytes(), path.stat().st_ino
    removed = send(client, "/setup/cameras/remove", name="far")
    assert "so already" in words(send(client, "/setup/cameras/remove", name="far"))
    send(client, undo_address(removed))
    assert (path.read_bytes(), path.stat().st_ino) == (before, inode)
    assert rig.page.config.cameras[1].url.reveal().endswith("/old")
    assert "begins with rtsp" in words(send(client, "/setup/cameras/address", camera="far", address="file:///a"))
    changed = send(client, "/setup/cameras/address", camera="far", address="rtsp://a:b@127.0.0.1:1/new")
    assert rig.page.config.cameras[1].url.reveal().endswith("/new") and "/new" not in changed.text
    assert "changed again" in words(send(client, undo_address(added)))
    for action in (changed, added):
        send(client, undo_address(action))
    assert rig.page.config.bunch_names == ["row-3"] and list((rig.page.store.folder / "secrets").iterdir()) == []


def test_an_undone_new_ball_leaves_no_trace_and_a_renamed_bunch_gets_its_name_back(site):
    rig = site(script=["photo"])

    def mark(bunch, ball_mm, query=""):
        marks = {"bunches": [{"name": bunch, "region": [0, 0, 99, 99]}], "reference": {"ball_mm": ball_mm}}
        assert rig.client.post(f"/setup/marks{query}", json={"name": "row-3"} | marks).status_code == 200
        return undo_address(rig.client.get("/setup"))

    def scales():
        with rig.page.reading() as snapshot:
            return [row.value for row in snapshot.views("row-3").settings if row.kind == SCALE]

    mark("west", 20)
    send(rig.client, "/diary", kind="sprayed", subject="west")
    before = scales()
    send(rig.client, mark("east", 30, "?reference=new"))
    assert scales() == before and rig.page.config.cameras[0].reference.ball_mm == 20
    assert "· west" in words(rig.client.get("/diary"))


@pytest.mark.parametrize("script", [None, ["photo"]], ids=["serve", "run"])
def test_a_target_and_a_group_are_set_and_cleared(site, script):
    rig = site(script=script)
    zone = {"name": "south", "bunches": "row-3"}
    aims = {"group": "dry", "target_mm": "18,5", "target_day": "15", "target_month": "August"}
    for wrong in ({"target_mm": "nan"}, {"target_mm": ""}, {"target_day": "32"}, {"target_month": ""}):
        assert send(rig.client, "/setup/zones", **zone | aims | wrong).status_code == 400
    shown = send(rig.client, "/setup/zones", **zone | aims).text
    with rig.page.reading() as snapshot:
        (saved,) = snapshot.setup.zones
    assert (saved.group, saved.target.width_mm, saved.target.by) == ("dry", 18.5, (8, 15))
    assert 'value="18.5"' in shown and "selected>August" in shown
    send(rig.client, "/setup/zones", **zone, was="south", version=re.search('"version" value="(.*?)"', shown)[1])
    assert (rig.page.config.zones[0].group, rig.page.config.zones[0].target) == (None, None)


def test_an_edit_by_hand_shows_on_the_page_or_the_page_says_why_not(site):
    rig = site(script=["photo"])
    edit(rig, "house-1", "house-2")
    edit(rig, "UTC", "Asia/Tokyo")
    assert re.search("house-2.*Times are in Asia/Tokyo", words(rig.client.get("/diary")))
    edit(rig, "Asia/Tokyo", "Asia/Tokio")
    assert re.search(r"earlier settings.*line \d+: site.timezone.*Asia/Tokyo", words(rig.client.get("/diary")))
    edit(rig, "Asia/Tokio", "Asia/Tokyo")
    assert "earlier settings" not in words(rig.client.get("/diary"))
    rig.page.config_path.write_text(re.sub(r'(port"?: )0', r"\g<1>8421", rig.page.config_path.read_text()))
    assert "Restart the rig to change who can reach the page" in words(rig.client.get("/diary"))
    rig.page.config_path.write_text("")
    assert "is empty" in words(rig.client.get("/diary")) and rig.page.config.cameras


def test_passwords_are_set_and_changed_on_the_page_and_hold_at_once(site):
    rig = site()
    owner, other = rig.client, rig.client.application.test_client()

    def twice(password):
        return {"password": password, "again": password}

    assert "differ" in words(send(owner, "/setup/passwords", password=OWN, again="another one"))
    assert "8 characters" in words(send(owner, "/setup/passwords", **twice("short")))
    saved = send(owner, "/setup/passwords", **twice(OWN), phones="on")
    assert "Restart the rig" in words(saved) and not undo_address(saved)
    assert load_config(rig.page.config_path).web.host == "0.0.0.0" and OWN not in rig.page.config_path.read_text()
    assert other.get("/").location == "/login"
    assert "must differ" in words(send(owner, "/setup/passwords/staff", **twice(OWN)))
    send(owner, "/setup/passwords/staff", **twice("the-staff's"))
    send(other, "/login", password="the-staff's")
    assert (other.get("/diary").status_code, other.get("/setup/passwords").status_code) == (200, 403)
    assert "not the present" in words(send(owner, "/setup/passwords", present="a guess", **twice("a new one")))
    send(owner, "/setup/passwords/staff", remove="yes")
    send(owner, "/setup/passwords", present=OWN, **twice("the-staff's"))
    assert other.get("/").location == "/login" and owner.get("/setup/passwords").status_code == 200
    assert not (rig.page.store.folder / "undo").exists()


def test_one_command_resets_a_lost_password_while_the_page_is_served(site, cli, monkeypatch):
    rig = site(web={"port": 0, "password": OWN})
    send(rig.client, "/login", password=OWN)
    monkeypatch.setattr("getpass.getpass", lambda *_, **__: input())
    monkeypatch.setattr("sys.stdin", io.StringIO("short\nshort\nfound again\nfound again\n"))
    assert cli("password").code == 0
    assert rig.client.get("/").location == "/login"
    assert [rig.client.post("/login", data={"password": one}).status_code for one in (OWN, "found again")] == [401, 302]


def test_addresses_can_be_told_apart_and_one_is_called_removed_only_if_it_is(site):
    rig = site(script=["photo"], alerts={"notify": ["json://127.0.0.1:1/hunter2", "ntfys://127.0.0.1:1/vines-abc"]})
    first = rig.client.get("/setup/alerts")
    assert "Webhook at 127.0.0.1:1, ending in …er2" in words(first) and "ntfy, ending in …abc" in words(first)
    assert "hunter2" not in first.text and "vines-abc" not in first.text
    rig.page.salt = "after a restart"
    client = create_app(rig.page).test_client()
    stale = send(client, "/setup/alerts/remove", key=re.search('name="key" value="(.*?)"', first.text)[1])
    assert "nothing was removed" in words(stale) and len(rig.page.config.alerts.notify) == 2
    topics = {re.search(r"vinepulse-\w{12}", page.text)[0] for page in (first, client.get("/setup/alerts"))}
    assert len(topics) == 1

"""The guided set-up. Nothing here reaches an address: what is typed is only refused or saved."""

import re
import sys
from types import SimpleNamespace

import pytest

from monitor.capture import finding
from monitor.config.loading import load_config
from monitor.errors import InputError
from monitor.publish.notifications import notifiers
from monitor.store.camera_memory import CameraMemory
from monitor.web.guide import cameras, typed
from tests.fakes.pages import words

WEBCAM = finding.Found("USB camera: C920", {"driver": "usb", "device": "/dev/v4l/by-id/usb-C920-video-index0"})


@pytest.fixture
def rig(site, monkeypatch):
    monkeypatch.setattr(cameras, "find_cameras", lambda: [WEBCAM])
    opened = site(script=["photo"])

    def send(step, **fields):
        """Returns the refusal, if any."""
        return opened.client.post(f"/setup/{step}", data=fields, headers={"Accept": "application/json"}).json.get(
            "error"
        )

    opened.send, opened.saved = send, lambda: load_config(opened.page.config_path)
    opened.secrets = lambda: [
        one for one in (opened.page.store.folder / "secrets").glob("*") if "topic" not in one.name
    ]
    opened.version = lambda step: re.search('name="version" value="(.*?)"', opened.client.get(f"/setup/{step}").text)[1]
    return opened


@pytest.mark.parametrize(
    "text", ["44.84, -0.58", "44.84,-0.58", "44,84 -0,58", "(44,84; \N{MINUS SIGN}0,58)", "44°50'24\"N 0°34'48\"W"]
)
def test_a_position_is_read_as_maps_write_it(text):
    assert typed.position(text) == (44.84, -0.58)


@pytest.mark.parametrize("text", ["44,84", "44.84", "120, 30", "Bordeaux", "nan, nan", "1, 2, 3"])
def test_half_a_position_is_refused(text):
    with pytest.raises(InputError, match="latitude first"):
        typed.position(text)


def test_attached_cameras_are_found(tmp_path, monkeypatch):
    for name in ("usb-Logitech_C920-video-index0", "usb-Logitech_C920-video-index1"):
        (tmp_path / name).touch()
    attached = [
        {"Id": "/base/soc/i2c0mux/i2c@1/imx708@1a", "Model": "imx708"},
        {"Id": "/base/usb@0-1", "Model": "C920"},
    ]
    monkeypatch.setattr(finding, "USB_CAMERAS", tmp_path)
    monkeypatch.setitem(
        sys.modules, "picamera2", SimpleNamespace(Picamera2=SimpleNamespace(global_camera_info=lambda: attached))
    )
    monkeypatch.setitem(
        sys.modules, "gphoto2", SimpleNamespace(Camera=SimpleNamespace(autodetect=lambda: [("EOS", "usb:1")]))
    )
    labels = [found.label for found in finding.search()]
    assert labels == ["USB camera: Logitech C920", "Pi camera: imx708 at i2c@1", "Camera on a USB cable: EOS"]


def test_cameras_and_a_lamp_are_added_once_and_removed_with_their_secrets(rig):
    stream = "rtsp://admin:p@ss/word@127.0.0.1:1/main"
    for _ in range(2):
        assert rig.send("cameras", name="web", source=WEBCAM.label) is None
        assert rig.send("cameras", name="far", source="stream", url=stream) is None
        assert rig.send("lamps", driver="gpio", pin="17", closes="low", cameras=["far"]) is None
    (_, web, far), (lamp,), (secret,) = rig.saved().cameras, rig.saved().lamps, rig.secrets()
    assert (web.device, far.lamp, lamp.pin, lamp.active_high) == (WEBCAM.settings["device"], lamp.name, 17, False)
    assert far.url.reveal() == "rtsp://admin:p%40ss%2Fword@127.0.0.1:1/main"
    assert (secret.stat().st_mode & 0o777, secret.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert not re.search("ss(/|%2F)word", rig.page.config_path.read_text() + rig.client.get("/setup/cameras").text)
    assert rig.send("zones", name="south", bunches=["row-3", "far"]) is None
    assert [rig.send("cameras/remove", name="far") for _ in range(2)] == [None, None]
    saved = rig.saved()
    assert (saved.bunch_names, saved.lamps, saved.zones[0].bunches) == (["row-3", "web"], (), ("row-3",))
    assert rig.secrets() == [] and rig.page.config == saved


def test_a_camera_that_is_added_again_has_its_boxes_its_ball_and_its_notes(rig):
    marks = {"bunches": [{"name": "west", "region": [0, 0, 100, 120]}], "reference": {"ball_mm": 20}}
    assert rig.send("cameras", name="far", source="folder") is None
    assert rig.client.post("/setup/marks", json={"name": "far"} | marks).status_code == 200
    rig.client.post("/diary", data={"kind": "picked", "subject": "west"})
    before = rig.saved()
    assert rig.send("cameras/remove", name="far") is None and rig.saved().bunch_names == ["row-3"]
    assert rig.send("cameras", name="far", source="folder") is None and rig.saved() == before
    with rig.page.reading() as snapshot:
        assert [note.kind for note in snapshot.notes_for(*snapshot.bunches_of("far"))] == ["picked"]


def test_an_address_that_is_saved_again_may_show_a_new_certificate(rig):
    url, memory = "https://a:word@127.0.0.1:1/s.jpg", CameraMemory(rig.page.store.folder)
    assert rig.send("cameras", name="far", source="snapshot", snapshot_url=url) is None
    memory.remember("far", "a certificate")
    assert rig.send("cameras/address", camera="far", address=url) is None
    assert memory.recall("far") is None


def test_a_snapshot_address_is_kept_as_a_secret_and_never_reaches_the_stream_library(rig):
    assert "begins with http" in rig.send("cameras", name="far", source="snapshot", snapshot_url="file:///a.png")
    assert rig.send("cameras", name="far", source="snapshot", snapshot_url="http://a:w#rd@127.0.0.1:1/s.jpg") is None
    far = rig.saved().cameras[-1]
    assert (far.driver, far.url.reveal()) == ("snapshot", "http://a:w%23rd@127.0.0.1:1/s.jpg")
    assert "s.jpg" not in rig.page.config_path.read_text() + rig.client.get("/setup/cameras").text


def test_the_page_gives_neither_files_nor_programs_nor_stored_secrets(rig):
    before = rig.page.config_path.read_bytes()
    for url in (
        "file:///a.png",
        "/a.png",
        "concat:a|b",
        "http://127.0.0.1:1/",
        "rtsp://${KEY}@127.0.0.1:1",
        "rtsp://a b",
    ):
        assert rig.send("cameras", name="x", source="stream", url=url)
    for source in ("command", "usb", "/dev/video0", "simulated"):
        assert "Choose where" in rig.send("cameras", name="x", source=source, driver="usb", device="/a.png")
    for driver in ("command", "mqtt"):
        assert "Choose how" in rig.send("lamps", driver=driver, cameras=["row-3"])
    for address in (
        *("json://127.0.0.1:1/${KEY}", "json://127.0.0.1:1/${file:/a}", "file:///a", "syslog://", "dbus://a"),
        *("discord://1/a?template=/a", "discord://1/a?to=1;template=/a", "discord://1/a?%74emplate=/a"),
        *(
            "mailto://a:b@127.0.0.1:1?pgpkey=/a",
            "json://127.0.0.1:1,fcm://a",
            "json://127.0.0.1:1\nfcm://a",
            "tgram://a",
        ),
    ):
        assert rig.send("alerts", service="other", address=address), address
    assert rig.page.config_path.read_bytes() == before and rig.secrets() == []
    assert rig.send("cameras", name="../../${KEY}", source="folder", path="/") is None
    assert rig.saved().cameras[-1].path.parent == rig.page.store.folder / "incoming"


def test_a_mail_password_arrives_as_it_was_typed(rig):
    mail = {
        "sender": "a@vines.example",
        "password": "${A} 5%20&?;",
        "server": "smtp.vines.example:465",
        "to": "b@c.example",
    }
    assert [rig.send("alerts", service="mail", **mail) for _ in range(2)] == [None, None]
    (service,) = (notifier.usual for notifier in notifiers(rig.saved().alerts.notify))
    assert (service.user, service.password, service.port) == (mail["sender"], mail["password"], 465)
    assert (service.smtp_host, service.secure_mode, service.targets[0][1]) == ("smtp.vines.example", "ssl", mail["to"])
    page = rig.client.get("/setup/alerts").text
    assert "vines.example" not in page
    assert rig.send("alerts/remove", key=re.search('name="key" value="(.*?)"', page)[1]) is None
    assert rig.saved().alerts.notify == () and rig.secrets() == []


def test_an_older_page_undoes_neither_the_site_nor_a_zone(rig):
    place = {"timezone": "UTC", "version": rig.version("site")}
    assert [rig.send("site", name="new", **place) for _ in range(2)] == [None, None]
    assert "another device" in rig.send("site", name="old", **place)
    rig.send("zones", name="south", bunches=["row-3"])
    zone = {"was": "south", "bunches": ["row-3"], "version": rig.version("zones")}
    assert [rig.send("zones", name="north", **zone) for _ in range(2)] == [None, None]
    assert "another device" in rig.send("zones", name="east", **zone)
    assert "already in the zone 'north'" in rig.send("zones", name="west", bunches=["row-3"])
    assert (rig.saved().site.name, [zone.name for zone in rig.saved().zones]) == ("new", ["north"])


def test_a_refused_form_comes_back_filled_but_for_its_secret(rig):
    page = rig.client.post("/setup/cameras", data={"name": "far", "source": "stream", "url": "http://a:hunter2@b"})
    assert "begins with rtsp://" in words(page) and 'value="far"' in page.text and "hunter2" not in page.text

import base64
import dataclasses
import os
import pickle
import sys
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from drivers import pi_camera
from drivers.devices import CameraError, Conditions
from drivers.gphoto_camera import MAX_EVENTS, GphotoCamera
from drivers.pi_camera import PiCamera, Profile
from drivers.simulated import SimulatedCamera
from drivers.video_camera import StreamCamera, UsbCamera
from drivers.watched_folder import WatchedFolder
from monitor.measure.photo_files import find_photos
from monitor.measure.photos import decode_photo, read_whole_photo
from tests.fakes import picamera2
from tests.fakes.picamera2 import LIT_RGB

DAY = Conditions(datetime(2026, 6, 1, 12, tzinfo=UTC), dark=False, lamp_on=True)


def lit_scene(_=None):
    return np.full((48, 64, 3), LIT_RGB, np.uint8)


LIT_JPEG, UNLIT_JPEG = (cv2.imencode(".jpg", lit_scene()[..., ::-1] * lit)[1].tobytes() for lit in (1, 0))


def replace(original, **changes):
    if dataclasses.is_dataclass(original):
        return dataclasses.replace(original, **changes)
    return type(original)(**dict(original) | changes)


def shots_of(camera, conditions=DAY):
    shots = []
    camera.capture(conditions, shots.append)
    return shots


@pytest.fixture
def simulated():
    return SimulatedCamera(lit_scene)


@pytest.fixture
def pi(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)
    return PiCamera(day=Profile(2), night=Profile(43, gain=2, colour_gains=(1.5, 2.5)))


@pytest.fixture(scope="session")
def gp(tmp_path_factory):
    """The real library, with the virtual camera that its wheel ships."""
    card = tmp_path_factory.mktemp("card")
    (card / "scene.jpg").write_bytes(LIT_JPEG)
    os.environ["VCAMERADIR"] = str(card)
    return pytest.importorskip("gphoto2")


@pytest.fixture
def gphoto(gp, monkeypatch):
    monkeypatch.setattr("drivers.gphoto_camera.EVENT_WAIT_MS", 50)
    return GphotoCamera()


@pytest.fixture
def stream():
    """A password-protected MJPEG camera on loopback, whose first frames are from before the lamp came on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers.get("Authorization", "").endswith(base64.b64encode(b"rig:hunter:2").decode())
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for jpeg in [UNLIT_JPEG] * 3 + [LIT_JPEG] * 9 if allowed else []:
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield StreamCamera(url=f"http://rig:hunter%3A2@127.0.0.1:{server.server_port}/video", skip_frames=5)
        server.shutdown()


@pytest.fixture
def usb(stream, monkeypatch):
    """There is no V4L2 device here, so OpenCV reads the stream in its place."""
    real = cv2.VideoCapture

    def open_device(device, _):
        video = real(stream.url.get_secret_value()) if device == "/dev/video0" else real()
        methods = {name: getattr(video, name) for name in ("isOpened", "grab", "retrieve", "release")}
        held = {cv2.CAP_PROP_AUTO_EXPOSURE: 3}  # V4L2's automatic

        def set_property(code, value):
            held[code] = value
            return code != cv2.CAP_PROP_ZOOM

        return SimpleNamespace(**methods, set=set_property, get=held.get)

    monkeypatch.setattr(cv2, "VideoCapture", open_device)
    return UsbCamera(properties={"exposure": 150}, skip_frames=5)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.JPG").write_bytes(LIT_JPEG)
    return WatchedFolder(tmp_path, find_photos, read_whole_photo, frozenset(), quiet_s=0)


@pytest.mark.parametrize("driver", ["simulated", "pi", "gphoto", "stream", "usb", "folder"])
def test_every_camera_gives_one_fresh_photo_in_true_colours_each_time(driver, request):
    camera = pickle.loads(pickle.dumps(request.getfixturevalue(driver)))
    for _ in range(2):
        (shot,) = shots_of(camera)
        assert decode_photo(shot.content).mean(axis=(0, 1)) == pytest.approx(LIT_RGB, abs=5)


@pytest.mark.parametrize(
    ("driver", "change", "remedy"),
    [
        ("pi", {"id": "imx219"}, "one of: /base/i2c@88000/imx708@1a"),
        ("pi", {"day": Profile(2, gain=22)}, "gain goes up to 16"),
        ("pi", {"focus_mm": 20}, "LensPosition is 15, not 50"),
        ("gphoto", {"settings": {"iso": "100"}}, "no setting 'iso'"),
        ("gphoto", {"settings": {"f-number": "f/99"}}, "Choose from: .*f/8"),
        ("gphoto", {"serial": "not-this-one"}, "No attached camera has the serial"),
        ("usb", {"device": "/dev/video9"}, "/dev/video9 cannot be opened"),
        ("usb", {"properties": {"zoom": 2}}, "refuses zoom = 2"),
        ("usb", {"properties": {"exposur": 2}}, "refuses exposur"),
        ("stream", {"skip_frames": 50}, "sent no picture"),
    ],
)
def test_every_camera_fails_with_a_remedy(driver, change, remedy, request):
    with pytest.raises(CameraError, match=remedy):
        shots_of(replace(request.getfixturevalue(driver), **change))


def test_a_camera_states_its_exposure_only_where_it_knows_it(pi, usb):
    by_hand = replace(usb, properties={"auto_exposure": 1, "exposure": 150})
    assert [shots_of(one, replace(DAY, dark=True))[0].exposure for one in (pi, by_hand, usb)] == [2 * 39_993, 1, None]


def test_pi_camera_waits_for_its_locked_settings_and_reports_them(pi):
    (shot,) = shots_of(pi, replace(DAY, dark=True))
    assert shot.metadata == {"ExposureTime": 39_993, "AnalogueGain": 2, "ColourGains": (1.5, 2.5), "LensPosition": 2.5}
    assert picamera2.Picamera2.opened[0].closed


@pytest.mark.parametrize(
    ("exposure_ms", "mains_hz", "expected_us"), [(43, 60, 41_667), (2, 50, 2000), (504, 50, 500_000)]
)
def test_pi_exposures_are_whole_flicker_periods(pi, exposure_ms, mains_hz, expected_us):
    (shot,) = shots_of(replace(pi, day=Profile(exposure_ms), mains_hz=mains_hz))
    assert shot.metadata["ExposureTime"] == expected_us - 7


def test_pi_camera_raises_a_gain_of_one_to_the_lowest_that_it_has(pi):
    assert shots_of(pi)[0].metadata["AnalogueGain"] == pytest.approx(1.1228, abs=1e-4)


def test_pi_camera_without_autofocus_works(pi, monkeypatch):
    monkeypatch.setattr(picamera2.Picamera2, "features", picamera2.FIXED_FOCUS)
    assert "LensPosition" not in shots_of(pi)[0].metadata


@pytest.mark.parametrize(
    ("fault", "value", "message"),
    [
        ("late_frames", pi_camera.MAX_FRAMES, r"ColourGains is \(1.1, 3.2\), not \(2.0, 1.8\)"),
        ("longest_exposure_us", 1000, "ExposureTime is 993, not 2000"),
        ("hangs", True, "stopped sending frames"),
        ("attached", [], "No Pi camera is attached"),
    ],
)
def test_pi_camera_faults_give_no_photo(pi, monkeypatch, fault, value, message):
    monkeypatch.setattr(picamera2.Picamera2, fault, value)
    with pytest.raises(CameraError, match=message):
        shots_of(pi)


@pytest.mark.parametrize("wanted", ["webcam", "i2c@80000", "i2c@88000"])
def test_pi_camera_is_chosen_by_id_not_by_number(pi, monkeypatch, wanted):
    attached = ("/base/usb@0/webcam", "/base/i2c@80000/imx708@1a", "/base/i2c@88000/imx708@1a")
    monkeypatch.setattr(picamera2.Picamera2, "attached", attached)
    shots_of(replace(pi, id=wanted))
    assert wanted in picamera2.Picamera2.opened[0].id


def test_pi_camera_shows_why_its_library_does_not_load(pi, monkeypatch, tmp_path):
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.delitem(sys.modules, "picamera2")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CameraError, match=r"numpy\.dtype size changed"):
        shots_of(pi)


@pytest.fixture
def quirk(gp, monkeypatch):
    """Overrides some of the virtual camera's methods, for behaviour that only real ones have."""

    def install(**methods):
        real = gp.Camera

        class Quirky:
            autodetect = staticmethod(methods.pop("autodetect", real.autodetect))

            def __init__(self):
                self.real = real()

            def __getattr__(self, name):
                return partial(methods[name], self.real) if name in methods else getattr(self.real, name)

        monkeypatch.setattr(gp, "Camera", Quirky)

    return install


def test_gphoto_applies_settings_and_deletes_only_after_the_photo_is_safe(gphoto, quirk):
    events = []

    def capture(real, kind):
        events.append([real.get_single_config(name).get_value() for name in ("f-number", "capturetarget")])
        return real.capture(kind)

    quirk(capture=capture, file_delete=lambda real, *file: events.append("deleted"))
    replace(gphoto, settings={"f-number": "f/8"}).capture(DAY, lambda shot: events.append(shot.content))
    assert events == [["f/8", "Memory card"], LIT_JPEG, "deleted"]


def test_gphoto_finds_the_jpeg_when_the_camera_names_the_raw_file_first(gp, gphoto, quirk):
    pending, deleted = [], []

    def capture(real, kind):
        pending.append((gp.GP_EVENT_FILE_ADDED, real.capture(kind)))
        return SimpleNamespace(folder="/", name="DSC_1.NEF")

    quirk(
        capture=capture,
        wait_for_event=lambda *_: pending.pop() if pending else (gp.GP_EVENT_TIMEOUT, None),
        file_delete=lambda real, folder, name: deleted.append(name[-3:]),
    )
    assert shots_of(gphoto)[0].content == LIT_JPEG
    assert deleted == ["NEF", "JPG"]


@pytest.fixture
def sony(gp, quirk):
    """An A7 III: it hands over the copy in its RAM, and one on its card cannot be deleted."""
    camera = SimpleNamespace(target="card+sdram", choices=["sdram", "card+sdram"], obeys=True, on_card=0)

    def get_single_config(real, name):
        widget = SimpleNamespace(value=camera.target)
        widget.get_type, widget.get_choices = lambda: gp.GP_WIDGET_RADIO, lambda: camera.choices
        widget.get_value, widget.set_value = lambda: widget.value, partial(setattr, widget, "value")
        return widget

    def set_single_config(real, name, widget):
        camera.target = widget.value if camera.obeys else camera.target

    def capture(real, kind):
        camera.on_card += "card" in camera.target
        return real.capture(kind)

    quirk(get_single_config=get_single_config, set_single_config=set_single_config, capture=capture)
    return camera


@pytest.mark.parametrize("target", ["card", "ram"])
@pytest.mark.parametrize("choices", [["sdram", "card+sdram"], ["card", "card+sdram", "sdram"]])
def test_a_sony_s_card_does_not_fill_up(gphoto, sony, caplog, target, choices):
    sony.choices = choices
    assert shots_of(replace(gphoto, capture_target=target))[0].content == LIT_JPEG
    assert (sony.on_card, caplog.text) == (0, "")


def test_a_sony_that_insists_on_its_card_gives_its_photo_and_a_warning(gphoto, sony, caplog):
    sony.obeys = False
    assert shots_of(gphoto)[0].content == LIT_JPEG
    assert "PC Only" in caplog.text


def test_gphoto_passes_over_a_photo_that_an_earlier_shot_left_behind(gp, gphoto, quirk):
    pending = []

    def capture(real, kind):
        pending.append((gp.GP_EVENT_FILE_ADDED, real.capture(kind)))
        return SimpleNamespace(folder="/", name="capt0000.jpg")

    quirk(capture=capture, wait_for_event=lambda *_: pending.pop() if pending else (gp.GP_EVENT_TIMEOUT, None))
    assert shots_of(gphoto)[0].content == LIT_JPEG


def test_gphoto_gives_up_on_endless_events_and_explains_a_raw_only_camera(gp, gphoto, quirk):
    waits = []
    quirk(
        capture=lambda *_: SimpleNamespace(folder="/", name="DSC_1.NEF"),
        wait_for_event=lambda *_: waits.append(1) or (gp.GP_EVENT_UNKNOWN, None),
    )
    with pytest.raises(CameraError, match="no JPEG"):
        shots_of(gphoto)
    assert len(waits) == MAX_EVENTS


@pytest.mark.parametrize(
    ("method", "code", "remedy"),
    [("init", -53, "gvfs"), ("capture", -110, "busy"), ("capture", -10, "sleep"), ("autodetect", -105, "No camera")],
)
def test_gphoto_errors_name_their_remedy(gp, gphoto, quirk, method, code, remedy):
    def fail(*_):
        raise gp.GPhoto2Error(code)

    quirk(**{method: fail})
    with pytest.raises(CameraError, match=remedy):
        shots_of(gphoto)


def test_a_stream_password_is_never_shown(stream, capfd):
    wrong = replace(stream, url=stream.url.get_secret_value().replace("hunter%3A2", "wrong-horse"))
    with pytest.raises(CameraError, match="cannot be opened") as error:
        shots_of(wrong)
    assert "wrong-horse" not in f"{error.value} {wrong} {capfd.readouterr()}"


def test_folder_takes_each_version_of_a_file_once_and_leaves_it_alone(folder):
    taken = replace(folder, receipts={shot.receipt for shot in shots_of(folder)})
    with pytest.raises(CameraError, match="No new photo"):
        shots_of(taken)
    (folder.folder / "a.JPG").write_bytes(UNLIT_JPEG)
    assert [shot.content for shot in shots_of(taken)] == [UNLIT_JPEG]
    assert [path.name for path in folder.folder.iterdir()] == ["a.JPG"]


@pytest.mark.parametrize("rest", [b"", bytes(20)], ids=["stalled", "preallocated"])
def test_folder_leaves_a_half_written_file_for_later(folder, rest):
    (folder.folder / "b.jpg").write_bytes(LIT_JPEG[:-20] + rest)
    assert [shot.original.name for shot in shots_of(folder)] == ["a.JPG"]


def test_folder_leaves_a_file_that_is_still_changing(folder, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: (folder.folder / "a.JPG").write_bytes(LIT_JPEG + b"more"))
    with pytest.raises(CameraError, match=r"Unfinished.*a\.JPG"):
        shots_of(folder)


def test_a_missing_folder_is_named(folder):
    with pytest.raises(CameraError, match="gone cannot be read"):
        shots_of(replace(folder, folder=folder.folder / "gone"))

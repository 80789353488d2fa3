"""A Pi camera with no settings finds its own, and then holds them."""

import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest

from drivers.devices import CameraError, Conditions
from drivers.pi_camera import FOCUS_WAIT_S, PiCamera
from monitor.config.settings import Config
from monitor.measure.photos import decode_photo
from tests.fakes import picamera2
from tests.fakes.picamera2 import LEAST_GAIN, Picamera2
from tests.fakes.rigs import START

LAMP = 0.04  # of the sun's light


@pytest.fixture
def shoot(monkeypatch):
    """Takes a photo of a changed scene at an hour, and keeps the camera's memory as a rig does."""
    monkeypatch.setitem(sys.modules, "picamera2", picamera2)

    def shoot(hour, camera=None, **scene):
        for name, value in scene.items():
            monkeypatch.setattr(Picamera2, name, value)
        shots = []
        conditions = Conditions(START + timedelta(hours=hour), not 8 <= hour % 24 < 17, True, shoot.memory)
        (camera or PiCamera()).capture(conditions, shots.append)
        shoot.memory = shots[0].memory or shoot.memory
        bunch_level = decode_photo(shots[0].content)[20:28, 28:36, 0].mean()
        return SimpleNamespace(settings=shots[0].metadata, level=bunch_level, metered=Picamera2.opened[0].metered)

    shoot.memory = None
    return shoot


def test_day_and_lamp_each_get_one_exposure_and_white_balance_and_share_one_focus(shoot):
    day = shoot(12, light=1)
    night = shoot(23, light=LAMP, white_balance=(1.5, 2.4), sharp_at_dioptres=2.8)
    assert [day.level, night.level] == pytest.approx([200, 200], abs=5)
    assert day.settings["ExposureTime"] == pytest.approx(2000, rel=0.01)
    assert [day.settings[name] for name in ("AnalogueGain", "ColourGains", "LensPosition")] == [
        LEAST_GAIN,
        (1.9, 1.6),
        3.1,
    ]
    assert night.settings["ExposureTime"] % 10_000 == 9993  # whole periods of the mains, less the sensor's rounding
    assert (night.settings["ColourGains"], night.settings["LensPosition"]) == ((1.5, 2.4), 3.1)
    later = [shoot(36, light=0.3, white_balance=(2.2, 1.4)), shoot(47, light=LAMP * 1.1)]
    assert [(one.settings, one.metered) for one in later] == [(day.settings, False), (night.settings, False)]


def test_a_lit_bunch_on_a_black_night_is_not_burnt_out(shoot):
    assert 120 < shoot(23, light=LAMP * 5, background=0.02).level < 250


def test_a_bright_roof_behind_the_bunch_neither_blacks_it_out_nor_unsettles_the_exposure(shoot):
    first = shoot(12, background=4)
    assert first.level > 40
    assert not shoot(13).metered


def test_an_exposure_found_in_dull_light_shortens_for_the_sun_and_keeps_its_colours(shoot):
    dull = shoot(9, light=0.1)
    sunny = shoot(60, light=1, white_balance=(2.2, 1.4))
    assert sunny.level == pytest.approx(200, abs=5)
    assert sunny.settings["ColourGains"] == dull.settings["ColourGains"]
    assert shoot(81, light=0.1).settings == sunny.settings


def test_an_exposure_found_at_dusk_gives_way_to_the_lamp_alone(shoot):
    shoot(17, light=0.8)
    night = shoot(23, light=LAMP, white_balance=(1.5, 2.4))
    assert night.level == pytest.approx(200, abs=5) and night.settings["ColourGains"] == (1.5, 2.4)
    assert shoot(41, light=0.8).settings == shoot(47, light=LAMP).settings == night.settings


def test_a_failing_lamp_gives_dark_photos_and_is_not_made_up_for(shoot):
    night = shoot(22, light=LAMP)
    for failed in (shoot(23, light=0), shoot(47, light=LAMP / 10)):
        assert failed.settings == night.settings and failed.level < 25


def test_nothing_is_learnt_from_a_black_picture(shoot):
    with pytest.raises(CameraError, match=r"cannot find its focus.*`focus_mm`"):
        shoot(22, light=0)
    assert shoot(22, PiCamera(focus_mm=500)).level < 5
    assert shoot.memory is None


def test_a_module_without_a_focus_motor_still_finds_its_exposure(shoot):
    photo = shoot(12, features=picamera2.FIXED_FOCUS)
    assert "LensPosition" not in photo.settings and photo.level == pytest.approx(200, abs=5)


@pytest.mark.parametrize("change", [lambda text: text[:40], lambda text: text.replace("imx708", "imx477")])
def test_a_damaged_memory_or_another_camera_s_is_not_used(shoot, change):
    shoot(12)
    shoot.memory = change(shoot.memory)
    assert shoot(36, sharp_at_dioptres=2).settings["LensPosition"] == 2
    assert not shoot(37).metered


def test_a_focus_that_is_never_found_is_not_blamed_on_the_cable(shoot):
    with pytest.raises(CameraError, match=r"cannot find its focus.*`focus_mm`"):
        shoot(12, focusing_s=1000)
    with pytest.raises(CameraError, match="ribbon cable"):
        shoot(12, hangs=True)


def test_an_attempt_outlasts_the_search_for_focus_and_ends_before_its_lamp_does():
    cameras, lamps = [{"name": "a", "driver": "picamera2", "lamp": "lamp"}], [{"name": "lamp", "driver": "timer"}]
    config = Config.model_validate({"cameras": cameras, "lamps": lamps})
    (camera,), (lamp,) = config.cameras, config.lamps
    assert FOCUS_WAIT_S + 45 < camera.deadline_s < lamp.max_on_s - lamp.settle_s

"""The share of daylight, from cameras that set their exposure by hand or by themselves, and say so or not."""

import io
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from drivers.devices import CameraError, Shot
from monitor.clock import solar_noon
from monitor.config.site import Site
from monitor.measure.daylight import Share, exif_exposure, map_daylight
from monitor.measure.photos import decode_photo
from monitor.record.health.daylight import daylight_on
from monitor.record.snapshot import Bunch
from tests.capture.test_station import watch
from tests.fakes import discs
from tests.fakes.pages import words
from tests.fakes.rigs import HOUR, START, ask, exported, stored_photos

NOON = START + 12 * HOUR
X_PX, Y_PX, _ = np.transpose(discs.DISCS).astype(float)
SKY = np.s_[:, 92:104]  # between the discs, and out of the lamp's reach


def scene(light, sky=0.0):
    """The discs in this much light, where 1 is their usual brightness."""
    linear = (discs.draw() / 255) ** 2.2 * light
    linear[SKY] = sky
    coded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (255 * coded.clip(0, 1)).round().astype(np.uint8)


def share_of(lit, unlit, *exposures):
    return map_daylight(lit, unlit, *exposures).share_at(X_PX, Y_PX)


@settings(max_examples=20)
@given(share=st.floats(0.02, 1), brightening=st.floats(0, 1))
def test_automatic_exposure_neither_moves_the_share_nor_lowers_its_bound(share, brightening):
    exposure = share**-brightening  # from none to all of the lamp is made up for
    lit, unlit = scene(1), scene(share * exposure)
    known, unknown = share_of(lit, unlit, 1, exposure), share_of(lit, unlit, None, None)
    assert known.is_exact and known.daylight_pct == pytest.approx(100 * share, abs=2)
    assert not unknown.is_exact and unknown.daylight_pct >= 100 * share - 2


def test_a_camera_that_hides_its_exposure_never_gets_the_sun_blamed():
    unknown = share_of(scene(1), scene(1), None, None)
    assert unknown.figure == "not known" and "Set its exposure by hand" in unknown.remedy
    assert share_of(scene(1), scene(0.3), None, None).figure == "at most 30 % of the light"
    assert not share_of(scene(1, sky=0.2), scene(1, sky=0.6), 1, 1).is_exact  # a gain that it does not report


def test_burnt_out_berries_give_no_share():
    assert share_of(scene(3), scene(2), 1, 1) is None


def test_the_exposure_is_read_from_exif():
    def exposure_of(**values):
        tags, file = Image.Exif(), io.BytesIO()
        tags.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[name]: value for name, value in values.items()})
        Image.fromarray(scene(1)).save(file, "JPEG", exif=tags)
        assert decode_photo(file.getvalue()).size
        return exif_exposure(file.getvalue())

    assert exposure_of(ExposureTime=0.01, ISOSpeedRatings=400, FNumber=2.0) == pytest.approx(1)
    assert [exposure_of(), exposure_of(ExposureTime=0.01), exposure_of(ExposureTime=0, ISOSpeedRatings=1)] == [None] * 3


@pytest.mark.parametrize(
    ("site", "zone", "noon_utc"),
    [({}, "Europe/Paris", "11:00"), ({"latitude": 43, "longitude": -8}, "Europe/Madrid", "12:29")],
)
def test_solar_noon_follows_the_sun_and_not_summer_time(site, zone, noon_utc):
    assert f"{solar_noon(datetime(2026, 6, 1, 9, tzinfo=UTC), Site(**site), ZoneInfo(zone)):%H:%M}" == noon_utc


@dataclass(frozen=True)
class SunlitCamera:
    """On automatic exposure, so that every photo is equally bright. It lists whether each was lit."""

    calls_file: Path
    script: tuple  # the share of daylight, or None if it fails without the lamp

    def capture(self, conditions, keep):
        with self.calls_file.open("a") as file:
            file.write("L" if conditions.lamp_on else "u")
        light = 1 if conditions.lamp_on else self.script[0]
        if light is None:
            raise CameraError("It has dropped off USB.")
        keep(
            Shot(
                cv2.imencode(".png", discs.draw(shot=conditions.time.hour)[..., ::-1])[1].tobytes(), exposure=1 / light
            )
        )


@pytest.fixture(autouse=True)
def sunlit(monkeypatch):
    for module in ("still_rig", "sites"):
        monkeypatch.setattr(f"tests.fakes.{module}.ScriptedCamera", SunlitCamera)


def share_now(store, now):
    daylight = ask(store, daylight_on, Bunch("a", "a"), now)
    return daylight and daylight.share


def test_one_unlit_shot_a_day_gives_the_share_and_is_no_photo(rig, store, cli, time_machine):
    running = rig(a=[0.8], lamp={})
    running.run(NOON - HOUR, NOON)
    rig(a=[0.8], lamp={}).run(NOON + HOUR / 2, NOON + HOUR)  # after a restart
    assert running.cameras["a"].calls_file.read_text() == "LLuL"
    assert [photo.lamp_on for photo in stored_photos(store)] == [True] * 3 and len(list(store.archive.files())) == 3
    assert [share_now(store, NOON + days * 24 * HOUR) for days in (0, 8)] == [Share(80, True), None]
    time_machine.move_to(NOON + HOUR)
    assert "on 1 Jun: about 80 % of the light. The sun outshines the lamp" in cli("status").out


@pytest.mark.parametrize("case", ["for the dark", "stuck on", "in winter", "camera fails"])
def test_without_a_true_unlit_shot_there_is_no_share_and_no_gap(rig, store, cli, case):
    winter = {"winter": {"start": "1 May", "end": "1 July"}} if case == "in winter" else {}
    lamp = {"when": "dark"} if case == "for the dark" else {}
    running = rig(a=[None if case == "camera fails" else 0.8], lamp=lamp, sections=winter)
    running.cycle.catch_up()
    if case == "stuck on":
        watch(running.cycle.stations[0].relay, refuses=(False,))
    assert running.run(NOON) == {}
    assert len(running.cameras["a"].calls_file.read_text()) == 1 + (case == "camera fails")
    assert (share_now(store, NOON), len(stored_photos(store)), exported(cli, "gaps")) == (None, 1, [])


@pytest.mark.parametrize(("share", "outshines"), [(0.2, False), (0.9, True)])
def test_aim_and_today_say_when_the_sun_outshines_the_lamp(site, share, outshines):
    lamps = [{"name": "lamp", "driver": "simulated", "settle_s": 0}]
    one = site(script=[share], cameras=[{"name": "row-3", "driver": "simulated", "lamp": "lamp"}], lamps=lamps)
    one.page.clock.time = NOON
    aim = words(one.client.post("/setup/shot", data={"camera": "row-3"}, follow_redirects=True))
    one.cycle.catch_up()
    assert stored_photos(one.page.store) == []
    one.cycle.shoot(), one.cycle.catch_up()
    for text in (aim, words(one.client.get("/"))):
        assert f"{100 * share:.0f} % of the light" in text and ("shade cloth" in text) == outshines

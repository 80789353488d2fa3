"""What goes wrong in an ordinary greenhouse, acted out on a physical vine in front of the tracker and the advice.

A mishap is painted either onto rendered photos, which the networks then measure, or onto simulated measurements,
which is fifty times quicker. Days count from the event, and amounts are 100 ln(area).
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from models.networks import Networks
from models.synthetic.plant import AdjustingPlant, Traits
from models.synthetic.vine import SimulatedVine
from models.synthetic.weather import draw_weather
from monitor.irrigation.days import read_day_by_day
from monitor.irrigation.settings import camera_settings
from monitor.irrigation.verdict import Cause
from monitor.measure.berries import OK
from monitor.measure.frame_checks import Cues, inspect_photo
from monitor.measure.pipeline import measure_photo
from monitor.readings import DAY_S, HOUR_S, Note, NoteKind, Readings, Series
from monitor.tracking.camera import CameraState, track_photo
from monitor.tracking.regions import Region
from monitor.values import join_rows
from tests.fakes.curves import letters
from tests.tracking.ellipse_bunch import START, EllipseBunch, is_night, look_at

EVENT_DAY, EVERY_H = 10, 2
SETTINGS = camera_settings(ZoneInfo("UTC"), position=(0, 0))
FAR_AND_NEAR = Region("far", right_px=1400), Region("near", left_px=1400)
PINK, WARM, BLACK_SKIN = (1.15, 0.62, 1), (1.1, 0.9, 0.55), np.array([70, 65, 90])


def ramp(day, start, days):
    return float(np.clip((day - start) / days, 0, 1))


@dataclass(frozen=True)
class Life:
    """A physical vine that is watered each evening. A drought is timed to pass -0.8 MPa on the day of the event."""

    traits: Traits
    dry: tuple = (np.inf, np.inf)  # the days between which its valve is shut
    heatwaves: tuple = ()
    days: int = 10  # after the event's

    def size_pct(self, day):
        sizes_pct = _lived(self)[:, 0]
        return float(sizes_pct[round(24 * (day + EVENT_DAY))] - sizes_pct[24 * EVENT_DAY])


@cache
def _lived(life):
    days = EVENT_DAY + life.days + 1
    plant = AdjustingPlant(life.traits, draw_weather(np.random.default_rng(0), 90, 12, life.heatwaves))

    def give(day, hour):
        return life.traits.store_days * (hour == 20 and not life.dry[0] <= day - EVENT_DAY < life.dry[1])

    return plant.live(24 * days, give)


_YOUNG = Traits(store_days=4.4, first_growth=0.06, first_day=8, lag_phase_day=43)
_LAGGING = Traits(store_days=7.5, air_share=0.7, modulus_mpa=20, first_day=19, lag_phase_day=27, lag_phase_growth=0.001)
growing, drying = Life(_YOUNG), Life(_YOUNG, dry=(-2, np.inf))
lagging, drying_in_lag_phase = Life(_LAGGING), Life(_LAGGING, dry=(-4, np.inf))
heatwave = Life(_LAGGING, heatwaves=(range(EVENT_DAY, EVENT_DAY + 4),))
whole_season = Life(replace(_YOUNG, veraison_day=_YOUNG.first_day + EVENT_DAY + 40), dry=(-2, 3), days=72)


@dataclass(frozen=True)
class Mishap:
    name: str
    right: str  # a pattern for the states from the first dawn after the event: see `LETTERS`
    vine: Life = lagging
    days: int = 5  # after the event's
    zoom_pct: Callable = lambda day: 0  # from movement towards the lens
    missing: Callable = lambda day: False
    blur_px: Callable = lambda day: 0
    tint: Callable = lambda day: None
    coloured: Callable = lambda day: 0  # share of the berries
    frozen_from: float = np.inf
    tightness: float = 0.0  # how far the spacing follows the size
    stalk_pct: Callable = lambda day: 0  # spacing that neither size nor movement explains
    ball: bool = False
    notes: tuple = ()  # (day, kind)
    pictured: bool = False  # is also run from rendered photos
    hidden: Callable = lambda day: 0  # share of the berries
    near_zoom_pct: Callable = lambda day: None  # of a second bunch in the view, if there is one
    shrivel_pct: Callable = lambda day: 0

    def scene(self, hour):
        day = min(hour / 24 - EVENT_DAY, self.frozen_from)
        size_pct = self.vine.size_pct(day) - self.shrivel_pct(day)
        spacing_pct = self.tightness * size_pct + self.stalk_pct(day)
        marks = self.zoom_pct, self.near_zoom_pct, self.blur_px, self.tint, self.coloured, self.hidden
        return Scene(hour, round(24 * (day + EVENT_DAY)), size_pct, spacing_pct, *(at(day) for at in marks), self.ball)


@dataclass(frozen=True)
class Scene:
    hour: int
    pictured_hour: int  # earlier, if the picture is frozen
    size_pct: float
    spacing_pct: float
    zoom_pct: float
    near_zoom_pct: float | None
    blur_px: float
    tint: tuple | None
    coloured: float
    hidden: float
    ball: bool


def _sag(day):
    return -3 * ramp(day, 0.4, 1 / 3)


def _creep(day):
    return -0.6 * max(day, 0)


def _creep_closer(day):
    return -_creep(day)


def _long_sag(day):
    return -3 * ramp(day, 0.2, 2)


def _gap(day):
    return 0.3 < day < 0.75


def _sag_at_dawn(day):
    return -3 * ramp(day, 1, 1 / 3)


def _gusts(day):
    return np.random.default_rng(abs(round(24 * day))).normal(0, 0.7) * (0.3 < day < 3.3)


def _knock(pct, at_day=0.5):
    return lambda day: pct * (day > at_day)


def _two_knocks(day):
    return -0.8 * (day > 0.5) - 0.8 * (day > 1.5)


def _two_nights(day):
    return 0.5 < day < 2.5 and is_night(24 * day)


def _new_lamp(day):
    return WARM if day > 0.5 and is_night(24 * day) else None


NEVER_THIRSTY, BY_SECOND_DAWN, BY_FOURTH_DAWN = r"[^I]*\.", r"[wI?]I+", r".{3}I+"
MISHAPS = (
    Mishap("nothing, in the lag phase", r"\.+", pictured=True),
    Mishap("a drought", BY_SECOND_DAWN, drying, 3, pictured=True),
    Mishap("a drought in the lag phase", BY_FOURTH_DAWN, drying_in_lag_phase),
    Mishap("2 % farther after a gap", NEVER_THIRSTY, missing=_gap, zoom_pct=_knock(-4), pictured=True),
    Mishap("a sag of 1.5 % in 8 hours", NEVER_THIRSTY, zoom_pct=_sag, pictured=True),
    Mishap("the same while growing", NEVER_THIRSTY, growing, zoom_pct=_sag),
    Mishap("the same with a ball", NEVER_THIRSTY, zoom_pct=_sag, ball=True),
    Mishap("creeping away by 0.3 % a day", NEVER_THIRSTY, days=7, zoom_pct=_creep, pictured=True),
    Mishap("creeping away, with a ball", NEVER_THIRSTY, days=7, zoom_pct=_creep, ball=True),
    Mishap("creeping away while dry", BY_FOURTH_DAWN, drying_in_lag_phase, zoom_pct=_creep),
    Mishap("creeping closer while dry", r".[^.]*I+", drying_in_lag_phase, zoom_pct=_creep_closer),
    Mishap("dry, knocked 0.7 % closer", BY_SECOND_DAWN, drying, 3, _knock(1.4, 0.6), pictured=True),
    Mishap("the same in the lag phase", BY_FOURTH_DAWN, drying_in_lag_phase, zoom_pct=_knock(1.4, 1.6)),
    Mishap("dry, and moved in a gap", r"[wI]I+", drying, 4, _knock(4, 2.5), lambda day: _gap(day - 2)),
    Mishap("dry, and thinned", r"[wI]I+", drying, 4, notes=((2.5, "thinned"),)),
    Mishap("dry, and the water never came", r"[wI]I+", drying, notes=((2.4, "watered"),)),
    Mishap("a tight bunch", r"\.+", tightness=0.9),
    Mishap("a tight bunch in a drought", BY_SECOND_DAWN, drying, tightness=1),
    Mishap("a tight bunch, dry in the lag phase", BY_FOURTH_DAWN, drying_in_lag_phase, tightness=0.9),
    Mishap("a half-tight bunch, the same", BY_FOURTH_DAWN, drying_in_lag_phase, tightness=0.5),
    Mishap("a tight bunch creeping away", r".[w?]+", days=9, zoom_pct=_creep, tightness=0.9),
    Mishap("a tight bunch sagging", NEVER_THIRSTY, growing, zoom_pct=_sag, tightness=0.9),
    Mishap("a stalk that lengthens", NEVER_THIRSTY, growing, stalk_pct=lambda day: 0.8 * day),
    Mishap("a bunch that swings daily", NEVER_THIRSTY, zoom_pct=lambda day: 0.5 * np.sin(2 * np.pi * day)),
    Mishap("a new lamp", NEVER_THIRSTY, tint=_new_lamp, pictured=True),
    Mishap("a loss of focus", NEVER_THIRSTY, blur_px=lambda day: 1.2 * ramp(day, 0.3, 1.5), pictured=True),
    Mishap(
        "two days of pink light, then a drought",
        r"[^r]I+",
        drying,
        3,
        tint=lambda day: PINK if -3 <= day < -1 else None,
        pictured=True,
    ),
    Mishap("a frozen picture with fresh noise", r"\?+", growing, 2, frozen_from=0.6, pictured=True),
    Mishap("the same, frozen at night", r"[^I]\?+", growing, 3, frozen_from=0.85),
    Mishap("a sag across dawn", NEVER_THIRSTY, zoom_pct=_sag_at_dawn),
    Mishap("the same in a tight bunch", NEVER_THIRSTY, days=7, zoom_pct=_sag_at_dawn, tightness=0.9),
    Mishap("a tight bunch sagging for two days", NEVER_THIRSTY, days=7, zoom_pct=_long_sag, tightness=0.9),
    Mishap("a half-tight bunch creeping away", r"[^I]+", days=7, zoom_pct=_creep, tightness=0.5),
    Mishap("creeping away from the start", NEVER_THIRSTY, zoom_pct=lambda day: -0.6 * day),
    Mishap("creeping away in a heatwave", NEVER_THIRSTY, heatwave, 7, _creep),
    Mishap("the same, tight", r".[w?]+", heatwave, 7, _creep, tightness=0.9),
    Mishap("a tight bunch creeping, with a ball", NEVER_THIRSTY, days=7, zoom_pct=_creep, tightness=0.9, ball=True),
    Mishap("a tight bunch, dry, knocked closer", BY_SECOND_DAWN, drying, 4, _knock(1.4, 0.6), tightness=0.9),
    Mishap("the same, once it is called", r"[wI]I+", drying, 4, _knock(1.4, 2.6), tightness=0.9),
    Mishap("the same in the lag phase, tight", r".[^.]{2}I+", drying_in_lag_phase, 6, _knock(1.4, 2.6), tightness=0.9),
    Mishap("a tight bunch knocked away", NEVER_THIRSTY, zoom_pct=_knock(-1.4, 0.6), tightness=0.9),
    Mishap("one knock to a near bunch and a far one", r"\.+", zoom_pct=_knock(-1.5), near_zoom_pct=_knock(-3)),
    Mishap("a tight bunch, dry, creeping closer", r".{2}[^.]*I+", drying_in_lag_phase, 5, _creep_closer, tightness=0.9),
    Mishap("small knocks on two days", NEVER_THIRSTY, zoom_pct=_two_knocks),
    Mishap("three days of gusts", NEVER_THIRSTY, days=7, zoom_pct=_gusts),
    Mishap("a drought in gusts", r"[^.]{2}I+", drying, 4, _gusts),
    Mishap("focus that drifts for five days", NEVER_THIRSTY, days=9, blur_px=lambda day: 1.5 * ramp(day, 0.3, 5)),
    Mishap("a new lamp in a drought", r"[^.]{2}I+", drying, 4, tint=_new_lamp),
    Mishap("no lamp for two nights", r"\?\?\.+", growing, missing=_two_nights),
    Mishap("the same as a drought begins", r"\?\?[wI]I+", drying, missing=_two_nights),
    Mishap("a drought in a power cut of four days", r"\?{4}[wI]I+", drying, 7, missing=lambda day: 0.3 < day < 4.5),
    Mishap("a leaf over a third of the berries", r"\.+", hidden=lambda day: (0.4 < day < 3.4) / 3),
    Mishap("the same in a drought", BY_SECOND_DAWN, drying, 4, hidden=lambda day: (0.4 < day < 3.4) / 3),
    Mishap("frozen in a drought", r"[wI]I\?+", drying, 4, frozen_from=2.4),
    Mishap(
        "a whole season",
        r"[wI]II[^Ir]{2}\.{10}[.w]{25}[^I]{5}r{15}[rw]+w",
        whole_season,
        72,
        coloured=lambda day: ramp(day, 40, 12),
        tightness=0.3,
        ball=True,
        notes=((3.85, "watered"),),
        shrivel_pct=lambda day: max(day - 62, 0),
    ),
)


class SimulatedMeasurements:
    """The lamp reads 0.5 % larger, and the sun's direction adds up to 0.15 % either way.

    A tint takes off 0.5 %, and a blur of 1 px 1.2 %, as altered photos suggest.
    """

    def __init__(self, seed):
        self._seed, self._bunch = seed, EllipseBunch(seed, count=14)
        self._near = EllipseBunch(seed + 1, count=14, middle_px=1800 + 1000j)

    def __call__(self, scene):
        bunch, hour, tint = self._bunch, scene.pictured_hour, scene.tint
        bunch.rng = self._near.rng = np.random.default_rng([self._seed, scene.hour])
        light_pct = 0.5 if is_night(hour) else 0.15 * np.cos(np.pi * (hour % 24 - 6) / 12)
        read_pct = scene.size_pct + light_pct - 0.5 * bool(tint) - 1.2 * scene.blur_px
        shown = np.arange(len(bunch)) >= scene.hidden * len(bunch)
        zoom, spread = np.exp(scene.zoom_pct / 200), np.exp(scene.spacing_pct / 200)
        measurement, numbers = bunch.view(read_pct, shown, zoom, spread=spread)
        black = (numbers < scene.coloured * len(bunch))[:, None]
        colours = np.where(black, BLACK_SKIN, measurement.berries.colour_rgb) * (tint or 1)
        look = look_at(hour, np.random.default_rng(hour))
        look[:3] += np.log(tint or 1)
        ball = (OK, 0.1 / zoom * np.exp(bunch.rng.normal(0, 0.1) / 200)) if scene.ball else ("", None)
        cues = Cues(str(scene.hour), tuple(look), *ball, np.hypot(2, 2 * scene.blur_px) * bunch.rng.normal(1, 0.01))
        berries = replace(measurement.berries, colour_rgb=colours.astype(np.uint8))
        if scene.near_zoom_pct is not None:
            near, _ = self._near.view(read_pct, zoom=np.exp(scene.near_zoom_pct / 200))
            berries = join_rows(berries, near.berries)
        return replace(measurement, berries=berries), cues


class RenderedPhotos:
    """Photos that several mishaps share are rendered and measured once."""

    def __init__(self, seed):
        self._vine, self._networks = SimulatedVine(seed), Networks.load()
        self._render, self._examine = cache(self._render), cache(self._examine)

    def __call__(self, scene):
        return self._examine(scene)

    def _render(self, size_pct, hour):
        return self._vine.photograph(np.exp(size_pct / 100), hour % 24, not 7 <= hour % 24 <= 17, hour).rgb

    def _examine(self, scene):
        rgb = self._render(scene.size_pct, scene.pictured_hour).astype(np.float32)
        if scene.zoom_pct:
            zoom = cv2.getRotationMatrix2D((rgb.shape[1] / 2, rgb.shape[0] / 2), 0, np.exp(scene.zoom_pct / 200))
            rgb = cv2.warpAffine(rgb, zoom, rgb.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        if scene.blur_px:
            rgb = cv2.GaussianBlur(rgb, (0, 0), scene.blur_px)
        if scene.pictured_hour != scene.hour:
            rgb += np.random.default_rng(scene.hour).normal(0, 2, rgb.shape)
        rgb = np.clip(rgb * (scene.tint or 1), 0, 255).round().astype(np.uint8)
        return inspect_photo(rgb, measure_photo(rgb, self._networks))


@dataclass(frozen=True)
class Outcome:
    readings: list  # of the bunch, one for each photo
    days: list  # from the first dawn after the event
    earlier: str  # the states until then
    changed: int  # of some of those days, how many were judged otherwise when their dawn had just passed

    @property
    def states(self):
        return letters(self.days)

    def is_right(self, mishap):
        watered = self.earlier[: int(min(EVENT_DAY + mishap.vine.dry[0], EVENT_DAY)) + 1]
        return "I" not in watered and not self.changed and bool(re.fullmatch(mishap.right, self.states))


def act_out(mishap, camera):
    hours = range(0, 24 * (EVENT_DAY + mishap.days) + 8, EVERY_H)
    scenes = [mishap.scene(hour) for hour in hours if not mishap.missing(hour / 24 - EVENT_DAY)]
    before = tuple(scene for scene in scenes if scene.hour < 24 * EVENT_DAY)
    _, readings = _track(camera, scenes[len(before) :], *_lead_in(camera, before))
    times_s = np.array([START.timestamp() + scene.hour * HOUR_S for scene in scenes])
    steps, changed = list(read_day_by_day(_series(times_s, readings, mishap.notes), SETTINGS)), 0
    for step in steps[EVENT_DAY + 1 :: max(mishap.days // 3, 1)]:
        count = int(np.searchsorted(times_s, step.day.dawn.timestamp() + HOUR_S))
        so_far = _series(times_s[:count], readings[:count], mishap.notes)
        live = next((one for one in read_day_by_day(so_far, SETTINGS) if one.day.date == step.day.date), None)
        if live and live.day.cause != Cause.BEFORE_DAWN and step.day.cause != Cause.DEEP_DIP:  # that one comes by day
            changed += live.day.state != step.day.state
    days = [step.day for step in steps]
    return Outcome(list(readings), days[EVENT_DAY + 1 :], letters(days[: EVENT_DAY + 1]), changed)


@cache
def _lead_in(camera, scenes):
    """Most mishaps share their first days."""
    return _track(camera, scenes, CameraState(), ())


def _track(camera, scenes, state, readings):
    for scene in scenes:
        regions = () if scene.near_zoom_pct is None else FAR_AND_NEAR
        step = track_photo(state, START + timedelta(hours=scene.hour), *camera(scene), regions)
        state, readings = step.state, (*readings, step.bunches[0])
    return state, readings


def _series(times_s, readings, notes):
    def column(name):
        return Readings.tidy(times_s, np.array([getattr(reading, name) for reading in readings], float))

    return Series(
        column("index_pct"),
        noise=column("noise_pct"),
        flagged_s=times_s[[reading.quality != OK for reading in readings]],
        breaks_s=times_s[1:][np.diff(column("segment").values) != 0],
        notes=tuple(Note(START.timestamp() + (EVENT_DAY + day) * DAY_S, NoteKind(kind)) for day, kind in notes),
        **{name: column(name) for name in ("coloured", "spacing_pct", "blur_px", "light_change")},
    )

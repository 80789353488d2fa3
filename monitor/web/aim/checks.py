"""What a photo says about the set-up, in a grower's words: one verdict, then each box's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.irrigation.verdict import State
from monitor.measure.berries import OK, Berries, Measurement
from monitor.measure.daylight import DaylightMap
from monitor.measure.frame_checks import REFERENCE, Cues
from monitor.measure.framing import Framing, judge_framing
from monitor.measure.photo_quality import BLURRED_PX, BLURRED_SHARE_OF_RADIUS
from monitor.measure.scale import HIDDEN
from monitor.tracking.regions import Region

GOOD, FAIR, POOR = State.OK, State.WATCH, State.IRRIGATE  # for their colours
GOOD_BERRY_COUNT = 8
GOOD_BERRY_PX = 100  # of width
LEAST_BERRY_PX = 30
GOOD_GLARE_PCT = 3  # of the skin, or of the photo where no berry is seen
MOST_GLARE_PCT = 15
GOOD_BLUR_SHARE = 0.8  # of the blur at which a photo is refused
_VERDICTS = {POOR: "Not usable yet", FAIR: "Usable, but could be better", GOOD: "Ready to measure"}
# Until one of these is put right, nothing else in the photo can be judged.
_LIGHT_FAULTS = {
    "dark": "The photo is too dark. Check that the lamp lights and the lens is uncovered, or lengthen the exposure.",
    "blown": "The photo is too bright. Shorten the exposure.",
    "fogged": "The photo is fogged. Wipe the lens and keep it dry.",
}
_SCALE = "Size reference"
_FOCUS = "Focus until the blur stops falling, then lock the focus."
_ALL_A_BLUR = "No berries are seen, and nothing in the photo is sharp. Aim at a bunch, and make it sharp."


class AimCheck(NamedTuple):
    subject: str
    figure: str
    tone: State
    remedy: str


_OVERLAPPED = AimCheck(
    "Berries found", "none of its own", POOR, "All its berries belong to an earlier box. Draw the boxes apart."
)


class AimVerdict(NamedTuple):
    """The checks of one box, or of the photo as a whole if it has no name."""

    name: str
    checks: Sequence[AimCheck]

    @property
    def worst(self) -> AimCheck:
        return min(self.checks, key=lambda check: list(_VERDICTS).index(check.tone))

    @property
    def headline(self) -> str:
        return _VERDICTS[self.worst.tone]


def judge_photo(
    rgb: NDArray[np.uint8],
    measurement: Measurement,
    cues: Cues,
    boxes: Sequence[Region],
    *,
    of_berries: bool,
    daylight: DaylightMap | None = None,
) -> list[AimVerdict]:
    """A verdict for each box and for the size reference, the worst first."""
    if remedy := _LIGHT_FAULTS.get(measurement.quality):
        return [AimVerdict("", [AimCheck("Photo", measurement.quality, POOR, remedy)])]
    found, blurred = measurement.berries, measurement.quality == "blurred"
    berries = found[found.believed & (found.quality != REFERENCE)]
    if of_berries and blurred and not len(berries):
        return [AimVerdict("", [AimCheck("Berries found", "none", POOR, _ALL_A_BLUR)])]
    if of_berries:
        verdicts, taken = [], np.zeros(len(berries), bool)
        for box in boxes:  # as in tracking, a berry belongs to the first box that holds it
            inside = box.contains(berries.x_px + 1j * berries.y_px)
            if inside.any() and taken[inside].all():
                verdicts.append(AimVerdict(box.name, [_OVERLAPPED]))
            else:
                own = berries[inside & ~taken]
                verdicts.append(
                    AimVerdict(box.name, [*_bunch_checks(rgb, own, blurred), *_daylight_checks(daylight, own)])
                )
            taken |= inside
    else:
        verdicts = [AimVerdict("", list(_picture_checks(judge_framing(rgb, berries), blurred)))]
    if cues.reference or cues.mm_per_px:
        verdicts.append(AimVerdict("", [_scale_check(cues)]))
    return sorted(verdicts, key=lambda verdict: list(_VERDICTS).index(verdict.worst.tone))


def faults_of(verdicts: Sequence[AimVerdict]) -> list[str]:
    """Each mark that cannot do its job in this photo, with the remedy."""
    faults = []
    for verdict in verdicts:
        if verdict.worst.tone == POOR:
            faults.append(f"{verdict.name or 'This photo'} cannot be measured yet. {verdict.worst.remedy}")
        elif verdict.worst.subject == _SCALE and verdict.worst.tone != GOOD:
            faults.append(f"There will be no millimetres yet. {verdict.worst.remedy}")
    return faults


def _bunch_checks(rgb: NDArray[np.uint8], berries: Berries, blurred: bool) -> Iterator[AimCheck]:
    """The checks of one box. The count of trusted berries comes last, since the other faults lower it."""
    trusted = int(berries.trusted.sum())
    if not len(berries):
        yield AimCheck("Berries found", "none", POOR, "No berries are seen. Aim at a bunch, or move the box onto it.")
        return
    framing = judge_framing(rgb, berries)
    if width_px := framing.berry_px:
        tone = _tone(width_px >= GOOD_BERRY_PX, width_px >= LEAST_BERRY_PX)
        remedy = f"Move closer or zoom in, until berries are {GOOD_BERRY_PX} px wide or more."
        yield AimCheck("Pixels per berry", f"{width_px:.0f} px wide", tone, remedy)
        yield from _picture_checks(framing, blurred)
    yield AimCheck(
        "Berries found",
        f"{trusted} trusted of {len(berries)}",
        _tone(trusted >= GOOD_BERRY_COUNT, trusted > 0),
        f"Take in the whole bunch and tie leaves back, so that {GOOD_BERRY_COUNT} or more berries are in clear view.",
    )


def _daylight_checks(daylight: DaylightMap | None, berries: Berries) -> Iterator[AimCheck]:
    if daylight and (share := daylight.share_at(berries.x_px[berries.trusted], berries.y_px[berries.trusted])):
        yield AimCheck("Daylight", share.figure, FAIR if share.remedy else GOOD, share.remedy)


def _picture_checks(framing: Framing, blurred: bool) -> Iterator[AimCheck]:
    blur_px = framing.blur_px
    limit_px = max(BLURRED_PX, BLURRED_SHARE_OF_RADIUS * (framing.berry_px or 0) / 2)
    in_focus = blur_px is not None and not blurred
    yield AimCheck(
        "Sharpness",
        "no edges" if blur_px is None else f"{blur_px:.1f} px of blur",
        _tone(in_focus and (blur_px or 0) < GOOD_BLUR_SHARE * limit_px, in_focus),
        _FOCUS if blurred or blur_px is not None else "Nothing can be made out. Check what the camera points at.",
    )
    yield AimCheck(
        "Glare",
        f"{framing.glare_pct:.0f} % of the {'skin' if framing.berry_px else 'photo'}",
        _tone(framing.glare_pct < GOOD_GLARE_PCT, framing.glare_pct < MOST_GLARE_PCT),
        "Shorten the exposure, diffuse the lamp, or shade the bunch from direct sun.",
    )


def _scale_check(cues: Cues) -> AimCheck:
    hidden = "The ball or marker is not seen. Put it in clear view, and mark a ball on the photo."
    bright = "The ball or marker is too bright. Shorten the exposure."
    return AimCheck(
        _SCALE,
        f"{cues.mm_per_px:.3g} mm a pixel" if cues.mm_per_px else cues.reference,
        GOOD if cues.reference in ("", OK) else FAIR,
        f"{hidden if cues.reference == HIDDEN else bright} Or tap a known distance.",
    )


def _tone(good: bool, usable: bool) -> State:
    return GOOD if good else FAIR if usable else POOR

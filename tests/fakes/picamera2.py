"""Stands in for picamera2 0.3.38 on a Camera Module 3. Written from reading its source; never compared with a camera.

It keeps the traps: a number that is a place in a sorted list, limits that are only right once configured, a gain of at
least 1.12, reversed format names, a stale queued frame, controls that land late, one buffer, an exposure capped by the
frame's length, metering that burns out a small bright subject, and an error for a control that the camera lacks.
"""

from typing import ClassVar

import numpy as np

LIT_RGB = (200, 120, 40)
LEAST_GAIN = 1024 / 912
FIXED_FOCUS = ("ExposureTime", "AnalogueGain", "FrameDurationLimits", "AwbEnable", "ColourGains")
_AVERAGE_LEVEL = 120  # that metering aims for


class Picamera2:
    attached = ("/base/i2c@88000/imx708@1a",)  # in libcamera's order
    features = (*FIXED_FOCUS, "AfMode", "LensPosition")
    longest_exposure_us = 1_000_000
    late_frames = 2
    hangs = False
    focusing_s = 25  # on a plain scene, with one buffer, as a user of picamera2 reported
    # The scene. A light of 1 gives LIT_RGB in 2 ms at the least gain. Outside the bunch, `background` scales it.
    light, background, white_balance, sharp_at_dioptres = 1.0, 1.0, (1.9, 1.6), 3.1
    opened: ClassVar = []

    @classmethod
    def global_camera_info(cls):
        cameras = [{"Id": name, "Num": number} for number, name in enumerate(cls.attached)]
        return sorted(cameras, key=lambda camera: ("/usb" not in camera["Id"], camera["Id"]), reverse=True)

    def __init__(self, camera_num=0):
        self.id = self.global_camera_info()[camera_num]["Id"]
        self._set_limits(ExposureTime=(1, 66_666), AnalogueGain=(1.0, 16.0))
        self.asked, self.lens, self.metered = {}, 1.0, False
        self.started = self.closed = self.busy = False
        self.opened[:] = [self]

    def _set_limits(self, **limits):
        self.camera_controls = {name: (*limits.get(name, (0, 32)), None) for name in self.features}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert not self.busy, "closing would wait for ever"
        self.closed = True

    def create_still_configuration(self, main):
        return {"main": {"format": "BGR888", **main}}

    def configure(self, camera_config):
        self.config = camera_config
        self._set_limits(ExposureTime=(26, self.longest_exposure_us), AnalogueGain=(LEAST_GAIN, 16.0))

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls:
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self.asked |= controls

    def start(self):
        self.started, self.frames = True, 0

    def stop(self):
        self.started = False

    def cancel_all_and_flush(self):
        self.busy = False

    def autofocus_cycle(self, wait=None):
        self.set_controls({"AfMode": 1})
        self.capture_metadata(wait)
        if wait < self.focusing_s:
            self.busy = True
            raise TimeoutError
        if focused := self.light > 0:
            self.lens = self.sharp_at_dioptres
        return focused

    def capture_metadata(self, wait=None):
        request = self.capture_request(wait)
        request.release()
        return request.get_metadata()

    def capture_request(self, wait=None, flush=None):
        assert self.started and not self.busy, "the only buffer was not released"
        self.busy = True
        if self.hangs:
            assert wait, "would wait for ever"
            raise TimeoutError
        self.frames += 1
        return _Request(self, self._metadata(), stale=not flush)

    def scene(self):
        """Levels for each microsecond at a gain of 1."""
        reflected = np.full((48, 64, 1), self.background)
        reflected[16:32, 24:40] = 1
        return reflected * self.light * np.array(LIT_RGB) / (2000 * LEAST_GAIN)

    def _metadata(self):
        if self.frames <= self.late_frames:
            return {"ExposureTime": 33_000, "AnalogueGain": 4.0, "ColourGains": (1.1, 3.2), "LensPosition": 1.0}
        asked = self.asked
        longest_us = min(asked.get("FrameDurationLimits", (0, 33_333))[1], self.longest_exposure_us)
        needed_us = _AVERAGE_LEVEL / max(self.scene().mean(), 1e-12)
        self.metered |= not asked.get("ExposureTime")
        exposure_us = max(min(asked.get("ExposureTime") or needed_us / LEAST_GAIN, longest_us), 33)
        if asked.get("AfMode") == 0:
            self.lens = min(asked["LensPosition"], 15)
        return {
            "ExposureTime": round(exposure_us) - 7,
            "AnalogueGain": min(max(asked.get("AnalogueGain") or needed_us / exposure_us, LEAST_GAIN), 16),
            "ColourGains": asked["ColourGains"] if asked.get("AwbEnable") is False else self.white_balance,
            "LensPosition": self.lens,
        }


class _Request:
    def __init__(self, camera, metadata, stale):
        self._camera, self._metadata, self._stale = camera, metadata, stale

    def get_metadata(self):
        return self._metadata

    def make_array(self, name):
        light_us = 0 if self._stale else self._metadata["ExposureTime"] * self._metadata["AnalogueGain"]
        rgb = np.minimum(self._camera.scene() * light_us, 255).round().astype(np.uint8)
        return rgb if self._camera.config[name]["format"] == "BGR888" else rgb[..., ::-1].copy()

    def release(self):
        self._camera.busy = False

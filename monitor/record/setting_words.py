"""Settings in words, for a reader who has never seen the configuration file."""

from typing import Any

_LABELS = {
    "at": "at",
    "ball_at": "the ball's place in pixels",
    "ball_mm": "a ball of",
    "by": "by",
    "climate": "air sensor",
    "daily_minutes": "daily total",
    "dark_from_hour": "counted as dark from hour",
    "dark_until_hour": "until hour",
    "deficit_pct": "tolerated loss of area",
    "dry_kpa": "dry at",
    "dry_water_pct": "dry at",
    "every_minutes": "a photo every",
    "group": "treatment",
    "has_broker": "MQTT broker",
    "has_climate": "air sensor",
    "live": "photographed by this rig",
    "marker_mm": "a marker of",
    "max_daily_minutes": "daily ceiling",
    "max_minutes": "at most",
    "min_daily_minutes": "daily floor",
    "min_minutes": "at least",
    "minutes": "usually",
    "mm_per_px": "a fixed scale of",
    "reference": "compared with",
    "reports": "reports each shot",
    "soil": "soil probe",
    "stem_mpa": "stem water potential",
    "timezone": "time zone",
    "trust_clock": "the clock is trusted",
}
_UNITS = {  # by a key's ending, the longest first
    "mm_per_px": "mm a pixel",
    "minutes": "minutes",
    "days": "days",
    "kpa": "kPa",
    "mpa": "MPa",
    "pct": "%",
    "mm": "mm",
    "px": "pixels",
}
_WIRING = ("topic", "key", "unit", "sign", "fahrenheit", "measures")  # how a sensor is read says nothing of the vine


def label_of(key: str) -> str:
    """A key without a label of its own is read out, less its unit."""
    ending = _unit_ending(key)
    return _LABELS.get(key) or key.removesuffix(ending).replace("_", " ").strip()


def in_words(value: Any) -> str:
    """Empty for what is not set."""
    if isinstance(value, dict):
        return "; ".join(filter(None, (_entry(key, part) for key, part in value.items())))
    if isinstance(value, list):
        return ", ".join(f"({in_words(part)})" if isinstance(part, dict) else in_words(part) for part in value)
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def _entry(key: str, value: Any) -> str:
    if key.endswith(_WIRING) or (key == "deficit_pct" and not value):
        return ""
    label, text = label_of(key), in_words(value)
    if isinstance(value, dict):
        return f"{label} ({text})" if text else label
    if value is True:
        return label
    return f"{label} {text} {_UNITS.get(_unit_ending(key), '')}".strip() if text else ""


def _unit_ending(key: str) -> str:
    return next((ending for ending in _UNITS if key == ending or key.endswith(f"_{ending}")), "")

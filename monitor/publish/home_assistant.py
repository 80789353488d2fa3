"""What Home Assistant is told, so that it finds each zone's advice and numbers by itself."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from monitor.irrigation.verdict import State

Json = dict[str, Any]

_PER_CENT = {"unit_of_measurement": "%", "state_class": "measurement", "suggested_display_precision": 1}
# By their keys in a zone's `numbers`.
NUMBERS: dict[str, Json] = {
    "stress": {
        "name": "stress",
        "icon": "mdi:water-alert",
        "state_class": "measurement",
        "suggested_display_precision": 1,
    },
    "stem_mpa": {
        "name": "stem water potential",
        "icon": "mdi:gauge",
        "unit_of_measurement": "MPa",  # no device class, since Home Assistant's `pressure` lacks this unit
        "state_class": "measurement",
        "suggested_display_precision": 2,
    },
    "deficit_pct": {"name": "deficit", "icon": "mdi:arrow-collapse-down", **_PER_CENT},
    "growth_pct": {"name": "growth", "icon": "mdi:trending-up", **_PER_CENT},
    "width_mm": {"name": "width", "device_class": "distance", **_PER_CENT, "unit_of_measurement": "mm"},
    "last_watering": {"name": "last watering", "device_class": "timestamp"},
    "next_minutes": {"name": "next watering", "device_class": "duration", "unit_of_measurement": "min"},
    "daily_minutes": {"name": "daily total", "device_class": "duration", "unit_of_measurement": "min"},
}


def zone_entities(site: str, root: str, zone: str, topic: str, lasts: timedelta) -> Iterator[tuple[str, Json]]:
    """A zone's entities, each as the end of its discovery topic and its description."""
    advice = {
        "name": f"{zone} irrigation advice",
        "device_class": "enum",
        "options": list(State),
        "icon": "mdi:fruit-grapes",
        "state_topic": f"{topic}/state",
        "json_attributes_topic": f"{topic}/advice",
    }
    yield _sensor(site, root, _id_of(topic), lasts, advice)
    for key, look in NUMBERS.items():
        source = {"state_topic": f"{topic}/numbers", "value_template": f"{{{{ value_json.{key} }}}}"}
        yield _sensor(site, root, f"{_id_of(topic)}_{key}", lasts, look | source | {"name": f"{zone} {look['name']}"})
    button = {"name": f"{zone}: I watered", "icon": "mdi:watering-can", "command_topic": f"{topic}/watered"}
    yield _entity(site, root, "button", f"{_id_of(topic)}_watered", button | {"payload_press": "{}", "qos": 1})


def rig_entities(site: str, root: str, lasts: timedelta) -> Iterator[tuple[str, Json]]:
    topics = dict.fromkeys(("state_topic", "json_attributes_topic"), f"{root}/problems")
    look = {"name": "rig problems", "icon": "mdi:alert-circle-outline", "value_template": "{{ value_json.count }}"}
    yield _sensor(site, root, f"{_id_of(root)}_problems", lasts, topics | look)


def _id_of(topic: str) -> str:
    return f"vinepulse_{hashlib.sha256(topic.encode()).hexdigest()[:12]}"


def _sensor(site: str, root: str, entity: str, lasts: timedelta, keys: Json) -> tuple[str, Json]:
    return _entity(site, root, "sensor", entity, keys | {"expire_after": int(lasts.total_seconds())})


def _entity(site: str, root: str, kind: str, entity: str, keys: Json) -> tuple[str, Json]:
    device = {"identifiers": [_id_of(root)], "name": site, "manufacturer": "Vinepulse"}
    common = {"unique_id": entity, "availability_topic": f"{root}/availability", "device": device}
    return f"{kind}/{entity}/config", keys | common

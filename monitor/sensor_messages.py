"""Finds the numbers in a sensor's message: a bare number, JSON, or `key=value&...`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl

import numpy as np

from monitor.errors import InputError
from monitor.sensor_quality import Quantity
from monitor.sensor_units import NO_READING, UNITS, Unit, other_unit, stated_unit

_MAX_PAYLOAD_BYTES = 65_536
_MAX_DEPTH = 12
_LARGEST_NUMBER = 1e15
_NUMBER = re.compile(r"([-+]?(?:\d{1,20}(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?) ?([%\u00b0a-z][^:=&]{0,9})?", re.IGNORECASE)
# In lower case, the fields that name an entry of a list, that hold its number, and that state its unit.
_NAMING_FIELDS = ("measurementid", "name", "n", "variable", "id", "channel", "type")
_VALUE_FIELDS = ("value", "measurementvalue", "v", "state")
_UNIT_FIELDS = ("unit", "units", "u", "unit_of_measurement")
# On Zigbee2MQTT this sets the device's own display. The message is in Celsius all the same.
_DISPLAY_SETTING = ("temperature_unit", "fahrenheit")


@dataclass(frozen=True)
class Value:
    key: str  # empty for a bare number. An entry of a list goes by its name, since its place may change
    key_by_place: str  # with each entry of a list numbered from 0
    number: float
    own_unit: str = ""  # what the message states for this number
    shared_units: tuple[str, ...] = ()  # and for several, such as Tasmota's `TempUnit`

    def unit(self, quantity: Quantity, topic: str, given: Unit | None) -> Unit | None:
        """The message's word holds over the user's, since a device can be set anew. A key's name comes last."""
        in_message = stated_unit(quantity, (f"({text})" for text in (self.own_unit, *self.shared_units)))
        if not (in_message or given) and other_unit(quantity, [f"({self.own_unit})"]):
            raise InputError(f"it is in {self.own_unit}, which is no unit of {quantity}")
        return in_message or given or stated_unit(quantity, [self.key or topic])

    def converted(self, quantity: Quantity, topic: str, given: Unit | None) -> float:
        unit = self.unit(quantity, topic, given) or UNITS[quantity][0]
        return float(unit.convert(np.array([self.number]))[0])


def values_in(payload: bytes | bytearray) -> list[Value]:
    text = payload[:_MAX_PAYLOAD_BYTES].decode(errors="replace").strip()
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        content = dict(parse_qsl(text)) if "=" in text else text
    return list(_walk(content, (), (), "", ()))


def value_at(values: list[Value], key: str, may_be_bare: bool = False) -> Value | None:
    """A key may stop at an object that holds the number beside its unit. A bare number needs none."""
    wanted = re.sub(r"\[(\d+)\]", r".\1", key).strip(".").casefold()
    by_key = {name.casefold(): value for value in reversed(values) for name in (value.key, value.key_by_place)}
    spellings = (wanted, *(f"{wanted}.{field}" for field in _VALUE_FIELDS), *([""] if may_be_bare else []))
    return next((by_key[name] for name in spellings if name in by_key), None)


def _walk(
    node: object, names: tuple[str, ...], places: tuple[str, ...], own_unit: str, shared_units: tuple[str, ...]
) -> Iterator[Value]:
    if len(names) > _MAX_DEPTH:
        return
    if isinstance(node, dict):
        texts = {name.casefold(): text for name, text in node.items() if isinstance(text, str)}
        texts = {name: text for name, text in texts.items() if (name, text) != _DISPLAY_SETTING}
        unit = next((texts[field] for field in _UNIT_FIELDS if field in texts), "")
        shared_units = (*filter(None, [texts.get("tempunit")]), *shared_units)
        for name, inner in node.items():
            own_unit = unit if name.casefold() in _VALUE_FIELDS else texts.get(f"{name.casefold()}_unit", "")
            shared = shared_units if isinstance(inner, dict | list) or not unit else (unit, *shared_units)
            yield from _walk(inner, (*names, name), (*places, name), own_unit, shared)
    elif isinstance(node, list):
        entry_names = list(map(_name_of, node))
        uses = Counter(entry_names)
        for place, (inner, name) in enumerate(zip(node, entry_names, strict=True)):
            name = name if name and uses[name] == 1 else str(place)
            yield from _walk(inner, (*names, name), (*places, str(place)), own_unit, shared_units)
    elif found := _NUMBER.fullmatch(str(node).strip()):
        number = float(found[1])
        if abs(number) < _LARGEST_NUMBER and number not in NO_READING:
            yield Value(".".join(names), ".".join(places), number, found[2] or own_unit, shared_units)


def _name_of(entry: object) -> str:
    """Such as `measurementId=4103`. Empty if the entry has no name."""
    fields = {name.casefold(): f"{name}={inner}" for name, inner in entry.items()} if isinstance(entry, dict) else {}
    return next((fields[field] for field in _NAMING_FIELDS if field in fields), "")

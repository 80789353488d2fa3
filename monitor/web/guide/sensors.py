"""Sensors of the soil and the air: the broker, what is heard on it, and what each value is."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flask import current_app, render_template, request
from werkzeug import Response

from drivers.settings import Broker
from monitor.config.editing import Edits
from monitor.config.loading import KeyPath
from monitor.config.settings import Config
from monitor.config.water import ClimateSettings, SensorSource, SoilSettings
from monitor.daemon.sensor_search import MOST_TOPICS, HeardTopic, SensorSearch, require_reachable
from monitor.errors import InputError
from monitor.files.log_columns import seems_to_be
from monitor.sensor_messages import Value, value_at
from monitor.sensor_quality import SOIL, Quantity, is_possible
from monitor.sensor_units import UNITS, Unit, likelier_unit, unit_named
from monitor.web.context import keeping_what_was_typed, page
from monitor.web.guide import typed
from monitor.web.guide.stepping import blueprint, done, go_to, show
from monitor.web.saving import on_file, require_unchanged, saving
from monitor.web.sensor_words import LABELS

LISTENS_S = 60
LISTENS_LONG_S = 30 * 60  # a probe on LoRaWAN may send only twice an hour
_WHOLE_HOUSE = ""


@dataclass(frozen=True)
class ChosenValue:
    """A value that was heard, and what the grower says it is."""

    topic: str
    value: Value
    quantity: Quantity
    given: Unit | None
    zone: str

    @property
    def unit(self) -> Unit:
        return self.value.unit(self.quantity, self.topic, self.given) or UNITS[self.quantity][0]

    def reading(self) -> str:
        """The reading as it would be stored, in words. Refuses one that could not be believed."""
        quantity, number = self.quantity, self.value.number
        stated = self.value.unit(quantity, self.topic, self.given)
        if not stated and (likelier := likelier_unit(quantity, None, np.array([number]))):
            raise InputError(
                f"{number:g} is unlikely in {self.unit.name}, and may be {likelier.name}. Choose its unit."
            )
        reading = self.value.converted(quantity, self.topic, self.given)
        reading = abs(reading) if quantity == Quantity.SUCTION else reading
        if not is_possible(quantity, reading):
            raise InputError(
                f"That would be {quantity.shown(reading)}, which is impossible. Check what it is, and its unit."
            )
        if quantity in SOIL and self.zone == _WHOLE_HOUSE:
            raise InputError("Choose the zone whose soil the probe is in.")
        return quantity.shown(reading)


def _search() -> SensorSearch:
    search: SensorSearch = current_app.extensions.setdefault("sensor search", SensorSearch())
    return search


@blueprint.get("/sensors")
def sensors() -> str:
    search = _search()
    topics = [(topic, heard, _likely_keys(topic, heard)) for topic, heard in search.heard.items()]
    return show(
        "sensors",
        known=on_file().live_sensors,
        labels=LABELS,
        listening=search.is_listening,
        topics=sorted(topics, key=lambda one: not one[2]),
        is_full=len(topics) == MOST_TOPICS,
    )


def _likely_keys(topic: str, heard: HeardTopic) -> list[str]:
    """The keys to show first. The Things Network wraps a probe's few values in many of its own."""
    decoded = [key for key in heard.values if "decoded_payload" in key and not key.casefold().endswith("id")]
    return decoded or [key for key in heard.values if any(seems_to_be(one, key or topic) for one in Quantity)]


@blueprint.post("/sensors/broker")
@keeping_what_was_typed(sensors)
def save_broker() -> Response:
    """Saves the broker if it answers.

    The password must be typed each time, so that a stored one is never sent to another address.
    """
    if page().is_demo:
        raise InputError("The demo connects to nothing.")
    if not re.fullmatch(r"[\w.:-]{1,100}", typed.text("host")):
        raise InputError("Give the broker's address on the network, such as 192.168.1.10, without mqtt:// before it.")
    port, password = typed.whole_number("port", "the port", 65535), typed.text("password")
    username = typed.name("username", "a user name") if typed.text("username") else None
    broker = Broker(typed.text("host"), port, username, password or None, "tls" in request.form)
    require_reachable(broker)
    with saving("The broker is saved.") as change:
        if (host := change.config.mqtt and change.config.mqtt.host) != broker.host:  # a form may be sent twice
            require_unchanged(host)
        keys = {"host": broker.host, "port": broker.port, "username": username, "tls": broker.tls or None}
        keys["password"] = change.secret("mqtt", password) if password else None
        change.write({("mqtt", key): value for key, value in keys.items()})
    return listen()


@blueprint.post("/sensors/listen")
def listen() -> Response:
    if not (settings := on_file().mqtt):
        raise InputError("Give the broker's address first.")
    require_reachable(broker := settings.broker())
    _search().start(broker, settings.prefix, LISTENS_LONG_S if "long" in request.form else LISTENS_S)
    return done("The rig is listening. Make the sensor send, by its button or by warming it in your hand.", ".sensors")


@blueprint.get("/sensors/value")
def sensor_value() -> str:
    topic, value = _heard_value()
    choice = reading = doubt = None
    if "quantity" in request.args:
        try:
            choice = _choice(on_file())
            reading = choice.reading()
        except InputError as error:
            doubt = str(error)
    replaced = choice and _source_of(on_file(), choice.zone, choice.quantity)
    return render_template(
        "guide/sensor_value.html",
        step="guide.sensors",
        topic=topic,
        value=value,
        units={one: UNITS[one] for one in LABELS if isinstance(one, Quantity)},
        labels=LABELS,
        zones=_zone_names(on_file()),
        choice=choice,
        reading=reading,
        doubt=doubt,
        replaced=replaced if replaced and (replaced.topic, replaced.key) != (topic, value.key) else None,
    )


def _heard_value() -> tuple[str, Value]:
    topic = request.args.get("topic", "")
    with suppress(KeyError):
        return topic, _search().heard[topic].values[request.args.get("key", "")]
    raise InputError("The rig has not heard that value since it started. Go to Set-up, Sensors, and listen again.")


def _choice(config: Config) -> ChosenValue:
    if (name := request.args.get("quantity")) not in list(Quantity):
        raise InputError("Say what this value is.")
    if (zone := request.args.get("zone", _WHOLE_HOUSE)) not in (_WHOLE_HOUSE, *_zone_names(config)):
        raise InputError("That zone is no longer there. Choose another.")
    quantity, unit = Quantity(str(name)), request.args.get(f"unit-{name}")
    return ChosenValue(*_heard_value(), quantity, unit_named(quantity, unit) if unit else None, zone)


def _zone_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*config.zone_names, *(config.zone_of(bunch).name for bunch in config.bunch_names)]))


def _source_of(config: Config, zone: str, quantity: Quantity) -> SensorSource | None:
    """What a new sensor of this quantity would replace. A zone has one soil probe, whatever it measures."""
    sources = (source for sensor in config.live_sensors if sensor.zone == zone for source in sensor.sources)
    return next((one for one in sources if one.quantity == quantity or {one.quantity, quantity} <= set(SOIL)), None)


@blueprint.post("/sensors/value")
def save_sensor() -> Response:
    with saving() as change:
        config, choice = change.config, _choice(change.config)
        reading, (place, edits) = choice.reading(), _place_of(config, choice.zone)
        zone = next((one for one in config.zones if one.name == choice.zone), None)
        if choice.quantity in SOIL:
            kind, keys = "soil", _soil_keys(choice, zone.soil if zone else None)
        else:
            holder = zone if choice.zone else config.mqtt
            kind, keys = "climate", _air_keys(choice, holder.climate if holder else None)
        change.write(edits | {(*place, kind, key): value for key, value in keys.items()})
        change.news = f"The sensor is saved, and reads {reading}. {_still_needed(choice)}"
    return go_to(".sensors")


def _place_of(config: Config, zone: str) -> tuple[KeyPath, Edits]:
    """Where a zone's sensors stand in the file, and the edits that add the zone if the file lacks it."""
    if zone == _WHOLE_HOUSE:
        return ("mqtt",), {}
    if zone in config.zone_names:
        return ("zones", config.zone_names.index(zone)), {}
    bunches = [bunch for bunch in config.bunch_names if config.zone_of(bunch).name == zone]
    place = ("zones", len(config.zones))
    return place, {(*place, "name"): zone, (*place, "bunches"): bunches}


def _soil_keys(choice: ChosenValue, before: SoilSettings | None) -> dict[str, str | None]:
    if before and (before.dry_kpa or before.dry_water_pct) and before.quantity != choice.quantity:
        measured = LABELS[Quantity(str(before.quantity))].lower()
        raise InputError(f"The zone's threshold is for {measured}. Change it in the configuration file first.")
    keys = {"topic": choice.topic, "key": choice.value.key or None, "measures": choice.quantity.value}
    keys["unit"] = choice.given.name if choice.given else None
    return keys if before and before.topic == choice.topic else keys | {"sign": None, "availability_topic": None}


def _air_keys(choice: ChosenValue, before: ClimateSettings | None) -> dict[str, str | None]:
    """The settings for a temperature or a humidity.

    The other of the two stays where it is. Until it is chosen, it is looked for on the same topic.
    """
    key, unit = choice.value.key or None, choice.given.name if choice.given else None
    if choice.quantity == Quantity.HUMIDITY:
        topic = before.topic if before else choice.topic
        return {"topic": topic, "humidity_topic": choice.topic, "humidity_key": key, "humidity_unit": unit}
    keys = {"topic": choice.topic, "temperature_key": key, "temperature_unit": unit, "fahrenheit": None}
    return keys | ({"humidity_topic": before.humidity_topic or before.topic} if before else {})


def _still_needed(choice: ChosenValue) -> str:
    """Asks for the other half of an air sensor, if that is not heard yet."""
    for sensor in on_file().live_sensors:
        if (sensor.zone, sensor.kind) == (choice.zone, "climate") and choice.quantity not in SOIL:
            for source in sensor.sources:
                heard = _search().heard.get(source.topic)
                if heard and not value_at(list(heard.values.values()), source.key, source.may_be_bare):
                    return f"Now tap the {LABELS[source.quantity].lower()} that goes with it."
    return ""


@blueprint.post("/sensors/remove")
def remove_sensor() -> Response:
    with saving("The sensor is removed. Its readings are kept.") as change:
        for sensor in change.config.live_sensors:
            if f"{sensor.kind} {sensor.zone}".strip() == typed.text("sensor"):
                place = (*_place_of(change.config, sensor.zone)[0], sensor.kind)
                live_keys = ("topic", "key", "measures", "unit", "sign", "availability_topic")  # a threshold stays
                change.write({(*place, key): None for key in live_keys} if sensor.kind == "soil" else {place: None})
    return go_to(".sensors")

"""Live sensors: what a message holds, and what is stored of it."""

from datetime import timedelta

import pytest

from monitor.config.settings import Config
from monitor.daemon.sensors import recorders_of, recording_sensors
from monitor.errors import InputError
from monitor.record.adopting import adopt
from monitor.record.water.checks import water_problems
from monitor.record.water.sensors import sensor_rows
from monitor.sensor_messages import value_at, values_in
from monitor.sensor_quality import Quantity
from monitor.sensor_units import unit_named
from tests.fakes.receiver import subscribed
from tests.fakes.rigs import START, SetClock, ask, wait_until
from tests.fakes.sensor_messages import MESSAGES
from tests.fakes.soil import daily, store_sensors

PROBE = {"topic": "zigbee2mqtt/pot", "key": "kpa", "dry_kpa": 20}


def configured(store, port=1883, **sensors):
    cameras, zone = [{"name": "row-3", "driver": "simulated"}], {"name": "south", "bunches": ["row-3"]}
    config = Config.model_validate(
        {"cameras": cameras, "zones": [zone | sensors], "mqtt": {"host": "127.0.0.1", "port": port}}
    )
    adopt(store, config, START)
    return config


def stored(store, *columns):
    rows = ask(store, lambda snapshot: list(sensor_rows(snapshot)))
    return [((row["time"] - START) / timedelta(minutes=1), *(row[one] for one in columns)) for row in rows]


def play(recorder, *events):
    """Each event is a minute, and the topic and payload of a message if one comes then."""
    for minute, *message in events:
        if message:
            recorder.hear(message[0], message[1].encode(), False, START + timedelta(minutes=minute))
        recorder.tick(START + timedelta(minutes=minute))


@pytest.mark.parametrize("device", MESSAGES)
def test_messages_of_real_devices(device):
    topic, payload, key, quantity, reading = MESSAGES[device]
    assert value_at(values_in(payload.encode()), key).converted(Quantity(quantity), topic, None) == reading


def test_a_key_may_count_through_a_list_or_stop_at_the_object():
    values = values_in(b'{"m": [{"value": 1}, {"value": 2, "unit": "MPa"}]}')
    assert {value_at(values, key).number for key in ("m.1.value", "m[1].value", "M.1")} == {2}


def test_the_messages_unit_holds_over_the_users_and_that_over_the_keys():
    def celsius(payload, key):
        given = unit_named(Quantity.TEMPERATURE, "F")
        return value_at(values_in(payload), key).converted(Quantity.TEMPERATURE, "air", given)

    assert (celsius(b'{"t": 41, "TempUnit": "C"}', "t"), celsius(b'{"temp_c": 41}', "temp_c")) == (41, 5)
    with pytest.raises(InputError, match="no unit of soil_water_pct"):
        values_in(b'{"value": 31, "unit": "kPa"}')[0].converted(Quantity.SOIL_WATER, "soil", None)


@pytest.mark.parametrize(
    "payload", [b"", b"\xff", b"unavailable", b"nan", b"NaN", b"true", b"1e999", b"-9999", b"[" * 9999]
)
def test_nonsense_holds_no_number(payload):
    assert values_in(payload) == []


def test_a_fraction_counts_only_once_its_unit_is_stated(store):
    for minute, more in ((0, {}), (20, {"unit": "m3/m3"})):
        (recorder,) = recorders_of(store, configured(store, soil={"topic": "soil", "dry_water_pct": 20} | more))
        play(recorder, (minute, "soil", "0.38"))
    assert stored(store, "soil_water_pct", "quality") == [(0, 0.38, "soil_water_pct impossible"), (20, 38, "ok")]


@pytest.mark.parametrize(
    ("unit", "sent", "used"),
    [
        (None, [0.02, 0.4, 9999, 6, 14], [None] * 5),
        ("bar", [0.02, 0.4, 6], [2, 40, 600]),
        ("kPa", [2, 0], [2, 0]),
        (None, [12, 3, 0], [12, 3, 0]),
        (None, [3, 9, 25, 2], [None, None, 25, 2]),
    ],
    ids=["bar unsaid", "bar", "wet, with its unit", "kPa that gets wet", "kPa that begins wet"],
)
def test_suction_without_a_unit_is_used_only_if_it_cannot_be_mpa_or_bar(store, unit, sent, used):
    config = configured(store, soil={"topic": "soil", "dry_kpa": 20, "unit": unit})
    for hour, number in enumerate(sent):
        play(*recorders_of(store, config), (60 * hour, "soil", str(number)))
    expected = [(kpa, "soil_kpa no unit" if kpa is None else "ok") for kpa in used]
    assert [row[1:] for row in stored(store, "soil_kpa", "quality")] == expected


def test_a_probe_whose_unit_is_in_doubt_is_a_problem_and_no_older_reading_stands_in(store):
    (recorder,) = recorders_of(store, configured(store, soil={"topic": "soil", "dry_kpa": 20}))
    store_sensors(store, "south", soil_kpa=daily([0.08], ripple=0)[:1])  # as version 0.2 stored it
    play(recorder, (10, "soil/availability", "online"), (10, "soil", "0.09"), (80,), (150,))
    assert stored(store, "zone", "soil_kpa")[-2:] == [(0, "south", 0.08), (10, "south", None)]
    (problem,) = ask(store, lambda snapshot: list(water_problems(snapshot, START + timedelta(hours=3))))
    assert problem.alarming and "states no unit" in problem.reason


def test_the_last_of_a_burst_is_kept_and_a_later_change_is_not_lost(store):
    (recorder,) = recorders_of(store, configured(store, soil=PROBE))
    play(
        recorder,
        *((minute, PROBE["topic"], f'{{"kpa": {kpa}}}') for minute, kpa in ((0, 50), (0.02, 51), (3, 9), (4, 8))),
    )
    assert stored(store, "soil_kpa") == [(0, 51)]
    play(recorder, (11,), (30,))
    assert stored(store, "soil_kpa") == [(0, 51), (10, 8)]


def test_a_probe_that_changes_its_sign_is_not_believed_after_a_restart_or_weeks_later(store):
    config = configured(store, soil=PROBE)
    for minute, kpa in ((0, -210), (20, -217), (40, 11), (60 * 24 * 30, 11), (60 * 24 * 30 + 20, -230)):
        play(*recorders_of(store, config), (minute, PROBE["topic"], str(kpa)))
    assert [kpa for _, kpa in stored(store, "soil_kpa")] == [210, 217, -11, -11, 230]


@pytest.mark.parametrize(
    "death",
    [
        ("zigbee2mqtt/pot/availability", "offline"),
        ("zigbee2mqtt/bridge/state", '{"state":"offline"}'),
        ("zigbee2mqtt/pot", "nan"),
    ],
)
def test_a_silent_probe_holds_its_reading_only_while_it_is_online(store, death):
    (recorder,) = recorders_of(store, configured(store, soil=PROBE))
    play(recorder, (0, "zigbee2mqtt/pot/availability", '{"state":"online"}'), (0, PROBE["topic"], "44"))
    play(recorder, (30,), (60,), (120,), (130, *death), (180,), (240,))
    assert stored(store, "soil_kpa") == [(0, 44), (60, 44), (120, 44)]


def test_sensors_on_a_real_broker(store, mosquitto):
    air = {"topic": "t", "humidity_topic": "h", "temperature_key": "AM2301.Temperature", "fahrenheit": True}
    config = configured(store, mosquitto.port, climate=air, soil={"topic": "pot/sensor/kpa/state", "dry_kpa": 20})

    def publish_all():
        for nonsense in (b"\xff", "unavailable", "[1]", "NaN", "true", '{"AM2301": 4}'):
            client.publish("t", nonsense)
            client.publish("h", nonsense)
        client.publish("t", '{"am2301": {"temperature": "77"}}')
        client.publish("h", "50")
        return stored(store, "temperature_c", "humidity_pct", "soil_kpa") == [(0, 25, 50, 44)]

    with subscribed(mosquitto.port) as (client, _):
        for topic, payload in (("pot/status", "online"), ("pot/sensor/kpa/state", "-44")):
            client.publish(topic, payload, qos=1, retain=True).wait_for_publish()
        with recording_sensors(store, config, SetClock(START)):
            wait_until(publish_all)

"""Requests and reports, against a real Mosquitto."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from monitor.config.settings import Config
from monitor.daemon import reports
from monitor.daemon.broker import connected
from monitor.errors import StoreError
from monitor.publish import mqtt
from monitor.publish.delivering import deliver
from monitor.readings import NoteKind
from monitor.record import diary, upkeep
from monitor.record.adopting import adopt
from monitor.record.health.checks import check_rig
from monitor.record.progress import quietly
from monitor.record.recovery import take_in_replaced
from monitor.record.snapshot import writing
from monitor.record.update import DaemonWork, update
from monitor.record.water import requests
from monitor.record.water.sensors import sensor_rows
from monitor.store import database
from monitor.store.backup import restore_backup, write_backup
from monitor.store.database import Store
from monitor.store.guards import REPORT_JOB
from tests.fakes.curves import curve, raised, store_index
from tests.fakes.messengers import OldBroker
from tests.fakes.receiver import retained, subscribed
from tests.fakes.rigs import (
    HOUR,
    START,
    SetClock,
    ask,
    exported,
    live_alerts,
    problems_of,
    wait_until,
    write_config,
    write_time_lapse,
)
from tests.fakes.soil import daily, store_sensors

ZONE, TOPIC = ZoneInfo("UTC"), "vinepulse/house/zones/south%2F1"
SOUTH = "south/1"
DROUGHT = curve([1] * 8 + [-1.5] * 7)
FIRST = 9 * 24 + 7  # the hour after the first dawn of thirst


class Rig:
    def __init__(self, store, broker, **zone):
        self.store, self.broker, self.clock, self.photos = store, broker, SetClock(), 0
        self.config = Config.model_validate(
            {
                "site": {"name": "house", "latitude": 0, "longitude": 0},
                "cameras": [{"name": "row", "driver": "simulated"}],
                "zones": [{"name": SOUTH, "bunches": ["row"], "watering": {"minutes": 20, "max_minutes": 40}} | zone],
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
            }
        )
        adopt(store, self.config, START)

    def think(self, hour, photos=True):
        if photos and hour >= self.photos:
            store_index(self.store, DROUGHT[self.photos : int(hour) + 1], "row")
            self.photos = int(hour) + 1
        self.clock.time = START + hour * HOUR
        assert update(self.store, self.clock.time, daemon_work=DaemonWork(self.clock)).failures == []
        check_rig(self.store, self.config, self.clock, {})

    def deliver(self, **options):
        return deliver(self.store, self.config, self.clock.time, ZONE, **options)

    def turn(self, hour, photos=True):
        """Returns the requests that a controller gets from it."""
        self.think(hour, photos)
        with self.listening() as got:
            assert self.deliver() == []
        return got

    @contextmanager
    def listening(self):
        got = []
        with subscribed(self.broker.port) as (client, messages):
            yield got
            client.publish("end", qos=1)
            wait_until(lambda: any(message.topic == "end" for message in messages))
        got += [json.loads(message.payload) for message in messages if message.topic.endswith("/request")]

    def note(self, kind, hour):
        diary.add_note(self.store, START + hour * HOUR, "row", kind)

    def connected(self):
        return connected(self.store, self.config, self.clock, ZONE)

    def report(self, *payloads, **options):
        """Returns when a daemon that is listening has dealt with them."""
        with subscribed(self.broker.port) as (client, _):
            for payload in payloads:
                text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
                client.publish(f"{TOPIC}/watered", text, qos=1, **options).wait_for_publish()

    def ask_for_missed(self, **options):
        with subscribed(self.broker.port) as (client, _):
            client.publish(f"{TOPIC}/missed", "{}", qos=1, **options).wait_for_publish()

    def restart(self):
        """Returns the requests that the rig sends for what the broker has kept for it."""
        with self.listening() as got, self.connected():
            pass
        return got

    def waterings(self, count):
        wait_until(lambda: len(ask(self.store, lambda snapshot: snapshot.notes)) >= count)
        return [(note.minutes, note.litres) for note in ask(self.store, lambda snapshot: snapshot.notes)]


@pytest.fixture
def rig(store, mosquitto):
    return Rig(store, mosquitto)


@contextmanager
def controller_with_a_session(port):
    """The broker keeps its messages while it is away. Yields those that wait for it."""
    messages, ready = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2, "controller", clean_session=False)
    client.on_message = lambda _client, _data, message: messages.append(message)
    client.on_subscribe = lambda *_: ready.set()
    client.connect("127.0.0.1", port)
    client.subscribe(f"{TOPIC}/request", qos=1)
    client.loop_start()
    assert ready.wait(60)
    yield messages
    client.disconnect()
    client.loop_stop()


def test_each_dawn_of_thirst_gets_one_request_whatever_is_repeated(rig):
    assert rig.turn(FIRST - 24) == []
    (request,) = rig.turn(FIRST)
    assert request["minutes"] == 20 and datetime.fromisoformat(request["expires"]) == rig.clock.time + 3 * HOUR
    assert not any(topic.endswith("/request") for topic in retained(rig.broker.port))
    with Store(rig.store.folder) as rig.store, rig.listening() as again:
        rig.think(FIRST + 0.1)
        assert rig.deliver() == rig.deliver(by_hand=True) == []
        rig.think(FIRST + 5)
        rig.deliver()
    (second,) = rig.turn(FIRST + 24)
    assert again == [] and second["id"] != request["id"]


def test_two_rigs_with_the_same_names_ask_on_their_own_topics_under_their_own_ids(rig, tmp_path):
    with Store(tmp_path / "other") as store, subscribed(rig.broker.port) as (_, messages):
        rigs = [rig, Rig(store, rig.broker)]
        for one in rigs:
            one.restart()
        (first,), (second,) = (one.turn(FIRST) for one in rigs)
        wait_until(lambda: len({message.topic for message in messages if message.topic.endswith("/request")}) == 2)
    assert first["id"] != second["id"]
    assert [json.loads(message.payload) for message in messages if message.topic == f"{TOPIC}/request"] == [first]


def test_a_restored_backup_does_not_repeat_the_days_request(rig, tmp_path):
    store_index(rig.store, DROUGHT[: FIRST + 1], "row")
    rig.photos = FIRST + 1
    write_backup(rig.store.folder, tmp_path / "before.zip", with_photos=False)
    assert len(rig.turn(FIRST)) == 1
    rig.store.close()
    restore_backup(tmp_path / "before.zip", rig.store.folder, START, replace=True)
    with Store(rig.store.folder) as rig.store:
        take_in_replaced(rig.store, START, quietly)
        assert rig.turn(FIRST + 0.5) == [] and len(ask(rig.store, lambda one: list(requests.request_rows(one)))) == 1


def test_a_renamed_zone_keeps_its_request(rig):
    rig.turn(FIRST)
    with writing(rig.store) as snapshot:
        upkeep.rename(snapshot, SOUTH, "west")
    assert ask(rig.store, lambda one: [row["zone"] for row in requests.request_rows(one)]) == ["west"]


@pytest.mark.parametrize(("hours", "count"), [(1, 1), (3.5, 0)])
def test_an_outage_delays_a_request_until_it_expires_and_never_makes_another(rig, hours, count):
    rig.broker.stop()
    rig.think(FIRST)
    assert rig.deliver()
    rig.broker.start()
    assert len(rig.turn(FIRST + hours) + rig.turn(FIRST + hours + 0.1)) == count
    assert ("expired before it could be sent" in problems_of(rig.store).get("unanswered", "")) == (not count)


def test_a_connection_that_breaks_as_the_request_leaves_does_not_send_it_again(rig, monkeypatch):
    send = mqtt._Publisher._send

    def unacknowledged(publisher, topic, *rest):
        send(publisher, topic, *rest)
        if topic.endswith("/request"):
            raise mqtt.OutageError("Gone.")

    rig.think(FIRST)
    with rig.listening() as got:
        with monkeypatch.context() as patch:
            patch.setattr(mqtt._Publisher, "_send", unacknowledged)
            assert rig.deliver()
        assert rig.deliver() == []
    assert len(got) == 1


@pytest.mark.parametrize(("left_s", "count"), [(3600, 1), (5, 0)])
def test_the_broker_drops_a_request_that_expires_while_the_controller_is_away(rig, monkeypatch, left_s, count):
    monkeypatch.setattr(requests, "TIME_TO_ARRIVE", timedelta())
    with controller_with_a_session(rig.broker.port):
        rig.think(FIRST)
    rig.think(FIRST + 3 - left_s / 3600)
    rig.deliver()
    time.sleep(0 if count else left_s)
    with controller_with_a_session(rig.broker.port) as messages:
        assert len(messages) == count


def test_a_broker_that_cannot_drop_a_request_is_not_asked_to_keep_it(store, tmp_path):
    with OldBroker(tmp_path) as broker, subscribed(broker.port) as (_, messages):
        rig = Rig(store, broker)
        sent, publish = [], Client.publish
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Client, "publish", lambda client, *given: sent.append(given) or publish(client, *given))
            rig.think(FIRST)
            assert rig.deliver() == []
        wait_until(lambda: any(message.topic.endswith("/request") for message in messages))
    assert [given[2:4] for given in sent if given[0].endswith("/request")] == [(0, False)]


@pytest.mark.parametrize("why", ["no watering", "watered", "watered at night", "old photos", "clock", "wet", "late"])
def test_there_is_no_request_when_anything_speaks_against_it(store, mosquitto, why):
    rig = Rig(store, mosquitto, **({"watering": None} if why == "no watering" else {}))
    store_index(store, DROUGHT[: FIRST + 1], "row")
    rig.photos, rig.clock.synchronised = FIRST + 1, why != "clock"
    if why.startswith("watered"):
        rig.note(NoteKind.WATERED, FIRST - (6 if "night" in why else 0.5))
    if why == "wet":
        store_sensors(store, SOUTH, soil_kpa=daily([8] * 15))
    assert rig.turn(FIRST + {"old photos": 4, "late": 16}.get(why, 0), photos=why != "old photos") == []


def test_an_import_makes_no_request(rig):
    rig.clock.time = store_index(rig.store, DROUGHT[: FIRST + 1], "row")
    update(rig.store, rig.clock.time)
    with rig.listening() as got:
        rig.deliver(by_hand=True)
    assert got == []


def test_a_watering_while_the_request_waits_withdraws_it(rig):
    rig.think(FIRST)
    rig.note(NoteKind.WATERED, FIRST)
    assert rig.turn(FIRST + 0.1) + rig.turn(FIRST + 5) == [] and problems_of(rig.store) == {}


def test_after_veraison_the_probe_makes_the_request(store, mosquitto):
    rig = Rig(store, mosquitto, soil={"dry_water_pct": 20})
    rig.note(NoteKind.VERAISON, 24)
    store_sensors(store, SOUTH, soil_water_pct=daily([30, 27, 24, 21, 18]))
    assert [len(rig.turn(hour)) for hour in (3 * 24 + 7, 3 * 24 + 19, 4 * 24 + 7)] == [0, 0, 1]


def test_soil_that_dries_past_its_threshold_at_noon_alerts_then_and_requests_at_dawn(store, mosquitto):
    rig = Rig(store, mosquitto, soil={"dry_kpa": 20})
    store_sensors(store, SOUTH, soil_kpa=raised(daily([8] * 9), 20, 6.5))
    assert rig.turn(6 * 24 + 7) + rig.turn(6 * 24 + 16) == []
    assert [alert.kind for alert in live_alerts(store)] == ["irrigate"]
    assert len(rig.turn(7 * 24 + 7)) == 1


def test_a_request_that_nobody_answers_raises_an_alert_until_it_is_answered(rig):
    (request,) = rig.turn(FIRST)
    rig.think(FIRST + 3.5)
    assert problems_of(rig.store) == {}
    rig.think(FIRST + 4)
    assert [alert.kind for alert in live_alerts(rig.store)] == ["irrigate", "unanswered"]
    with rig.connected():
        rig.report({"id": request["id"], "minutes": 20})
        rig.waterings(1)
    rig.think(FIRST + 4)
    assert problems_of(rig.store) == {}


def test_two_waterings_without_a_rebound_stop_the_requests_until_a_repair(rig):
    counts = []
    for day in range(4):
        counts.append(len(got := rig.turn(FIRST + 24 * day)))
        if got:
            rig.note(NoteKind.WATERED, FIRST + 24 * day + 0.5)
    assert counts == [1, 1, 0, 0]
    assert [alert.kind for alert in live_alerts(rig.store)] == ["irrigate", "valve", "valve", "stopped", "valve"]
    rig.note(NoteKind.REPAIRED, FIRST + 73)
    assert len(rig.turn(FIRST + 73)) == 1 and problems_of(rig.store) == {}


def test_each_watering_enters_the_diary_once_and_nonsense_never(rig):
    (request,) = rig.turn(FIRST)
    answer, own = {"id": request["id"], "minutes": 18}, {"minutes": 5, "litres": 2.5}
    timed = {"minutes": 7, "time": "2026-06-09 20:00"}
    nonsense = (
        b"\xff",
        "ON",
        "[1]",
        {"minutes": -1},
        {"minutes": 1e9},
        {"minutes": True},
        {"minutes": 0},
        '{"minutes": NaN}',
    )
    rig.report({"minutes": 99}, retain=True)
    with rig.connected():
        rig.report(*nonsense, answer, answer, own, own, timed, {})
        rig.waterings(4)
    rig.clock.time += 2 * HOUR
    rig.report(answer, timed, own)  # while the rig is off
    with rig.connected():
        assert rig.waterings(0) == [(7, None), (18, None), (5, 2.5), (None, None), (5, 2.5)]


def test_a_missed_request_is_repeated_under_its_id_only_when_the_controller_asks(rig):
    rig.ask_for_missed(retain=True)
    (request,) = rig.turn(FIRST)
    assert rig.restart() == rig.restart() == rig.turn(FIRST + 1) == []
    with rig.connected(), subscribed(rig.broker.port) as (_, messages):
        rig.ask_for_missed()
        wait_until(lambda: any(message.topic == f"{TOPIC}/request" for message in messages))
    assert [json.loads(message.payload) for message in messages if message.topic.endswith("/request")] == [request]
    rig.ask_for_missed()  # twice while the rig is off
    rig.ask_for_missed()
    assert rig.restart() == [request]
    assert not any(topic.endswith("/request") for topic in retained(rig.broker.port))


@pytest.mark.parametrize("why", ["unsent", "expired", "answered after the ask", "watered", "picked", "report waits"])
def test_an_ask_brings_nothing_when_anything_speaks_against_it(rig, stubborn, why):
    rig.think(FIRST)
    rig.restart()
    if why != "unsent":
        (request,) = rig.turn(FIRST)
    rig.ask_for_missed()
    if why == "expired":
        rig.think(FIRST + 3)
    elif why == "answered after the ask":
        stubborn.clear()
        rig.report({"id": request["id"], "time": "2026-06-02 10:00"})  # by a clock that is days behind
    elif why == "report waits":
        rig.report({"minutes": 20})
    elif why != "unsent":
        rig.note(NoteKind(why), FIRST)
    assert rig.restart() == []


@pytest.fixture
def stubborn(monkeypatch):
    """While it is set, the database takes no report."""
    refusing, take = threading.Event(), reports.take_report

    def take_report(*arguments):
        if refusing.is_set():
            raise StoreError("The database is locked.")
        return take(*arguments)

    monkeypatch.setattr(reports, "take_report", take_report)
    monkeypatch.setattr(reports, "RETRY_S", 0.05)
    refusing.set()
    return refusing


def test_a_report_that_meets_a_locked_database_is_entered_without_a_restart(rig, monkeypatch, caplog):
    monkeypatch.setattr(reports, "RETRY_S", 0.05)
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0.05)
    rig.store.engine.dispose()
    with rig.connected():
        with rig.store.writing() as session:
            session.connection()  # takes the lock
            rig.report({"minutes": 5}, {"minutes": 6})
            wait_until(lambda: "cannot be entered yet" in caplog.text)
        assert rig.waterings(2) == [(5, None), (6, None)]


@pytest.mark.parametrize(("report", "count"), [({"minutes": 20}, 0), ({"minutes": 20, "time": "2026-06-02 10:00"}, 1)])
def test_no_request_leaves_while_a_report_waits_to_be_stored(rig, stubborn, caplog, report, count):
    rig.think(FIRST)
    with rig.connected():
        rig.report(report)
        wait_until(lambda: "cannot be entered yet" in caplog.text)
        assert rig.turn(FIRST + 0.1) == []
    with rig.connected():  # the broker has kept it over the restart
        assert rig.turn(FIRST + 0.2) == []
        stubborn.clear()
        wait_until(lambda: not rig.store.is_held(REPORT_JOB))
        assert (len(rig.turn(FIRST + 0.3)), rig.waterings(1)) == (count, [(20, None)])


def test_a_rig_on_cron_takes_in_what_was_reported_between_its_runs(cli, quick_models, tmp_path, mosquitto):
    camera = {"name": "row", "driver": "folder", "path": "drop", "quiet_s": 0}
    write_config(
        tmp_path, cameras=[camera], storage={"reserve_gb": 0}, mqtt={"host": "127.0.0.1", "port": mosquitto.port}
    )
    for hour in range(2):
        write_time_lapse(tmp_path / "drop", [hour])
        assert cli("run", "--once").code == 0
        with subscribed(mosquitto.port) as (client, _):
            client.publish("vinepulse/vinepulse/zones/row/watered", '{"minutes": 9}', qos=1).wait_for_publish()
    assert [(row["subject"], float(row["minutes"])) for row in exported(cli, "diary")] == [("row", 9)]


def test_a_report_that_comes_while_the_rig_is_off_to_be_renamed_is_entered(cli, quick_models, tmp_path, mosquitto):
    camera = {"name": "row", "driver": "folder", "path": "drop", "quiet_s": 0}
    broker = {"host": "127.0.0.1", "port": mosquitto.port}
    write_config(tmp_path, cameras=[camera], storage={"reserve_gb": 0}, mqtt=broker)
    write_time_lapse(tmp_path / "drop", [0])
    assert cli("run", "--once").code == cli("rename", "row", "merlot").code == 0
    with subscribed(mosquitto.port) as (client, _):
        client.publish("vinepulse/vinepulse/zones/row/watered", '{"minutes": 9}', qos=1).wait_for_publish()
    write_time_lapse(tmp_path / "drop", [1])
    assert cli("run", "--once").code == 0
    assert [(row["subject"], float(row["minutes"])) for row in exported(cli, "diary")] == [("merlot", 9)]


def test_a_zones_own_sensors_are_recorded(store, mosquitto):
    rig = Rig(store, mosquitto, climate={"topic": "air"}, soil={"topic": "soil", "key": "probe.kpa", "dry_kpa": 20})

    def heard():
        client.publish("air", '{"temperature": 25, "humidity": 50}')
        client.publish("soil", '{"probe": {"kpa": -14.5}}')
        return [row for row in ask(store, lambda one: list(sensor_rows(one))) if row["soil_kpa"] and row["vpd_kpa"]]

    with subscribed(mosquitto.port) as (client, _):
        client.publish("soil", "99", qos=1, retain=True).wait_for_publish()
        with rig.connected():
            wait_until(heard)
        assert [(row["zone"], row["soil_kpa"], row["temperature_c"]) for row in heard()] == [(SOUTH, 14.5, 25)]


def test_home_assistant_is_told_of_the_numbers_and_the_button(rig):
    rig.note(NoteKind.WATERED, 30)
    rig.turn(FIRST)
    topics = retained(rig.broker.port)
    entities = {
        one["name"]: one for one in (json.loads(text) for topic, text in topics.items() if topic.endswith("/config"))
    }

    def shown(name):
        key = entities[name]["value_template"].strip("{ }").removeprefix("value_json.")
        return json.loads(topics[entities[name]["state_topic"]])[key]

    assert (shown(f"{SOUTH} deficit"), shown(f"{SOUTH} growth")) == pytest.approx((1.4, -1.4), abs=0.3)
    assert (shown(f"{SOUTH} last watering"), shown("rig problems")) == ("2026-06-02T06:00:00+00:00", 0)
    assert entities[f"{SOUTH}: I watered"]["command_topic"] == f"{TOPIC}/watered"
    rig.turn(FIRST + 30, photos=False)
    topics = retained(rig.broker.port)
    assert shown(f"{SOUTH} deficit") is None and shown("rig problems") == 2  # no photos, and no answer

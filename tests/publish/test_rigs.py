"""Several rigs, and one rig at several places, against a real Mosquitto and a real InfluxDB."""

import json
import shutil
import uuid
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import update

from monitor.config.settings import Config
from monitor.daemon import broker as daemon
from monitor.publish.delivering import deliver
from monitor.publish.unrecorded import UnrecordedNews
from monitor.readings import NoteKind
from monitor.record.diary import add_note
from monitor.record.health.problems import report_problem
from monitor.store import identity
from monitor.store.backup import restore_backup, write_backup
from monitor.store.database import Store
from monitor.store.record_tables import BunchRow
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.messengers import OldBroker
from tests.fakes.receiver import retained, subscribed
from tests.fakes.rigs import (
    HOUR,
    START,
    SetClock,
    advise,
    ask,
    exported,
    problems_of,
    wait_until,
    write_config,
    write_time_lapse,
)

ZONE, ROOT = ZoneInfo("UTC"), "vinepulse/vinepulse"
THIRSTY = curve(DRY_SPELL)[:224]
WATERED = curve([1] * len(DRY_SPELL))[:224]


class Farm:
    """The servers and the time that its rigs share."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.clock, self.sections, self.machine = folder, SetClock(START + 224 * HOUR), {}, 0
        monkeypatch.setattr(identity, "_board_serial", lambda: None)
        monkeypatch.setattr(uuid, "getnode", lambda: self.machine)
        monkeypatch.setattr(daemon, "ADDRESS_CHECK_S", 0.02)

    def use_broker(self, broker):
        self.broker, self.sections["mqtt"] = broker, {"host": "127.0.0.1", "port": broker.port}

    def rig(self, name, sizes=THIRSTY[:3], zone="row"):
        rig = Rig(self, name, zone)
        with rig.running() as store:
            store_index(store, sizes, "row")
            advise(store, rig.config, self.clock.time)
        return rig

    def states(self):
        return {topic: text for topic, text in retained(self.broker.port).items() if topic.endswith("/state")}

    def signs(self):
        return [topic for topic in retained(self.broker.port) if "/rigs/" in topic]

    def report(self, root, minutes, zone="row"):
        with subscribed(self.broker.port) as (client, _):
            client.publish(f"{root}/zones/{zone}/watered", json.dumps({"minutes": minutes}), qos=1).wait_for_publish()


class Rig:
    def __init__(self, farm, name, zone="row", machine=0):
        self.farm, self.folder, self.zone, self.machine, self.site = farm, farm.folder / name, zone, machine, {}

    @property
    def config(self):
        cameras, zones = [{"name": "row", "driver": "simulated"}], [{"name": self.zone, "bunches": ["row"]}]
        return Config.model_validate({"site": self.site, "cameras": cameras, "zones": zones, **self.farm.sections})

    @property
    def id(self):
        return json.loads((self.folder / identity.IDENTITY_FILE).read_text())["id"]

    @property
    def own_root(self):
        return f"{ROOT}-{self.id}"

    @contextmanager
    def running(self):
        self.farm.machine = self.machine
        self.farm.clock.time += timedelta(seconds=10)
        with Store(self.folder) as store:
            yield store

    def deliver(self):
        """Returns whether it has moved to topics of its own."""
        with self.running() as store:
            assert deliver(store, self.config, self.farm.clock.time, ZONE) == []
            return "topics" in problems_of(store)

    @contextmanager
    def connected(self):
        with self.running() as store, daemon.connected(store, self.config, self.farm.clock, ZONE):
            yield

    def copy(self, name, machine=0):
        shutil.copytree(self.folder, self.farm.folder / name)
        return Rig(self.farm, name, self.zone, machine)

    def minutes(self):
        with Store(self.folder) as store:
            return [note.minutes for note in ask(store, lambda snapshot: snapshot.notes)]


@pytest.fixture
def farm(tmp_path, monkeypatch, mosquitto):
    farm = Farm(tmp_path, monkeypatch)
    farm.use_broker(mosquitto)
    return farm


def state_of(root, zone="row"):
    return f"{root}/zones/{zone}/state"


def points_by_rig(influxdb):
    return Counter(row["rig"] for row in influxdb.rows("SELECT rig, index_pct FROM bunch"))


def test_the_second_of_two_fresh_rigs_moves_and_says_so_until_it_has_a_name(farm):
    elder, younger = farm.rig("a", THIRSTY), farm.rig("b", WATERED)
    assert [rig.deliver() for rig in (elder, younger, elder, younger)] == [False, True, False, True]
    assert farm.states() == {state_of(ROOT): "irrigate", state_of(younger.own_root): "ok"}
    topics = retained(farm.broker.port)
    (problem,) = json.loads(topics[f"{younger.own_root}/problems"])["problems"]
    assert "a site name of its own" in problem and younger.own_root in problem
    entities = [json.loads(text) for topic, text in topics.items() if topic.endswith("/config")]
    devices = Counter(entity["device"]["identifiers"][0] for entity in entities)
    assert list(devices.values()) == [11, 11] and len({entity["unique_id"] for entity in entities}) == 22

    younger.site = {"name": "annex"}
    assert not younger.deliver()
    assert farm.states()[state_of("vinepulse/annex")] == "ok"
    assert sorted(topic.split("/")[1] for topic in farm.signs()) == ["annex", "vinepulse"]


def test_a_newcomer_whose_clock_is_behind_does_not_displace_the_rig_that_has_the_topics(farm):
    elder, younger = farm.rig("a"), farm.rig("b")
    elder.deliver()
    farm.clock.time -= 100 * HOUR
    assert younger.deliver()
    farm.clock.time += 100 * HOUR
    assert not elder.deliver()


def test_the_younger_stays_away_while_the_elder_is_off_and_the_broker_has_forgotten_it(farm):
    elder, younger = farm.rig("a"), farm.rig("b")
    elder.deliver()
    farm.clock.time += 24 * HOUR
    assert younger.deliver()
    farm.broker.stop()
    farm.broker.start()
    assert younger.deliver() and list(farm.states()) == [state_of(younger.own_root)]
    assert not elder.deliver()


def test_a_rig_that_took_the_topics_unknowingly_leaves_with_its_will_and_its_listener(farm):
    elder, younger = farm.rig("a"), farm.rig("b")
    elder.deliver()
    farm.broker.stop()
    farm.broker.start()
    with subscribed(farm.broker.port) as (_, messages), younger.connected():
        assert not younger.deliver()
        assert not elder.deliver()
        assert younger.deliver()
        wait_until(lambda: farm.report(younger.own_root, 7) or younger.minutes())
        farm.report(ROOT, 9)
        farm.report(younger.own_root, 8)
        wait_until(lambda: 8 in younger.minutes())
        assert not any(message.payload == b"offline" for message in messages)
    topics = retained(farm.broker.port)
    assert (topics[f"{ROOT}/availability"], topics[f"{younger.own_root}/availability"]) == ("online", "offline")
    with elder.connected():
        assert (elder.minutes(), younger.minutes()) == ([9], [7, 8])


def test_a_new_daemon_says_and_hears_nothing_until_it_has_seen_the_signs(farm):
    rig = farm.rig("a")
    farm.broker.stop()
    with rig.connected():
        farm.broker.start()
        assert retained(farm.broker.port) == {}
        rig.deliver()
        wait_until(lambda: farm.report(ROOT, 5) or rig.minutes())


@pytest.mark.parametrize("order", ["original first", "copy first"])
@pytest.mark.parametrize("service", ["mqtt", "influxdb", "both"])
def test_a_copy_beside_its_original_takes_an_id_and_topics_of_its_own(farm, influxdb, order, service):
    farm.sections["influxdb"] = influxdb.settings()
    farm.sections = {name: one for name, one in farm.sections.items() if service in (name, "both")}
    original = farm.rig("a")
    original.deliver()
    first_id, copy = original.id, original.copy("b")
    with copy.running() as store, store.writing() as session:  # so it deletes a point
        session.execute(update(BunchRow).where(BunchRow.photo_id == 2).values(index_pct=None))
    for rig in (copy, original, copy) if order == "copy first" else (original, copy):
        rig.deliver()
    assert (original.deliver(), copy.deliver()) == (False, service != "influxdb")
    assert original.id == first_id != copy.id
    if service != "mqtt":
        assert points_by_rig(influxdb) == {original.id: 3, copy.id: 2}
    if service != "influxdb":
        assert set(farm.states()) == {state_of(ROOT), state_of(copy.own_root)}


def test_a_running_rig_writes_its_sign_once_a_photo_but_at_once_when_it_meets_its_copy(farm):
    original = farm.rig("a")

    def signed_after(minutes):
        farm.clock.time += timedelta(minutes=minutes)
        assert deliver(store, original.config, farm.clock.time, ZONE) == []
        return (original.folder / identity.IDENTITY_FILE).stat().st_mtime_ns

    with original.running() as store:
        assert signed_after(0) == signed_after(5) == signed_after(50) != signed_after(6)
        copy = original.copy("b")
        assert not copy.deliver()  # it passes for the same rig, moved
        assert signed_after(5) != signed_after(5)
        assert copy.deliver() and copy.id != original.id


def test_a_cloned_card_is_told_apart_by_its_machine_alone_even_while_the_original_is_off(farm):
    original = farm.rig("data", THIRSTY)
    original.deliver()
    image = original.copy("image")
    original.deliver()
    shutil.rmtree(original.folder)
    clone = image.copy("data", machine=1)
    with clone.running() as store:
        add_note(store, farm.clock.time, None, NoteKind.WATERED)
    assert clone.deliver()
    assert farm.states() == {state_of(ROOT): "irrigate", state_of(clone.own_root): "watch"}


def test_a_copy_of_a_rig_that_has_moved_moves_on_and_keeps_its_id_through_a_restore(farm):
    elder, younger = farm.rig("a"), farm.rig("b")
    assert [elder.deliver(), younger.deliver()] == [False, True]
    write_backup(younger.folder, farm.folder / "old.zip", with_photos=False)
    copy = younger.copy("c")
    assert younger.deliver() and copy.deliver()
    restore_backup(farm.folder / "old.zip", copy.folder, START, replace=True)
    assert copy.deliver()
    assert set(farm.states()) == {state_of(root) for root in (ROOT, younger.own_root, copy.own_root)}
    assert len(farm.signs()) == 3


@pytest.mark.parametrize("fate", ["moved", "spare Pi", "restored", "restored over a fresh start", "wiped"])
def test_a_single_rig_keeps_its_topics_and_with_its_data_its_tag(farm, influxdb, fate):
    farm.sections["influxdb"] = influxdb.settings()
    rig = farm.rig("a")
    with rig.connected():
        rig.deliver()
    write_backup(rig.folder, farm.folder / "backup.zip", with_photos=False)
    rig.deliver()
    first_id = rig.id
    farm.report(ROOT, 5)
    if fate == "moved":
        rig.folder = rig.folder.rename(farm.folder / "b")
    elif fate == "spare Pi":
        rig.machine = 1
        farm.clock.time -= HOUR  # it has no battery clock
    else:
        shutil.rmtree(rig.folder)
        rig.folder.mkdir()
        rig.machine = 0 if fate == "wiped" else 1
        if fate != "restored":
            with rig.running() as store:
                advise(store, rig.config, farm.clock.time)
        if fate == "restored over a fresh start":
            assert rig.deliver()
        if fate != "wiped":
            restore_backup(farm.folder / "backup.zip", rig.folder, START, replace=True)
    with rig.connected():
        assert not rig.deliver() and not rig.deliver()
    assert rig.minutes() == [5]
    assert points_by_rig(influxdb) == {first_id: 3} and (rig.id == first_id) == (fate != "wiped")
    assert len([topic for topic in farm.signs() if topic.startswith(f"{ROOT}/")]) == 1


def test_a_spare_card_that_was_cloned_long_ago_succeeds_the_rig_whose_backup_it_gets(farm):
    rig = farm.rig("a")
    rig.deliver()
    spare = rig.copy("b", machine=1)
    rig.deliver()
    write_backup(rig.folder, farm.folder / "backup.zip", with_photos=False)
    farm.machine = spare.machine
    restore_backup(farm.folder / "backup.zip", spare.folder, START, replace=True)
    assert not spare.deliver() and spare.id == rig.id


def test_rigs_that_share_a_site_on_purpose_keep_their_topics_their_sessions_and_their_problems(farm):
    north, south = farm.rig("a", zone="north"), farm.rig("b", zone="south")
    for rig in (north, south):
        with rig.connected():
            assert not rig.deliver()
    assert set(farm.states()) == {state_of(ROOT, "north"), state_of(ROOT, "south")}
    farm.report(ROOT, 5, "north")
    farm.report(ROOT, 6, "south")
    with south.connected(), north.connected():
        assert (north.minutes(), south.minutes()) == ([5], [6])

    with north.running() as store:
        report_problem(store, farm.clock.time, "disk", "north", "Full.")
    assert not north.deliver() and not south.deliver()
    assert "Full." in json.loads(retained(farm.broker.port)[f"{ROOT}/problems"])["problems"]
    farm.clock.time += 4 * HOUR
    south.deliver()
    assert "Full." not in json.loads(retained(farm.broker.port)[f"{ROOT}/problems"])["problems"]


def test_a_broker_without_mqtt_5_keeps_rigs_apart_too(farm, tmp_path):
    with OldBroker(tmp_path) as broker:
        farm.use_broker(broker)
        elder, younger = farm.rig("a"), farm.rig("b")
        assert [rig.deliver() for rig in (elder, younger, elder)] == [False, True, False]
        advices = {topic for topic in retained(broker.port) if topic.endswith("/advice")}
    assert advices == {f"{root}/zones/row/advice" for root in (ROOT, younger.own_root)}


def test_nonsense_among_the_signs_and_a_broker_that_forbids_them_stop_no_rig(farm, tmp_path):
    rig = farm.rig("a")
    with subscribed(farm.broker.port) as (client, _):
        for number, nonsense in enumerate((b"\xff", "[1]", '{"id": "a", "zones": ["row"]}')):
            client.publish(f"{ROOT}/rigs/{number}", nonsense, qos=1, retain=True).wait_for_publish()
    assert not rig.deliver()
    (rig.folder / identity.IDENTITY_FILE).write_text("{")
    assert not rig.deliver()

    farm.broker.stop()
    (tmp_path / "acl").write_text(f"topic deny {ROOT}/rigs/#\ntopic readwrite #\n")
    with (tmp_path / "mosquitto.conf").open("a") as settings:
        settings.write(f"acl_file {tmp_path / 'acl'}\n")
    farm.broker.start()
    assert not rig.deliver() and list(farm.states()) == [state_of(ROOT)]


@pytest.mark.parametrize("has_run", [True, False])
def test_a_rig_that_can_store_nothing_leaves_the_elders_advice_alone(farm, has_run):
    elder, younger = farm.rig("a", THIRSTY), farm.rig("b")
    assert not elder.deliver() and (not has_run or younger.deliver())
    assert UnrecordedNews().send(younger.config, younger.folder, farm.clock.time, "Full.") == []
    states = farm.states()
    assert (states.pop(state_of(ROOT)), list(states.values())) == ("irrigate", ["unknown"])
    assert UnrecordedNews().send(elder.config, elder.folder, farm.clock.time, "Full.") == []
    assert farm.states()[state_of(ROOT)] == "unknown"


def test_a_rig_on_cron_leaves_the_elders_reports_alone_and_takes_over_when_told(cli, quick_models, tmp_path, farm):
    elder = farm.rig("a")
    with elder.connected():
        farm.report(ROOT, 4)
        wait_until(elder.minutes)
    farm.report(ROOT, 5)
    camera = {"name": "row", "driver": "folder", "path": "drop", "quiet_s": 0}
    write_config(tmp_path, cameras=[camera], storage={"reserve_gb": 0}, **farm.sections)
    for hour in range(2):
        write_time_lapse(tmp_path / "drop", [hour])
        assert cli("run", "--once").code == 0
        farm.report(Rig(farm, "data").own_root, 9)
    assert [float(row["minutes"]) for row in exported(cli, "diary")] == [9]
    with elder.connected():
        assert elder.minutes() == [4, 5]

    assert "Another rig" in cli("status").out
    assert cli("publish", "--take-over").code == 0
    assert "Another rig" not in cli("status").out and state_of(ROOT) in farm.states()
    assert not elder.deliver()  # it was not gone after all
    assert cli("publish").code == 0 and "Another rig" in cli("status").out

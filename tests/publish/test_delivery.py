import base64
import json
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from monitor.clock import SystemClock
from monitor.config.settings import Config
from monitor.daemon.broker import connected
from monitor.daemon.doctor import check_services
from monitor.irrigation.zones import ADVICE_LASTS
from monitor.publish import deadline
from monitor.publish.delivering import deliver
from monitor.publish.unrecorded import UnrecordedNews
from monitor.readings import NoteKind
from monitor.record.diary import add_note
from monitor.record.health.problems import open_problems, report_problem
from monitor.store.database import Store
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.messengers import MailServer, Ntfy, OldBroker
from tests.fakes.pages import words
from tests.fakes.receiver import Receiver, retained, subscribed
from tests.fakes.rigs import HOUR, advise, ask, exported, wait_until, write_config
from tests.fakes.servers import serving

ZONE = ZoneInfo("UTC")
SIZES = curve(DRY_SPELL)
STATE, AVAILABILITY = "vinepulse/house/zones/row%2F3/state", "vinepulse/house/availability"


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def ntfy(tmp_path):
    yield from serving(Ntfy, tmp_path)


@pytest.fixture
def old_broker(tmp_path):
    yield from serving(OldBroker, tmp_path)


def checks(config):
    return list(check_services(config, datetime.now(UTC)))


def problems(store):
    return [(problem.kind, problem.subject) for problem in ask(store, open_problems)]


def rig(**sections):
    cameras = [{"name": "row/3", "driver": "simulated"}]
    return Config.model_validate({"site": {"name": "house"}, "cameras": cameras, **sections})


def broker_of(mosquitto, **more):
    return {"host": "127.0.0.1", "port": mosquitto.port, **more}


def advise_to(store, config, start_h=0, end_h=224, **options):
    """By default up to the first `irrigate`."""
    now = store_index(store, SIZES[start_h:end_h], "row/3")
    advise(store, config, now, **options)
    return now


def test_an_alert_names_the_zone_gives_evidence_and_a_chart_and_comes_once(store, receiver):
    config = rig(alerts={"notify": [receiver.url("/hook")]})
    now = advise_to(store, config)
    assert deliver(store, config, now, ZONE) == deliver(store, config, now, ZONE) == []
    (message,) = receiver.messages("/hook")
    assert message["title"] == "row/3: irrigate"
    assert "1.3 % below its peak" in message["message"]
    assert base64.b64decode(message["attachments"][0]["base64"]).startswith(b"\x89PNG")


def test_an_outage_and_a_restart_delay_one_service_and_lose_nothing(store, receiver, caplog):
    caplog.set_level(logging.INFO)
    config = rig(alerts={"notify": [receiver.url("/token-123"), receiver.url("/up")]})
    receiver.down.add("/token-123")
    (problem,) = deliver(store, config, advise_to(store, config), ZONE)
    assert problem.startswith("Notification 1 (Webhook)")
    assert "token-123" not in problem + caplog.text
    now = advise_to(store, config, 224, 300)
    receiver.down.clear()
    with Store(store.folder) as restarted:
        assert deliver(restarted, config, now, ZONE) == []
    assert [message["title"] for message in receiver.messages("/up")] == [
        "row/3: irrigate",
        "Notification 1 (Webhook): alerts are not arriving",
        "row/3: recovered",
        "Notification 1 (Webhook): working again",
    ]
    late, fresh = receiver.messages("/token-123")
    assert (late["title"], fresh["title"]) == ("Delayed. row/3: irrigate", "row/3: recovered")
    assert "The state now is: ok" in late["message"]


def test_a_server_that_refuses_the_chart_gets_the_words(store, receiver):
    receiver.max_bytes = 2000
    config = rig(alerts={"notify": [receiver.url("/hook")]})
    assert deliver(store, config, advise_to(store, config), ZONE) == []
    assert [message["attachments"] for message in receiver.messages("/hook")] == [[]]


def test_imported_photos_page_nobody_and_a_new_service_gets_no_old_alerts(store, receiver):
    config = rig(alerts={"notify": [receiver.url("/hook")]})
    now = advise_to(store, config, history=True)
    report_problem(store, now - 72 * HOUR, "disk", "house", "Full.")
    assert deliver(store, config, now, ZONE) == []
    assert receiver.taken == []


def test_the_heartbeat_beats_and_its_url_stays_secret(store, receiver):
    config, now = rig(alerts={"heartbeat": receiver.url("/token-123", "http")}), datetime.now(UTC)
    assert deliver(store, config, now, ZONE) == []
    assert receiver.taken == [("/token-123", b"")]
    receiver.down.add("/token-123")
    assert deliver(store, config, now, ZONE) == [
        "Heartbeat: The server answered 503. Check the heartbeat's address in the configuration file."
    ]
    (check,) = checks(rig(alerts={"heartbeat": "token-123"}))
    assert check.verdict == "FAILED" and "token-123" not in check.detail


def test_publish_fails_while_anything_is_left(cli, store, tmp_path, receiver):
    write_config(tmp_path, alerts={"notify": [receiver.url("/hook")]})
    report_problem(store, datetime.now(UTC), "disk", "house", "Full.")
    receiver.down.add("/hook")
    assert (cli("publish").code, cli("publish", "--test").code) == (1, 1)
    receiver.down.clear()
    assert (cli("publish").code, cli("publish", "--test").code) == (0, 0)
    assert [message["title"] for message in receiver.messages("/hook")] == [
        "house: disk problem",
        "vinepulse: test message",
    ]
    write_config(tmp_path, alerts={"notify": ["nonsense://token-123"]})
    outcome = cli("publish")
    assert (outcome.code, "does not understand" in outcome.err, "token-123" in outcome.err) == (1, True, False)


def test_ntfy_gets_the_chart_and_a_higher_priority_for_irrigate_unless_one_is_chosen(store, ntfy):
    config = rig(alerts={"notify": [ntfy.notify_url(), ntfy.notify_url("quiet?priority=low")]})
    assert deliver(store, config, advise_to(store, config), ZONE) == []
    assert deliver(store, config, advise_to(store, config, 224, 300), ZONE) == []
    irrigate, recovered = ntfy.messages()
    assert (irrigate["title"], irrigate["priority"]) == ("row/3: irrigate", 4)
    assert (recovered["title"], recovered.get("priority", 3)) == ("row/3: recovered", 3)
    assert "1.3 % below its peak" in irrigate["message"]
    assert ntfy.get(irrigate["attachment"]["url"]).startswith(b"\x89PNG")
    assert [message["priority"] for message in ntfy.messages("quiet")] == [2, 2]


@pytest.mark.parametrize(("scheme", "levels"), [("gotify", [8, 5]), ("json", [None, None])])
def test_other_services_get_a_priority_if_they_know_one(store, receiver, scheme, levels):
    config = rig(alerts={"notify": [receiver.url("/token", scheme)]})
    for hours in ((0, 224), (224, 300)):
        assert deliver(store, config, advise_to(store, config, *hours), ZONE) == []
    assert [json.loads(body).get("priority") for _, body in receiver.taken] == levels


def test_a_watering_that_never_arrived_is_urgent(store, receiver):
    config = rig(alerts={"notify": [receiver.url("/token", "gotify")]})
    deliver(store, config, now := advise_to(store, config), ZONE)
    add_note(store, now, None, NoteKind.WATERED, "")
    deliver(store, config, advise_to(store, config, 224, 248), ZONE)
    message = json.loads(receiver.taken[-1][1])
    assert ("check the valve" in message["title"], message["priority"]) == (True, 8)


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
def test_a_mail_waits_for_the_right_password_and_carries_the_chart(store):
    with MailServer() as server:
        wrong, right = (
            rig(alerts={"notify": [url]}) for url in (server.notify_url("s3cret-ward"), server.notify_url())
        )
        now = advise_to(store, wrong)
        (said,) = deliver(store, wrong, now, ZONE)
        assert "s3cret" not in said and problems(store) == [("undelivered", "Notification 1 (E-Mail)")]
        assert deliver(store, right, now, ZONE) == [] == problems(store)
    (mail,) = server.mails
    assert (mail["Subject"], mail["To"]) == ("row/3: irrigate", "grower@example.org")
    assert "1.3 % below its peak" in mail.get_body(("plain",)).get_content()
    assert [part.get_content()[:4] for part in mail.iter_attachments()] == [b"\x89PNG"]


def test_alerts_that_the_only_service_refuses_are_a_problem_and_stop_the_heartbeat(
    cli, quick_models, store, tmp_path, ntfy, receiver
):
    heartbeat = receiver.url("/beat", "http")
    write_config(tmp_path, alerts={"notify": [ntfy.notify_url(password="wrong")], "heartbeat": heartbeat})
    report_problem(store, datetime.now(UTC), "disk", "house", "Full.")
    assert cli("publish").code == 1
    for command in ("status", "doctor"):
        assert "Notification 1 (ntfy) is not delivering alerts" in cli(command).out
    assert receiver.taken == []

    write_config(tmp_path, alerts={"notify": [ntfy.notify_url()], "heartbeat": heartbeat})
    assert cli("publish").code == 0
    assert [message["title"] for message in ntfy.messages()] == ["house: disk problem"]
    assert "not delivering" not in cli("status").out and len(receiver.taken) == 1


def test_the_page_and_grafana_say_that_alerts_do_not_arrive(site, receiver, influxdb):
    rig = site("thirsty", ["photo"], alerts={"notify": [receiver.url("/hook")]}, influxdb=influxdb.settings())
    receiver.down.add("/hook")
    report_problem(rig.page.store, rig.page.clock.now(), "test", "house", "Something to send.")
    assert rig.cycle.catch_up()
    (health,) = influxdb.rows("SELECT summary FROM health")
    assert all("is not delivering alerts" in text for text in (words(rig.client.get("/")), health["summary"]))


def test_a_token_that_is_corrected_days_later_gets_what_the_wrong_one_missed(store, receiver):
    wrong, right = (rig(alerts={"notify": [receiver.url(path)]}) for path in ("/wrong", "/right"))
    receiver.down.add("/wrong")
    now = advise_to(store, wrong)
    assert deliver(store, wrong, now, ZONE)
    assert deliver(store, right, now + 72 * HOUR, ZONE) == []
    assert [message["title"] for message in receiver.messages("/right")] == ["Delayed. row/3: irrigate"]


def test_a_url_that_cannot_work_is_a_problem_before_any_alert_and_until_it_is_removed(store):
    now = datetime.now(UTC)
    assert deliver(store, rig(alerts={"notify": ["nonsense://"]}), now, ZONE)
    assert problems(store) == [("undelivered", "Notification 1 (unknown)")]
    assert deliver(store, rig(), now, ZONE) == [] == problems(store)


def test_doctor_says_only_what_it_tried(receiver, mosquitto):
    alerts = {"notify": [receiver.url("/hook")], "heartbeat": receiver.url("/beat", "http")}
    notification, *others = checks(rig(alerts=alerts, mqtt=broker_of(mosquitto)))
    assert notification.verdict == "skipped" and "not contacted" in notification.detail
    assert others == [("ok", "MQTT", "accepted a connection"), ("ok", "Heartbeat", "took a beat")]
    assert receiver.taken == [("/beat", b"")]


def test_a_service_that_trickles_holds_up_no_other(store, receiver):
    config = rig(alerts={"notify": [receiver.url("/slow"), receiver.url("/quick")]})
    now = advise_to(store, config)
    receiver.trickling.add("/slow")
    with ThreadPoolExecutor(1) as daemon:
        left = daemon.submit(deliver, store, config, now, ZONE)
        wait_until(lambda: receiver.messages("/slow") and receiver.messages("/quick"))
        assert not left.done()
        receiver.trickling.clear()
        assert left.result() == []


def test_a_service_that_trickles_past_its_deadline_is_a_problem_and_gets_the_alert_once(store, receiver, monkeypatch):
    config, now = rig(alerts={"notify": [receiver.url("/slow")]}), datetime.now(UTC)
    report_problem(store, now, "disk", "house", "Full.")
    receiver.trickling.add("/slow")
    with monkeypatch.context() as patch:
        patch.setattr(deadline, "DEADLINE_S", 0.1)
        for _ in range(2):
            assert "has not finished answering" in deliver(store, config, now, ZONE)[0]
    assert ("undelivered", "Notification 1 (Webhook)") in problems(store)
    receiver.trickling.clear()
    wait_until(lambda: deliver(store, config, now, ZONE) == [])
    assert len(receiver.taken) == 1 and problems(store) == [("disk", "house")]


def test_publish_ends_though_every_service_still_trickles(store, tmp_path, receiver):
    influxdb = {"url": receiver.url("", "http"), "version": 1}
    receiver.trickling |= {"/hook", "/write?db=vinepulse"}
    write_config(tmp_path, alerts={"notify": [receiver.url("/hook")]}, influxdb=influxdb)
    report_problem(store, datetime.now(UTC), "disk", "house", "Full.")
    program = "from monitor.publish import deadline; deadline.DEADLINE_S = 1; from monitor.cli.main import main; main()"
    command = [sys.executable, "-c", program, "--config", tmp_path / "config.yaml", "--data", store.folder, "publish"]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert outcome.returncode == 1
    assert all(f"{name}: It has not finished answering" in outcome.stderr for name in ("(Webhook)", "InfluxDB"))


def test_a_crash_in_one_sink_stops_no_other_and_shows_no_secret(store, receiver, mosquitto, monkeypatch, caplog):
    def crash(*_):
        raise ValueError(receiver.url("/token-123"))

    monkeypatch.setattr("monitor.publish.mqtt.new_client", lambda *_: crash())
    config = rig(alerts={"notify": [receiver.url("/hook")]}, mqtt=broker_of(mosquitto))
    (said,) = deliver(store, config, advise_to(store, config), ZONE)
    assert "Vinepulse failed with ValueError" in said and receiver.url("/token-123") not in said + caplog.text
    assert [one["title"] for one in receiver.messages("/hook")] == ["row/3: irrigate", "MQTT: alerts are not arriving"]


def test_a_broker_that_is_away_is_a_problem_after_six_hours_or_once_an_alert_waits(store, mosquitto):
    config, now = rig(mqtt=broker_of(mosquitto)), datetime.now(UTC)
    for hours, alert in ((6, None), (1, "Full.")):
        mosquitto.stop()
        assert deliver(store, config, now, ZONE) and problems(store) == []
        report_problem(store, now, "disk", "house", alert)
        now += hours * HOUR
        assert deliver(store, config, now, ZONE) and ("undelivered", "MQTT") in problems(store)
        mosquitto.start()
        assert deliver(store, config, now, ZONE) == [] and ("undelivered", "MQTT") not in problems(store)


def test_a_broker_without_mqtt_5_works_and_retains_no_state_that_could_go_stale(cli, store, old_broker):
    config = rig(mqtt=broker_of(old_broker, climate={"topic": "air"}))
    ((verdict, _, detail),) = checks(config)
    assert verdict == "ok" and "3.1.1" in detail
    with subscribed(old_broker.port) as (client, messages):
        assert deliver(store, config, advise_to(store, config), ZONE) == []
        wait_until(lambda: any(message.topic == "vinepulse/house/alerts" for message in messages))
        assert {message.payload for message in messages if message.topic == STATE} == {b"irrigate"}
        kept = retained(old_broker.port)
        assert {topic.rsplit("/", 1)[1] for topic in kept if "/rigs/" not in topic} == {"advice", "config"}
        with connected(store, config, SystemClock(), ZONE):
            wait_until(lambda: retained(old_broker.port).get(AVAILABILITY) == "online")
            wait_until(
                lambda: client.publish("air", '{"temperature": 25, "humidity": 50}') and exported(cli, "climate")
            )


def test_mqtt_retains_each_zones_state_and_announces_it(store, mosquitto):
    config = rig(mqtt=broker_of(mosquitto))
    now = advise_to(store, config)
    assert deliver(store, config, now, ZONE) == []
    topics = retained(mosquitto.port)
    sensors = [json.loads(text) for topic, text in topics.items() if topic.startswith("homeassistant/sensor/")]
    (sensor,) = [one for one in sensors if one.get("device_class") == "enum"]
    assert (sensor["state_topic"], topics[STATE], topics[sensor["availability_topic"]]) == (STATE, "irrigate", "online")
    assert datetime.fromisoformat(json.loads(topics[sensor["json_attributes_topic"]])["valid_until"]) == now + 3 * HOUR
    assert not any(topic.endswith("/alerts") for topic in topics)
    deliver(store, config, now + 30 * HOUR, ZONE)
    assert retained(mosquitto.port)[STATE] == "unknown"


def test_mqtt_hears_that_nothing_can_be_stored_and_the_stored_advice_stays_withdrawn(store, mosquitto):
    config = rig(mqtt=broker_of(mosquitto))
    now = advise_to(store, config)
    deliver(store, config, now, ZONE)
    tell = partial(UnrecordedNews().send, config, store.folder, now, "The disk is full.")
    with subscribed(mosquitto.port) as (_, messages):
        assert tell() == []
        wait_until(lambda: messages[-1].topic == "vinepulse/house/alerts")
    alert = json.loads(messages[-1].payload)
    assert (alert["kind"], alert["reason"].endswith("The disk is full.")) == ("unrecorded", True)
    assert retained(mosquitto.port)[STATE] == "unknown"

    assert tell() == []
    topics = retained(mosquitto.port)
    assert topics[STATE] == "unknown"
    assert set(json.loads(topics[STATE.replace("state", "numbers")]).values()) == {None}
    assert json.loads(topics["vinepulse/house/problems"])["problems"][0].startswith("Nothing can be stored")
    mosquitto.stop()
    assert "cannot be reached" in tell()[0]


def test_the_broker_drops_advice_that_has_run_out(store, mosquitto):
    config = rig(mqtt=broker_of(mosquitto), alerts={"blind_after_h": 100})
    deliver(store, config, advise_to(store, config), ZONE)
    dawn = json.loads(retained(mosquitto.port)[STATE.replace("state", "advice")])["as_of"]
    with subscribed(mosquitto.port) as (_, messages):
        deliver(store, config, datetime.fromisoformat(dawn) + ADVICE_LASTS - timedelta(seconds=1), ZONE)
        wait_until(lambda: any(m.topic == STATE and not m.retain and m.payload == b"irrigate" for m in messages))
    wait_until(lambda: time.sleep(0.3) or STATE not in retained(mosquitto.port))


def test_mqtt_alerts_wait_for_the_broker(store, mosquitto):
    config = rig(mqtt=broker_of(mosquitto))
    mosquitto.stop()
    now = advise_to(store, config)
    assert "cannot be reached" in deliver(store, config, now, ZONE)[0]
    mosquitto.start()
    with subscribed(mosquitto.port) as (client, messages):
        assert deliver(store, config, now + 48 * HOUR, ZONE) == deliver(store, config, now + 48 * HOUR, ZONE) == []
        client.publish("end", qos=1)
        wait_until(lambda: messages[-1].topic == "end")
    assert [json.loads(m.payload)["kind"] for m in messages if m.topic == "vinepulse/house/alerts"] == ["irrigate"]


def test_a_broker_that_refuses_is_named_without_the_password(mosquitto, tmp_path):
    mosquitto.stop()
    settings = tmp_path / "mosquitto.conf"
    settings.write_text(settings.read_text().replace("anonymous true", "anonymous false"))
    mosquitto.start()
    ((_, name, problem),) = checks(rig(mqtt=broker_of(mosquitto, username="rig", password="hunter2")))
    assert (name, "Not authorized" in problem, "hunter2" in problem) == ("MQTT", True, False)


def test_a_killed_rig_and_a_stopped_one_go_offline(store, mosquitto):
    program = (
        "import time; from monitor.config.advice import MqttSettings; from monitor.publish.mqtt import last_will\n"
        f"with last_will(MqttSettings(**{broker_of(mosquitto)}), 'vinepulse/house', lambda: True): time.sleep(120)"
    )
    with subscribed(mosquitto.port) as (_, messages):

        def availability():
            return [message.payload for message in messages if message.topic == AVAILABILITY]

        with subprocess.Popen([sys.executable, "-c", program]) as daemon:
            wait_until(availability)
            daemon.kill()
        wait_until(lambda: len(availability()) == 2)
        with connected(store, rig(mqtt=broker_of(mosquitto)), SystemClock(), ZONE):
            wait_until(lambda: len(availability()) == 3)
        wait_until(lambda: len(availability()) == 4)
    assert availability() == [b"online", b"offline"] * 2
    assert retained(mosquitto.port)[AVAILABILITY] == "offline"


def test_the_climate_is_recorded_with_its_vpd(cli, store, mosquitto):
    config = rig(mqtt=broker_of(mosquitto, climate={"topic": "air"}))
    with subscribed(mosquitto.port) as (client, _):
        client.publish("air", '{"temperature": 3, "humidity": 99}', qos=1, retain=True).wait_for_publish()
        with connected(store, config, SystemClock(), ZONE):
            fresh = '{"temperature": 25, "humidity": 50}'
            wait_until(lambda: client.publish("air", fresh) and exported(cli, "climate"))
    (row,) = exported(cli, "climate")
    assert float(row["vpd_kpa"]) == pytest.approx(1.584, abs=0.002)

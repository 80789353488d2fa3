"""Adding a sensor that is heard on a real Mosquitto, and sending a logger's file."""

import html
import io
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from monitor.config.loading import load_config
from monitor.daemon.sensors import recording_sensors
from monitor.record.health.problems import report_problem
from monitor.record.water.sensors import sensor_rows
from tests.fakes.pages import undo_address, words
from tests.fakes.receiver import subscribed
from tests.fakes.rigs import ask, wait_until
from tests.fakes.sensor_messages import MESSAGES
from tests.fakes.servers import free_port

CASES = Path(__file__).parents[1] / "sensors" / "cases"
BY_SCRIPT = {"Accept": "application/json"}


def stored(rig):
    return ask(rig.page.store, lambda snapshot: list(sensor_rows(snapshot)))


def outcome_address(page):
    """Where the button under the outcome posts to, if there is one."""
    found = re.search('<form id="outcome".*?action="(.*?)"', page.text)
    return found and html.unescape(found[1])


@pytest.fixture
def rig(site, mosquitto):
    opened = site(script=["photo"])

    def connect(**fields):
        version = re.search('name="version" value="(.*?)"', opened.client.get("/setup/sensors").text)[1]
        fields = {"host": "127.0.0.1", "port": mosquitto.port, "version": version} | fields
        return opened.client.post("/setup/sensors/broker", data=fields, headers=BY_SCRIPT).json.get("error")

    def hear(topic, payload):
        wait_until(lambda: opened.sender.publish(topic, payload) and topic in opened.client.get("/setup/sensors").text)

    def preview(topic, key, quantity, zone="row-3", unit=""):
        query = {"topic": topic, "key": key, "quantity": quantity, "zone": zone, f"unit-{quantity}": unit}
        return opened.client.get("/setup/sensors/value", query_string=query)

    opened.connect, opened.hear, opened.preview = connect, hear, preview
    opened.saved = lambda: load_config(opened.page.config_path)
    with subscribed(mosquitto.port) as (opened.sender, _):
        yield opened
    if search := opened.client.application.extensions.get("sensor search"):
        search.stop()


def test_each_devices_value_is_heard_shown_saved_and_then_recorded(rig):
    assert rig.connect() is None
    for topic, payload, key, quantity, reading in MESSAGES.values():
        rig.hear(topic, payload)
        shown = rig.preview(topic, key, quantity)
        assert f"<h2>{abs(reading):g} " in shown.text
        assert "error" not in rig.client.post(outcome_address(shown), headers=BY_SCRIPT).json
        rig.page.clock.time += rig.page.config.schedule.interval

        def is_recorded(topic=topic, payload=payload, quantity=quantity, reading=reading):
            rig.sender.publish(topic, payload)
            return [row[quantity] for row in stored(rig) if row["time"] == rig.page.clock.now()] == [abs(reading)]

        with recording_sensors(rig.page.store, rig.saved(), rig.page.clock):
            wait_until(is_recorded)
    assert {row["zone"] for row in stored(rig)} == {"row-3"} and "A1B2C3" not in rig.client.get("/setup/sensors").text
    for sensor in ("soil row-3", "climate row-3"):
        rig.client.post("/setup/sensors/remove", data={"sensor": sensor})
    assert [(zone.soil, zone.climate) for zone in rig.saved().zones] == [(None, None)]


def test_an_air_sensor_on_two_topics_and_a_fraction_without_its_unit(rig):
    assert rig.connect() is None
    for topic, payload in (("air/h", "55"), ("air/t", "21"), ("soil", "0.38")):
        rig.hear(topic, payload)
    said = rig.client.post(outcome_address(rig.preview("air/h", "", "humidity_pct", "")), follow_redirects=True)
    assert "Now tap the air temperature" in said.text
    rig.client.post(outcome_address(rig.preview("air/t", "", "temperature_c", "")))
    assert [source.topic for source in rig.saved().mqtt.climate.sources()] == ["air/t", "air/h"]
    doubtful = rig.preview("soil", "", "soil_water_pct")
    assert "may be m3/m3" in doubtful.text and not outcome_address(doubtful)
    rig.client.post(outcome_address(rig.preview("soil", "", "soil_water_pct", unit="m3/m3")))
    assert rig.saved().zones[0].soil.unit == "m3/m3"


def test_a_broker_is_saved_only_if_it_answers_and_its_password_is_kept_apart(rig):
    assert "cannot be reached" in rig.connect(port=free_port()) and rig.saved().mqtt is None
    assert rig.connect() is None and "another device" in rig.connect(host="localhost", version="old")
    assert rig.connect(username="rig", password="hunter-two", version="old") is None
    assert rig.saved().mqtt.password.reveal() == "hunter-two"
    assert "hunter-two" not in rig.page.config_path.read_text() + rig.client.get("/setup/sensors").text


def test_a_file_is_stored_only_after_its_preview_and_can_be_undone(site):
    rig = site()

    def upload(content):
        return rig.client.post("/data/logger", data={"file": (io.BytesIO(content), "log.csv")}, follow_redirects=True)

    assert "cannot be stored yet" in upload(b"PK\x03\x04\x00\x91\xff").text
    asked = upload((CASES / "home-assistant-history.csv").read_bytes())
    assert "several sensors" in asked.text and not outcome_address(asked)
    entity = re.findall(r'<option value="(sensor\..*?)"', asked.text)[-1]
    answer = {"chosen": "yes", "soil_water_pct": "state", "where:entity_id": entity, "zone": "row-3"}
    shown = rig.client.get("/data/logger/preview", query_string=dict(asked.request.args) | answer)
    assert "28 to 31 %" in words(shown) and stored(rig) == []
    done = rig.client.post(outcome_address(shown), follow_redirects=True)
    assert [(row["zone"], row["soil_water_pct"]) for row in stored(rig)] == [("row-3", pct) for pct in (31, 30, 29, 28)]
    rig.client.post(undo_address(done))
    assert stored(rig) == []


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("03/04/2026 06:00,20\n03/04/2026 07:00,21", "Choose the order of dates"),
        ("2026-05-01 06:00,20\n2026-05-01 06:00,30\n2026-05-01 07:00,21", "Keep one sensor's rows"),
        ("2036-05-01 06:00,20\n2036-05-01 07:00,21", "or the order of dates"),
        ("2026-05-01 06:00,20\n2026-05-01 07:00,21", "Soil suction is 'soil_kpa'"),
    ],
)
def test_a_preview_names_no_option_of_the_command(site, rows, said):
    file = io.BytesIO(f"time,soil_kpa\n{rows}\n".encode())
    shown = words(site().client.post("/data/logger", data={"file": (file, "log.csv")}, follow_redirects=True))
    assert said in shown and "--" not in shown


def test_a_service_that_the_page_sets_up_fails_without_naming_a_key(site):
    closed = {"host": "127.0.0.1", "port": free_port()}
    rig = site(script=["photo"], mqtt=closed, alerts={"notify": ["json://{host}:{port}".format(**closed)]})
    report_problem(rig.page.store, rig.page.clock.now(), "test", "house", "Something to send.")
    rig.cycle.catch_up()
    problems = re.search(r'(?s)<section class="card problems">.*?</section>', rig.client.get("/").text)[0]
    assert "cannot be reached" in problems and "is unreachable" in problems and "<code>" not in problems


def test_a_probe_and_a_file_are_added_on_a_phone(rig, mosquitto, phone):
    def fits_the_screen():
        assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")

    phone.goto(f"{rig.url().rstrip('/')}/setup/sensors")
    phone.get_by_label("Address of the MQTT broker").fill("127.0.0.1")
    phone.get_by_label("Port").fill(str(mosquitto.port))
    fits_the_screen()
    phone.get_by_role("button", name="Connect and listen").click()
    expect(phone.get_by_text("Listening…")).to_be_visible()
    link = phone.get_by_role("link", name="volumetric_water_content")
    wait_until(
        lambda: [rig.sender.publish(topic, payload) for topic, payload, *_ in MESSAGES.values()] and link.count()
    )
    fits_the_screen()
    link.click()
    phone.get_by_role("radio", name="Soil water content").check()
    phone.get_by_label("Where it is").select_option("row-3")
    phone.get_by_role("button", name="Show the reading").click()
    expect(phone.get_by_role("heading", name="38 % water")).to_be_visible()
    fits_the_screen()
    phone.get_by_role("button", name="Save the sensor").click()
    expect(phone.get_by_text("Soil of row-3")).to_be_visible()
    phone.get_by_role("link", name="send a logger's file").click()
    phone.get_by_label("A CSV or text file").set_input_files(CASES / "three-ports.csv")
    phone.get_by_role("button", name="Read the file").click()
    expect(phone.get_by_text("31 to 34 kPa")).to_be_visible()
    fits_the_screen()
    phone.get_by_role("button", name="Store it").click()
    expect(phone.get_by_text("8 readings are new")).to_be_visible()

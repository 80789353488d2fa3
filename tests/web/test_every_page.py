"""Every page at phone size: axe-core, the size of what is tapped, large text, and a grower's words."""

import re
from inspect import getsource

from monitor.readings import NoteKind
from monitor.record import diary
from tests.fakes.phone import faults_of
from tests.fakes.rigs import HOUR, START

PASSWORD = "long enough"
RIG = {
    "web": {"port": 0, "password": PASSWORD, "staff_password": "for the staff"},
    "cameras": [
        {"name": "row-3", "driver": "simulated", "reference": {"mm_per_px": 0.5}, "lamp": "night"},
        {"name": "far-end-of-house-2", "driver": "rtsp", "url": "rtsp://127.0.0.1:1/main"},
    ],
    "lamps": [{"name": "night", "driver": "timer"}],
    "zones": [{"name": "south", "bunches": ["row-3"], "group": "dry", "target": {"width_mm": 20, "by": "29 June"}}],
    "alerts": {"notify": ["json://127.0.0.1:1/hook"]},
}
PAGES = [
    *("/", "/diary", "/undo", "/data", "/data/logger", "/photos/1", "/photos/1/berries/0", "/nothing-here"),
    *(f"/fruit{part}" for part in ("", "/compare", "/suspects", "/excluded")),
    *(f"/setup{step}" for step in ("", "/site", "/cameras", "/lamps", "/zones", "/alerts", "/sensors", "/passwords")),
    *("/watering?zone=south", "/check"),
    *("/buds/", "/buds/training/"),
]


def test_every_page_is_fit_for_a_phone(site, phone):
    rig = site("thirsty", ["photo"], **RIG)
    rig.page.daemon.wake = lambda: None  # so that nothing is sent to the address
    diary.add_note(rig.page.store, START + 50 * HOUR, "south", NoteKind.WATERED, minutes=20)
    diary.exclude_period(rig.page.store, None, START + HOUR, START + 3 * HOUR, "a ladder")
    phone.goto(f"{rig.url()}diary")
    faults = {"/login": faults_of(phone)}
    phone.get_by_label("password").fill(PASSWORD)
    phone.keyboard.press("Enter")
    phone.wait_for_url("**/diary")
    phone.get_by_role("button", name="Add to the diary").click()
    phone.get_by_role("button", name="Undo").wait_for()
    faults["a notice"] = faults_of(phone)
    phone.goto(f"{rig.url()}data/logger")
    rows = "time,soil_kpa\n2026-06-02 10:00,20\n2026-06-02 11:00,21\n"
    phone.get_by_label("CSV").set_input_files({"name": "log.csv", "mimeType": "text/csv", "buffer": rows.encode()})
    phone.get_by_role("button", name="Read the file").click()
    phone.wait_for_url("**/preview*")
    faults["a logger's file"] = [fault for fault in faults_of(phone) if fault != "soil_kpa"]  # its own heading
    for address in PAGES:
        phone.goto(rig.url() + address[1:])
        faults[address] = faults_of(phone)
    phone.emulate_media(color_scheme="dark")
    for address in ("/", "/setup"):
        phone.goto(rig.url() + address[1:])
        faults[f"{address} in the dark"] = faults_of(phone)
    assert {address: own for address, own in faults.items() if own} == {}


def test_no_page_is_missing_from_that_list(site):
    """The bud pages that need a photo are checked in test_bud_phone.py."""
    app = site().client.application
    paths = [address.partition("?")[0] for address in PAGES if address != "/nothing-here"]
    listed = {app.url_map.bind("").match(path)[0] for path in paths}
    renders = re.compile(r'render_template\(\s*"[\w/]+\.html|show\(')
    pages = {name for name, view in app.view_functions.items() if renders.search(getsource(view))}
    others = {name for name in pages - listed if not name.startswith(("bud_", "winter"))}
    assert others == {"login", "logger_files.preview", "guide.sensor_value"}  # which are reached by their forms

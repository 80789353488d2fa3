"""The page says only what is true now, and loses nothing. In Chromium at phone size."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from drivers.devices import LightError
from monitor.capture.relays import Relay
from monitor.record import diary
from monitor.record.intake import file_tickets
from tests.fakes import discs
from tests.fakes.fruit import table
from tests.fakes.phone import press
from tests.fakes.rigs import HOUR, START, stored_photos
from tests.fakes.soil import daily, store_sensors

HALVES = [{"name": "west", "region": [0, 0, 100, 120]}, {"name": "east", "region": [100, 0, 200, 120]}]


def test_watering_one_zone_names_it_puts_no_button_under_the_thumb_and_is_gone_by_morning(site, phone):
    rig = site("thirsty", cameras=[{"name": "row-3", "driver": "simulated", "bunches": HALVES}])
    phone.clock.install()
    phone.goto(rig.url())
    zone = phone.locator(".zone[open] h2").inner_text()
    phone.locator(".zone[open]").get_by_label("Minutes").fill("20")
    press(phone, "I watered")
    notice = phone.get_by_text(f"Noted in the diary for {zone}: watered, 20 min.")
    expect(notice).to_be_in_viewport()
    expect(phone.get_by_role("heading", level=1)).to_contain_text("Water ")
    expect(phone.locator(".zone[open] h2")).to_have_text(zone)
    phone.clock.fast_forward("12:00:00")
    expect(notice).to_have_count(0)
    phone.get_by_role("link", name="Diary", exact=True).click()
    phone.get_by_text("Change the amount").click()
    phone.locator("#notes").get_by_label("Minutes").fill("7,5")
    press(phone, "Save the amount")
    assert [note["minutes"] for note in table(rig.page.store, "diary")] == [7.5]
    phone.get_by_role("link", name="Recent changes").click()
    press(phone, "Undo")
    assert [note["minutes"] for note in table(rig.page.store, "diary")] == [20]
    press(phone, "Undo")
    expect(phone.get_by_text("There is nothing to undo")).to_be_visible()
    assert table(rig.page.store, "diary") == []


def test_an_exclusion_is_undone_or_restored_and_a_damaged_photo_says_so(site, phone):
    rig = site("watered")
    store, berry = rig.page.store, f"{rig.url()}photos/1/berries/0"
    phone.goto(berry)
    expect(phone.get_by_text("This photo cannot be shown")).to_be_hidden()
    press(phone, "Exclude it from every photo")
    assert len(table(store, "exclusions")) == 1
    press(phone, "Undo")
    assert table(store, "exclusions") == []
    diary.exclude_period(store, None, START - HOUR, START + 999 * HOUR, "a test rig")
    phone.goto(f"{rig.url()}fruit")
    expect(phone.get_by_text("All that was measured of row-3 in this season is excluded")).to_be_visible()
    phone.get_by_role("link", name="See what is excluded").click()
    press(phone, "Restore", phone.get_by_role("listitem").filter(has_text="a test rig"))
    assert table(store, "exclusions") == []
    (store.archive.folder / stored_photos(store)[1].path).write_bytes(b"not a photo")
    phone.goto(f"{rig.url()}photos/2")
    expect(phone.get_by_text("This photo cannot be shown")).to_be_visible()


class DeadRelay:
    def switch(self, on):
        raise LightError("Check its wiring.")


def test_a_step_has_a_tick_only_while_it_works(site, phone):
    cameras, lamps = [{"name": "row-3", "driver": "simulated", "lamp": "night"}], [{"name": "night", "driver": "timer"}]
    rig = site(script=["photo"], cameras=cameras, lamps=lamps)
    rig.page.daemon.measurer = lambda rgb: enlarged(discs.measure(rgb))
    phone.goto(f"{rig.url()}setup")
    press(phone, "Take a test shot")

    def after_marking(**marks):
        assert phone.request.post(f"{rig.url()}setup/marks", data={"name": "row-3"} | marks).ok
        phone.reload()

    after_marking(bunches=HALVES)
    for step in ("Lamp", "Aim"):
        expect(phone.get_by_role("link", name=f"Done: {step}")).to_be_visible()
    after_marking(bunches=[*HALVES, {"name": "twin", "region": [0, 0, 100, 110]}])
    expect(phone.get_by_role("alert")).to_contain_text("twin cannot be measured yet. All its berries belong to")
    expect(phone.get_by_role("link", name="Needs attention: Aim")).to_be_visible()
    (relay := Relay("The lamp night", DeadRelay())).rest()
    rig.page.daemon.stations = [replace(rig.page.daemon.stations[0], relay=relay)]
    after_marking(bunches=HALVES, reference={"ball_mm": 20})
    expect(phone.get_by_role("alert")).to_contain_text("The ball or marker is not seen")
    for step in ("Lamp", "Aim"):
        expect(phone.get_by_role("link", name=f"Needs attention: {step}")).to_be_visible()


def enlarged(measurement):
    """The discs are a little too small to pass for usable berries."""
    small = measurement.berries
    return replace(measurement, berries=replace(small, major_px=1.4 * small.major_px, minor_px=1.4 * small.minor_px))


def test_a_stalled_upload_ends_and_can_be_sent_again(site, phone):
    phone.clock.install()
    phone.goto(f"{site().url()}data/logger")
    rows = b"time,soil_kpa\n2026-05-02 10:00,20\n2026-05-02 11:00,21\n"
    phone.get_by_label("CSV").set_input_files({"name": "log.csv", "mimeType": "text/csv", "buffer": rows})
    phone.route("**/data/logger", lambda route: None)
    with phone.expect_request("**/data/logger"):
        phone.get_by_role("button", name="Read the file").click()
    phone.clock.fast_forward("02:01")
    expect(phone.get_by_text("The rig did not answer")).to_be_visible()
    phone.unroute_all(behavior="ignoreErrors")
    press(phone, "Read the file")
    expect(phone.get_by_text("Is this right?")).to_be_visible()


def test_without_a_rig_the_page_leads_to_buds_and_a_password_and_a_target_can_be_set(site, phone):
    rig = site(cameras=[])
    phone.goto(rig.url())
    phone.get_by_role("link", name="Count buds with a phone").click()
    expect(phone).to_have_url(f"{rig.url()}buds/")
    phone.goto(f"{rig.url()}setup/passwords")
    for label in ("New password", "The same again"):
        phone.get_by_label(label).fill("long enough")
    press(phone, "Save the password")
    expect(phone.get_by_role("button", name="Log out")).to_be_visible()
    with rig.page.config_path.open("a") as file:
        file.write("\nzones: [{name: south, bunches: [row-3]}]\n")
    phone.goto(f"{rig.url()}setup/zones")
    phone.get_by_text("south: row-3").click()
    phone.get_by_label("Target width").fill("18,5")
    phone.get_by_label("By the day").fill("15")
    phone.get_by_label("Of the month").select_option("August")
    press(phone, "Save the zone")
    assert rig.page.config.zones[0].target.by == (8, 15)


def test_a_repeated_note_has_no_undo_and_an_old_tab_erases_no_amount(site, phone):
    rig = site()
    phone.goto(f"{rig.url()}diary")
    for undo_buttons in (1, 0):
        phone.get_by_label("Minutes, for").fill("20")
        press(phone, "Add to the diary")
        expect(phone.get_by_role("button", name="Undo")).to_have_count(undo_buttons)
    diary.correct_watering(rig.page.store, 1, 20, 40)
    phone.get_by_text("Change the amount").click()
    phone.locator("#notes").get_by_label("Minutes").fill("25")
    phone.get_by_role("button", name="Save the amount").click()
    expect(phone.get_by_text("changed on another device")).to_be_visible()
    assert [(note["minutes"], note["litres"]) for note in table(rig.page.store, "diary")] == [(20, 40)]


def test_the_banner_does_not_say_no_extra_water_above_a_doubled_total(site, phone):
    timer = {"at": ["07:00", "13:00"], "daily_minutes": 30}
    phone.goto(site("watered", zones=[{"name": "south", "bunches": ["row-3"], "timer": timer}]).url())
    expect(phone.locator("#answer")).to_contain_text("twice as much as yesterday")
    expect(phone.locator("#answer h1")).to_have_text("Give more water than yesterday")


def test_today_says_so_when_every_berry_of_a_bunch_is_excluded(site, phone):
    rig = site("watered")
    for berry in range(1, len(discs.DISCS) + 1):
        diary.exclude_outline(rig.page.store, "row-3", berry, None)
    rig.page.update()
    phone.goto(rig.url())
    expect(phone.locator("#answer")).to_contain_text("Every berry that could be measured is excluded")


def test_the_soil_has_one_present_reading(site, phone):
    rig = site("thirsty")
    store_sensors(rig.page.store, "row-3", soil_kpa=daily([8] * 7 + [12, 17, 24, 31]))
    rig.page.update()
    phone.goto(rig.url())
    expect(phone.locator("#answer")).to_contain_text(re.compile(r"it was at [\d.]+ kPa at dawn"))
    assert len(re.findall(r"is at [\d.]+ kPa", phone.inner_text("main"))) == 1


def test_a_folder_with_a_backlog_shows_its_progress_and_then_its_own_remedy(site, phone, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    for day in (1, 2, 3):
        (folder / f"2026-05-0{day} 10-00.png").write_bytes(discs.png(day))
    rig = site(script=["photo"], cameras=[{"name": "far", "driver": "folder", "path": str(folder), "quiet_s": 0}])
    (station,) = rig.cycle.stations
    station.begin_collecting()
    station.collect()
    file_tickets(rig.page.store)
    phone.clock.install()
    phone.goto(rig.url())
    expect(phone.get_by_text("Measuring the photos of far: 3 to go")).to_be_visible()
    rig.cycle.catch_up()
    phone.clock.fast_forward("00:06")
    expect(phone.get_by_text("Check the program that fills its folder")).to_be_visible()
    expect(phone.locator("#answer")).not_to_contain_text(re.compile("to go|giving no photos|test shot"))

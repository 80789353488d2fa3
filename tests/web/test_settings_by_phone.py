"""No setting needs a text editor, and each has a way back. In Chromium at phone size."""

from playwright.sync_api import expect

from tests.fakes.phone import press

OWN, STAFF = "the-owner's", "the-staff's"
HALVES = [{"name": "west", "region": [0, 0, 100, 120]}, {"name": "east", "region": [100, 0, 200, 120]}]


def save_password(tab, form, password, button):
    for label in ("New ", "The same again"):
        tab.locator(form).get_by_label(label).fill(password)
    press(tab, button)


def log_in(tab, password):
    tab.get_by_label("password").fill(password)
    press(tab, "Log in")


def test_a_zones_group_control_and_watering_are_set(site, phone):
    rig = site(script=["photo"], cameras=[{"name": "row-3", "driver": "simulated", "bunches": HALVES}])
    phone.goto(f"{rig.url()}setup/zones")
    phone.get_by_label("Name of the zone").fill("south")
    phone.get_by_role("checkbox", name="west").check()
    phone.get_by_label("Compare it with").select_option("east")
    phone.get_by_label("Its group").fill("dry")
    press(phone, "Add the zone")
    phone.get_by_text("south: west").click()
    phone.get_by_role("link", name="Timer and plan").click()
    phone.get_by_label("When it is thirsty, with my own").check()
    phone.get_by_label("Usual minutes").fill("20")
    press(phone, "Save")
    (zone,) = rig.page.config.zones
    assert (zone.group, zone.reference, zone.watering.minutes) == ("dry", "east", 20)


def test_a_cameras_address_is_changed_and_that_is_undone_after_new_passwords(site, phone):
    rig = site(script=["photo"], cameras=[{"name": "far", "driver": "rtsp", "url": "rtsp://127.0.0.1:1/old"}])
    phone.goto(f"{rig.url()}setup/cameras")
    for stream in ("new", "newer"):
        phone.get_by_text("Change its address").click()
        phone.get_by_label("The new address").fill(f"rtsp://127.0.0.1:1/{stream}")
        press(phone, "Save the address")
    phone.goto(f"{rig.url()}setup/passwords")
    phone.get_by_label("Let phones").check()
    save_password(phone, "#own", "a first try", "Save the password")
    save_password(phone, "#staff", STAFF, "Save the staff password")
    phone.get_by_label("Present password").fill("a first try")
    save_password(phone, "#own", OWN, "Save the password")
    phone.get_by_role("link", name="Recent changes").click()
    for stream in ("new", "old"):
        press(phone, "Undo", phone.get_by_role("listitem"))
        assert rig.page.config.cameras[0].url.reveal().endswith(stream)
    press(phone, "Log out")
    log_in(phone, OWN)
    expect(phone.get_by_role("link", name="Set-up")).to_be_visible()
    assert rig.page.config.web.staff_password.reveal() == STAFF and "0.0.0.0" in rig.page.config_path.read_text()


def test_staff_note_a_watering_and_are_offered_nothing_that_they_may_not_do(site, phone):
    rig = site("thirsty", web={"port": 0, "password": OWN, "staff_password": STAFF})
    phone.goto(rig.url())
    log_in(phone, STAFF)
    expect(phone.locator("#answer h1")).to_have_text("Water row-3")
    for offer in ("Set-up", "Snooze", "Timer and plan"):
        expect(phone.get_by_text(offer)).to_have_count(0)
    press(phone, "I watered")
    phone.get_by_role("link", name="Diary", exact=True).click()
    expect(phone.locator("#notes")).to_contain_text("watered")
    expect(phone.locator("#notes").locator("button")).to_have_count(0)
    phone.goto(f"{rig.url()}setup")
    expect(phone.get_by_text("The staff password does not allow that")).to_be_visible()


def test_addresses_are_told_apart_the_topic_stays_and_a_mistake_in_the_file_is_named(site, phone):
    rig = site(script=["photo"], alerts={"notify": ["json://127.0.0.1:1/one", "json://127.0.0.1:1/two"]})
    rig.page.daemon.wake = lambda: None  # so that nothing is sent to them
    phone.goto(f"{rig.url()}setup/alerts")
    topic = phone.locator("[name=topic]").input_value()
    press(phone, "Remove", phone.get_by_role("listitem").filter(has_text="…one"))
    expect(phone.get_by_text("Alerts no longer go to Webhook at 127.0.0.1:1, ending in …one")).to_be_visible()
    expect(phone.get_by_role("listitem")).to_contain_text(["…two"])
    expect(phone.locator("[name=topic]")).to_have_value(topic)
    rig.page.config_path.write_text(rig.page.config_path.read_text().replace("UTC", "Asia/Tokio"))
    phone.reload()
    expect(phone.get_by_role("alert")).to_contain_text("goes on with its earlier settings")

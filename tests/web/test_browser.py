"""The page in Chromium. A test that takes `tab` runs at desktop and at phone size."""

import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from monitor.config.loading import load_config, template
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.store.tables import BerryRow
from monitor.web.server import listening
from tests.fakes import discs
from tests.fakes.pages import started, targets
from tests.fakes.receiver import Receiver
from tests.fakes.rigs import HOUR, exported, wait_until


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


def touch(tab, x, y):
    (tab.touchscreen.tap if tab.viewport_size["width"] < 500 else tab.mouse.click)(x, y)


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def on_photo(tab, x_px, y_px):
    """Where a pixel of the discs' photo lies on the screen, going by the picture and not by what is drawn over it."""
    image = tab.locator(".photo img")
    image.scroll_into_view_if_needed()
    box = image.bounding_box()
    scale = box["width"] / discs.WIDTH_PX
    return box["x"] + (x_px + 0.5) * scale, box["y"] + (y_px + 0.5) * scale


def on_chart(tab, words):
    (plot := tab.locator(".plot")).scroll_into_view_if_needed()
    tab.wait_for_load_state()
    box, (share, y_px, *_) = plot.bounding_box(), next(one for one in targets(plot.inner_html()) if words in one[2])
    return box["x"] + share * box["width"], box["y"] + y_px


def test_from_the_answer_to_a_point_to_its_photo_to_a_berry(site, cli, tab):
    rig = site("thirsty", ["photo"])
    tab.goto(f"{rig.url()}?days=3")
    expect(tab.get_by_role("heading", name="Water row-3")).to_be_in_viewport()
    expect(tab.get_by_text("Berries measured 20 minutes ago")).to_be_in_viewport()
    assert fits(tab)
    assert tab.get_by_text("Drag to zoom").is_visible() == (tab.viewport_size["width"] > 500)
    touch(tab, *on_chart(tab, "10 Jun, 14:00: size"))
    expect(tab.get_by_role("heading", name="10 Jun 2026, 14:00")).to_be_visible()
    assert fits(tab)
    x_px, y_px, _ = discs.DISCS[-1]
    berry = next(row["berry"] for row in exported(cli, "berries") if abs(float(row["x_px"]) - x_px) < 1)
    tab.wait_for_load_state()
    touch(tab, *on_photo(tab, x_px, y_px))
    expect(tab.get_by_role("heading", name=f"Berry {berry} of row-3")).to_be_visible()
    expect(tab.locator(".plot .line")).to_have_count(2)
    assert centre(tab.locator(".chosen ellipse")) == pytest.approx(on_photo(tab, x_px, y_px), abs=0.6)
    assert fits(tab)


def test_logging_in_watering_snoozing_noting_and_downloading(site, tab):
    rig = site("thirsty", ["photo"], web={"port": 0, "password": "long enough"})
    tab.goto(rig.url())
    tab.get_by_label("password").fill("long enough")
    tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Snooze 3 days").click()
    tab.get_by_role("button", name="End the snooze").click()
    expect(tab.get_by_text("Reminders are on again")).to_be_visible()
    tab.get_by_role("button", name="I watered").click()
    expect(tab.get_by_text("Watered just now.")).to_be_visible()
    tab.get_by_role("link", name="Diary", exact=True).click()
    tab.get_by_label("What happened").select_option("Sprayed")
    tab.get_by_label("When").fill("2026-06-10T07:15")
    tab.get_by_label("Your own words").fill("sulphur" * 30)
    tab.get_by_role("button", name="Add to the diary").click()
    expect(tab.get_by_text("10 Jun 2026, 07:15")).to_be_visible()
    assert fits(tab)
    tab.get_by_role("link", name="Data").click()
    tab.wait_for_load_state()
    tab.get_by_label("To", exact=True).fill("2026-06-10")
    tab.get_by_text("All other tables").click()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="diary.csv").click()
    (_, note) = download.value.path().read_text().splitlines()
    assert note.startswith("2026-06-10T07:15:00+00:00,,sprayed,sulphur")


def test_a_note_outlasts_a_refusal_a_lost_answer_and_an_ended_login(site, cli, phone):
    rig = site(web={"port": 0, "password": "long enough"})
    phone.goto(f"{rig.url()}diary")
    phone.get_by_label("password").fill("long enough")
    phone.keyboard.press("Enter")
    add = phone.get_by_role("button", name="Add to the diary")
    phone.get_by_label("Your own words").fill("hail")
    phone.get_by_label("When").fill("2031-01-01T08:00")
    phone.wait_for_load_state()
    add.click()
    expect(phone.get_by_text("is in the future")).to_be_in_viewport()
    phone.get_by_label("When").fill("")
    phone.route("**/diary", lambda route: (route.fetch(), route.abort()), times=1)
    add.click()
    expect(phone.get_by_text("The rig did not answer")).to_be_in_viewport()
    phone.context.clear_cookies()
    add.dblclick()
    phone.get_by_label("password").fill("long enough")
    phone.keyboard.press("Enter")
    expect(phone.get_by_text("Noted in the diary")).to_be_in_viewport()
    assert [note["text"] for note in exported(cli, "diary")] == ["hail"]
    phone.wait_for_load_state()
    phone.get_by_role("button", name="Remove").click()
    expect(phone.get_by_text("The diary is empty")).to_be_visible()
    phone.get_by_role("button", name="Undo").click()
    expect(phone.locator("#notes")).to_contain_text("hail")


def test_a_berrys_number_opens_that_berry_although_a_neighbour_overlaps_it(site, phone):
    rig = site("watered")
    with rig.page.store.writing() as session:
        for position, x_px in enumerate((60, 68, 76)):
            place = {"x_px": x_px, "y_px": 60, "major_px": 26, "minor_px": 26}
            session.execute(update(BerryRow).filter_by(photo_id=1, position=position).values(place))
    for position, x_px in enumerate((60, 68, 76)):
        phone.goto(f"{rig.url()}photos/1")
        touch(phone, *on_photo(phone, x_px + 2, 60))
        expect(phone).to_have_url(re.compile(f"/berries/{position}$"))


def test_eight_zones_fit_a_phone_with_the_most_urgent_first(site, phone):
    cameras = [{"name": f"row-{number}", "driver": "simulated"} for number in range(1, 9)]
    phone.set_viewport_size({"width": 390, "height": 844})
    phone.goto(site("thirsty", cameras=cameras).url())
    expect(phone.locator(".zone h2").first).to_have_text("row-3")
    expect(phone.locator(".zone .spark .line")).to_be_in_viewport()
    expect(phone.locator(".zone h2").nth(7)).to_be_in_viewport()
    assert fits(phone)


def test_a_bunch_is_marked_by_keyboard_alone(site, desktop):
    rig = site("watered", ["photo"])
    desktop.goto(f"{rig.url()}setup")
    desktop.get_by_role("button", name="Mark a bunch").press("Enter")
    for key in (*["Tab"] * 4, "0", "Enter"):
        desktop.keyboard.press(key)
    expect(desktop.get_by_text("The marks are saved")).to_be_in_viewport()
    assert rig.page.config.cameras[0].bunches[0].region == (0, 30, 150, 90)


def test_from_an_empty_rig_to_a_first_curve_and_a_test_message(phone, tmp_path):
    (tmp_path / "config.yaml").write_bytes(template() + b"web: {port: 0}\nstorage: {reserve_gb: 0}\n")

    def press(name, role="button"):
        assert fits(phone)
        with phone.expect_navigation():
            phone.get_by_role(role, name=name).click()

    with started(tmp_path, "run") as (_, address), Receiver() as receiver:
        phone.goto(address)
        phone.get_by_label("Name of the site").fill("house-1")
        phone.get_by_label("Time zone").select_option("Europe/Paris")
        phone.get_by_label("Position").fill("44,84; -0,58")
        press("Save and go on")
        expect(phone.get_by_text("Times are in Europe/Paris")).to_be_visible()
        phone.get_by_label("A folder that").check()
        phone.get_by_label("Name of the camera").fill("row-3")
        press("Add the camera")
        press("Next: Lamp", "link")
        press("Next: Aim", "link")
        (tmp_path / "data" / "incoming" / "row-3" / "photo.png").write_bytes(discs.png())
        expect(phone.get_by_text("8 trusted of 8")).to_be_visible()
        phone.goto(f"{address}setup/lamps")
        phone.get_by_label("By its own timer").check()
        press("Save the lamp")  # the rebuilt camera looks into its folder at once
        phone.goto(f"{address}setup/zones")
        phone.get_by_label("Name of the zone").fill("south")
        phone.get_by_label("row-3").check()
        press("Add the zone")
        press("Next: Alerts", "link")
        phone.get_by_label("Another service").check()
        phone.get_by_label("Its Apprise address").fill(f"json://127.0.0.1:{receiver.server_port}/hunter2")
        press("Save the address")
        press("Send a test message")
        assert "house-1: test message" in str(receiver.taken) and "hunter2" not in phone.content()
        press("Finish", "link")
        wait_until(lambda: phone.reload() and phone.locator(".plot .line.solid").count())
    text, config = (tmp_path / "config.yaml").read_text(), load_config(tmp_path / "config.yaml")
    assert "hunter2" not in text and set(template().decode().splitlines()) <= set(text.splitlines())
    assert (config.site.position, config.zones[0].name) == ((44.84, -0.58), "south")


def test_marking_a_bunch_and_the_ball_on_a_test_shot(site, tab):
    rig = site(script=["photo"])
    tab.goto(f"{rig.url()}setup")
    tab.get_by_role("button", name="Take a test shot").click()
    expect(tab.get_by_text("8 trusted of 8")).to_be_visible()
    tab.wait_for_load_state()
    tab.get_by_role("button", name="Mark a bunch").click()
    corners = [on_photo(tab, 95, 110), on_photo(tab, 50, 50), on_photo(tab, 4, 6)]
    if tab.viewport_size["width"] < 500:
        finger = tab.context.new_cdp_session(tab)
        for kind, points in zip(
            ("Start", "Move", "Move", "End"), [*([{"x": x, "y": y}] for x, y in corners), []], strict=True
        ):
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    else:
        tab.mouse.move(*corners[0])
        tab.mouse.down()
        tab.mouse.move(*corners[-1])
        tab.mouse.up()
    tab.get_by_label("Bunch's name").fill("<left>")
    tab.get_by_role("button", name="Mark the ball").click()
    touch(tab, *on_photo(tab, 150, 60))
    tab.get_by_label("diameter").fill("20,5")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Take a test shot").click()
    expect(tab.locator("#checks")).to_contain_text("4 trusted of 4")  # the marks are still there, and are judged
    assert fits(tab)
    tab.get_by_role("button", name="Save the marks").click()
    expect(tab.get_by_text("The marks are saved")).to_be_in_viewport()
    expect(tab.locator(".marks text")).to_have_text("<left>")
    expect(tab.locator("#checks")).to_contain_text("hidden")  # these discs hold no ball
    saved = load_config(rig.page.config_path)
    (bunch,), ball = saved.cameras[0].bunches, saved.cameras[0].reference
    assert (*bunch.region, *ball.ball_at, ball.ball_mm) == pytest.approx((4, 6, 95, 110, 150, 60, 20.5), abs=1)
    assert ball.ball_mm == 20.5
    assert rig.page.config == saved

    expect(tab.get_by_text("Is this a new ball?")).to_be_hidden()
    tab.get_by_label("diameter").fill("30")
    tab.get_by_label("Yes, a new ball").check()
    put_up = (rig.page.clock.now() - 2 * HOUR).astimezone(rig.page.timezone).replace(second=0, microsecond=0)
    tab.get_by_label("When was it put up?").fill(f"{put_up:%Y-%m-%dT%H:%M}")
    assert fits(tab)
    tab.get_by_role("button", name="Save the marks").click()
    expect(tab.get_by_text("Earlier sizes stay as they were")).to_be_in_viewport()
    ball = load_config(rig.page.config_path).cameras[0].reference
    assert (ball.ball_mm, ball.since) == (30, put_up)


def test_a_diary_mark_beside_the_curve_is_read_and_opens_no_photo(site, tab):
    rig = site("watered")
    diary.add_note(rig.page.store, rig.page.clock.now() - 3 * HOUR, None, NoteKind.SPRAYED, "sulphur")
    tab.goto(address := rig.url())
    x, y = on_chart(tab, "sulphur")
    touch(tab, x, y + 7)
    expect(tab.locator(".tip")).to_contain_text("sprayed sulphur")
    assert tab.url == address


def test_the_curve_zooms_by_mouse_and_opens_a_photo_by_keyboard(site, desktop):
    desktop.goto(site("watered").url())
    desktop.mouse.move(*on_chart(desktop, "3 Jun, 12:00"))
    desktop.mouse.down()
    desktop.mouse.move(*on_chart(desktop, "4 Jun, 12:00"), steps=2)
    desktop.mouse.up()
    expect(desktop.get_by_text("3 Jun 2026 to 4 Jun 2026")).to_be_visible()
    desktop.wait_for_load_state()
    for key in ("Home", "ArrowRight", "Enter"):
        desktop.locator(".plot").press(key)
    expect(desktop.get_by_role("heading", name="3 Jun 2026, 02:00")).to_be_visible()


def test_an_open_page_never_stays_green_by_default(site, desktop):
    rig, green = site("watered", ["photo"]), desktop.get_by_role("heading", name="No water needed")
    lost = desktop.get_by_role("heading", name="No contact with the rig")
    desktop.clock.install()
    with ExitStack() as serving:
        desktop.goto(serving.enter_context(listening(rig.page)))
        expect(green).to_be_visible()

        desktop.context.set_offline(True)
        expect(lost).to_be_visible()
        expect(green).to_be_hidden()
        expect(desktop.get_by_role("button", name="I watered")).to_be_hidden()
        desktop.context.set_offline(False)
        expect(green).to_be_visible()

        unanswered = []  # a phone wakes after hours, and its first request hangs
        desktop.route("**/*", lambda route: unanswered.append(route))
        rig.page.clock.time += 7 * HOUR
        with desktop.expect_request("**/*"):
            desktop.clock.fast_forward("07:00:00")
        expect(lost).to_be_visible()
        unanswered[0].continue_()
        expect(desktop.get_by_role("heading", name="No current advice")).to_be_visible()
        expect(lost).to_be_hidden()
        desktop.unroute_all()
    desktop.clock.fast_forward(31_000)
    expect(lost).to_be_visible()


def test_the_report_draws_by_itself_and_its_video_plays(site, cli, tmp_path, desktop):
    site("thirsty")
    video, report = map(Path, cli("report", tmp_path / "out", "--from", "2026-06-10").out.split())
    desktop.goto(report.as_uri())
    expect(desktop.locator(".plot .line.solid").first).to_be_visible()
    assert desktop.locator("script").count() == 0
    expect(desktop.get_by_text("It has stopped growing").first).to_be_visible()
    assert desktop.evaluate("[...document.images].map(image => image.naturalWidth)") == [480, *[discs.WIDTH_PX] * 2]
    desktop.set_viewport_size({"width": 320, "height": 640})
    assert fits(desktop)
    desktop.goto(video.as_uri())
    desktop.wait_for_function("document.querySelector('video')?.getVideoPlaybackQuality().totalVideoFrames > 0")
    assert desktop.evaluate("document.querySelector('video').duration") == pytest.approx(17 / 2, abs=0.5)


def test_two_taps_on_a_known_distance_give_the_scale(site, phone):
    rig = site("watered", ["photo"])
    phone.goto(f"{rig.url()}setup")
    phone.get_by_role("button", name="Tap a known distance").click()
    for x_px in (20, 180):
        touch(phone, *on_photo(phone, x_px, 60))
    phone.get_by_label("The distance in mm").fill("40,0")
    phone.get_by_role("button", name="Save the marks").click()
    expect(phone.get_by_text("The marks are saved")).to_be_visible()
    assert load_config(rig.page.config_path).cameras[0].reference.mm_per_px == pytest.approx(0.25, rel=0.01)
    phone.goto(rig.url())
    expect(phone.locator("#curve")).to_contain_text("Width, mm")

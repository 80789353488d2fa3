"""Slips that a grower makes with a phone in the row. None may lose a count, or pass a wrong one off as right."""

import re
from datetime import timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from monitor.buds.corpus import read_corpus
from monitor.record.buds.labels import BudLabels
from tests.fakes import discs
from tests.fakes.bud_counter import ScriptedCounter
from tests.fakes.bud_pages import choose, jpeg, mark, plain, post, send, take, tap
from tests.fakes.phone import faults_of, press
from tests.fakes.rigs import exported


@pytest.fixture
def counter(monkeypatch, tmp_path):
    return ScriptedCounter(monkeypatch, tmp_path / "data")


@pytest.fixture
def row(site, counter, phone):
    """Three spurs of the vine v7 have been sent, with 3, 4 and 5 buds. The phone shows the first."""
    one = site(cameras=[])
    counter.install(3, 4, 5, 6)
    for spur in (1, 2, 3):
        one.page.clock.time += timedelta(minutes=1)
        post(one, "/buds/uploads", plain(spur), vine="v7", view=f"spur {spur}")
    one.page.clock.time += timedelta(minutes=1)
    phone.on("dialog", lambda dialog: dialog.accept())
    phone.goto(f"{one.url()}buds/photos/1")
    return one


def test_the_next_photo_after_going_back_is_a_new_spur(row, phone):
    tap(phone, 800, 600)
    take(phone, plain(4))
    expect(phone.locator("h1")).to_have_text("spur 4: 6 buds")
    expect(phone.locator("#result h2")).to_contain_text("19 buds in 4 views")


def test_the_next_photo_is_a_new_spur_when_another_phone_has_taken_its_name(row, phone):
    send(row, "v7", "spur 4", 4)
    take(phone, plain(5))
    expect(phone.locator("h1")).to_have_text("spur 5: 6 buds")


def test_the_next_photo_after_marking_a_refused_one_is_a_new_spur(row, counter, phone):
    counter.answers = ["coarse", 2]
    take(phone, plain(4))
    expect(phone.locator("#shoot")).to_have_text("Take it again")
    tap(phone, 800, 600)
    expect(phone.locator("#shoot")).to_have_text("Next photo")
    take(phone, plain(5))
    expect(phone.locator("#result h2")).to_contain_text("15 buds in 5 views")


def test_a_photo_of_another_vine_is_refused_and_the_names_stay(row, phone):
    phone.get_by_role("button", name="Next vine").click()
    choose(phone, plain(2))
    expect(phone.locator("#next-photo [role=alert]")).to_contain_text("as spur 2 of v7")
    take(phone, plain(4))
    expect(phone.locator("#result h2")).to_have_text("v8: 6 buds in 1 view")


def test_a_second_walk_retakes_the_spurs_only_while_the_grower_says_so(row, counter, phone):
    counter.answers = [2]
    phone.goto(f"{row.url()}buds/vine?name=v7")
    phone.get_by_label("Retake").check()
    for spur in (1, 2):
        expect(phone.locator("#shoot")).to_have_text(f"Retake spur {spur}")
        take(phone, plain(4 + spur))
        press(phone, "Confirm 2 buds")
    expect(phone.locator("#result h2")).to_contain_text("9 buds in 3 views")
    phone.get_by_label("Retake").uncheck()
    take(phone, plain(7))
    expect(phone.locator("h1")).to_have_text("spur 4: 2 buds")


@pytest.mark.parametrize("way", ["Move the photo", "Next vine", "Today"])
def test_marks_are_saved_whichever_way_the_grower_goes_on(row, phone, cli, way):
    tap(phone, 800, 600)
    phone.get_by_text("Move or remove this photo").click()
    phone.locator("#amend [name=view]").fill("spur 9")
    with phone.expect_response("**/photos/1") if way == "Next vine" else phone.expect_navigation():
        phone.get_by_text(way, exact=True).click()
    marked = [(one["view"], one["buds"]) for one in exported(cli, "views") if one["marked"] == "True"]
    assert marked == [("v7/spur 9" if way == "Move the photo" else "v7/spur 1", "4")]


def test_the_count_follows_a_tap_and_the_photo_stays_in_place(row, phone):
    post(row, "/buds/vine/keep", vine="v7", keep="10")
    phone.reload()
    place = phone.locator("#marking").bounding_box()
    tap(phone, 800, 600)
    expect(phone.locator("h1")).to_have_text("spur 1: 4 buds, not saved")
    expect(phone.locator("#result h2")).to_have_text("v7: 13 buds once saved")
    expect(phone.get_by_text("2 still to prune")).to_be_hidden()
    assert phone.locator("#marking").bounding_box() == place


def test_nothing_lies_over_save_or_the_lowest_buds(row, phone):
    take(phone, jpeg(np.full((1600, 1200, 3), 90, np.uint8)))
    uncovered = """part => {
      const box = part.getBoundingClientRect();
      return part.contains(document.elementFromPoint(box.x + box.width / 2, box.bottom - 4));
    }"""
    assert [phone.locator(part).evaluate(uncovered) for part in ("#marking", "#save")] == [True, True]


def test_leaving_a_photo_out_of_training_keeps_its_count(row, phone, cli):
    mark(row, 1, 7), mark(row, 2, 2)
    labels = BudLabels(row.page.store.folder)
    first, second = labels.photos()
    phone.goto(f"{row.url()}buds/training/photos/{first.stem}")
    press(phone, "Do not use this photo")
    assert exported(cli, "vines")[-1]["buds"] == "14"
    mark(row, 1, 8)
    assert list(labels.marks()) == [photo.path for photo in read_corpus(labels.folder).photos] == [second]
    phone.goto(f"{row.url()}buds/training/photos/{first.stem}")
    press(phone, "Use this photo again")
    assert list(labels.marks()) == [first, second]


def test_a_survey_that_is_started_and_ended_by_mistake_keeps_the_advice(site, phone, cli):
    one = site("thirsty")
    phone.on("dialog", lambda dialog: dialog.accept())
    phone.goto(f"{one.url()}buds/")
    press(phone, "Start the bud survey")
    one.page.clock.time += timedelta(minutes=10)
    press(phone, "End the survey")
    phone.goto(one.url())
    expect(phone.locator("#answer h1")).to_have_text("Water row-3")
    assert exported(cli, "diary") == []


def test_last_winters_count_prunes_nothing_and_its_spurs_are_asked_for(row, phone):
    post(row, "/buds/vine/keep", vine="v7", keep="10")
    row.page.clock.time += timedelta(days=380)
    phone.goto(f"{row.url()}buds/")
    expect(phone.locator(".vine")).to_contain_text("in an earlier winter")
    expect(phone.locator(".vine")).not_to_contain_text("still to prune")
    take(phone, plain(4))
    expect(phone.locator("#result h2")).to_have_text("v7: at least 6 buds, in 1 of 3 views")
    expect(phone.locator("#result")).to_contain_text("Still to photograph: spur 2, spur 3")
    expect(phone.locator("#result")).not_to_contain_text(re.compile("Prune no more|takes the place"))


def test_a_stalled_upload_ends_and_can_be_sent_again(row, phone):
    phone.clock.install()
    phone.reload()
    stalled = []
    phone.route("**/uploads", lambda route: stalled.append(route), times=1)
    with phone.expect_request("**/uploads"):
        choose(phone, plain(4))
    phone.clock.fast_forward("03:00")
    expect(phone.locator("#next-photo [role=alert]")).to_contain_text("not answering")
    press(phone, "Send again")
    expect(phone.locator("h1")).to_have_text("spur 4: 6 buds")


def test_a_photo_that_cannot_be_read_gets_a_message(row, phone, tmp_path):
    alert = phone.locator("#next-photo [role=alert]")
    choose(phone, plain(4)[:700])
    expect(alert).to_contain_text("cannot be used")
    expect(phone.locator("#resend")).to_be_hidden()

    (lost := tmp_path / "in-the-cloud.jpg").write_bytes(plain(4))
    phone.locator("#next-photo [name=vine]").fill("")  # so that the file is gone before it is sent
    phone.locator("input[type=file]").set_input_files(lost)
    lost.unlink()
    phone.locator("#next-photo [name=vine]").fill("v7")
    phone.locator("#resend").click()
    expect(alert).to_contain_text("could not read in-the-cloud.jpg")

    stored = sorted(row.page.store.folder.glob("photos/*spur-2*/*/*"))[0]
    stored.write_bytes(stored.read_bytes()[:700])
    phone.goto(f"{row.url()}buds/photos/2")
    expect(phone.get_by_text("This photo cannot be shown")).to_be_visible()
    expect(phone.locator("#save")).to_be_hidden()


def test_a_grower_without_a_rig_is_led_to_buds(site, phone):
    phone.goto(site(cameras=[]).url())
    phone.get_by_role("link", name="Count buds with a phone").click()
    expect(phone.locator("#shoot")).to_have_text("Take a photo")


def test_a_refusal_is_given_in_a_growers_words(row, counter, phone):
    counter.answers = ["coarse"]
    post(row, "/buds/uploads", discs.png(), vine="v7", view="spur 4")
    phone.goto(f"{row.url()}buds/")
    expect(phone.locator(".vine")).to_contain_text("spur 4: not counted (taken from too far)")


def test_the_pages_of_a_photo_a_vine_and_a_training_photo_are_fit_for_a_phone(row, phone):
    mark(row, 1, 7)
    (marked,) = BudLabels(row.page.store.folder).photos()
    faults = {}
    for address in ("", "photos/1", "vine?name=v7", "training/", f"training/photos/{marked.stem}"):
        phone.goto(f"{row.url()}buds/{address}")
        faults[address] = faults_of(phone)
    assert {address: own for address, own in faults.items() if own} == {}


def test_a_tap_does_not_make_an_incomplete_count_look_whole(row, counter, phone):
    counter.answers = ["coarse"]
    send(row, "v7", "spur 4", 4)
    phone.reload()
    tap(phone, 800, 600)
    expect(phone.locator("#result h2")).to_have_text("v7: at least 13 buds once saved")


def test_undo_takes_saved_marks_back_after_a_stray_tap(row, phone):
    tap(phone, 800, 600)
    press(phone, "Save 4 buds")
    tap(phone, 1200, 900)
    press(phone, "Undo")
    expect(phone.locator("h1")).to_have_text("spur 1: 3 buds")


def test_an_old_tab_does_not_remove_marks_that_it_has_not_shown(row, phone, cli):
    mark(row, 1, 4)
    phone.reload()
    mark(row, 1, 7)
    phone.get_by_text("Move or remove this photo").click()
    phone.get_by_role("button", name="Remove my marks").click()
    expect(phone.get_by_text("changed on another device")).to_be_visible()
    assert exported(cli, "vines")[-1]["buds"] == "16"

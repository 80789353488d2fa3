import json
import multiprocessing
import re
from unittest.mock import Mock

import numpy as np
import pytest
from playwright.sync_api import expect

from models.synthetic.canes import render_canes
from monitor.buds.classifier.model import BudModel
from monitor.buds.corpus import read_corpus
from monitor.buds.matching import tally
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.model_file import ModelFile
from monitor.record.buds.trainer import Trainer
from tests.fakes import discs
from tests.fakes.bud_counter import ScriptedCounter
from tests.fakes.bud_pages import choose, jpeg, plain, post, take, tap
from tests.fakes.rigs import HOUR, exported, wait_until


@pytest.fixture
def counter(monkeypatch, tmp_path):
    return ScriptedCounter(monkeypatch, tmp_path / "data")


def test_a_grower_marks_trains_counts_and_corrects(site, desktop):
    one, tab = site(cameras=[]), desktop
    *photos, unseen = (render_canes(seed) for seed in range(1, 5))
    tab.goto(f"{one.url().rstrip('/')}/buds/")
    tab.get_by_role("link", name="Mark buds and train").click()
    choose(tab, *(jpeg(photo.rgb) for photo in photos))
    tab.get_by_role("button", name="Add and mark").click()
    for photo in photos:
        expect(tab.locator("#save")).to_have_text("Save: no buds here")
        for x_px, y_px, _ in photo.buds:
            tap(tab, x_px, y_px)
        with tab.expect_navigation():
            tab.locator("#save").click()
    tab.get_by_role("button", name="Train", exact=True).click()
    expect(tab.locator("#summary")).to_contain_text("Tested on 1 photo that it had not seen", timeout=600_000)
    expect(tab.locator("#verdict")).to_contain_text("few buds")

    tab.get_by_role("link", name="Counts").click()
    tab.locator("[name=vine]").fill("v7")
    take(tab, jpeg(unseen.rgb))
    expect(tab.locator("#result h2")).to_contain_text(re.compile(r"v7: \d+ buds? in 1 view"))
    found = np.array(json.loads(tab.locator("[name=marks]").input_value()))[:, :3]
    assert tally(found, unseen.buds).recall >= 0.5
    tap(tab, *found[0, :2])
    with tab.expect_navigation():
        tab.locator("#save").click()
    assert np.allclose(list(BudLabels(one.page.store.folder).marks().values())[-1], found[1:])
    expect(tab.locator("h1")).to_contain_text(re.compile(rf"spur 1: {len(found) - 1} buds?, marked by you"))


def test_a_grower_walks_the_row_with_a_phone(site, counter, phone, cli):
    one, tab = site(cameras=[]), phone
    tab.goto(f"{one.url()}buds/")
    tab.locator("[name=vine]").fill("row 3, vine 7")
    take(tab, plain(1))
    tap(tab, 400, 400)
    tap(tab, 800, 400, click_count=2)
    tab.get_by_role("button", name="Add a hidden bud").click()
    tap(tab, 810, 410)
    counter.install(2)
    take(tab, plain(2))  # which saves the marks
    expect(tab.locator("h1")).to_have_text("spur 2: 2 buds")
    expect(tab.locator("#result h2")).to_have_text("row 3, vine 7: 5 buds in 2 views, partly marked by you")
    for part in ("h1", "#marking", "#shoot"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

    tab.get_by_role("button", name="Next vine").click()
    counter.answers = ["blurred", 4]
    take(tab, plain(3))
    expect(tab.locator("#shoot")).to_have_text("Take it again")
    take(tab, plain(4))
    marked = [(row["view"], row["buds"], row["hidden"]) for row in exported(cli, "views") if row["marked"] == "True"]
    assert marked == [("row 3, vine 7/spur 1", "3", "1")]
    expect(tab.locator("#result h2")).to_have_text("row 3, vine 8: 4 buds in 1 view")
    tab.goto(f"{one.url()}buds/")
    assert [tab.locator(f"[name={name}]").input_value() for name in ("vine", "view")] == ["row 3, vine 8", "spur 2"]


def test_marks_and_a_photo_stay_on_the_page_until_the_rig_has_them(site, phone, cli):
    one, tab = site(cameras=[]), phone
    tab.goto(f"{one.url()}buds/")
    tab.locator("[name=vine]").fill("v7")
    tab.locator("#next-photo").evaluate("form => form.dataset.mostMb = 0.001")
    choose(tab, plain(1))
    expect(tab.locator("#next-photo [role=alert]")).to_contain_text("Choose a smaller photo size")
    tab.reload()
    tab.locator("[name=vine]").fill("v7")
    take(tab, plain(1))
    tap(tab, 400, 400)
    tab.context.set_offline(True)
    choose(tab, plain(2))
    expect(tab.locator("#next-photo [role=alert]")).to_contain_text("not answering")
    tab.context.set_offline(False)
    with tab.expect_navigation():
        tab.get_by_role("button", name="Send again").dblclick()
    assert sorted((row["view"], row["buds"]) for row in exported(cli, "views")) == [
        *(("v7/spur 1", "1"), ("v7/spur 2", ""))
    ]


def test_marks_that_another_tab_has_overtaken_do_not_hold_up_the_next_photo(site, phone, cli):
    one, tab, questions = site(cameras=[]), phone, []
    tab.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
    post(one, "/buds/uploads", plain(1), vine="v7", view="spur 1")
    tab.goto(f"{one.url()}buds/photos/1")
    tap(tab, 400, 400)
    post(one, "/buds/photos/1", marks="[[100, 100, 200], [900, 900, 200]]")
    take(tab, jpeg(np.full((600, 800, 3), 90, np.uint8)))
    assert len(questions) == 1 and "changed on another page" in questions[0]
    assert sorted((row["view"], row["buds"]) for row in exported(cli, "views")) == [
        *(("v7/spur 1", "2"), ("v7/spur 2", ""))
    ]
    expect(tab.locator("#size")).to_have_value("100")  # the last circles, in a photo of half the size


def test_a_damaged_model_is_not_taken_for_none(site):
    one = site(cameras=[])
    (model := one.page.config.winter.model_path(one.page.store.folder)).parent.mkdir()
    model.write_bytes(b"PK")
    assert "model cannot be used. Tap every bud" in post(one, "/buds/uploads", plain(1), vine="v7", view="spur 1")
    assert all("is damaged" in one.client.get(address).text for address in ("/buds/", "/buds/training/"))


def test_a_tap_before_the_circles_have_come_is_not_taken_for_the_count(site, counter, phone):
    one, tab = site(cameras=[]), phone
    post(one, "/buds/uploads", plain(1), vine="v7", view="spur 1")
    counter.install(3)
    tab.route("**/progress", lambda route: route.fulfill(json={"busy": "Counting the buds."}))
    tab.goto(f"{one.url()}buds/photos/1")
    tap(tab, 400, 400)
    expect(tab.locator("#marking circle")).to_have_count(0)
    tab.unroute("**/progress")
    expect(tab.locator("h1")).to_have_text("spur 1: 3 buds")


def test_a_first_model_is_offered_after_four_photos_and_proposes_the_marks_of_the_next(site, counter, phone):
    one, tab = site(cameras=[]), phone
    labels = BudLabels(one.page.store.folder)
    photos = [labels.add(plain(shot)) for shot in range(5)]
    for photo in photos[:4]:
        page = post(one, f"/buds/training/photos/{photo.stem}", marks="[[400, 400, 100]]")
    assert "marked enough photos for a first model" in page
    counter.install(3)
    tab.goto(f"{one.url()}buds/training/")
    tab.get_by_role("link", name="Confirm the next of 1").click()
    expect(tab.locator("#save")).to_have_text("Confirm 3 buds")
    assert photos[4] not in labels.marks()
    tap(tab, 900, 900)
    tap(tab, 1300, 300)
    tap(tab, 1300, 300)
    tab.locator("#size").fill("300")  # the mark that it would have sized is gone
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save 4 buds").click()
    assert labels.marks()[photos[4]][:, 2].round().tolist() == [18, 18, 18, 100]


def test_going_back_to_the_last_model_twice_does_not_undo_it(site, counter, monkeypatch):
    one = site(cameras=[])
    monkeypatch.setattr(BudModel, "load", lambda path: Mock(fingerprint=path.read_text()))
    counter.install(3, name="second")
    assert "Go back" not in one.client.get("/buds/training/").text
    (file := ModelFile(one.page.config.winter.model_path(one.page.store.folder))).previous.write_text("first")
    assert 'value="second">Go back to the last model' in one.client.get("/buds/training/").text
    assert "earlier model is in use again" in post(one, "/buds/training/back", model="second")
    assert "has changed since" in post(one, "/buds/training/back", model="second")
    assert file.path.read_text() == "first"


def test_taps_on_a_sideways_phone_photo_land_on_the_upright_one(site, tab):
    one, refusals = site(), []
    tab.on("dialog", lambda dialog: (refusals.append(dialog.message), dialog.accept()))
    tab.goto(f"{one.url().rstrip('/')}/buds/training/")
    choose(tab, b"no photo", jpeg(np.full((2400, 1800, 3), 90, np.uint8), sideways=True))
    tab.get_by_role("button", name="Add and mark").click()
    for x_px, y_px in ((300, 2000), (900, 900), (900, 900), (1500, 400)):
        tap(tab, x_px, y_px, 1800)
    tab.locator("#size").fill("200")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Save 2 buds").click()
    (photo,) = read_corpus(BudLabels(one.page.store.folder).folder).photos
    assert np.allclose(photo.buds, [(300, 2000, 120), (1500, 400, 200)], atol=8)
    assert len(refusals) == 1 and "0.jpg cannot be used" in refusals[0]


def test_uploads_of_one_view_are_repeats_however_its_name_is_typed(site, counter, cli):
    one = site(script=("photo",))
    counter.install(3)
    for shot, (vine, view) in enumerate([("<b>7", "spur 1"), (" <B>7, ", "Spur1."), ("<b>7", "spur 2")]):
        page = post(one, "/buds/uploads", discs.png(shot=shot), vine=vine, view=view)
    assert "<b>7: 6 buds in 2 views" in page
    assert "in the survey already" in post(one, "/buds/uploads", discs.png(shot=0), vine="<b>7", view="spur 3")
    assert "count twice" in post(one, "/buds/uploads", discs.png(shot=9), vine="row-3", view="Row 3")
    assert "each a name" in post(one, "/buds/uploads", discs.png(shot=9), vine=" ", view="a")
    assert "cannot be used" in post(one, "/buds/uploads", b"text", vine="a", view="a")
    assert "3 buds in 1 view" in post(one, "/buds/uploads/3/remove")
    assert [row["buds"] for row in exported(cli, "vines")] == ["3"] and exported(cli, "bunches") == []
    assert len(list(one.page.store.folder.glob("photos/*/*/*"))) == 2


def test_the_survey_is_started_and_ended_by_hand_and_the_rigs_photos_can_be_marked(site):
    one = site(script=("photo",))
    assert "no irrigation advice" in post(one, "/buds/season", start="")
    one.cycle.shoot()
    one.cycle.catch_up()
    assert "/buds/photos/1" in one.client.get("/buds/training/").text
    assert "No bud is marked" in post(one, "/buds/training/")
    for marks in ("", "[[1, 2]]", "[[1e9, 5, 50]]", "[[NaN, 5, 50]]", json.dumps([[5, 5, 50]] * 301)):
        assert "were not saved" in post(one, "/buds/photos/1", marks=marks)
    labels = BudLabels(one.page.store.folder)
    assert labels.photos() == []
    assert "Saved, with 1 bud." in post(one, "/buds/photos/1", marks="[[50, 60, 40]]")
    assert "[[50.0, 60.0, 40.0, false]]" in one.client.get("/buds/photos/1").text
    assert "Only a photo that was uploaded" in post(one, "/buds/uploads/1/remove")
    for address in ("photos/2.jpg", "training/photos/0123456789abcdef", "training/photos/..%2Fmodel.jpg"):
        assert one.client.get(f"/buds/{address}").status_code == 404
    one.page.clock.time += HOUR
    assert "row-3 is measuring berries" in post(one, "/buds/season", end="")


@pytest.mark.parametrize(("killed", "words"), [(False, "You have marked 1 bud."), (True, "lack of memory")])
def test_a_training_that_fails_says_why_and_leaves_the_model(site, counter, killed, words):
    one, others = site(), set(multiprocessing.active_children())
    counter.install(3)
    labels = BudLabels(one.page.store.folder)
    labels.mark(labels.add(discs.png()), discs.draw().shape[1::-1], np.array([[50, 60, 40]]))

    def after_a_restart():
        return Trainer(labels, labels.folder.with_name("model.npz"), Mock()).step

    post(one, "/buds/training/")
    if killed:
        wait_until(lambda: set(multiprocessing.active_children()) - others)
        assert "running already" in post(one, "/buds/training/")
        assert "cut short by a restart" in after_a_restart().words
        (set(multiprocessing.active_children()) - others).pop().kill()
    wait_until(lambda: not one.client.get("/buds/progress").json["busy"])
    page = one.client.get("/buds/training/").text
    assert words in page and "earlier model is still in use" in page
    assert after_a_restart().words == ""


def test_the_page_does_not_train_over_a_model_named_in_the_configuration(site):
    assert "Training would replace" in post(site(winter={"model": "shared.npz"}), "/buds/training/")

import os
import re
import signal
import threading

import pytest

from monitor.config.editing import SPARE_CONFIG
from monitor.config.loading import load_config
from tests.fakes import discs
from tests.fakes.pages import banner, words
from tests.fakes.rigs import HOUR, ask, exported, stored_photos, wait_until

LIT = {
    "cameras": [{"name": "row-3", "driver": "simulated", "lamp": "lamp", "attempts": 1}],
    "lamps": [{"name": "lamp", "driver": "simulated", "settle_s": 0}],
}
LEFT = {"name": "left", "region": [0, 0, 100, 120]}
RIGHT = {"name": "right", "region": [100, 0, 200, 120]}


def take_test_shot(rig):
    return words(rig.client.post("/setup/shot", data={"camera": "row-3"}, follow_redirects=True))


def watch_lamp(rig, monkeypatch):
    switches = []
    monkeypatch.setattr(type(rig.cycle.stations[0].relay.light), "switch", lambda _, on: switches.append(on))
    return switches


def test_a_test_shot_is_lit_and_judged_but_never_stored(site, cli, monkeypatch):
    rig = site(script=["photo"], **LIT)
    switches = watch_lamp(rig, monkeypatch)
    shown = take_test_shot(rig)
    assert switches == [True, False]
    assert "8 trusted of 8" in shown and "27 px wide Move closer" in shown and "0 % of the skin" in shown
    rig.cycle.catch_up()
    assert stored_photos(rig.page.store) == [] and not list(rig.page.store.folder.rglob("*.png"))
    assert rig.cycle.shoot() == {} and len(rig.camera.pids) == 2  # the slot was still open


@pytest.mark.parametrize(
    ("fault", "message"),
    [("unplugged", "dropped off USB"), ("cut off", "cut off or damaged"), ("dark", "Check that the lamp lights")],
)
def test_a_failed_test_shot_says_why_and_leaves_no_gap(site, cli, monkeypatch, fault, message):
    rig = site(script=[fault], **LIT)
    switches = watch_lamp(rig, monkeypatch)
    assert message in take_test_shot(rig)
    rig.cycle.catch_up()
    assert switches == [True, False] and exported(cli, "gaps") == []


def test_a_slot_waits_for_a_hung_test_shot_and_a_second_one_is_refused(site, monkeypatch):
    rig = site(script=["hang", "photo"], **LIT)
    switches = watch_lamp(rig, monkeypatch)
    other_phone = rig.client.application.test_client()
    hung = threading.Thread(target=other_phone.post, args=["/setup/shot"], kwargs={"data": {"camera": "row-3"}})
    hung.start()
    wait_until(lambda: rig.camera.pids)
    assert "busy with another photo" in take_test_shot(rig)
    threading.Timer(0.3, os.kill, [rig.camera.pids[0], signal.SIGKILL]).start()
    assert rig.cycle.shoot() == {}
    hung.join()
    assert switches == [True, False, True, False]


def test_a_watched_folder_is_not_asked_for_a_test_shot(site, tmp_path):
    rig = site(script=["photo"], cameras=[{"name": "row-3", "driver": "folder", "path": str(tmp_path)}])
    assert "a camera that it triggers" in take_test_shot(rig) and rig.camera.pids == []


def test_a_damaged_newest_photo_does_not_hide_the_test_shot(site):
    rig = site("watered", ["photo"])
    assert "The newest photo" in words(rig.client.get("/setup"))
    (rig.page.store.folder / "photos" / stored_photos(rig.page.store)[-1].path).write_bytes(discs.png()[:200])
    assert "Take a test shot" in words(rig.client.get("/setup"))


def test_bad_marks_are_refused_and_change_nothing(site):
    rig = site(script=["photo"], zones=[{"name": "south", "bunches": ["row-3"]}])
    before = rig.page.config_path.read_bytes()
    for marks, cause in (
        ({"reference": {"ball_mm": 205}}, "205 mm is unlikely"),
        ({"bunches": [LEFT, LEFT]}, "a name of its own"),
        ({"bunches": [LEFT | {"name": "a\ndriver: x"}]}, "on one line"),
        ({"bunches": [LEFT | {"region": [5, 5, 5, 9]}]}, "a name and a box"),
        ({"bunches": [LEFT | {"name": f"b{n}"} for n in range(51)]}, "up to 50"),
        ({"reference": {"ball_mm": -1}}, "above zero"),
        ({"driver": "rtsp"}, "a name and a box"),
    ):
        response = rig.client.post("/setup/marks", json={"name": "row-3"} | marks)
        assert response.status_code == 400 and cause in response.json["error"]
    assert (
        rig.page.config_path.read_bytes() == before
        and ask(rig.page.store, lambda one: one.views("row-3").settings) == []
    )


@pytest.mark.parametrize("script", [None, ["photo"]], ids=["serve", "run"])
def test_a_box_drawn_on_a_thirsty_rig_has_its_history_and_advice_at_once(site, script):
    rig = site("thirsty", script)
    assert rig.client.post("/setup/marks", json={"name": "row-3", "bunches": [LEFT]}).json == {}
    assert banner(rig.client.get("/")) == ("irrigate", "Water left")
    assert load_config(rig.page.config_path).view_of("row-3").bunch_names == ["left"]


def save_ball(rig, ball_mm, **answers):
    marks = {"name": "row-3", "reference": ball_mm and {"ball_mm": ball_mm}}
    response = rig.client.post("/setup/marks", query_string=answers, json=marks)
    return response.json.get("error") or words(rig.client.get("/setup"))


def test_the_page_asks_whether_a_ball_is_new_and_says_what_follows(site):
    rig = site(script=["photo"])

    def saved():
        reference = load_config(rig.page.config_path).view_of("row-3").reference
        return reference.ball_mm, reference.since

    assert "looked for in new photos" in save_ball(rig, 20)
    assert save_ball(rig, 30) == "The ball was 20 mm. Is this a new ball, or a corrected size?"
    for since in ("soon", "2099-01-01T00:00", "0001-01-01T00:00"):
        assert "put up" in save_ball(rig, 30, reference="new", since=since) and saved() == (20, None)
    assert "is corrected" in save_ball(rig, 21, reference="corrected") and saved() == (21, None)
    assert "Earlier sizes stay as they were" in save_ball(rig, 30, reference="new")
    _, since = saved()
    assert 0 < (since - rig.page.clock.now()).total_seconds() <= 1
    assert ask(rig.page.store, lambda one: list(one.views("row-3").replacements.values())) == [since]
    rig.page.clock.time += HOUR
    assert "so already" in save_ball(rig, 30, reference="new", version="before the first tap")
    assert saved() == (30, since)
    save_ball(rig, None)
    assert "The ball was 30 mm" in save_ball(rig, 31)
    assert "is corrected" in save_ball(rig, 31, reference="corrected") and saved() == (31, since)


def save(rig, *bunches, version=None):
    marks = {"name": "row-3", "bunches": bunches}
    return rig.client.post("/setup/marks", query_string={"version": version} if version else {}, json=marks)


def test_an_older_page_undoes_nothing_and_a_second_tap_keeps_the_backup(site):
    rig = site("watered", ["photo"])
    original, version = (
        rig.page.config_path.read_bytes(),
        re.search('data-version="(.*?)"', rig.client.get("/setup").text)[1],
    )
    assert [save(rig, LEFT, version=version).json for _ in range(2)] == [{}, {}]
    assert (rig.page.store.folder / SPARE_CONFIG).read_bytes() == original
    refused = save(rig, RIGHT, version=version)
    assert refused.status_code == 409 and "another device" in refused.json["error"]
    assert load_config(rig.page.config_path).bunch_names == ["left"]
    assert save(rig, RIGHT, version=refused.json["version"]).json == {}


def test_zones_and_notes_follow_a_renamed_bunch(site, cli):
    rig = site(script=["photo"], zones=[{"name": "south", "bunches": ["row-3"]}])
    save(rig, LEFT, RIGHT)
    assert rig.page.config.zones[0].bunches == ("left", "right")
    rig.client.post("/diary", data={"kind": "thinned", "subject": "left"})
    assert save(rig, LEFT | {"name": "west"}, RIGHT | {"name": "east"}).json == {}
    assert load_config(rig.page.config_path).zones[0].bunches == ("west", "east")
    assert [note["subject"] for note in exported(cli, "diary")] == ["west"]


def test_the_last_bunch_of_a_zone_is_not_removed_in_silence(site):
    camera = {"name": "row-3", "driver": "simulated", "bunches": [LEFT, RIGHT]}
    rig = site(script=["photo"], cameras=[camera], zones=[{"name": "south", "bunches": ["left"]}])
    assert save(rig, RIGHT).json["error"].startswith("The zone south would be left without a bunch.")


def test_each_box_has_its_own_verdict_and_the_worst_comes_first(site):
    rig, leaf = site(script=["photo"]), {"name": "leaf", "region": [88, 0, 108, 120]}
    take_test_shot(rig)
    judged = rig.client.post("/setup/judge", json={"name": "row-3", "bunches": [leaf]}).json
    assert "Not usable yet" in judged["verdict"] and "No berries are seen" in judged["verdict"]
    assert "trusted" not in judged["checks"]
    save(rig, RIGHT, leaf)
    assert "4 trusted of 4" in (shown := words(rig.client.get("/setup"))) and "Berries found ! none" in shown
    assert "cannot be measured yet" in shown


def test_a_black_photo_is_told_about_its_light_alone(site):
    shown = take_test_shot(site(script=["dark"]))
    assert "Not usable yet The photo is too dark" in shown and "Focus" not in shown and "Aim at" not in shown


def test_a_photo_dropped_into_a_watched_folder_is_judged_at_once(site, tmp_path):
    (folder := tmp_path / "drop").mkdir()
    rig = site(script=["photo"], cameras=[{"name": "row-3", "driver": "folder", "path": str(folder)}])
    assert "no photo from this camera yet" in words(rig.client.get("/setup"))
    (folder / "b.png").write_bytes(discs.png())
    assert "8 trusted of 8" in words(rig.client.get("/setup"))
    (folder / "a.png").write_bytes(discs.png()[:300])  # still on its way
    assert "8 trusted of 8" in words(rig.client.get("/setup"))
    (folder / "a.png").write_bytes(discs.png(brightness=0.05))
    assert "too dark" in words(rig.client.get("/setup")) and stored_photos(rig.page.store) == []

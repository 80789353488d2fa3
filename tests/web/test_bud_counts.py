"""What the grower does on the bud pages, and that every outlet then gives the same count."""

import json
import shutil
import socket
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from monitor.record.buds.labels import BudLabels
from monitor.record.health.thinning import spare_days, thin
from monitor.store.record_tables import empty_record
from monitor.web.server import MAX_BODY_BYTES
from tests.fakes import discs
from tests.fakes.bud_counter import ScriptedCounter
from tests.fakes.bud_pages import mark, post, send, unmarking, version_of
from tests.fakes.pages import undo_address, words
from tests.fakes.rigs import HOUR, exported

TWO_CAMERAS = [{"name": name, "driver": "simulated", "vine": "v1"} for name in ("left", "right")]


@pytest.fixture
def counter(monkeypatch, tmp_path):
    return ScriptedCounter(monkeypatch, tmp_path / "data")


def totals(cli, *columns):
    """The last row of each vine."""
    return {row["vine"]: tuple(row[column] for column in columns or ["buds"]) for row in exported(cli, "vines")}


def test_marks_are_the_count_in_every_outlet_whatever_a_later_model_finds(site, counter, cli, influxdb, time_machine):
    one = site(cameras=[], influxdb=influxdb.settings())
    time_machine.move_to(one.page.clock.time + HOUR)  # `status` prunes nothing by an earlier winter's count
    counter.install(4)
    assert "spur 1: 4 buds" in send(one, "v7", "spur 1", 1)
    assert cli("publish").code == 0
    assert "spur 1: 5 buds, marked by you" in mark(one, 1, 4, hidden=1)
    post(one, "/buds/vine/keep", vine="v7", keep="3")
    counter.install(10, name="second")
    one.page.update(count_buds=True)

    assert counter.calls == 2 and cli("publish").code == 0
    for text in (cli("status").out, *(words(one.client.get(page)) for page in ("/", "/buds/", "/buds/vine?name=v7"))):
        assert "v7: 5 buds in 1 view, marked by you" in text and "2 still to prune, to keep 3." in text
    assert totals(cli, "buds", "marked_views", "keep", "to_prune") == {"v7": ("5", "1", "3", "2")}
    assert [(row["buds"], row["marked"], row["hidden"]) for row in exported(cli, "views")] == [("5", "True", "1")]
    assert [(row["hidden"], row["score"]) for row in exported(cli, "buds")] == [("False", "")] * 4 + [("True", "")]
    (total,), (view,) = (influxdb.rows(f"SELECT * FROM {name}") for name in ("bud_count", "bud_view"))
    assert [total[name] for name in ("buds", "marked_views", "keep", "to_prune")] == [5, 1, 3, 2]
    assert (view["buds"], view["marked"], view["hidden"], view.get("model")) == (5, 1, 1, None)
    buds = {row["slot"]: (row["hidden"], row.get("score")) for row in influxdb.rows("SELECT * FROM bud")}
    assert buds == dict.fromkeys("1234", (0, None)) | {"5": (1, None)}
    assert [len(buds) for buds in BudLabels(one.page.store.folder).marks().values()] == [4]

    post(one, "/buds/vine/merge", vine="v7", into="v8")
    assert "spur 1: 10 buds v8: 10 buds in 1 view" in post(one, "/buds/photos/1/unmark", **unmarking(one, 1))
    assert cli("publish").code == 0
    assert [(row["vine"], row["to_prune"]) for row in influxdb.rows("SELECT * FROM bud_count")] == [("v8", 7)]


def test_a_retake_is_the_count_and_a_refused_one_says_so_and_can_be_removed(site, counter, cli):
    one = site(cameras=[])
    counter.install(9, 9, 2, "blurred")
    pages = [send(one, "v7", "spur 1", shot) for shot in range(4)]
    assert "spur 1: 2 buds" in pages[2] and "takes the place of the photo of" in pages[2]
    assert "spur 1: no count The photo is too blurred" in pages[3] and "Take it again" in pages[3]
    assert totals(cli, "buds", "complete") == {"v7": ("2", "False")}
    assert all(f'href="/buds/photos/{n}"' in one.client.get("/buds/vine?name=v7").text for n in range(1, 5))
    post(one, "/buds/uploads/4/remove")
    assert "removed already" in post(one, "/buds/uploads/4/remove")
    assert totals(cli, "buds", "complete") == {"v7": ("2", "True")}


def test_a_warning_stays_with_the_vine_until_the_grower_has_checked_the_photo(site, counter, cli):
    one = site(cameras=[])
    counter.install(4)
    counter.warning = "Check this count: a toss-up."
    assert "spur 1: 4 buds Check this count: a toss-up." in send(one, "v7", "spur 1", 1)
    counter.warning = ""
    for text in (
        send(one, "v7", "spur 2", 2),
        words(one.client.get("/")),
        cli("status").out,
        *totals(cli, "note")["v7"],
    ):
        assert "the model is unsure, so check its circles" in text
    mark(one, 1, 4)
    assert totals(cli, "buds", "note") == {"v7": ("8", "")}


def test_a_heic_photo_is_marked_and_its_marks_are_found_again(site, cli):
    one = site(cameras=[])
    content = (Path(__file__).parents[1] / "measure" / "phone" / "portrait.heic").read_bytes()
    post(one, "/buds/uploads", content, vine="v7", view="spur 1")
    assert "spur 1: 1 bud, marked by you" in post(one, "/buds/photos/1", marks="[[20, 20, 18]]")
    assert [photo.suffix for photo in BudLabels(one.page.store.folder).marks()] == [".heic"]


def test_a_move_that_was_cut_short_does_not_count_twice_after_a_rebuild(site, cli):
    one = site(cameras=[])
    send(one, "v7", "spur 1", 1), mark(one, 1, 3)
    photos = one.page.store.archive.folder
    shutil.copytree(photos, before := photos.with_name("before"))
    post(one, "/buds/uploads/1/move", vine="v7", view="spur 2")
    shutil.copytree(before, photos, dirs_exist_ok=True)
    assert cli("rebuild").code == 0
    assert totals(cli, "buds", "views") == {"v7": ("3", "1")}


def test_a_photo_is_moved_with_its_marks_and_removed_with_them(site, counter, cli):
    one = site(cameras=[])
    counter.install(3)
    send(one, "v7", "spur 1", 1), send(one, "v7", "spur 1", 2), mark(one, 2, 6)
    assert "v8: 6 buds in 1 view, marked by you" in post(one, "/buds/uploads/2/move", vine="v8", view="spur 1")
    assert totals(cli) == {"v7": ("3",), "v8": ("6",)}
    assert "0 photos were taken in from the archive; 0 are gone" in cli("rebuild").out
    post(one, "/buds/uploads/2/remove")
    assert totals(cli) == {"v7": ("3",)} and list(BudLabels(one.page.store.folder).folder.iterdir()) == []
    assert "marks were not saved" in mark(one, 2, 6, version="")
    assert "has been removed" in words(one.client.get("/buds/photos/2", follow_redirects=True))


def test_vines_and_views_are_merged(site, counter, cli):
    one = site()
    counter.install(3, 4, 5, 1)
    places = [("row 3, vine 7", "spur 1"), ("r3 v7", "Spur 1."), ("r3 v7", "spur 2"), ("row 3 vine 7", "second")]
    for shot, place in enumerate(places):
        send(one, *place, shot)
    post(one, "/buds/vine/keep", vine="r3 v7", keep="2")
    assert totals(cli) == {"row 3, vine 7": ("4",), "r3 v7": ("9",)}
    assert "10 buds in 3 views" in post(one, "/buds/vine/merge", vine="r3 v7", into="Row 3 Vine 7")
    assert "5 buds in 2 views" in post(one, "/buds/vine/merge", vine="row 3, vine 7", view="second", into="SPUR 2")
    for address, fields in (("merge", {"into": "x"}), ("keep", {"keep": "9"})):  # from a tab that was left open
        assert "nothing was changed" in post(one, f"/buds/vine/{address}", vine="r3 v7", **fields)
    assert "The rig photographs row-3" in post(one, "/buds/vine/merge", vine="row-3", into="x")
    assert totals(cli, "buds", "to_prune") == {"row 3, vine 7": ("5", "3")}
    assert "spur" not in words(one.client.get("/setup")) and "spur 1: 2 photos" not in cli("status").out


def test_a_number_to_keep_leaves_earlier_counts_as_they_were(site, counter, cli):
    one = site(cameras=[])
    counter.install(9)
    for shot, keep in enumerate(("6", "4", "")):
        one.page.clock.time += HOUR
        send(one, "v7", "spur 1", shot)
        post(one, "/buds/vine/keep", vine="v7", keep=keep)
    for keep in ("-1", "2.5", "many", "1000"):
        assert "whole number" in post(one, "/buds/vine/keep", vine="v7", keep=keep)
    assert [row["to_prune"] for row in exported(cli, "vines")] == ["3", "5", ""]
    post(one, "/buds/uploads/3/remove")
    stepwise = exported(cli, "vines")
    with one.page.store.writing() as session:
        empty_record(session.connection())
    assert exported(cli, "vines") == stepwise and [row["to_prune"] for row in stepwise] == ["3", ""]


def test_a_second_tab_cannot_overwrite_marks_unseen_and_a_second_tap_is_harmless(site, cli):
    one = site(cameras=[])
    assert "Tap every bud and save" in send(one, "v7", "spur 1", 1)
    assert "already" not in send(one, "v7", "spur 1", 1)
    opened = version_of(one, 1)
    assert all("Saved, with 3 buds" in mark(one, 1, 3, version=opened) for _ in range(2))
    assert "changed on another page" in mark(one, 1, 2, version=opened)
    assert totals(cli, "buds", "complete") == {"v7": ("3", "True")}


def test_marks_outlive_thinning_and_a_backup_without_photos(site, counter, cli, tmp_path):
    one = site(script=("photo",))
    counter.install(4)
    post(one, "/buds/season", start="")
    for _ in range(3):
        one.cycle.shoot(), one.cycle.catch_up()
        one.page.clock.time += 4 * HOUR
    assert "row-3: 5 buds in 1 view, marked by you" in mark(one, 1, 4, hidden=1)
    for day in spare_days(one.page.store, datetime(2030, 1, 1, tzinfo=UTC), UTC, lambda _: [one.page.clock.time] * 2):
        thin(one.page.store, day)
    assert [bool(row["file"]) for row in exported(cli, "photos")] == [False, True, True]
    assert one.client.get("/buds/photos/1.jpg").status_code == 200
    assert "row-3: 6 buds in 1 view, marked by you" in mark(one, 1, 4, hidden=2)
    assert cli("backup", "saved.zip", "--no-photos").code == 0
    assert cli("--data", "elsewhere", "restore", "saved.zip").code == 0
    assert "row-3: 6 buds in 1 view, marked by you" in cli("--data", "elsewhere", "status").out


def test_a_restore_keeps_later_marks_and_counts_a_moved_photo_once(site, cli, quick_models):
    one = site(cameras=[])
    send(one, "v7", "spur 1", 1), mark(one, 1, 3), post(one, "/buds/vine/keep", vine="v7", keep="4")
    cli("backup", "saved.zip")
    post(one, "/buds/uploads/1/move", vine="v7", view="spur 9"), send(one, "v7", "spur 2", 2), mark(one, 2, 2)
    one.page.store.close()
    assert cli("restore", "saved.zip", "--replace").code == 0
    assert totals(cli, "buds", "marked_views", "to_prune") == {"v7": ("5", "2", "1")}


def test_rename_and_forget_carry_the_marks_and_the_number_to_keep(site, cli):
    one = site(cameras=[])
    send(one, "v7", "spur 1", 1), mark(one, 1, 3), post(one, "/buds/vine/keep", vine="v7", keep="1")
    assert cli("rename", "v7", "v8").code == 0
    assert totals(cli, "buds", "to_prune") == {"v8": ("3", "2")}
    assert cli("forget", "--camera", "v8/spur 1", "--yes").code == 0
    assert "v8: no count" in (again := send(one, "v8", "spur 1", 1)) and "Keep" not in again


def test_marks_that_version_0_1_saved_open_whole_and_damaged_ones_give_no_count(site, counter, cli):
    one = site(cameras=[])
    counter.install(4)
    send(one, "v7", "spur 1", 1)
    photo, (height, width) = BudLabels(one.page.store.folder).add(discs.png(shot=1)), discs.draw().shape[:2]
    circles = [[[50.5, 60.5], [55.5, 60.5]], [[90.75, 30.5], [170.75, 30.5]]]
    shapes = [{"label": "bud", "shape_type": "circle", "points": points, "flags": {}} for points in circles]
    image = {"imagePath": photo.name, "imageData": None, "imageWidth": width, "imageHeight": height}
    photo.with_suffix(".json").write_text(json.dumps({"version": "5.0.0", "flags": {}, "shapes": shapes, **image}))
    assert [(row["x_px"], row["diameter_px"]) for row in exported(cli, "buds")] == [("50", "10"), ("90.25", "160")]
    for address in ("/buds/photos/1", f"/buds/training/photos/{photo.stem}"):
        assert "[[50.0, 60.0, 10.0, false], [90.25, 30.0, 160.0, false]]" in one.client.get(address).text

    photo.with_suffix(".json").write_text("{")
    assert "v7: no count" in cli("status").out and "Mark it again" in words(one.client.get("/buds/photos/1"))
    assert "to mark" in words(one.client.get("/buds/training/"))
    assert "v7: 3 buds in 1 view, marked by you" in mark(one, 1, 3)
    shutil.rmtree(photo.parent)
    assert totals(cli, "buds", "marked_views") == {"v7": ("4", "0")}


def test_a_photo_that_a_restart_left_waiting_is_counted_when_it_is_opened(site, counter):
    one = site(cameras=[])
    send(one, "v7", "spur 1", 1)
    counter.install(4)
    assert "Counting the buds" in words(one.client.get("/buds/photos/1"))
    assert one.client.get("/buds/photos/1/progress").json == {"busy": ""}
    assert "spur 1: 4 buds" in words(one.client.get("/buds/photos/1"))


def test_each_camera_is_turned_by_itself_and_today_says_which_count(site, cli):
    one = site(cameras=TWO_CAMERAS)
    for _ in range(2):
        page = post(one, "/buds/season", start="left")
    assert "left will photograph buds" in page and "right is measuring berries. Start" in page
    today = words(one.client.get("/"))
    assert "The rig is counting buds with left." in today and "v1: no count" in today
    one.page.clock.time += HOUR
    post(one, "/buds/season", end="")  # from a page that showed both in winter
    assert [(row["subject"], row["kind"]) for row in exported(cli, "diary")] == [
        *(("left", "dormant"), ("left", "new-season"))
    ]


def test_a_rig_first_started_in_midwinter_has_photographed_buds_since_then(site, counter):
    counter.install(3)
    one = site(script=("photo",), winter={"start": "1 May", "end": "1 July"})
    one.cycle.shoot(), one.cycle.catch_up()
    assert "row-3 has photographed buds since 1 Jun 2026" in words(one.client.get("/buds/"))
    assert "row-3: 3 buds in 1 view" in words(one.client.get("/"))


def test_ending_one_cameras_mistaken_survey_leaves_the_other_in_winter(site, cli):
    one = site("thirsty", cameras=[{"name": name, "driver": "simulated"} for name in ("row-3", "canes")])
    post(one, "/buds/season", start="")
    one.page.clock.time += HOUR
    assert "goes on as it was for row-3" in post(one, "/buds/season", end="row-3")
    assert [(row["subject"], row["kind"]) for row in exported(cli, "diary")] == [("canes", "dormant")]
    post(one, "/buds/season", start="row-3")
    one.page.clock.time += 8 * 24 * HOUR
    assert "A new berry season has begun" in post(one, "/buds/season", end="")


def test_every_change_to_a_count_can_be_undone(site, counter, cli):
    one = site()
    counter.install(3)
    send(one, "v7", "spur 1", 1), send(one, "v7", "spur 2", 2), mark(one, 1, 5)
    post(one, "/buds/vine/keep", vine="v7", keep="4")
    labels = BudLabels(one.page.store.folder)

    def state():
        files = sorted(one.page.store.archive.files())
        return [exported(cli, table) for table in ("vines", "buds", "diary")], files, list(labels.marks())

    before = state()
    for address, fields in (
        ("photos/1", lambda: {"marks": "[]", "version": version_of(one, 1)}),
        ("photos/1/unmark", lambda: unmarking(one, 1)),
        ("photos/2", {"marks": "[]"}),
        ("uploads/1/move", {"vine": "v8", "view": "left"}),
        ("uploads/1/remove", {}),
        ("uploads/2/remove", {}),
        ("vine/keep", {"vine": "v7", "keep": ""}),
        ("vine/merge", {"vine": "v7", "view": "spur 1", "into": "spur 2"}),
        ("vine/merge", {"vine": "v7", "into": "v9"}),
        (f"training/photos/{labels.photos()[0].stem}/remove", {}),
        ("season", {"start": ""}),
    ):
        sent = fields() if callable(fields) else fields  # an Undo gives the marks a new version
        undo = undo_address(one.client.post(f"/buds/{address}", data=sent, follow_redirects=True))
        assert undo and state() != before, address
        one.client.post(undo, follow_redirects=True)
        assert state() == before, address


def test_staff_are_offered_only_what_they_may_do(site):
    one = site(web={"port": 0, "password": "the-owner's", "staff_password": "the-staff's"})
    one.client.post("/login", data={"password": "the-staff's"})
    send(one, "v7", "spur 1", 1), mark(one, 1, 5)
    pages = " ".join(words(one.client.get(f"/buds/{page}")) for page in ("", "photos/1", "vine?name=v7"))
    assert "Move the photo" in pages and "v7: 5 buds" in pages
    for offer in ("Remove the photo", "Remove my marks", "Merge", "Buds to keep", "and train", "Start the bud survey"):
        assert offer not in pages


def test_the_server_explains_a_request_that_is_too_large_for_the_page_to_see(site):
    address = urlsplit(site(cameras=[]).url())
    with socket.create_connection((address.hostname, address.port)) as line:
        line.sendall(f"POST /buds/uploads HTTP/1.1\r\nContent-Length: {MAX_BODY_BYTES + 1}\r\n\r\n".encode())
        answer = line.makefile("rb").read().decode()
    assert " 413 " in answer and "A photo may have up to 60 MB" in answer

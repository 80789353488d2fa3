from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from monitor.cli.status import bud_lines
from monitor.config.upkeep import Schedule
from monitor.config.winter import WinterSettings
from monitor.daemon.service import SlotTrigger
from monitor.readings import NoteKind
from monitor.record.buds.surveying import present_backlog
from monitor.record.diary import add_note
from monitor.record.health.thinning import spare_days, thin
from tests.fakes.bud_counter import ScriptedCounter
from tests.fakes.rigs import (
    HOUR,
    START,
    SetClock,
    ask,
    current_advice,
    exported,
    live_alerts,
    stored_photos,
    write_config,
    write_time_lapse,
)

DAY = timedelta(days=1)
DECEMBER, SPRING = datetime(2026, 12, 1, tzinfo=UTC), datetime(2027, 3, 16, tzinfo=UTC)
DATES = {"winter": {"start": "1 December", "end": "15 March"}}


@pytest.fixture
def counter(monkeypatch, store):
    return ScriptedCounter(monkeypatch, store.folder)


def said(one):
    return ask(one.cycle.intake.store, bud_lines, one.clock.time, UTC)


def note(one, kind, time, subject=None):
    add_note(one.cycle.intake.store, time, subject, kind)


def test_the_dates_bring_a_winter_with_its_own_schedule_and_then_a_new_season(rig, store, cli, counter):
    counter.install(3)
    one = rig(a=("photo",), sections=DATES)
    one.run(*(DECEMBER + hour * HOUR for hour in range(-2, 6)))
    autumn = exported(cli, "bunches")
    assert [(photo.time.hour, photo.quality) for photo in stored_photos(store)] == [
        *((22, "ok"), (23, "ok")),
        *((0, "bud survey"), (4, "bud survey")),
    ]
    one.run(DECEMBER + 30 * DAY)
    (advice,) = current_advice(store, one.clock.time)
    assert (advice.state, "counts buds" in advice.reason, live_alerts(store)) == ("unknown", True, [])

    one.run(SPRING - HOUR, SPRING, SPRING + HOUR)
    assert [line.split(maxsplit=1)[1][:34] for line in cli("note", "--timezone", "UTC").out.splitlines()] == [
        "2026-12-01 00:00  all: dormant By ",
        "2027-03-16 00:00  all: new-season ",
    ]
    assert len(autumn) == 2 and exported(cli, "bunches")[:2] == autumn and len(exported(cli, "bunches")) == 4
    assert "counts buds" not in current_advice(store, one.clock.time)[0].reason and live_alerts(store) == []

    for other_dates in ({"winter": {"start": "5 December", "end": "1 March"}}, {}):
        rig(a=("photo",), sections=other_dates).run(SPRING + 2 * HOUR)
    assert [row["buds"] for row in exported(cli, "vines")] == ["3"] * 4
    assert len(exported(cli, "buds")) == 12 and counter.calls == 4


def test_a_rig_that_was_off_at_the_winters_end_starts_the_season_and_says_if_it_sees_no_berries(rig, store, counter):
    counter.install(3)
    one = rig(a=("photo", "dark"), sections=DATES)
    one.run(DECEMBER, SPRING + 20 * DAY)
    (alert,) = live_alerts(store)
    assert alert.kind == "blind" and "new season began on 16 March 2027" in alert.reason


def test_a_vines_cameras_are_summed_and_a_refused_or_dead_one_is_never_passed_over(rig, cli, counter):
    one = rig(a=("photo",), b=("photo",) * 3 + ("unplugged",), camera={"vine": "v7", "attempts": 1}, sections=DATES)
    counter.install(4)
    one.run(DECEMBER)
    assert said(one) == ["v7: 8 buds in 2 views, on 2026-12-01."] and one.problems() == {}
    counter.answers = ["blurred"]
    one.run(DECEMBER + DAY)
    assert one.problems() == {}
    one.run(DECEMBER + 3 * DAY)
    assert "no bud count for 2 days. The photo is too blurred" in one.problems()["bud view"]
    counter.answers = [4]
    one.run(*(DECEMBER + day * DAY for day in (4, 5, 6)))
    assert set(one.problems()) == {"camera"}
    last = exported(cli, "vines")[-1]
    assert (last["buds"], last["complete"]) == ("8", "False") and "b: its count is 6 days old" in last["note"]


def test_without_a_model_photos_are_kept_the_lamp_is_checked_and_all_are_counted_later(rig, store, cli, counter):
    one = rig(a=("dark", "photo"), lamp={}, sections=DATES)
    one.run(*(DECEMBER + slot * 4 * HOUR for slot in range(4)))
    assert set(one.problems()) == {"bud model", "lamp"} and "buds train" in one.problems()["bud model"]
    assert said(one) == ["a: no count, on 2026-12-01. a: not counted (no buds are marked yet)."]

    def kept_after_thinning():
        for day in spare_days(store, SPRING, UTC, lambda _: [DECEMBER, DECEMBER + DAY]):
            thin(store, day)
        return sum(photo.path is not None for photo in stored_photos(store))

    assert kept_after_thinning() == 4
    counter.install(2)
    one.run(DECEMBER + 5 * DAY)
    assert one.problems() == {} and [row["buds"] for row in exported(cli, "vines")] == ["2"] * 5
    assert kept_after_thinning() == 3


def test_a_photo_taken_while_the_clock_ran_ahead_gives_no_count(rig, cli, counter):
    counter.install(3, 9, 3)
    one = rig(a=("photo",), sections=DATES)
    one.run(DECEMBER, DECEMBER + 30 * DAY, DECEMBER + 4 * HOUR)
    assert [row["buds"] for row in exported(cli, "vines")] == ["3", "3"]


def test_a_damaged_model_is_a_problem_and_not_a_crash(rig, store):
    (store.folder / "buds").mkdir()
    (store.folder / "buds" / "model.npz").write_text("not a model")
    one = rig(a=("photo",), sections=DATES)
    one.run(DECEMBER)
    assert "model.npz" in one.problems()["bud model"]


def test_a_new_model_counts_the_last_days_again_and_reprocess_counts_all(rig, cli, counter, quick_models):
    counter.install(6)
    one = rig(a=("photo",), sections=DATES)
    one.run(DECEMBER, DECEMBER + 9 * DAY, DECEMBER + 10 * DAY)
    counter.install(5, name="second")
    one.run()
    assert [(row["buds"], row["note"]) for row in exported(cli, "vines")] == [("6", ""), ("5", ""), ("5", "")]
    assert cli("reprocess").code == 0
    assert [row["buds"] for row in exported(cli, "vines")] == ["5"] * 3 and exported(cli, "berries") == []


def test_a_count_outlives_its_damaged_photo(rig, store, cli, counter):
    counter.install(6)
    one = rig(a=("photo",), sections=DATES)
    one.run(DECEMBER)
    next(store.folder.glob("photos/*/*/*")).write_text("damaged")
    counter.install(5, name="second")
    one.run()
    assert [(row["buds"], row["quality"], row["model"]) for row in exported(cli, "views")] == [
        ("6", "unreadable", "first")
    ]
    assert len(exported(cli, "buds")) == 6 and present_backlog(store, one.cycle.config) == 0


def test_a_survey_begun_by_hand_may_be_one_cameras_and_is_not_forgotten(rig, store, counter):
    counter.install(3)
    one = rig(a=("photo",), b=("photo",), clock=SetClock(DECEMBER))
    note(one, NoteKind.DORMANT, DECEMBER, "a")
    one.run(DECEMBER, DECEMBER + HOUR)
    assert sorted((photo.camera, photo.quality) for photo in stored_photos(store)) == [
        *(("a", "bud survey"), ("b", "ok"), ("b", "ok"))
    ]
    one.run(DECEMBER + 121 * DAY)
    assert "note new-season" in one.problems()["long winter"]
    one.run(DECEMBER + 201 * DAY)
    assert one.problems() == {} and stored_photos(store)[-1].quality != "bud survey"


def test_a_late_note_moves_photos_to_the_survey_and_undoing_it_brings_their_numbers_back(cli, tmp_path, quick_models):
    write_config(tmp_path)
    cli("import", write_time_lapse(tmp_path / "lapse", range(6)), "--camera", "a")
    before = [exported(cli, table) for table in ("bunches", "berries")]
    assert cli("note", "dormant", "--at", (START + 4 * HOUR).isoformat()).code == 0
    assert exported(cli, "bunches") == before[0][:4] and len(exported(cli, "views")) == 2
    assert exported(cli, "berries") == before[1][: len(before[1]) * 4 // 6]
    assert cli("note", "--undo", "1").code == 0
    assert [exported(cli, table) for table in ("bunches", "berries")] == before
    assert exported(cli, "views") == exported(cli, "vines") == []


def test_import_gives_the_winter_photos_of_a_time_lapse_to_the_survey(cli, tmp_path, quick_models, counter):
    camera = {"name": "a", "driver": "import", "vine": "=v7"}
    write_config(tmp_path, winter={"start": "Jun 2", "end": "2nd june"}, cameras=[camera])
    outcome = cli("import", write_time_lapse(tmp_path / "lapse", [22, 23, 24, 47, 48]), "--camera", "a")
    assert outcome.code == 0 and "There is no bud model yet" in outcome.out + outcome.err
    assert [row["time"][8:13] for row in exported(cli, "bunches")] == ["01T22", "01T23", "03T00"]
    counter.install(1)
    cli("reprocess")
    assert [(row["vine"], row["x_px"]) for row in exported(cli, "buds")] == [("'=v7", "30")] * 2


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("12-01", "15 March", "month's English name"),
        ("1 December 2026", "15 March", "no year"),
        ("31 November", "15 March", "November has no day 31"),
        ("15 March", "1 December", "swapped"),
        ("1 December", None, "both"),
    ],
)
def test_dates_that_could_be_misread_are_refused(start, end, cause):
    with pytest.raises(ValidationError, match=cause):
        WinterSettings(start=start, end=end)


def test_a_winter_may_end_on_a_leap_day():
    ends = [end for _, end in WinterSettings(start="1 Dec.", end="February 29").periods(2026, 2027, UTC)]
    assert ends == [datetime(2027, 3, 1, tzinfo=UTC), datetime(2028, 3, 1, tzinfo=UTC)]


def test_the_trigger_serves_both_seasons():
    trigger = SlotTrigger(Schedule(every_minutes=90), Schedule(every_minutes=120))
    assert [trigger.get_next_fire_time(None, START + n * HOUR) - START for n in (0, 1.5)] == [1.5 * HOUR, 2 * HOUR]

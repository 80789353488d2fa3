from datetime import timedelta

import pytest

from monitor.config.settings import Config
from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.adopting import adopt
from monitor.record.exports import TABLES
from monitor.record.health.problems import report_problem
from monitor.record.snapshot import reading
from monitor.store.database import Store
from tests.fakes.curves import DRY_SPELL, curve, raised, store_index, without
from tests.fakes.rigs import HOUR, START, advise, current_advice, problems_of

DAY = timedelta(days=1)


def rig(*cameras, **sections):
    return Config.model_validate({"cameras": [{"name": name, "driver": "simulated"} for name in cameras], **sections})


ROW_3 = rig("row-3")


def live(store, sizes, config=ROW_3, every=8, **options):
    """Stores `every` photos at a time, advising after each batch. Returns (day, kind) of the alerts."""
    alerts = []
    for start in range(0, len(sizes), every):
        alerts += advise(store, config, store_index(store, sizes[start : start + every], **options))
    return [((alert.time - START).days, alert.kind) for alert in alerts]


def rows(store, table):
    _, columns, read = TABLES[table]
    with reading(store) as snapshot:
        return [{column: row[column] for column in columns} for row in read(snapshot)]


def state(store, now):
    (advice,) = current_advice(store, now)
    return advice.state


def test_watch_comes_once_before_irrigate_and_recovery_is_announced(store):
    sizes = curve([1] * 7 + [0.1] * 3 + [-1.5] * 3 + [5, 1], every_h=2)
    assert live(store, sizes, every=4) == [
        (11, "watch"),
        (12, "irrigate"),  # with unchanged dips and no growth to lose, it takes a second night of loss
        (13, "reminder"),
        (14, "recovered"),
    ]


def test_the_live_run_across_a_restart_equals_the_replay(store, tmp_path):
    sizes = without(raised(curve(DRY_SPELL), -300, 6.98), 3.1, 4.6)
    with Store(tmp_path / "live") as running:
        alerts = live(running, sizes[:190], every=5)
    with Store(tmp_path / "live") as running:
        alerts += live(running, sizes[190:], every=5)
        advise(store, ROW_3, store_index(store, sizes), history=True)
        assert rows(running, "days") == rows(store, "days")
    assert [kind for _, kind in alerts] == ["watch", "irrigate", "reminder", "recovered"]


def test_history_is_recorded_once_at_its_own_times(store):
    store_index(store, curve(DRY_SPELL))
    for _ in range(2):
        assert advise(store, ROW_3, START + 400 * DAY, history=True) == []
    assert advise(store, ROW_3, START + 400 * DAY) == []
    recorded = [((row["time"] - START).days, row["kind"]) for row in rows(store, "alerts")]
    assert recorded == [(9, "irrigate"), (10, "reminder"), (11, "reminder"), (12, "recovered")]


def test_a_replay_neither_doubles_nor_repeats_live_alerts(store):
    live(store, curve(DRY_SPELL[:11]))
    before = rows(store, "alerts")
    diary.add_note(store, START + 2 * DAY, None, NoteKind.OTHER, "")
    assert advise(store, ROW_3, START + 11 * DAY) == []
    assert rows(store, "alerts") == before


def test_a_snooze_holds_reminders_back_but_not_the_recovery(store):
    sizes = curve([1] * 8 + [-1.5] * 4 + [7, 1])
    live(store, sizes[:240])
    diary.snooze(store, "ROW-3", START + 10 * DAY, START + 12 * DAY)
    assert live(store, sizes[240:]) == [(12, "reminder"), (13, "recovered")]


def test_the_rebound_is_announced(store):
    adopt(store, ROW_3, START)
    diary.add_note(store, START + 10.4 * DAY, "row-3", NoteKind.WATERED, "")
    assert live(store, curve([1] * 8 + [-2] * 2 + [1.5, 3, 1]))[-2:] == [(11, "rebound"), (12, "recovered")]
    assert "Rebounded by" in rows(store, "alerts")[-2]["reason"]


def test_a_watering_is_awaited_and_one_that_never_arrived_points_to_the_valve(store):
    sizes = curve([1] * 8 + [-1.5] * 5)
    live(store, sizes[:250], every=50)
    assert state(store, START + 10.4 * DAY) == "irrigate"
    diary.add_note(store, START + 10.4 * DAY, None, NoteKind.WATERED, "")
    assert live(store, sizes[250:264]) == []
    (awaited,) = current_advice(store, START + 11 * DAY)
    assert (awaited.state, "has been watered" in awaited.reason) == ("watch", True)
    diary.snooze(store, "row-3", START + 11 * DAY, START + 12.5 * DAY)
    assert live(store, sizes[264:]) == [(11, "valve"), (12, "valve")]
    assert state(store, START + 13 * DAY) == "irrigate"
    assert "Check the valve and the drippers" in rows(store, "alerts")[-1]["reason"]


def test_a_watering_just_before_dawn_is_judged_at_the_next(store):
    sizes = curve([1] * 8 + [-1.5] * 4)
    live(store, sizes[:244], every=61)
    diary.add_note(store, START + 10 * DAY + 5 * HOUR, None, NoteKind.WATERED, "")
    assert live(store, sizes[244:260]) == []
    assert state(store, START + 10.8 * DAY) == "watch"
    assert live(store, sizes[260:]) == [(11, "valve")]


def test_yesterdays_advice_holds_until_dawn_and_stale_advice_is_unknown(store):
    now = store_index(store, curve(DRY_SPELL)[: 10 * 24 + 2])
    advise(store, Config(), now)
    assert [state(store, now + hours * HOUR) for hours in (0, 12, -100)] == ["irrigate", "unknown", "unknown"]


def test_not_seeing_the_berries_is_its_own_alert(store):
    sizes = curve([1] * 11)
    live(store, sizes[:200])
    assert live(store, sizes[200:240], quality="fogged") == [(8, "blind")]
    assert state(store, START + 10 * DAY) == "unknown"
    assert "'fogged'" in rows(store, "alerts")[0]["reason"]
    assert live(store, sizes[240:]) == [(10, "cleared")]


def test_a_camera_that_never_sees_berries_is_reported_once(store):
    assert live(store, curve([1] * 3), quality="no berries") == [(0, "blind")]


def test_dawns_that_stay_dark_are_reported_once(store):
    sizes = curve([1] * 6)
    hours = sizes.times_s % 86400 / 3600
    assert live(store, sizes[hours > 7]) == [(2, "unknown")]


@pytest.mark.parametrize("kind", [NoteKind.PICKED, NoteKind.DORMANT])
def test_a_resting_vine_raises_nothing_even_with_the_camera_off(store, kind):
    live(store, curve([1] * 8))
    diary.add_note(store, START + 8.2 * DAY, None, kind, "")
    assert advise(store, ROW_3, START + 20 * DAY) == []
    assert "Noted as" in current_advice(store, START + 20 * DAY)[0].reason


def test_ripening_is_announced_and_an_unnoted_harvest_is_not(store):
    diary.add_note(store, START + 7.1 * DAY, None, NoteKind.VERAISON, "")
    sizes = curve([1] * 12)
    assert live(store, sizes[:216]) + live(store, sizes[216:], quality="blocked") == [(7, "ripening")]


def test_the_grower_is_asked_once(store):
    assert live(store, curve([0] * 10, 5), every=24) == [(6, "question")]


def test_a_zone_follows_its_thirstiest_bunch_and_is_not_ok_with_one_unseen(store):
    config = rig("a", "b", zones=[{"name": "south", "bunches": ["a", "b"]}])
    store_index(store, curve([1] * 13), "a")
    store_index(store, curve(DRY_SPELL[:10]), "b")
    with_both = advise(store, config, START + 12.5 * DAY)
    assert (with_both, state(store, START + 12.5 * DAY)) == ([], "unknown")
    store_index(store, curve([1] * 8 + [-1] * 5)[240:], "b")
    (alert,) = advise(store, config, START + 13 * DAY)
    assert (alert.zone, alert.kind, alert.reason[:9]) == ("south", "irrigate", "Bunch b: ")


def test_changed_settings_read_the_days_again(store):
    now = store_index(store, curve([1] * 13, [2] * 9 + [4.4] * 4), "a")
    store_index(store, curve([1] * 13), "b")
    advise(store, rig("a", "b"), now)
    assert rows(store, "days")[11]["state"] == "watch"  # without a control, deep dips may be heat
    advise(store, rig("a", "b", zones=[{"name": "south", "bunches": ["a"], "reference": "b"}]), now)
    assert rows(store, "days")[11]["state"] == "irrigate"


def test_a_new_segment_is_not_a_deficit(store):
    sizes = raised(curve([0.5] * 12), -2, 9.5)
    assert live(store, sizes[:228]) + live(store, sizes[228:], segment=1) == []
    assert [row["state"] for row in rows(store, "days")[-3:]] == ["ok", "unknown", "ok"]


def test_a_problem_alerts_when_it_begins_and_ends(store):
    for reason in ("2 GB left", "1 GB left"):
        report_problem(store, START, "disk", "house", reason)
    assert problems_of(store) == {"disk": "1 GB left"}
    for _ in range(2):
        report_problem(store, START, "disk", "house", None)
    assert [row["kind"] for row in rows(store, "alerts")] == ["disk", "cleared"]

"""Whoever changes a fact, the record follows, and outlets say so until it has."""

from datetime import timedelta

import pytest

from monitor.record.health.problems import problems_now
from monitor.record.pending import pending_notice
from monitor.record.update import update
from monitor.store.database import Store
from monitor.store.guards import BULK_JOB, exclusive
from monitor.store.tables import Base
from tests.fakes.fruit import bunch_of, configure, store_views, table
from tests.fakes.rigs import START, ask, derive_again
from tests.tracking.ellipse_bunch import daily_cycle_pct

NOTICE = "are being worked out"
ROW = "(SELECT id FROM subjects WHERE kind = 'camera' AND name = 'row')"
A_PHOTO = "(SELECT id FROM photos WHERE camera = 'row' AND name = '48.jpg')"


def at(days):
    return f"'{START + timedelta(days):%Y-%m-%d %H:%M:%S.%f}'"


EDITS = {
    "a note": f"INSERT INTO diary (time, kind, text, subject_id, zoning) VALUES ({at(2)}, 'picked', '', {ROW}, 1)",
    "a pressure": f"INSERT INTO diary (time, kind, text, zoning, stem_mpa) VALUES ({at(2.5)}, 'pressure', '', 1, -0.5)",
    "a winter": f"INSERT INTO diary (time, kind, text, zoning) VALUES ({at(3)}, 'dormant', '', 1)",
    "a period": f'INSERT INTO exclusions (start, "end", zoning) VALUES ({at(1)}, {at(2)}, 1)',
    "a berry": f"INSERT INTO exclusions (subject_id, berry, zoning) VALUES ({ROW}, 2, 1)",
    "a photo": f"INSERT INTO exclusions (subject_id, photo_id, zoning) VALUES ({ROW}, {A_PHOTO}, 1)",
    "outlines": f"UPDATE berries SET major_px = 1.02 * major_px WHERE photo_id = {A_PHOTO}",
    "a quality": f"UPDATE photos SET measured_quality = 'fogged' WHERE id = {A_PHOTO}",
    "a clock": f"UPDATE photos SET clock = 'unset' WHERE id = {A_PHOTO}",
    "the air": "INSERT INTO sensors (zone_id, time, temperature_c, humidity_pct) "
    "SELECT '', time, 20 + id % 7, 50 + id % 9 FROM photos",
    "the site": "UPDATE setups SET setup = replace(setup, 'UTC', 'Asia/Tokyo')",
}


def run(store, sql):
    with store.writing() as session:
        session.connection().exec_driver_sql(sql)


def record(store):
    return [repr(row) for name in ("photos", "bunches", "days", "alerts", "vines") for row in table(store, name)]


def facts(store):
    with store.reading() as session:
        names = Base.metadata.tables.keys() - {"changes"}  # InfluxDB's count of changes
        return {name: session.connection().exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}


@pytest.fixture
def season(tmp_path, fill_once):
    """Ask for it before `store`."""

    def fill():
        bunch = bunch_of(count=6)
        with Store(tmp_path / "data") as store:
            store_views(store, {hour: bunch.view(hour / 24 + daily_cycle_pct(hour)) for hour in range(0, 96, 4)})
            configure(store)

    fill_once("four days", tmp_path / "data", fill)


@pytest.mark.parametrize("edit", EDITS)
def test_a_fact_that_is_changed_in_plain_sql_gives_the_record_that_deriving_it_all_gives(season, store, edit):
    before = record(store)
    run(store, EDITS[edit])
    assert update(store, START).failures == []
    followed, edited_facts = record(store), facts(store)
    assert followed != before and ask(store, pending_notice) is None
    derive_again(store)
    assert record(store) == followed and facts(store) == edited_facts


def test_an_outlet_that_does_not_wait_says_that_figures_are_being_worked_out(site, cli):
    rig = site("watered")
    store = rig.page.store
    assert NOTICE not in rig.client.get("/fruit").text
    with exclusive(store.folder, BULK_JOB):
        run(store, "UPDATE berries SET major_px = 1.02 * major_px WHERE photo_id = 3")
        for address in ("/", "/fruit"):
            assert rig.client.get(address).text.count(NOTICE) == 1
        for address in ("/data/days.csv", "/data/report.html"):
            assert rig.client.get(address).status_code == 503
        exported = cli("export", "days")
        assert exported.code == 1 and NOTICE in exported.err
        assert NOTICE in cli("status").out and NOTICE in cli("note", "watered").err
    assert rig.client.get("/data/days.csv").status_code == 200  # the page itself takes up what was left
    assert not any(NOTICE in problem for problem in ask(store, problems_now, START))

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from monitor.readings import NoteKind
from monitor.record import diary
from monitor.record.exports import TABLES
from monitor.record.glossary import meaning
from monitor.web.diary import notes as diary_page
from tests.fakes.pages import banner, words
from tests.fakes.rigs import HOUR, START, exported


@pytest.mark.parametrize("script", [None, ["photo"]], ids=["serve", "run"])
def test_a_note_changes_the_advice_and_removing_it_undoes_that(site, cli, script):
    rig = site("thirsty", script)
    note = {"kind": "veraison", "subject": "row-3", "at": "2026-06-05T18:30", "text": "=1+1 <i>soft</i>"}
    response = rig.client.post("/diary", data=note, follow_redirects=True)
    assert "5 Jun 2026, 18:30" in words(response) and "=1+1 <i>soft</i>" in words(response)
    assert "The ripening berries" in exported(cli, "days")[-1]["reason"]
    assert "'=1+1" in rig.client.get("/data/diary.csv").text
    rig.client.post("/diary/1/remove")
    assert banner(rig.client.get("/"))[0] == "irrigate"


def test_a_bad_note_is_refused_with_its_cause(site, cli):
    client = site().client
    for fields, cause in (
        ({"kind": "sang"}, "Choose what happened"),
        ({"at": "2026-06-02T00:00"}, "in the future"),
        ({"at": "0001-01-01T00:00"}, "far in the past"),
        ({"at": "noon"}, "not a time"),
        ({"subject": "row-9"}, "Nothing here is named"),
        ({"text": "x" * 2001}, "over 2000 characters"),
    ):
        assert cause in words(client.post("/diary", data={"kind": "other"} | fields, follow_redirects=True))
    assert exported(cli, "diary") == []


def test_a_snooze_stops_the_reminder_but_not_the_answer(site, cli):
    rig = site("watered", ["photo"])
    rig.cycle.catch_up()
    response = rig.client.post("/snooze", data={"zone": "row-3", "days": "3"}, follow_redirects=True)
    assert "No reminders until 11 Jun 2026, 08:20" in words(response) and banner(response)[0] == "ok"
    assert "up to 60" in words(rig.client.post("/snooze", data={"days": "1e9"}, follow_redirects=True))
    rig.page.clock.time += 73 * HOUR
    assert "No reminders" not in words(rig.client.get("/"))


def test_every_download_is_what_export_writes(site, cli):
    client = site("watered").client
    for table in TABLES.keys() - {"berry-days"}:  # slow, and no different
        assert f"/data/{table}.csv" in client.get("/data").text
        assert client.get(f"/data/{table}.csv").text == cli("export", table).out
    assert client.get("/data/berries.csv").text.count("\n") == 1 + 8 * 89


def test_a_note_that_is_sent_twice_is_saved_once(site, cli):
    rig, note = site(), {"kind": "watered", "subject": "row-3"}
    with ThreadPoolExecutor(2) as thumbs:
        list(thumbs.map(lambda _: rig.client.application.test_client().post("/diary", data=note), range(2)))
    rig.page.clock.time += HOUR
    rig.client.post("/diary", data=note | {"waited_s": 3600})  # its answer was lost
    assert len(exported(cli, "diary")) == 1
    for other in (note, note | {"text": "again"}):
        rig.client.post("/diary", data=other)
    assert len(exported(cli, "diary")) == 3


def test_a_refused_note_comes_back_as_it_was_typed(site):
    note = {"kind": "sprayed", "subject": "row-3", "at": "2031-01-01T08:00", "text": 'sulphur "wet"'}
    page = site().client.post("/diary", data=note).text
    for part in ('"sprayed" selected', '"row-3" selected', '"2031-01-01T08:00"', '"sulphur &#34;wet&#34;"'):
        assert part in page


def test_a_long_diary_says_so_and_leads_to_its_older_notes(site, monkeypatch):
    monkeypatch.setattr(diary_page, "NOTES_SHOWN", 2)
    rig = site()
    for hour in range(3):
        diary.add_note(rig.page.store, START - hour * HOUR, None, NoteKind.OTHER, f"note-{hour}")
    assert "Notes 1 to 2 of 3" in words(first := rig.client.get("/diary")) and "/diary?page=2" in first.text
    assert "note-2" in words(last := rig.client.get("/diary?page=9")) and "note-1" not in last.text


def test_a_download_holds_the_local_days_that_were_asked_for(site):
    rig = site("watered", site={"timezone": "Asia/Tokyo"})
    diary.exclude_period(rig.page.store, None, START, START + HOUR)
    diary.exclude_period(rig.page.store, None, START + 30 * HOUR, START + 50 * HOUR)

    def rows(table):
        return list(
            csv.DictReader(io.StringIO(rig.client.get(f"/data/{table}.csv?from=2026-06-03&to=2026-06-04").text))
        )

    for table, column in (("days", "date"), ("bunches", "time"), ("berries", "time"), ("photos", "time")):
        assert {row[column][:10] for row in rows(table)} == {"2026-06-03", "2026-06-04"}
    assert len(rows("photos")) == 24 and [row["id"] for row in rows("exclusions")] == ["2"]
    assert "lies before the first" in words(rig.client.get("/data/days.csv?from=2026-06-04&to=2026-06-03"))


def test_every_column_is_explained():
    assert [(name, one) for name, table in TABLES.items() for one in table.columns if not meaning(name, one)] == []

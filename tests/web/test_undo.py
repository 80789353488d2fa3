import io
import threading
from datetime import timedelta

import pytest
from sqlalchemy import text

from monitor.errors import InputError
from monitor.readings import NoteKind
from monitor.record import diary, undoing
from monitor.record.buds import uploads
from monitor.record.intake import Intake
from monitor.store.journal import UNDOABLE_TABLES, keep_file
from monitor.web.app import create_app
from tests.fakes import discs
from tests.fakes.pages import undo_address, words
from tests.fakes.rigs import START

NOTE = {"kind": "watered", "text": "hail", "at": "2026-05-01T08:00", "minutes": "7.123456789"}


def facts(store):
    with store.reading() as session:
        rows = {table: session.execute(text(f"SELECT * FROM {table}")).all() for table in UNDOABLE_TABLES}
    return {table: own for table, own in rows.items() if own}


def recorded(store, now=START):
    return undoing.recorded(store, now, by_staff=False)


def test_a_removal_is_undone_after_a_restart_and_only_once(site):
    rig = site()
    rig.client.post("/diary", data=NOTE, follow_redirects=True)
    before = facts(rig.page.store)
    address = undo_address(rig.client.post("/diary/1/remove", follow_redirects=True))
    assert facts(rig.page.store) == {}
    restarted = create_app(rig.page).test_client()
    assert "Undone: “The note" in words(restarted.post(address, follow_redirects=True))
    assert facts(rig.page.store) == before
    restarted.post("/diary/1/remove")
    assert "undone already" in words(rig.client.post(address, follow_redirects=True))  # from an old tab
    assert facts(rig.page.store) == {}


def test_a_repeated_note_offers_no_undo_that_would_delete_the_first(site):
    client = site().client
    first, again = (client.post("/diary", data=NOTE, follow_redirects=True) for _ in range(2))
    assert undo_address(first) and not undo_address(again)


def test_what_another_thread_or_a_failed_transaction_writes_is_not_part_of_the_action(store):
    with recorded(store) as action:
        diary.add_note(store, START, None, NoteKind.OTHER, "mine")
        other = threading.Thread(target=diary.add_note, args=(store, START, None, NoteKind.OTHER, "theirs"))
        other.start()
        other.join()
        with pytest.raises(ZeroDivisionError), store.writing() as session:
            session.execute(text("DELETE FROM diary"))
            raise ZeroDivisionError
    assert undoing.undo(store, action.token)
    assert [note.text for note in facts(store)["diary"]] == ["theirs"]


def test_a_photo_comes_back_with_its_file_and_the_rows_that_went_with_it(store):
    photo_id, _ = uploads.add_upload(Intake(store, START.tzinfo), "vine", "spur", discs.png(), "a.png", START)
    with store.writing() as session:
        session.execute(text("INSERT INTO buds VALUES (:id, 1, 0.1 + 0.2, 2, 3, 0.5)"), {"id": photo_id})
    before, file = facts(store), store.archive.folder / next(iter(store.archive.files()))
    with recorded(store) as action:
        keep_file(file)
        uploads.remove_upload(store, photo_id)
    assert facts(store) == {} and not file.exists()
    undoing.undo(store, action.token)
    assert facts(store) == before and file.read_bytes() == discs.png()


@pytest.mark.parametrize("changed", ["row", "file"])
def test_nothing_is_undone_if_a_part_has_changed_again(store, tmp_path, changed):
    diary.add_note(store, START, None, NoteKind.WATERED, minutes=5)
    file = tmp_path / "marks"

    def set_minutes(minutes):
        with store.writing() as session:
            session.execute(text("UPDATE diary SET minutes = :minutes"), {"minutes": minutes})

    with recorded(store) as action:
        keep_file(file)
        file.write_text("new")
        set_minutes(10)
    set_minutes(15) if changed == "row" else file.write_text("newer")
    later = facts(store), file.read_text()
    with pytest.raises(InputError, match="changed again"):
        undoing.undo(store, action.token)
    assert (facts(store), file.read_text()) == later
    set_minutes(10)
    file.write_text("new")
    undoing.undo(store, action.token)
    assert facts(store)["diary"][0].minutes == 5 and not file.exists()


def test_the_way_back_is_cleared_away_after_a_week(store):
    with recorded(store) as old:
        diary.add_note(store, START, None, NoteKind.OTHER)
    with recorded(store, START + timedelta(days=8)):
        pass
    with pytest.raises(InputError, match="no longer"):
        undoing.undo(store, old.token)
    assert list((store.folder / undoing.UNDO_FOLDER).iterdir()) == []


def test_a_loggers_file_is_undone_to_the_readings_that_it_replaced(site):
    rig = site()

    def stored(*rows):
        content = "\n".join(["time,soil_kpa", *rows]).encode()
        preview = rig.client.post("/data/logger", data={"file": (io.BytesIO(content), "log.csv")}).location
        return rig.client.post(preview.replace("preview", "store"), follow_redirects=True)

    stored("2026-05-02 10:00,20", "2026-05-02 11:00,21")
    before = facts(rig.page.store)
    second = stored("2026-05-02 11:00,41", "2026-05-02 12:00,42")
    assert "2 readings are new: soil suction" in words(second) and facts(rig.page.store) != before
    create_app(rig.page).test_client().post(undo_address(second))
    assert facts(rig.page.store) == before

import pytest
from sqlalchemy import update

from monitor.record.berries.series import load_series
from monitor.record.snapshot import Bunch
from monitor.store.tables import BerryRow
from tests.fakes.curves import DRY_SPELL, LETTERS, curve, store_index
from tests.fakes.rigs import ask, derive_again, exported, write_config, write_time_lapse


@pytest.fixture
def dry_spell(store, tmp_path):
    write_config(tmp_path)
    store_index(store, curve(DRY_SPELL))


@pytest.fixture
def imported(cli, tmp_path, quick_models, fill_once):
    """Three days of photos, through the measuring and the tracking."""

    def import_photos():
        photos = write_time_lapse(tmp_path / "photos", range(0, 72, 2), curve([1] * 3).values.__getitem__)
        assert cli("import", photos, "--camera", "a").code == 0

    write_config(tmp_path)
    fill_once("three days of photos", tmp_path, import_photos)


def states(cli):
    return "".join(LETTERS[row["state"]] for row in exported(cli, "days"))


@pytest.mark.usefixtures("dry_spell")
def test_a_note_changes_the_advice_and_can_be_taken_back(cli):
    assert cli("note", "V\u00e9raison", "=soft", "berries", "--at", "2026-06-08", "--for", "ROW-3").code == 0
    assert states(cli) == "llllll.rrrwwrrr"
    assert "2026-06-08 12:00  row-3: veraison =soft berries" in cli("note").out
    assert exported(cli, "diary")[0]["text"] == "'=soft berries"
    assert cli("note", "--undo", "1").code == 0
    assert states(cli) == "llllll...III..."


@pytest.mark.usefixtures("dry_spell")
def test_a_period_can_be_excluded_and_taken_back(cli):
    assert cli("exclude", "--from", "2026-06-10", "--to", "2026-06-12").code == 0
    assert states(cli)[6:12] == "...???"
    assert "irrigate" not in [row["kind"] for row in exported(cli, "alerts")]
    assert "2026-06-10 00:00 to 2026-06-13 00:00" in cli("exclude").out
    assert cli("exclude", "--undo", "1").code == 0
    assert states(cli) == "llllll...III..."


@pytest.mark.usefixtures("dry_spell")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["note", "waterd"], "not a kind of note"),
        (["note", "watered", "--for", "row-4"], "Choose from: row-3"),
        (["note", "watered", "--at", "03/04/2026"], "Write it like"),
        (["note", "watered", "--at", "2199-01-01"], "in the future"),
        (["note", "--undo", "7"], "no note 7"),
        (["exclude", "--from", "2026-06-10"], "both --from and --to"),
        (["exclude", "--from", "2026-06-10", "--to", "2026-06-01"], "ends before"),
        (["exclude", "--berry", "7"], "no berry 7"),
        (["snooze"], "No camera is configured"),
    ],
)
def test_mistakes_are_named_and_store_nothing(cli, command, message):
    outcome = cli(*command)
    assert outcome.code == 1
    assert message in outcome.err
    assert (cli("note").out, cli("exclude").out) == ("The diary is empty.\n", "Nothing is excluded.\n")


@pytest.mark.usefixtures("imported")
def test_a_berry_can_be_excluded_and_taken_back(cli):
    before = exported(cli, "bunches"), exported(cli, "days")
    assert cli("exclude", "--berry", exported(cli, "berries")[0]["berry"]).code == 0
    assert (before[0][-1]["berries"], exported(cli, "bunches")[-1]["berries"]) == ("8", "7")
    assert cli("exclude", "--undo", "1").code == 0
    assert (exported(cli, "bunches"), exported(cli, "days")) == before


@pytest.mark.usefixtures("imported")
def test_each_berry_has_its_days_and_each_photo_its_phase(cli):
    last_days = [row for row in exported(cli, "berry-days") if row["date"] == "2026-06-03"]
    assert [float(row["growth"]) for row in last_days] == pytest.approx([1] * 8, abs=0.2)
    phases = {row["time"][8:13]: row["phase"] for row in exported(cli, "phases")}
    assert [phases[hour] for hour in ("02T12", "02T20", "03T04")] == ["shrinking", "recovering", "growing"]


@pytest.mark.usefixtures("imported")
@pytest.mark.parametrize(("skin", "share"), [((170, 180, 90), 0), ((150, 70, 80), 0.25), ((45, 42, 60), 0.25)])
def test_red_and_black_berries_count_as_coloured(store, skin, share):
    with store.writing() as session:
        colour = dict(zip(("red", "green", "blue"), skin, strict=True))
        session.execute(update(BerryRow).where(BerryRow.position < 2).values(colour))
    derive_again(store)
    assert set(ask(store, load_series, Bunch("a", "a")).coloured.values) == {share}

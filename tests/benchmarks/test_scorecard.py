import re
from datetime import date

import pytest

from tests.benchmarks.result_files import RESULTS, record, release, released_values
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show

TARGETS = {
    "error": Target("at most", 0.01, ".1%", noise=0.002),
    "found": Target("at least", 3, "d"),
    "called": Target("at most", date(2022, 8, 10), "%d %B", noise=1),
    "seconds": Target("at most", 5, ".0f", MACHINE_BOUND),
    "ratio": Target("at most", None, ".1f", noise=0.5),
}
RELEASED = {"error": 0.02, "found": 5, "called": date(2022, 7, 31), "seconds": 4, "ratio": 2}  # the first is missed


@pytest.fixture
def page(tmp_path):
    return tmp_path / "bench_x.md"


@pytest.fixture
def run(page, capsys):
    """Runs and records a benchmark that measures `figures`. Returns why it failed, or None."""

    def run(figures, is_trial=False, skipping=None):
        card, failure = Scorecard(TARGETS, "bench_x", is_trial, page.parent), None
        print("Photos (real)")
        for name, value in figures.items():
            card.score(name, value, detail="of 9" * (name == "error"))
        show("time", "2 s")
        if skipping:
            card.skip(skipping)
        try:
            card.finish()
        except SystemExit as stop:
            failure = stop.code
        record(page, capsys.readouterr().out.splitlines())
        return failure

    return run


@pytest.fixture
def released(run, page):
    run(RELEASED)
    release(page)
    return page.read_text()


def test_a_missed_target_is_shown_as_missed_and_does_not_fail(released, run, page):
    assert run(RELEASED) is None
    assert page.read_text() == released
    assert released.splitlines() == [
        *("Photos (real)", ""),
        "| Figure | Result | Released | Noise | Target |",
        "|---|---|---|---|---|",
        "| error | **2.0%, missed** (of 9) | 2.0% | 0.2% | at most 1.0% |",
        "| found | 5 | 5 | 0 | at least 3 |",
        "| called | 31 July | 31 July | 1 d | at most 10 August |",
        "| seconds | 4 | 4 | not judged | at most 5 |",
        "| ratio | 2.0 | 2.0 | 0.5 |  |",
        "| time | 2 s |  |  |  |",
    ]


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("error", 0.022, 0.023),
        ("error", 0.001, float("nan")),
        ("found", 6, 4),
        ("called", date(2022, 8, 1), date(2022, 8, 2)),
        ("ratio", 2.5, 2.6),
    ],
)
def test_a_figure_fails_when_it_is_worse_than_released_by_more_than_its_noise(
    released, run, page, name, passing, failing
):
    before = released_values(page)
    assert run(RELEASED | {name: passing}) is None
    assert run(RELEASED | {name: failing}) == f"Worse: {name}"
    assert "worse**" in page.read_text()
    assert released_values(page) == before != {}


def test_a_release_accepts_what_was_recorded(released, run, page):
    worse = RELEASED | {"error": 0.05, "found": 4}
    assert run(worse)
    release(page)
    assert "worse" not in page.read_text() and "**5.0%, missed**" in page.read_text()
    assert run(worse) is None


def test_seconds_on_a_slow_machine_miss_their_target_and_do_not_fail(released, run, page):
    assert run(RELEASED | {"seconds": 40}) is None
    assert "**40, missed**" in page.read_text()


def test_a_new_figure_is_held_to_its_target(run):
    assert run({"found": 3, "ratio": 9}) is None
    assert run({"found": 2}) == "Worse: found"


def test_a_released_figure_cannot_be_dropped_unnoticed(released, run):
    assert run({name: value for name, value in RELEASED.items() if name != "found"}) == "No longer measured: found"


def test_only_a_full_run_is_recorded(released, run, page):
    assert run({"found": 4}, is_trial=True) is None
    assert run({"found": 2}, is_trial=True) == "Worse: found"
    assert run({"found": 6}, skipping="no data") is None
    assert run({"found": 4}, skipping="no data") == "Worse: found"
    record(page, ["Photos (real)", "| found | 9 |  | 0 |  |"])  # a run that broke off
    assert page.read_text() == released


def test_any_argument_makes_a_trial(monkeypatch):
    monkeypatch.setattr("sys.argv", ["tests/benchmarks/bench_x.py", "--quick"])
    assert Scorecard({}) == Scorecard({}, "bench_x", is_trial=True)


def test_every_benchmark_has_results_to_which_the_validation_page_links():
    page = (RESULTS.parents[2] / "docs" / "validation.md").read_text("utf-8")
    benchmarks = {path.stem for path in RESULTS.parent.glob("bench_*.py")}
    assert set(re.findall(r"results/(bench_\w+)\.md\)", page)) == benchmarks
    assert {path.stem for path in RESULTS.iterdir()} == benchmarks

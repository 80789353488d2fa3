"""`vinepulse demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.context import DEMO_MARKER, rig_of, show_progress, tell
from monitor.cli.publish import publish_changes
from monitor.errors import StoreError


def demo(
    context: typer.Context,
    seed: Annotated[int, typer.Option(min=0, help="Grows another simulated vine.")] = 0,
    winter: Annotated[
        bool, typer.Option("--winter", help="Instead, train on rendered canes and count buds on others.")
    ] = False,
) -> None:
    """Watch a simulated vine through watering, a dry spell and recovery, and write a report."""
    from platformdirs import user_cache_path

    from monitor.store.database import Store

    rig = rig_of(context)
    folder = (rig.data_option or user_cache_path("vinepulse") / ("demo-winter" if winter else "demo")).absolute()
    _prepare_folder(folder)
    report = folder / "report.html"
    (_winter if winter else _summer)(folder, report, seed)
    with Store(folder) as store:
        publish_changes(rig, store)
    command = shlex.join([_program(), "--data", str(folder)])
    tell(f"To see the rig's page{'' if winter else ' as on a dry morning'}, run:\n  {command} serve")
    tell(f"For the numbers:\n  {command} export {'vines' if winter else 'days'}\nThe report is:")
    print(report)


def _program() -> str:
    """The command to type: a full path if the environment is not on the PATH, as after `make demo`."""
    own, found = Path(sys.executable).with_name("vinepulse"), shutil.which("vinepulse")
    return str(own) if own.exists() and not (found and own.samefile(found)) else "vinepulse"


def _summer(folder: Path, report: Path, seed: int) -> None:
    from monitor.demo.summer import DAYS, SEASON, run_demo
    from monitor.demo.summer_report import write_demo_report
    from monitor.record.berries.measuring import load_measurer
    from monitor.store.database import Store

    tell(
        f"Photographing a simulated vine every two hours for {DAYS} days from {SEASON.start:%d %B}. "
        f"It gets no water from {SEASON.dry_from:%d %B} to {SEASON.dry_until:%d %B}. This takes about 3 minutes."
    )
    run_demo(folder, load_measurer, show_progress, seed)
    with Store(folder) as store:
        write_demo_report(store, report)


def _winter(folder: Path, report: Path, seed: int) -> None:
    from monitor.demo.winter import TRAINING_PHOTOS, VIEWS, run_winter_demo
    from monitor.demo.winter_report import write_winter_report
    from monitor.store.database import Store

    tell(
        f"Training on {TRAINING_PHOTOS} rendered photos of canes, then counting the buds in {len(VIEWS)} other views. "
        "This takes about 2 minutes."
    )
    outcome = run_winter_demo(folder, show_progress, tell, seed)
    with Store(folder) as store:
        write_winter_report(store, outcome, report)
    for count in outcome.counts:
        tell(f"{count.vine}: {count.headline}; there are {outcome.true_count(count)}. {count.note}".rstrip())
    tell(f"On these unseen renders: {outcome.tally}. That is not field accuracy.")


def _prepare_folder(folder: Path) -> None:
    """Clears an earlier demo's data, and refuses any other."""
    from monitor.demo.dry_morning import DRY_MORNING
    from monitor.demo.summer import CAMERA
    from monitor.demo.winter import VIEWS
    from monitor.record.snapshot import reading
    from monitor.store.backup import data_in
    from monitor.store.database import Store
    from monitor.store.guards import DAEMON_JOB, exclusive

    refusal = StoreError(f"{folder} holds data that is not the demo's. Choose another --data folder, or leave it out.")
    if data_in(folder):
        if not (folder / DEMO_MARKER).exists():
            raise refusal
        with exclusive(folder, DAEMON_JOB):
            with Store(folder) as store, reading(store) as snapshot:
                if set(snapshot.cameras) - {CAMERA, *VIEWS}:
                    raise refusal
            for path in data_in(folder):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DRY_MORNING).unlink(missing_ok=True)
    (folder / DEMO_MARKER).touch()

"""The `vinepulse` entry point."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from drivers.devices import DeviceError
from models.errors import ModelsError
from monitor.cli import (
    amend,
    analyse,
    archive,
    buds,
    demo,
    grafana,
    marker,
    measure,
    note,
    overlays,
    publish,
    run,
    sensors,
    status,
    train,
    upkeep,
    web,
)
from monitor.cli.context import DEFAULT_CONFIG, Rig, tell
from monitor.cli.working_folder import apart_from_working_folder, leave_working_folder
from monitor.errors import VinepulseError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vinepulse {version('vinepulse')}")
        raise typer.Exit


@app.callback()
def global_options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="Configuration file. Default: ./config.yaml, if any.")] = None,
    data: Annotated[Path | None, typer.Option(help="Folder for photos and numbers.")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Measures grape berries in hourly photos and tells the grower when to irrigate."""
    context.obj = Rig(config, data)
    if context.invoked_subcommand in ("run", "serve"):  # these outlive the folder that they were started in
        config, data = config and config.parent.resolve() / config.name, data and data.resolve()
        context.obj = Rig(config, data, DEFAULT_CONFIG.absolute())
        leave_working_folder()


app.command()(demo.demo)
app.command()(upkeep.init)
app.command()(upkeep.password)
app.command()(run.run)
app.command()(status.status)
app.command()(web.serve)
app.command()(web.report)
app.command()(measure.measure)
app.command("import")(archive.import_)
app.command()(sensors.import_sensors)
app.command()(archive.export)
app.command()(analyse.analyse)
app.command()(note.note)
app.command()(note.exclude)
app.command()(overlays.overlays)
app.command()(note.snooze)
app.command()(publish.publish)
app.command()(archive.reprocess)
app.command()(marker.marker)
app.command()(upkeep.doctor)
app.command()(run.lamps_off)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(upkeep.rebuild)
app.command()(amend.rename)
app.command()(amend.retime)
app.command()(amend.forget)
app.command()(train.train)
app.add_typer(buds.app, name="buds")
app.add_typer(grafana.app, name="grafana")


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        with apart_from_working_folder():
            app(arguments, prog_name="vinepulse")
    except (VinepulseError, DeviceError, ModelsError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(1)

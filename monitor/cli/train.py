"""`vinepulse train`: fine-tunes or rebuilds a network."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.cli.context import tell
from monitor.errors import VinepulseError


def train(
    network: Annotated[
        Literal["detector", "edges", "rim"],
        typer.Argument(help="detector finds berries, edges outlines them, rim places the outline exactly."),
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder for the network and its checkpoints.")] = Path(
        "weights"
    ),
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True, file_okay=False, help="Folder of photos with LabelMe or YOLO labels. May be repeated."
        ),
    ] = None,
    closeups: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True, file_okay=False, help="Folder of unlabelled close-ups, for SAM to label. May be repeated."
        ),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Train from the start, not from the shipped weights.")
    ] = False,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps.")] = None,
    scenes: Annotated[int | None, typer.Option(min=1, max=50_000, help="Scenes to render; each takes 1.3 MB.")] = None,
    width: Annotated[int, typer.Option(min=4, max=64, help="Width of the edge network; 64 is the paper's VGG16.")] = 16,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the renders and the order of the examples.")] = 0,
) -> None:
    """Fine-tune a network on your own photos, or rebuild it. Run it again to go on after an interruption."""
    try:
        from models.training import recipes
    except ModuleNotFoundError as error:
        raise VinepulseError(
            f"Training needs {error.name}. In the project's folder, run: pip install '.[train]'"
        ) from error
    job = recipes.Job(
        name=network,
        out=out,
        labelled=tuple(labels or ()),
        closeups=tuple(closeups or ()),
        rebuild=rebuild,
        steps=steps,
        scenes=scenes,
        width=width,
        seed=seed,
    )
    typer.echo(recipes.train(job, tell))
    tell(f"To measure with it, put 'weights: {out.resolve()}' in the configuration.")

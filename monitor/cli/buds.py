"""`vinepulse buds`: trains the bud scanner, evaluates it and counts buds."""

import shlex
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.context import CsvOption, Rig, rig_of, show_progress, tell
from monitor.cli.measure import overlay_paths, photos_named
from monitor.cli.tables import refuse_overwriting, write_csv
from monitor.errors import InputError, PhotoError

if TYPE_CHECKING:
    from monitor.buds.classifier.model import BudModel
    from monitor.buds.corpus import Corpus
    from monitor.buds.survey import Survey

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Count buds on dormant canes.")

BUD_COLUMNS = ("photo", "vine", "x_px", "y_px", "diameter_px", "score", "bud", "model")
COUNT_COLUMNS = ("photo", "vine", "buds", "quality", "message")

ModelOption = Annotated[Path | None, typer.Option(dir_okay=False, help="The model file. Default: the rig's own.")]
LabelOption = Annotated[str | None, typer.Option(help="The label or YOLO class of buds, if there are several.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Chooses the held-out photos and the samples.")]


@app.command()
def train(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(exists=True, help="Photos with LabelMe, YOLO or corpus CSV labels, or bud/ and nonbud/.")
    ],
    model: ModelOption = None,
    words: Annotated[int, typer.Option(min=2, max=200, help="Size S of the SIFT vocabulary.")] = 25,
    rate: Annotated[int, typer.Option(min=1, max=16, help="Balance rate R: non-bud windows for each bud window.")] = 3,
    label: LabelOption = None,
    seed: SeedOption = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Use the new model even if it tests worse.")] = False,
) -> None:
    """Learn your vines' buds from marked photos. The model in use stays if it does better on held-out ones."""
    from monitor.buds.training import Recipe, train_model
    from monitor.record.buds.model_file import ModelFile

    path = model or _default_model(rig_of(context))
    if path.exists() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise InputError(f"{path} exists and is not a bud model. Choose another --model, or delete it.")
    corpus = _read_corpus(folder, label)
    path.parent.mkdir(parents=True, exist_ok=True)  # fail before the long work
    file = ModelFile(path)
    in_use = None if replace else file.model()
    training = train_model(corpus, Recipe(words, rate, seed), tell, in_use)
    details = "\n  ".join(["Details of the new model:", *training.summary])
    if not training.choice.replaces:
        print(training.choice.words, details, f"{path} is unchanged. To use the new model, add --replace.", sep="\n")
        return
    file.install(training.model)
    print(*([training.choice.words] if in_use else []), training.verdict, details, sep="\n")
    print(f"Saved the model as {path}.")
    if file.previous.exists():
        option = f" --model {shlex.quote(str(model))}" if model else ""
        print(f"`vinepulse buds go-back{option}` returns to the last one.")


@app.command()
def go_back(context: typer.Context, model: ModelOption = None) -> None:
    """Return to the model that training last replaced. Going back again undoes it."""
    from monitor.record.buds.model_file import ModelFile

    file = ModelFile(model or _default_model(rig_of(context)))
    file.go_back()
    print(f"The earlier model is in use again, as {file.path}.")
    if card := file.card():
        print(card.verdict)


@app.command()
def evaluate(
    source: Annotated[Path, typer.Argument(exists=True, help="Whatever `train` reads, or a CSV of histograms.")],
    model: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Instead, test this model's detection on the marked photos.")
    ] = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Write the tables and the heat map here.")] = None,
    words: Annotated[list[int] | None, typer.Option(min=2, max=1000, help="An S to try. May be repeated.")] = None,
    rate: Annotated[list[int] | None, typer.Option(min=1, max=16, help="An R to try. May be repeated.")] = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="How often each is run.")] = 10,
    label: LabelOption = None,
    seed: SeedOption = 0,
) -> None:
    """Repeat the paper's experiments on a corpus: S and R sweeps, recall by category, heat map."""
    import numpy as np

    from monitor.buds import evaluation, report
    from monitor.buds.patch_sets import patch_set
    from monitor.files.writing import write_durably

    if model:
        _evaluate_model(_load_model(model), _read_corpus(source, label))
        return
    if out:
        out.mkdir(parents=True, exist_ok=True)
    if source.is_file() and (examples := evaluation.read_histograms(source)):
        seeds = show_progress(range(seed, seed + repeats), "Cross-validating")
        scores = np.array([evaluation.nested_scores(examples, one) for one in seeds])
        print(
            f"Nested 5-fold cross-validation of {len(examples)} histograms, in {len(set(examples.groups))} groups that "
            f"each stay in one fold. Mean (SD) of {repeats} seeds:"
        )
        for measure, column in zip(evaluation.MEASURES, scores.T, strict=True):
            print(f"  {measure.replace('f1', 'F1'):<10} {report.mean_and_sd(column)}")
        print("The S and R sweeps, the categories and the heat map need the photos.")
        rows = [dict(zip(evaluation.MEASURES, row, strict=True)) for row in scores.tolist()]
        tables = {"cross-validation.csv": rows}
    else:
        rng = np.random.default_rng(seed)
        patches = patch_set(_read_corpus(source, label), sorted(set(words or evaluation.WORDS)), rng, tell)
        results = evaluation.run_experiments(patches, sorted(set(rate or evaluation.RATES)), repeats, rng, tell)
        print(*report.report_lines(results, patches), sep="\n")
        tables = report.report_tables(results, patches)
        if out:
            write_durably(out / "heat-map.png", report.heat_map_png(results, patches))
    if out:
        for name, table in tables.items():
            write_csv(out / name, list(table[0]), table, UTC, [source])


@app.command()
def survey(
    context: typer.Context,
    photos: Annotated[list[Path], typer.Argument(help="Close-up JPEG, HEIC, PNG or TIFF files, or folders of them.")],
    model: ModelOption = None,
    csv: CsvOption = None,
    counts: Annotated[Path | None, typer.Option(help="Write each photo's count, or why it has none, as CSV.")] = None,
    vine: Annotated[str | None, typer.Option(help="The vine that all the photos show; adds up its views.")] = None,
    overlays: Annotated[Path | None, typer.Option(help="Write each photo, with numbered buds, to this folder.")] = None,
) -> None:
    """Find and count the buds in each photo. Nothing is stored."""
    from monitor.buds.overlay import overlay_jpeg
    from monitor.buds.survey import survey_photo
    from monitor.buds.views import find_landmarks, number_views
    from monitor.files.writing import write_durably
    from monitor.measure.photos import read_photo
    from monitor.store.archive import printable

    rig = rig_of(context)
    model_path = model or _default_model(rig)
    scanner, paths = _load_model(model_path), photos_named(photos)
    for table in (csv, counts):
        refuse_overwriting(table, [*paths, rig.config_path, model_path])
    if csv and counts and csv.resolve() == counts.resolve():
        raise InputError("--csv and --counts name the same file. Give each its own.")
    pictures = dict(zip(paths, overlay_paths(paths, overlays), strict=True)) if overlays else {}
    results, landmarks = [], []
    for path in show_progress(paths, "Counting buds"):
        try:
            rgb = read_photo(path)
        except PhotoError as error:
            tell(f"{path}: {error}.")
            continue
        name, result = printable(path.name), survey_photo(rgb, scanner)
        results.append((name, result))
        print(f"{name}: {_said(result)}")
        if vine:
            landmarks.append(find_landmarks(rgb))
        if overlays:
            write_durably(pictures[path], overlay_jpeg(rgb, result))
        del rgb  # or two photos would be in memory while the next is decoded
    if vine and len(results) == len(paths):
        _print_total(vine, results, number_views(landmarks))
    if csv and results:
        cells = (
            (name, vine, *bud, number, scanner.fingerprint)
            for name, result in results
            for number, bud in enumerate(result.buds.round(3).tolist(), 1)
        )
        write_csv(csv, BUD_COLUMNS, (dict(zip(BUD_COLUMNS, row, strict=True)) for row in cells), UTC)
    if counts and results:
        rows = ((name, vine, result.count, result.quality, _said(result)) for name, result in results)
        write_csv(counts, COUNT_COLUMNS, (dict(zip(COUNT_COLUMNS, row, strict=True)) for row in rows), UTC)
    if len(results) < len(paths):
        lost = ", so the vine has no total" if vine else ""
        raise InputError(f"{len(paths) - len(results)} of {len(paths)} photos could not be read{lost}.")


def _said(result: "Survey") -> str:
    return f"{result.message}. {result.warning}" if result.warning else result.message


def _default_model(rig: Rig) -> Path:
    return rig.config.winter.model_path(rig.data_folder)


def _load_model(path: Path) -> "BudModel":
    from monitor.buds.classifier.model import BudModel
    from monitor.buds.survey import NO_MODEL

    if not path.exists():
        raise InputError(f"{path} does not exist. {NO_MODEL}")
    return BudModel.load(path)


def _read_corpus(source: Path, label: str | None) -> "Corpus":
    from monitor.buds.corpus import read_corpus

    corpus = read_corpus(source, label)
    for remark in corpus.remarks:
        tell(remark)
    return corpus


def _evaluate_model(model: "BudModel", corpus: "Corpus") -> None:
    from monitor.buds.training import score_model

    if not corpus.photos:
        raise InputError("Detection is tested on whole photos with their buds marked, and these are patches.")
    total, refused = score_model(model, corpus.photos)
    print(*refused, f"Detection in {len(corpus.photos)} photos: {total}.", sep="\n")
    print("Photos that the model was trained on flatter it.")


def _print_total(vine: str, results: "list[tuple[str, Survey]]", views: list[int]) -> None:
    from monitor.buds.counting import PhotoCount, VineTally

    tally, now, firsts = VineTally(vine), datetime.now(UTC), dict[int, str]()
    for (name, result), view in zip(results, views, strict=True):
        if view in firsts:
            print(f"{name} repeats {firsts[view]}.")
        first = firsts.setdefault(view, f"view {view} ({name})")
        refusal = result.quality if result.count is None else ""
        tally.add(PhotoCount(first, now, result.count, refusal, unsure=bool(result.warning)))
    count = tally.count(now)
    print(f"{vine}: {count.headline}. {count.note}".strip())

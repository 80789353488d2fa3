"""From the grower's marks to the model that the survey uses."""

from dataclasses import replace
from pathlib import Path

from models.training.label_files import read_shapes
from monitor.buds.corpus import HIDDEN_LABELS, Corpus, LabelledPhoto, hidden_among
from monitor.buds.training import Recipe, Tell, Training, train_model
from monitor.buds.views import find_landmarks, number_views
from monitor.record.buds.labels import BudLabels
from monitor.record.buds.model_file import ModelFile


def train_from_labels(labels: BudLabels, model_path: Path, recipe: Recipe, tell: Tell) -> Training:
    """Trains a model, and installs it if it should replace the one in use.

    Repeats of one view are kept together, or the held-out photos would flatter the model.
    """
    tell("Looking for repeats of one view")
    marks, file = labels.marks(), ModelFile(model_path)
    shapes = read_shapes(labels.folder, list(marks), HIDDEN_LABELS)
    photos = [LabelledPhoto(path, buds, hidden=hidden_among(shapes.get(path, ()))) for path, buds in marks.items()]
    views = number_views([find_landmarks(photo.pixels()) for photo in photos])
    photos = [replace(photo, view=str(view)) for photo, view in zip(photos, views, strict=True)]
    training = train_model(Corpus(photos), recipe, tell, file.model())
    if training.choice.replaces:
        file.install(training.model)
    return training

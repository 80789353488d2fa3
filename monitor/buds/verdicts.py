"""Whether a model is good enough to count on, and whether it should replace the one in use."""

from dataclasses import dataclass
from math import ceil

from monitor.buds.classifier.card import Card
from monitor.buds.counting import counted
from monitor.buds.matching import Tally

ENOUGH_BUDS = 40  # learnt, for a model to count on
FEWEST_TESTED_BUDS = 10  # held out, for the same
GOOD_F1 = 0.9  # on those buds, for the same
POOR_F1 = 0.7  # below this, a model should not even propose marks
MUCH_LESS = 0.8  # of the buds that the model in use learnt
CLEAR_LEAD = 3  # mistakes; on a photo or two, a smaller lead is luck
SPARED_PER_FAMILIAR_BUD = 0.1  # mistakes that a model is spared by having learnt the photo


@dataclass(frozen=True)
class ModelChoice:
    replaces: bool
    words: str


def verdict(held_out: Tally | None, learnt_buds: int, *, whole_photos: bool) -> str:
    """Tells the grower how far to trust a model, from its test on held-out photos."""
    if held_out is None:
        return "This model is untested, so do not count on it. Mark buds in several different views, and train again."
    test = (
        f"In photos that it had not seen, it found {held_out.right} of {held_out.buds} buds "
        f"and took {counted(held_out.found - held_out.right, 'other thing')} for a bud."
    )
    if held_out.f1 < POOR_F1:
        return f"This model is too poor to count on. {test} Check that every bud is marked, and mark more photos."
    if not whole_photos:
        advice = "Patches show no surroundings, so mark some whole photos too."
    elif learnt_buds < ENOUGH_BUDS:
        advice = f"It has learnt few buds: mark {ENOUGH_BUDS - learnt_buds} or more besides, and train again."
    elif held_out.buds < FEWEST_TESTED_BUDS:
        advice = "That is too small a test. Mark more views, and train again."
    elif held_out.f1 < GOOD_F1:
        advice = "Mark more photos, and train again."
    else:
        return f"This model is good enough to count on, with a glance at each photo. {test}"
    return f"This model can propose marks, but check every one before you count on it. {test} {advice}"


def choose(new: Tally, old: Tally, learnt_buds: int, old_card: Card | None, familiar_buds: int) -> ModelChoice:
    """Decides between a new model and the one in use, from their tallies on the same held-out photos.

    `familiar_buds` lie in those photos that the old model may have learnt. A model without a card is taken to be a
    tested one that learnt enough.
    """
    old_buds = old_card.buds if old_card else ENOUGH_BUDS
    if not new.buds:
        if old_card and not old_card.tested and learnt_buds >= old_buds:
            return ModelChoice(True, "The new model is in use. Like the earlier one, it could not be tested.")
        return ModelChoice(False, "The earlier model stays in use, because the new one could not be tested.")
    lead = old.mistakes - new.mistakes
    test = (
        f"On the same {counted(new.buds, 'bud')}, the new model made {counted(new.mistakes, 'mistake')} "
        f"and the earlier one {old.mistakes}."
    )
    if 0 <= lead < CLEAR_LEAD and learnt_buds < MUCH_LESS * old_buds:
        why = f"The new one has learnt only {learnt_buds} buds, so it would have to do clearly better."
        return ModelChoice(False, f"The earlier model stays in use. {test} {why}")
    if lead >= 0:
        return ModelChoice(True, f"The new model is in use. {test}")
    if -lead <= ceil(SPARED_PER_FAMILIAR_BUD * familiar_buds) and learnt_buds >= MUCH_LESS * old_buds:
        why = f"That is a draw, since the earlier one {'had' if old_card else 'may have'} learnt from those photos."
        return ModelChoice(True, f"The new model is in use. {test} {why}")
    return ModelChoice(False, f"The earlier model stays in use, because it did better. {test}")

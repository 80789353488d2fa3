from datetime import timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.synthetic.canes import BUD_PX, render_canes
from monitor.buds.counting import PhotoCount, VineTally, steady_count
from monitor.buds.names import in_row_order, new_view, next_vine, spelling
from monitor.buds.views import find_landmarks, number_views
from tests.fakes.rigs import HOUR, START


def counted(*sightings, expected=(), after_h=0):
    """Each sighting is a view, an hour, a count or a refusal, and perhaps a model."""
    tally = VineTally("vine")
    for view, hour, answer, *model in sightings:
        buds, refusal = (None, answer) if isinstance(answer, str) else (answer, "")
        tally.add(PhotoCount(view, START + hour * HOUR, buds, refusal, *model))
    return tally.count(tally.latest + after_h * HOUR, expected)


def test_repeats_give_one_count_and_views_are_summed():
    count = counted(("a", 0, 4), ("b", 0, 2), ("a", 4, 5), ("b", 4, 2), ("a", 8, 4))
    assert (count.buds, count.complete, count.note, count.headline) == (6, True, "", "6 buds in 2 views")


@pytest.mark.parametrize(("warned", "unsure"), [((1, 0, 1), True), ((0, 0, 1), False)])
def test_a_rigs_view_is_unsure_if_most_of_its_photos_were(warned, unsure):
    tally = VineTally("vine")
    for hour, one in enumerate(warned):
        tally.add(PhotoCount("a", START + hour * HOUR, 4, unsure=bool(one)))
    assert ("unsure" in tally.count(tally.latest).note) == unsure


@given(st.integers(0, 30), st.lists(st.integers(0, 99), max_size=3), st.randoms())
def test_a_minority_of_odd_photos_does_not_move_the_count(true, odd, random):
    counts = [true] * (len(odd) + 1) + odd
    random.shuffle(counts)
    assert steady_count(counts) == true


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9) | st.just("blurred")), min_size=1, max_size=30))
def test_refused_photos_never_change_a_count(answers):
    sightings = [(view, 9 * number, answer) for number, (view, answer) in enumerate(answers)]
    usable = [one for one in sightings if one[2] != "blurred"]
    assert counted(*sightings).buds == (counted(*usable).buds if usable else None)


def test_a_view_without_a_count_is_named_and_makes_the_sum_a_least_value():
    count = counted(("a", 0, 4), ("b", 0, "blurred"), expected="abc")
    assert (count.headline, count.complete) == ("at least 4 buds, in 1 of 3 views", False)
    assert count.note == "b: not counted (blurred). c: not counted (no photo)."
    assert counted(("a", 0, "dark")).headline == "no count"


def test_an_old_count_is_kept_and_said_to_be_old():
    count = counted(("b", 0, 2), ("b", 70, "blurred"), ("a", 72, 4))
    assert (count.buds, count.complete, count.note) == (6, False, "b: its count is 3 days old (blurred since).")
    assert not counted(("a", 0, 4), after_h=49).complete


@pytest.mark.parametrize("hours", [[0, 4, 8, 12, 16, 20, 24], [0, None, None, 700]], ids=["rig", "phone"])
def test_pruning_shows_and_is_remarked_on(hours):
    count = counted(*(("a", hour, 9 if number < 3 else 2) for number, hour in enumerate(hours) if hour is not None))
    assert (count.buds, count.note) == (2, "a: down from 9 to 2, so pruned or partly hidden.")


def test_of_two_photos_that_disagree_the_later_counts():
    count = counted(("a", 0, 9), ("a", 1, 2))
    assert (count.buds, count.note) == (2, "a: its photos show from 2 to 9.")


def test_another_model_or_another_winter_starts_afresh():
    assert counted(("a", 0, 9, "old"), ("a", 1, 9, "old"), ("a", 2, 9, "old"), ("a", 3, 5, "new")).note == ""
    count = counted(("a", 0, 9), ("b", 0, 9), ("a", timedelta(days=260) / HOUR, 3))
    assert (count.headline, count.note) == ("3 buds in 1 view", "")


def tallied(*photos, every_h=4, keep=None, **common):
    """Each photo is the model's count or refusal, or that with more fields of a `PhotoCount`."""
    tally = VineTally("vine")
    for number, photo in enumerate(photos):
        answer, more = photo if isinstance(photo, tuple) else (photo, {})
        buds, refusal = (None, answer) if isinstance(answer, str) else (answer, "")
        fields = {"view": "a", "time": START + number * every_h * HOUR, "photo_id": number} | common | more
        tally.add(PhotoCount(buds=buds, refusal=refusal, **fields))
    return tally.count(tally.latest, keep=keep)


MARKED = {"marks": 5, "hidden": 1}
NEW = {"model": "new"}


@pytest.mark.parametrize(
    ("photos", "buds", "shown", "complete", "note"),
    [
        ([9, 9, 9, 2], 2, 3, True, "a: down from 9 to 2, so pruned or partly hidden."),
        ([4, 7], 7, 1, True, "a: up from 4 to 7, so check its circles."),
        ([4, "blurred"], 4, 0, False, "a: its newest photo has no count (blurred), so this is an earlier one's."),
        ([4, "blurred", 4], 4, 2, True, ""),
        ([9, ("no model", MARKED)], 5, 1, True, ""),
        ([(4, MARKED), (4, NEW)], 4, 1, True, "a: down from 5 to 4, so pruned or partly hidden."),
    ],
)
def test_by_phone_the_last_photo_with_a_count_is_the_count(photos, buds, shown, complete, note):
    count = tallied(*photos, every_h=0.1, uploaded=True)
    assert (count.buds, count.views[0].photo_id, count.complete, count.note) == (buds, shown, complete, note)


def test_a_vine_photographed_by_phone_over_four_days_is_complete():
    count = tallied(*((3, {"view": f"spur {day}"}) for day in range(5)), every_h=24, uploaded=True)
    assert (count.headline, count.complete, count.note) == ("15 buds in 5 views", True, "")


@pytest.mark.parametrize(
    ("photos", "buds", "marked", "note"),
    [
        ([4, 4, 4, (4, MARKED)], 5, True, ""),
        ([(4, MARKED), *[4] * 30], 5, True, ""),
        ([(4, MARKED), 4, 3, 4, "dark"], 5, True, ""),
        ([3, 3, (6, MARKED), 3, 3, 3], 5, True, ""),
        ([9, 9, 9, (4, MARKED), 4], 5, True, ""),
        ([(4, MARKED), 4, *[(10, NEW)] * 4], 5, True, "a: you marked 5, and later photos show 10."),
        ([(4, MARKED), 4, *[(2, NEW)] * 4], 5, True, "a: you marked 5, and later photos show 2."),
        ([(4, MARKED), 2], 5, True, "a: you marked 5, and later photos show 2."),
        ([(4, MARKED), 2, 2, 2], 2, False, "a: down from 5 to 2, so pruned or partly hidden."),
        ([(4, MARKED), 2, 2, 2, (2, NEW)], 2, False, ""),
    ],
)
def test_marks_on_a_rigs_photo_hold_until_later_photos_show_pruning(photos, buds, marked, note):
    count = tallied(*photos)
    assert (count.buds, count.views[0].marked, count.complete, count.note) == (buds, marked, True, note)


@pytest.mark.parametrize(
    ("photos", "keep", "to_prune", "words"),
    [
        ([9], 6, 3, "3 still to prune, to keep 6."),
        ([9], 0, 9, "9 still to prune, to keep 0."),
        ([6], 6, 0, "None still to prune, to keep 6."),
        ([4], 6, 0, "Prune no more: that is 2 fewer than the 6 to keep."),
        ([9, "blurred"], 6, None, "Keep 6. Complete the count to see how many to prune."),
        ([9], None, None, ""),
    ],
)
def test_only_a_complete_count_says_how_many_to_prune(photos, keep, to_prune, words):
    last_winter = (9, {"time": START - timedelta(days=360)})
    count = tallied(last_winter, *photos, keep=keep, uploaded=True)
    assert (count.to_prune, count.pruning) == (to_prune, words)


@pytest.mark.parametrize("buds", [4, 6])
def test_in_a_first_winter_one_spur_does_not_end_the_pruning(buds):
    by_phone = tallied(buds, keep=6, uploaded=True)
    assert by_phone.to_prune is None and "Photograph any other spurs" in by_phone.pruning
    assert tallied(buds, (5, {"view": "b"}), keep=6, uploaded=True).to_prune == buds - 1
    assert tallied(buds, keep=6).to_prune == 0  # a rig's views are all known


@pytest.mark.parametrize(("days", "awaited"), [(360, ["b"]), (500, ["b"]), (730, [])])
def test_a_new_winter_awaits_last_winters_views_that_had_buds(days, awaited):
    last_winter = [(5, {"view": view}) for view in "abc"] + [(0, {"view": "c"})]
    count = tallied(*last_winter, (4, {"time": START + timedelta(days=days)}), keep=8, uploaded=True)
    assert (count.buds, count.awaited, count.complete, count.to_prune) == (4, awaited, not awaited, None)


def test_views_that_were_filed_under_two_spellings_are_not_passed_off_as_a_count():
    count = tallied((3, {"view": "spur 1"}), (3, {"view": "Spur 1."}), keep=2, uploaded=True)
    assert (count.complete, count.to_prune) == (False, None) and "may count twice" in count.note


def test_names_differ_by_their_letters_and_numbers_and_follow_the_row():
    assert spelling("row 3, vine 7") == spelling("Row 3 vine 07.") == spelling("row-3-vine-7")
    assert len({spelling(name) for name in ("row 3.1", "row 31", "row 3", "row 3+", "行3", "列3")}) == 6
    assert in_row_order(["spur 10", "Spur 2", "spur 1"]) == ["spur 1", "Spur 2", "spur 10"]
    taken = ["left", "spur 1", "spur 09", "cane 2"]
    assert [new_view(name, taken) for name in taken] == ["", "spur 10", "spur 10", "cane 3"]
    assert next_vine("row 3, vine 9", ["row 4, vine 1"]) == "row 3, vine 10"


def test_repeats_are_known_by_their_pixels_and_a_neighbouring_stretch_is_not_one():
    wide, other, relit = (render_canes(seed, shot).rgb for seed, shot in ((2, 0), (1, 0), (1, 1)))
    by_hand = cv2.warpAffine(relit, cv2.getRotationMatrix2D((700, 650), 8, 1.1), (1600, 1200))
    photos = [other, wide[:, :950], by_hand, wide[:, 650:], np.zeros((9, 9, 3), np.uint8), relit]
    assert number_views([find_landmarks(np.ascontiguousarray(rgb)) for rgb in photos]) == [1, 2, 1, 3, 4, 1]


def test_rendered_buds_are_whole_in_the_frame_and_the_same_for_a_seed():
    for seed in range(4):
        photo = render_canes(seed, size_px=(900, 700))
        centres, diameters = np.hsplit(photo.buds, [2])
        assert photo.rgb.shape == (700, 900, 3)
        assert ((diameters >= BUD_PX[0]) & (centres > diameters / 2) & (centres + diameters / 2 < (900, 700))).all()
    relit, _, again = (render_canes(view, shot, (900, 700)) for view, shot in ((seed, 1), (0, 0), (seed, 0)))
    assert len(photo.buds) and np.array_equal(again.rgb, photo.rgb)
    assert not np.array_equal(relit.rgb, photo.rgb) and np.abs(relit.buds - photo.buds).max() <= 12

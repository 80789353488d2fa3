"""The arithmetic of a trial's result."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy import stats

from monitor.fruit.trials import difference, end_days, group_mean, period_means, shared_days
from monitor.record.fruit.result import TreatmentComparison, TrialFinding, TrialQuantity
from monitor.web.fruit.trial_words import in_words

DAYS = [date(2026, 6, 1) + timedelta(number) for number in range(10)]


def mean_of(values):
    return group_mean(enumerate(values))


def test_the_difference_has_welchs_interval_over_the_vines():
    dry = group_mean([("a", 1.0), ("a", 3.0), ("b", 5.0), ("c", 4.0)])
    found = difference(dry, mean_of([7.0, 7.5, 9.0, 8.0]))
    expected = stats.ttest_ind([2, 5, 4], [7, 7.5, 9, 8], equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected)) and found.is_clear
    for control in ([7.0], [7.0, 7.0]):
        without = difference(mean_of([2.0, 2.0]), mean_of(control))
        assert (without.value, without.low, without.is_clear) == (-5, None, False)


@pytest.mark.parametrize(("dry_vines", "wet_vines", "dry_sd"), [(3, 3, 1), (3, 3, 3), (4, 8, 2)])
def test_the_interval_covers_the_true_difference(dry_vines, wet_vines, dry_sd):
    rng, hits = np.random.default_rng(0), []
    for _ in range(600):
        dry, wet = (
            group_mean((vine, own + noise) for vine, own in enumerate(vines) for noise in rng.normal(0, 0.3, 2))
            for vines in (rng.normal(4, dry_sd, dry_vines), rng.normal(10, 1, wet_vines))
        )
        found = difference(dry, wet)
        hits.append(found.low <= -6 <= found.high)
    assert 0.92 <= np.mean(hits) <= 0.985


def test_a_dead_camera_ends_no_trial_and_a_late_one_is_waited_for():
    whole, dead, late = (dict.fromkeys(days, 1.0) for days in (DAYS, DAYS[:3], DAYS[1:9]))
    days = shared_days([{"a": whole, "b": dead, "c": whole}, {"d": whole, "e": late, "f": {}}])
    assert days == DAYS
    assert end_days(days, [whole, dead, late]) == (DAYS[1], DAYS[8])
    assert end_days(DAYS[:2], [whole, late]) == (DAYS[0], DAYS[1])
    assert shared_days([{"a": dead}, {"b": whole}]) == DAYS[:3]


def test_a_camera_that_missed_the_hot_days_does_not_lower_its_vines_mean():
    weather = dict(zip(DAYS, [1] * 6 + [3] * 4, strict=True))
    mild_days, few_days = ({day: weather[day] for day in DAYS[:count]} for count in (6, 4))
    means = period_means({"a": weather, "b": mild_days, "c": few_days}, DAYS)
    assert means == pytest.approx({"a": 1.8, "b": 1.8})


@pytest.mark.parametrize(
    ("dry", "said", "interval"),
    [
        ([0.01, 0.02, 0.03], "grew 0.090 mm a day slower than those of “wet”, which is more than", "\u22120.113 to"),
        ([0.05, 0.1, 0.2], "no clear difference in growth", "\u22120.179 to +0.192"),
        ([0.01], "That may be chance", "no interval"),
        ([0.1228, 0.1328, 0.1428], "0.0228 mm a day faster", "+0.0001 to"),
    ],
)
def test_the_words_claim_no_more_than_the_interval(dry, said, interval):
    finding = TrialFinding(
        TrialQuantity.GROWTH_MM_PER_DAY, DAYS[0], DAYS[-1], mean_of(dry), mean_of([0.1, 0.11, 0.12]), ["c"]
    )
    text = in_words(TreatmentComparison("dry", "wet", [finding], has_one_valve=True))
    assert (
        said in text.headline and interval in text.rows[0].interval and "without c" in text.rows[0].days_and_replicates
    )
    assert "one valve" in text.remarks[-1]

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from monitor.values import median


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1, max_size=9))
def test_the_median_is_numpys_to_the_bit(values):
    np.testing.assert_equal(median(np.array(values)) + 0.0, np.median(values) + 0.0)

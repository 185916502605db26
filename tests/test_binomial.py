from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assurance._util.binomial import upper_bound


@given(st.integers(0, 20), st.integers(1, 60), st.sampled_from([0.5, 0.9, 0.95, 0.999]))
def test_at_the_bound_so_few_errors_have_exactly_the_remaining_chance(errors, clean, confidence):
    trials = errors + clean
    rate = Fraction(upper_bound(errors, trials, confidence))
    chance = sum(comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(errors + 1))
    assert float(chance) == pytest.approx(1 - confidence, rel=1e-8)


def test_known_bounds():
    assert round(upper_bound(0, 39), 3) == 0.074
    assert upper_bound(0, 299) < 0.01 < upper_bound(0, 298)
    assert upper_bound(0, 0) == upper_bound(5, 5) == 1
    assert upper_bound(100_000, 1_000_000) == pytest.approx(0.1 + 1.645 * 0.0003, abs=5e-6)


@pytest.mark.parametrize("arguments", [(2, 1), (-1, 1), (0, 1, 1), (0, 1, 95)])
def test_impossible_counts_are_refused(arguments):
    with pytest.raises(ValueError, match="a bound needs"):
        upper_bound(*arguments)

"""How batches are sized and spaced."""

from random import Random

import pytest

from playlist_normalizer.operate.pacing import BatchSizer


def sizes(fixed, per_row):
    sizer, random, found = BatchSizer(500), Random(0), []
    for _ in range(30):
        found.append(sizer.rows)
        sizer.learn(sizer.rows, (fixed + per_row * sizer.rows) * random.uniform(1, 1.1))
    return found


@pytest.mark.parametrize("fixed", [0.002, 0.04, 0.07, 0.095, 0.3, 2])
def test_quick_rows_go_in_large_batches_whatever_the_fixed_cost(fixed):
    found = sizes(fixed, 0.0002)
    assert (min(found[12:]) > 100, max(found) <= 500) == (True, True)


@pytest.mark.parametrize(("per_row", "most"), [(0.001, 100), (0.02, 5), (0.06, 2), (0.4, 2)])
def test_slow_rows_go_in_small_ones(per_row, most):
    assert most / 2 <= max(sizes(0.002, per_row)[1:]) <= most

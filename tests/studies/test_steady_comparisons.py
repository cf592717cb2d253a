import numpy as np
import pytest

import robustly as rb


@pytest.mark.parametrize("options", [{}, {"paired": True}, {"block": 4}, {"statistic": np.mean}])
def test_compare_gives_the_same_bits_each_time(options, rng):
    old, new = rng.lognormal(0, 0.2, (2, 60))

    def report(**seed):
        return rb.compare(old, new, n_resamples=199, **options, **seed).to_dict()

    assert report() == report() != report(rng=1)


def test_so_does_a_suite_but_not_the_bootstrap(rng):
    old, new = ({"a": runs} for runs in rng.lognormal(0, 0.2, (2, 60)))
    first, second, seeded = (rb.compare_suites(old, new, rng=s).to_dict() for s in (None, None, 1))
    assert first == second != seeded
    assert rb.bootstrap(old["a"], rb.median).stderr != rb.bootstrap(old["a"], rb.median).stderr

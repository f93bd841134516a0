import re

import numpy as np

from relcon_dask.interview.trend import movement


def test_what_is_said_of_the_agreement_can_be_read_off_its_chart():
    rng, told = np.random.default_rng(0), set()
    for _ in range(500):
        lately = (0.8 + rng.normal(0, 0.015, 21).cumsum()).clip(0, 1).tolist()
        if (text := movement(lately)) is None:
            assert max(lately) - lately[-1] < 0.05
            continue
        verb, start, end = re.search(r"(rose|fell) from (\d+%) to (\d+%)", text).groups()
        assert (end, start in [f"{each:.0%}" for each in lately]) == (f"{lately[-1]:.0%}", True)
        assert (verb == "rose") == (int(start[:-1]) < int(end[:-1]))
        told.add(verb)
    assert told == {"rose", "fell"}


def test_a_fall_after_a_rise_is_a_fall():
    assert "fell from 90% to 83%" in movement([*np.linspace(0.78, 0.9, 18), 0.88, 0.85, 0.83])

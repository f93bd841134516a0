"""The names that are offered for a table's segments."""

import numpy as np
import pandas as pd

from relcon_dask import RelCon


def test_a_segment_that_lacks_a_value_is_offered_a_name_that_reads_so():
    rng, is_gold = np.random.default_rng(0), np.arange(300) % 2 == 1
    plan = np.where(is_gold, "gold", rng.choice(list("abcde"), len(is_gold)))
    table = pd.DataFrame({"spend": 10 * is_gold + rng.normal(size=len(is_gold)), "plan": plan})
    model = RelCon(n_clusters=2).fit(table)
    others, gold = (model.offered_names_[label] for label in model.labels_[:2])
    assert "plan = gold" in gold
    assert "plan not gold" in others

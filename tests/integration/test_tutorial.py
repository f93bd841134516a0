"""The tutorial's commands, as they stand on its page."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from pipelines.analyst import customers
from relcon_dask import RelCon
from relcon_dask.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.S))


def test_the_whole_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = []
    for program, *words in map(shlex.split, blocks("sh").replace("\\\n", "").splitlines()):
        if program == "relcon":
            assert main(words) == 0
        else:
            assert [program, *words[:2]] == ["python", "-m", customers.__name__]
            monkeypatch.setattr(sys, "argv", words[1:])
            customers.main()
        if words[0] == "run":
            counts.append(RelCon.load(words[words.index("--store") + 1]).n_clusters_)
    exec(blocks("python"), {})

    assert counts[0] > 8
    assert counts[2:] == [4, 4, 4]
    labels = pd.concat(
        pd.read_csv(f"work/{name}-labels.csv") for name in ("january", "new", "february")
    )
    segments = customers.everyone().set_index("customer")["segment"][labels["customer"]]
    assert adjusted_rand_score(segments, labels["cluster"]) > 0.95  # so the numbers agree too
    assert len(pd.read_csv("work/audit.csv")) > 30
    assert "data_gb" in Path("work/report.html").read_text()

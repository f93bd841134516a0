"""The tutorials and the how-to pages, as they stand. test_page.py follows the page's tutorial."""

from pathlib import Path

import pandas as pd
import pytest
from manual import blocks, commands, fenced
from samples import odd_one
from sklearn.metrics import adjusted_rand_score

from relcon_dask.cli import main
from relcon_dask.cli.demo_table import customers


def test_sorting_texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/tutorials/texts.md", "python")), seen := {})
    paths = {name: name for name in seen["REQUESTS"]}
    paths |= {name: f"money::{name}" for name in ("refund", "invoice")}
    assert {"refund", "delivery"} < set(seen["overview"].segments.index)
    assert set(seen["model"].cluster_names_.values()) == set(paths.values())
    assert (seen["tickets"]["request"] == pd.Series(seen["wanted"]).map(paths)).mean() > 0.95
    assert set(seen["tickets"]["team"]) == {"money", "delivery", "repair"}
    assert seen["routed"]["name"][:2].tolist() == ["delivery", "money::refund"]
    assert seen["routed"]["unusual"].tolist() == [False, False, True]


def test_a_large_job_with_fewer_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    job, seen = Path("job.toml"), {}
    for language, code in fenced("docs/tutorials/large-job.md"):
        if language == "python":
            assert "50_000" in code
            exec(code.replace("50_000", "500"), seen)
        elif language == "toml":
            kept = job.read_text().split("[cluster]")[0] if job.exists() else ""
            job.write_text(kept + code)
        else:
            for words in commands(code):
                assert main(words[1:]) == 0, words
    labels = pd.read_csv("labels.csv", index_col="reading")
    truth = seen["examples"].set_index("reading")["segment"]
    assert len(labels) == 4000
    assert (labels["name"][truth.index] == truth).mean() > 0.95
    assert "#SBATCH --partition=compute" in capsys.readouterr().out


@pytest.mark.slow
def test_question_sheets_new_rows_and_next_month(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = customers(2100).set_index("customer")
    segment = table.pop("segment")
    months = {"january": table[:2000], "new": table[2000:], "february": table[100:]}
    for name, rows in months.items():
        rows.to_csv(f"{name}.csv")
    for words in commands(
        "".join(blocks("docs/analyst.md", "sh") + blocks("docs/new-rows.md", "sh"))
    ):
        assert main(words[1:]) == 0
        if words[1] == "suggest":
            sheet = pd.read_csv(path := words[words.index("--out") + 1])
            shown = sheet[list("abc")].map(segment.get).to_numpy().tolist()
            sheet.assign(odd=list(map(odd_one, shown))).to_csv(path, index=False)
    labels = pd.concat(pd.read_csv(f"{name}-labels.csv") for name in months)
    assert labels["cluster"].nunique() == segment.nunique()
    # Over all three files at once, so their segments' numbers agree too.
    assert adjusted_rand_score(segment[labels["customer"]], labels["cluster"]) > 0.95
    assert len(pd.read_csv("audit.csv")) == 80

"""The tutorials on texts and on a large job, as they stand on their pages."""

from pathlib import Path

import pandas as pd
from manual import blocks, commands, fenced

from relcon_dask.cli import main


def test_sorting_texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/tutorials/texts.md", "python")), seen := {})
    assert set(seen["model"].cluster_names_.values()) == set(seen["REQUESTS"])
    assert (seen["tickets"]["request"] == seen["wanted"]).mean() > 0.95
    assert seen["routed"]["name"].tolist() == ["delivery", "refund"]


def test_a_large_job_with_fewer_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    job, seen = Path("job.toml"), {}
    for language, code in fenced("docs/tutorials/large-job.md"):
        if language == "python":
            assert "50_000" in code
            exec(code.replace("50_000", "500"), seen)
        elif language == "toml":
            job.write_text((job.read_text().split("[cluster]")[0] if job.exists() else "") + code)
        else:
            assert [main(words[1:]) for words in commands(code)] == [0] * len(commands(code))
    labels = pd.read_csv("labels.csv", index_col="reading")
    truth = seen["examples"].set_index("reading")["segment"]
    assert len(labels) == 4000
    assert (labels["name"][truth.index] == truth).mean() > 0.95
    assert "#SBATCH --partition=compute" in capsys.readouterr().out

"""The manual's examples run, and its tables and links are current."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from pipelines import demo, schema_table
from relcon_dask import RelCon, cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "storage" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted, read_back = {}, {}
    exec("\n".join(blocks(page, "python")), fitted)
    exec("\n".join(blocks("storage/README.md", "python")), read_back)
    assert list(read_back["labels"]) == list(fitted["labels"])
    assert 2 <= fitted["model"].n_clusters_ <= 12
    if page == "README.md":
        assert (fitted["model"].n_clusters_, RelCon().fit(fitted["X"]).n_clusters_) == (3, 2)


def test_the_demo_and_the_readme_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert demo.main() == 0
    steered, alone = map(float, re.findall(r"(\d\.\d\d) with", capsys.readouterr().out))
    assert steered > max(0.8, alone)
    lines = "".join(blocks("README.md", "sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("relcon ")]
    assert [cli.main(command[1:]) for command in commands] == [0, 0]
    assert len(pd.read_csv("out/labels.csv")) == 1797


def test_the_specification_lists_every_array():
    assert schema_table.SPECIFICATION.read_text("utf-8").endswith(schema_table.table())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

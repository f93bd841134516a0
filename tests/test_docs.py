"""The manual's examples run, and its tables and links are current."""

import re

import numpy as np
import pandas as pd
import pytest
from manual import ROOT, blocks, commands, text_of
from samples import rows_of
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from pipelines import demo, schema_table
from relcon_dask import RelCon, __version__, cli
from relcon_dask.answers import read_answers
from relcon_dask.cli.app import COMMANDS
from relcon_dask.tables import open_table

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("[!.]*/README.md"), *ROOT.glob("docs/**/*.md")]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/analyst.md"])
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted, read_back = {}, {}
    exec("\n".join(blocks(page, "python")), fitted)
    exec("\n".join(blocks("storage/README.md", "python")), read_back)
    assert list(read_back["labels"]) == list(fitted["labels"])
    assert adjusted_rand_score(load_wine().target, fitted["labels"]) > 0.7
    model = fitted["model"]
    for row, name in fitted.get("examples", {}).items():
        assert model.cluster_names_[model.labels_[row]] == name
    assert all(score > 0.7 for score in fitted.get("scores", []))


def test_the_example_sheets_are_read_as_the_manual_says(tmp_path):
    texts = blocks("docs/answers.md", "csv")
    for name, text in zip(("triplets", "examples"), texts, strict=True):
        (tmp_path / name).write_text(text)
    ids = np.unique(re.findall(r"C-\d+", "".join(texts)))
    table = open_table(pd.DataFrame({"customer": ids, "x": 1.5}), id_column="customer")
    answers = read_answers(table, triplets=tmp_path / "triplets", examples=tmp_path / "examples")
    assert [ids[c] for _, _, c in rows_of(answers)] == ["C-00417", "C-00940"]
    assert answers["weight"][answers.is_in("kind", ["odd one out"])].tolist() == [1, 2]
    assert len(rows_of(answers, "all different")) == 1
    assert answers.distinct("value") == ["big spender", "lapsed"]


def test_the_demo_and_the_readme_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert demo.main() == 0
    steered, alone = map(float, re.findall(r"(\d\.\d\d) with", capsys.readouterr().out))
    assert steered > max(0.8, alone)
    assert [cli.main(words[1:]) for words in commands(blocks("README.md", "sh")[-1])] == [0, 0]
    assert adjusted_rand_score(load_digits().target, pd.read_csv("out/labels.csv")["cluster"]) > 0.8


def test_the_specification_lists_every_array():
    assert schema_table.SPECIFICATION.read_text("utf-8").endswith(schema_table.table())


def test_the_guide_to_python_names_all_that_is_public():
    public = {*RelCon().get_params(), *(name for name in vars(RelCon) if name[0] != "_")}
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", text_of("docs/api.md")))))
    assert [name for name in public - named if not name.endswith("_request")] == []


def test_the_changelog_and_the_citation_are_of_this_release():
    assert re.findall(r"^## (\d.*)", text_of("CHANGELOG.md"), re.MULTILINE)[0] == __version__
    assert f"\nversion: {__version__}\n" in text_of("CITATION.cff")


def test_the_guide_to_the_command_names_every_command():
    assert [name for name in COMMANDS if f"`{name}`" not in text_of("docs/cli.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {
        re.sub(r"[^\w\u0300-\u036f -]", "", each.lower()).replace(" ", "-") for each in headings
    }


def test_links_lead_to_a_file_and_a_heading():
    links = [
        (page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page))
    ]
    assert len(links) > len(PAGES)
    assert [path for path, _ in links if not path.exists()] == []
    assert [
        (path, anchor) for path, anchor in links if anchor and anchor not in anchors(path)
    ] == []

"""The audit, the report and the notes, where several have answered and one of them is a model."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from relcon_dask import RelCon
from relcon_dask.cli import main

X, Y = blobs(size=40)
NAMES = np.array(["gold", "silver", "<b>bronze</b>"])[Y]
GOLD, SILVER, BRONZE = (np.flatnonzero(each) for each in np.equal.outer(range(3), Y))


def examples(rows, by, names=None, **columns):
    given = {"kind": "example", "a": rows, "name": NAMES[rows] if names is None else names}
    return pd.DataFrame(given | {"by": by} | columns)


ANN = examples([*GOLD[:8], *SILVER[:8]], "Ann")
BO = examples([*GOLD[:7], *SILVER[:4]], "<i>Bo</i>")
BO.loc[1, "name"] = "silver"
BOT = examples([*GOLD[:12], *SILVER[:12], *BRONZE[:20]], "bot", source="model-labelled")
BOT.loc[2, "name"] = "silver"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    store = tmp_path_factory.mktemp("authors") / "store"
    return RelCon(store=store).fit(X, answers=[ANN, BO, BOT])


def test_the_mark_is_kept_through_an_export_an_audit_and_the_next_run(model, tmp_path):
    assert "model_labelled" not in RelCon().fit(X, answers=ANN).audit()
    [path] = model.export(tmp_path, ["answers.csv"])
    for given in {"answers": path}, {"answers": model.audit()}, {"previous": model.store}:
        audit = RelCon().fit(X, **given).audit()
        assert audit["model_labelled"].tolist() == [False] * 27 + [True] * 44


def test_the_command_counts_peoples_answers_and_shows_where_they_differ(model, capsys):
    assert main(["audit", str(model.store)]) == 0
    summary, doubtful, *rest = capsys.readouterr().out.splitlines()
    own = model.audit().query("model_labelled and verdict == 'borne out'")
    assert summary == (
        "27 answers: 26 borne out, 1 overruled. Apart from those, 44 model-labelled answers:"
        f" {len(own)} borne out."
    )
    assert f'"{GOLD[1]}" is an example of' in doubtful
    assert rest[0] == "Who answered:"
    assert rest[1].startswith('  "Ann": 16 answers, reliability')
    assert rest[2].endswith("agrees with others on 10 of 11")
    assert rest[3].startswith('  "bot": 44 model-labelled answers, reliability')
    assert rest[5] == f'  "{GOLD[1]}": "Ann" says "gold"; "<i>Bo</i>" says "silver"'
    assert "talk.settle(rows, reply)" in rest[6]


def test_the_report_names_the_authors_and_what_is_model_labelled(model, tmp_path):
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Beside 27 answers by people, this run had 44 model-labelled answers" in page
    assert "&lt;i&gt;Bo&lt;/i&gt;" in page
    assert "<i>Bo" not in page
    assert "<b>bronze" not in page
    assert model.cluster_names_[model.labels_[BRONZE[0]]] == "<b>bronze</b>"
    assert "which no person gave: “&lt;b&gt;bronze&lt;/b&gt;”." in page
    bars = {text.get_text() for text in model.plot("audit").axes[0].texts}
    assert bars == {"example", "26", ""}  # the one overruled is too narrow for a label
    assert "27 answers · 44 model-labelled" in model._repr_html_()


def test_notes_tell_authors_apart(model, tmp_path, caplog):
    assert model.notes_ == []
    triplets = pd.DataFrame([[0, 1, 2], [0, 2, 1]], columns=list("abc"))
    given = [BOT, triplets.assign(source=["model-labelled", ""])]
    paper = RelCon("paper", store=tmp_path / "store").fit(X, answers=given)
    assert paper.notes_ == ['method="paper" does not use model-labelled answers.']
    paper.fit(X)
    assert "lacks 1 answer that" in caplog.text
    assert "lacks 45 model-labelled answers that" in caplog.text

"""The audit of the answers, and the columns that set clusters apart."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.explain.profiles import cluster_profiles, telling_columns
from relcon_dask.numerics.contradictions import conflicts

X, Y = blobs()
A, B, C = (np.flatnonzero(group == Y).tolist() for group in range(3))


def found(triplets, odd):
    none = np.empty((0, 2), int)
    return dict(conflicts(np.array(triplets), np.full(len(triplets), odd), none, none))


@pytest.mark.parametrize(
    ("triplets", "odd", "expected"),
    [
        ([[0, 1, 2], [0, 2, 1]], False, {0: [1], 1: [0]}),
        ([[0, 1, 2], [1, 2, 0]], False, {}),  # 0 is nearest to 1, which is nearer still to 2
        ([[0, 1, 2], [1, 2, 0]], True, {0: [1], 1: [0]}),
        ([[0, 1, 2], [1, 0, 2], [0, 1, 2]], True, {}),
        ([[0, 1, 2], [2, 0, 1], [1, 2, 0], [0, 1, 3]], False, {0: [1, 2], 1: [0, 2], 2: [0, 1]}),
        ([[0, 1, 2], [0, 2, 3], [0, 3, 1]], False, {0: [1, 2], 1: [0, 2], 2: [0, 1]}),
    ],
)
def test_cycles_among_the_inequalities(triplets, odd, expected):
    assert found(triplets, odd) == expected


@pytest.mark.parametrize("odd", [False, True])
def test_true_answers_never_conflict_and_a_false_one_is_in_every_conflict(odd):
    line = np.random.default_rng(0).random(12)  # no tree fits the distances along a line
    d = np.abs(line - line[:, None])
    true = [
        [a, b, c]
        for a, b, c in permutations(range(12), 3)
        if d[a, b] < d[a, c] and (not odd or d[a, b] < d[b, c])
    ]
    assert found(true, odd) == {}
    a, b, c = true[0]
    conflicting = found([*true, [a, c, b]], odd)
    assert len(true) in conflicting
    assert all(len(true) in (answer, *others) for answer, others in conflicting.items())


def test_verdicts_and_chains_of_pairs():
    extra = [[A[0], B[0], A[1]], [A[2], A[3], A[4]], [A[5], B[5], C[5]]]
    model = RelCon(n_clusters=3).fit(
        X,
        triplets=[*picked(Y).tolist(), *extra],
        must_link=[[B[1], B[2]], [B[3], B[2]], [B[3], B[4]]],
        cannot_link=[[B[1], B[3]], [A[6], C[6]]],
    )
    lines = model.audit().set_index("origin")
    assert set(lines["verdict"][:30]) == {"borne out"}
    assert lines["verdict"][30:33].tolist() == ["overruled", "undecided", "undecided"]
    assert lines.loc["triplets[30]", list("abc")].tolist() == extra[0]
    assert lines.loc["cannot_link[1]", "verdict"] == "borne out"
    assert lines["contradicts"][lines["contradicts"] != ""].to_dict() == {
        "must_link[0]": "must_link[1]; cannot_link[0]",
        "must_link[1]": "must_link[0]; cannot_link[0]",
        "cannot_link[0]": "must_link[0]; must_link[1]",
    }


def test_the_command_gives_lines_and_ids(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ids = ["=1+1", "007", *(f"r{row}" for row in range(2, len(X)))]
    (tmp_path / "t.csv").write_text("a,b,c,odd\n=1+1,007,r2,c\n\nr3,r4,r5,?\nr2,=1+1,007,007\n")
    RelCon(store="s").fit(pd.DataFrame(X, index=ids), triplets="t.csv")
    assert main(["audit", "s", "--out", "audit.csv"]) == 0
    assert "contradicts t.csv, line 5" in capsys.readouterr().out
    lines = pd.read_csv("audit.csv")
    assert lines["origin"].tolist() == lines["contradicts"].tolist()[::-1]
    assert lines.loc[0, list("abc")].tolist() == ["'=1+1", "'007", "r2"]


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_no_answers_give_an_empty_audit(method):
    assert RelCon(method).fit(X).audit().shape == (0, 7)


def test_profiles_name_the_columns_that_matter():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 12))).add_prefix("noise")
    table = table.assign(spend=X[:, 0], plan=np.where(Y == 1, "gold", "basic"))
    model = RelCon(n_clusters=3).fit(table, triplets=picked(Y, 100))
    assert set(telling_columns(model._run, 2)) == {"spend", "plan"}
    profiles = cluster_profiles(model._run).set_index(["cluster", "column"])
    gold = profiles.loc[(model.labels_[B[0]], "plan = gold")]
    assert gold[["inside", "outside", "separation"]].tolist() == pytest.approx([1, 0, 1])
    spend = profiles.loc[(model.labels_[A[0]], "spend")]
    assert spend[["inside", "separation"]].tolist() == pytest.approx([0, -1], abs=0.5)

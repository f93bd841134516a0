import json

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked, tickets

from pipelines.quality import (
    assistants,
    crowd,
    exports,
    measures,
    natural,
    people,
    real,
    score,
    synonyms,
    texts,
    trust,
)
from pipelines.quality.timed_analyst import OutOfTime, TimedAnalyst

X, Y = blobs()


@pytest.fixture
def folder(tmp_path):
    """Generated stand-ins for one set of two suites: a table, and embeddings."""
    table = pd.DataFrame(X, columns=["u", "v"]).assign(**{"class": Y})
    table.to_parquet(tmp_path / "soybean.parquet")
    table[["class"]].sample(frac=1, random_state=0).to_parquet(tmp_path / "agnews.parquet")
    np.save(tmp_path / "agnews.npy", X)
    return tmp_path


def lines_of(board, folder, options=""):
    places = ["--data", folder, "--out", folder / "out", "--json", folder / "out.json"]
    board.main([*map(str, places), "--workers", "1", "--draws", "1", *options.split()])
    return json.loads((folder / "out.json").read_text())


def test_a_scoreboard_has_each_set_and_suite_and_resumes_only_on_the_same_data(folder, capsys):
    lines = lines_of(real, folder, "--scenarios none picked30")
    assert lines["TABLES"] == lines["soybean"] == {"none": 1, "picked30": 1}
    assert lines["agnews"]["none"] < 0.05  # its classes were shuffled
    assert lines["ALL"]["none"] == pytest.approx((1 + lines["agnews"]["none"]) / 2)
    pd.DataFrame({"class": Y}).to_parquet(folder / "agnews.parquet")
    assert lines_of(real, folder, "--scenarios none")["agnews"]["none"] == 1
    assert "Results wanted: 2. In the log: 1." in capsys.readouterr().err
    lines_of(real, folder, "--scenarios none --method peers:kmeans")
    assert "Results wanted: 2. In the log: 0." in capsys.readouterr().err


def test_the_natural_scoreboard_has_the_peers_beside_the_product(folder):
    (folder / "soybean.parquet").rename(folder / "obesity.parquet")
    options = "--scenarios two_minutes listed active_two_minutes active_none all_labels"
    line = lines_of(natural, folder, options)["obesity"]
    assert line.pop("active_none") < 0.8  # it makes eight segments of the three
    assert line == pytest.approx(
        {"two_minutes": 1, "active_two_minutes": 1, "all_labels": 1}, abs=0.15
    )


def test_in_a_crowd_two_careful_people_outweigh_three_who_agree_less(tmp_path):
    pd.DataFrame(X, columns=["u", "v"]).assign(**{"class": Y.astype(str)}).to_parquet(
        tmp_path / "music_genres.parquet"
    )
    rows, rng = np.arange(0, len(Y), 2), np.random.default_rng(0)
    given = [Y[rows], Y[rows], *rng.integers(3, size=(3, len(rows)))]
    answers = [
        {"row": rows, "answer": each.astype(str), "annotator": i} for i, each in enumerate(given)
    ]
    pd.concat(map(pd.DataFrame, answers)).to_parquet(tmp_path / "music_genres_crowd.parquet")
    line = lines_of(crowd, tmp_path)["music_genres"]
    assert line["majority_answered"] < line["weighed_answered"] == line["product_answered"] == 1


def test_rows_that_the_analyst_saw_earn_nothing():
    def by_heart(x, analyst):
        return np.array([analyst.name(row) if row < 30 else 0 for row in range(len(x))])

    task = X, np.arange(150) % 3 + 1
    assert real.measure("two_minutes", by_heart, "blobs", task, 0) == {"two_minutes": 0}


def test_the_analyst_stops_when_the_time_is_spent():
    analyst = TimedAnalyst(Y, np.random.default_rng(0), seconds=13)
    analyst.odd_one_out(0, 1, 2)
    analyst.name(7)
    with pytest.raises(OutOfTime):
        analyst.same(8, 9)
    assert np.flatnonzero(analyst.seen).tolist() == [0, 1, 2, 7]
    with pytest.raises(ValueError, match="answers only"):
        real.posed("blobs", Y, "comparisons", 0)[0].name(0)


def test_peoples_answers_are_scored_by_classes_or_else_by_other_answers(tmp_path):
    triplets = picked(Y, 6000)
    np.savez(tmp_path / "people_a.npz", X=X, y=Y + 1, triplets=triplets, kind="closer")
    np.savez(tmp_path / "people_b.npz", X=X, triplets=triplets[:, [0, 2, 1]], kind="closer")
    lines = lines_of(people, tmp_path, "--method peers:kmeans")
    assert lines["a"] == {"ari0": 1, "ari300": 1, "ari1000": 1}
    assert lines["b"] == {"net0": -1, "net300": -1, "net1000": -1}


def test_trust_on_clear_clusters(folder, monkeypatch):
    monkeypatch.setitem(real.TIMED, "ten_minutes", 160)
    line = lines_of(trust, folder, "--sets soybean")["soybean"]
    assert line.keys() == {"ari", "miss", "covered", "ece"}
    assert line["miss"] < 0.2


def test_exports_on_clear_clusters(folder):
    line = lines_of(exports, folder, "--sets soybean --minutes 1")["soybean"]
    assert min(line[each] for each in ("rules", "stated", "file", "file_own")) > 0.8
    assert 0 < line["file_MB"] < 0.1


@pytest.mark.slow
def test_teams_on_clear_clusters(folder, monkeypatch):
    monkeypatch.setattr(assistants, "TEN_MINUTES", 70)  # the table has only 150 rows
    helped = lines_of(assistants, folder, "--sets soybean")["soybean"]
    assert min(helped[each] for each in ("noisy", "ten_minutes", "mended", "apart30")) > 0.9
    assert min(helped["random"], helped["constant"]) > -0.02
    offered = lines_of(synonyms, folder, "--sets soybean")["soybean"]
    assert (offered["right"], offered["wrong"], offered["needless"]) == (3, 0, 0)


def test_calibration_error():
    chances, right = np.array([0.5, 0.5, 1.0, 1.0]), np.array([True, False, True, False])
    assert measures.calibration_error(chances, right) == 0.25


@pytest.mark.parametrize(
    ("board", "options", "message"),
    [
        (real, [], "Give --data"),
        (people, [], "Give --data"),
        (score, ["--suites", "shapes"], "Give --data"),
        (score, ["--sets", "irsi"], "no set 'irsi'"),
    ],
)
def test_a_scoreboard_with_nothing_to_score_says_so(board, options, message):
    with pytest.raises(SystemExit, match=message):
        board.main(options)


@pytest.mark.slow
def test_the_board_of_raw_texts_scores_both_levels_and_new_texts(tmp_path):
    table, wanted = tickets(400)
    parents = np.where(np.isin(wanted, ["refund", "invoice"]), "money", "goods")
    table.assign(**{"class": wanted, "class2": parents}).to_parquet(tmp_path / "hwu64.parquet")
    tickets(80, 1, ["password"])[0].to_parquet(tmp_path / "stackoverflow.parquet")
    options = "--sets hwu64 --embedder words"
    line = lines_of(texts, tmp_path, options)["hwu64"]
    assert line["idle_listed"] < 0.9 < min(line["coarse"], line["file"], line["off_topic"])
    assert line["unusual"] < 0.1

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked

from pipelines.quality.measures import agreement, ari
from pipelines.studies import questions, summary
from pipelines.studies.__main__ import main, publish
from pipelines.studies.datasets import load_datasets
from pipelines.studies.study import read_study
from pipelines.studies.sweep import run_trials, sweep
from relcon_dask import RelCon
from relcon_dask.errors import ConvergenceError, InputError

STUDIES = sorted((Path(__file__).parents[2] / "pipelines/studies").glob("*.toml"))
SMALL = """
datasets = ["iris"]
repeats = 2
x = "answers"
[analyst]
answers = [0, 10]
[[grid]]
method = "paper"
n_neighbors = [3, 15]
"""


def study_of(text, folder):
    (folder / "study.toml").write_text(text)
    return read_study(folder / "study.toml")


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_the_shipped_studies_cover_both_methods(path):
    methods = {trial.parameters(1.0)["method"] for trial in read_study(path).trials}
    assert methods == {"guided", "paper"}


@pytest.mark.parametrize("method", ["paper", "guided"])
def test_a_new_t_reuses_the_kernel_and_eigenpairs_and_scores_as_a_fresh_fit(method, tmp_path):
    study = study_of(f'datasets = ["iris"]\n[[grid]]\nmethod = "{method}"\nt = [1, 8]', tmp_path)
    [iris] = load_datasets(study, None)
    first, second = run_trials(study, iris, 0, study.trials)
    assert first["reused"] == ""
    assert {"kernel", "eigenpairs"} <= set(second["reused"].split())
    assert "features" not in second["reused"].split()
    answers, held_out = iris.split(questions.Analyst(), 0, study)
    labels = RelCon(method, t=8).fit_predict(iris.rows, triplets=answers.triplets)
    assert second["ari"] == ari(iris.classes, labels)
    assert second["agreement"] == agreement(labels, held_out)


def test_eigenpairs_that_fail_are_not_tried_again(tmp_path, monkeypatch):
    tries = []

    def unconverged(*arguments):
        tries.append(arguments)
        raise ConvergenceError("It did not converge.")

    monkeypatch.setattr("relcon_dask.stages.eigenpairs._solve", unconverged)
    grid = 'method = "paper"\nt = [1, 2, 3]\nbandwidth = [1, 2]'
    study = study_of(f'datasets = ["iris"]\n[[grid]]\n{grid}', tmp_path)
    results = run_trials(study, *load_datasets(study, None), 0, study.trials)
    assert [(r["ari"], r["error"]) for r in results] == [(0, "It did not converge.")] * 6
    assert len(tries) == 2


@pytest.mark.slow
def test_the_command_writes_a_tidy_table_and_a_plot(tmp_path, capsys):
    study = study_of(SMALL, tmp_path)
    main([str(study.path), "--workers", "2", "--out", str(tmp_path / "out")])
    runs = pd.read_csv(tmp_path / "out/study/runs.csv")
    assert len(runs) == len(runs.groupby(["repeat", "answers", "n_neighbors"])) == 8
    assert runs[["ari", "nmi", "agreement", "seconds"]].gt(0).all(axis=None)
    assert (tmp_path / "out/study/curves.png").read_bytes().startswith(b"\x89PNG")
    assert "paper, chosen by held-out triplets" in capsys.readouterr().out


def test_a_sweep_resumes_and_runs_only_what_is_new(tmp_path, capsys):
    study = study_of(SMALL, tmp_path)
    sets = load_datasets(study, None)
    whole = sweep(study, sets, 1, tmp_path)
    [log] = tmp_path.glob("*.jsonl")
    log.write_text(log.read_text()[:-20])  # as if killed while logging its last job
    resumed = sweep(study, sets, 1, tmp_path)
    sweep(study_of(SMALL.replace("[3, 15]", "[3, 15, 20]"), tmp_path), sets, 1, tmp_path)
    assert [line for line in capsys.readouterr().err.splitlines() if "wanted" in line] == [
        "Results wanted: 8. In the log: 0.",
        "Results wanted: 8. In the log: 4.",
        "Results wanted: 12. In the log: 8.",
    ]
    assert resumed["ari"].equals(whole["ari"])
    assert (resumed["spent"] == whole["spent"]).sum() == 4


def test_a_users_own_triplets_rank_the_true_count_first(tmp_path, capsys):
    x, y = blobs(groups=4, size=25)
    ids = np.array([f"{row:04}" for row in range(len(y))])
    pd.DataFrame(x, columns=["u", "v"]).assign(id=ids).to_csv(tmp_path / "t.csv", index=False)
    pd.DataFrame(ids[picked(y, 60)], columns=list("abc")).to_csv(tmp_path / "a.csv", index=False)
    table = '[table]\ndata = "t.csv"\ntriplets = "a.csv"\nid_column = "id"'
    study = study_of(f"repeats = 2\n{table}\n[[grid]]\nn_clusters = [2, 4, 8, 999]", tmp_path)
    publish(study, sweep(study, load_datasets(study, None), 1, tmp_path), tmp_path)
    ranking = pd.read_csv(tmp_path / "ranking.csv")
    assert ranking["settings"].iloc[[0, -1]].tolist() == ["n_clusters=4", "n_clusters=999"]
    assert ranking["agreement"][0] == 1 > ranking["agreement"][1]
    assert "2 fits failed" in capsys.readouterr().out


def test_a_folder_of_labelled_files(tmp_path):
    x, y = blobs()
    np.savez(tmp_path / "a.npz", X=x, y=y)
    kinds = np.array(["NA", "b", ""])[y]
    pd.DataFrame(x, columns=["u", "v"]).assign(kind=kinds).to_csv(
        tmp_path / "b.csv", sep=";", index=False
    )
    a, b = load_datasets(study_of('label_column = "kind"\n[[grid]]', tmp_path), tmp_path)
    assert a.rows == pytest.approx(b.rows)
    assert np.bincount(a.classes).tolist() == [0, 50, 50, 50]
    assert np.bincount(b.classes).tolist() == [50, 50, 50]
    study = study_of('datasets = ["a"]\nunlabelled = 0\n[[grid]]', tmp_path)
    assert np.bincount(load_datasets(study, tmp_path)[0].classes).tolist() == [50, 50, 50]
    np.savez(tmp_path / "a.npz", X=x + 1, y=y)
    assert load_datasets(study, tmp_path)[0].fingerprint != a.fingerprint
    with pytest.raises(InputError, match=r'b\.csv is not a labelled set.*"class"'):
        load_datasets(study_of("[[grid]]", tmp_path), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeats = 2", r"at least one \[\[grid\]\]"),
        ("[[grid]]\nn_neighbours = 3", 'Did you mean "n_neighbors"'),
        ("[[grid]]\nt = [1, -1]", "t must be"),
        ("[[grid]]\nanswers = [1, 2]", 'Set x = "answers"'),
        ("[[grid]]\nwrong = 10", "share from 0 to 1"),
        ("[[grid]]\n[[grid]]", "name of its own"),
        ('x = "t"\n[[grid]]', "gives it no value"),
        ('datasets = ["irsi"]\n[[grid]]', 'Did you mean "iris"'),
        ("[[grid]", "line 1"),
    ],
)
def test_a_faulty_study_is_named_before_any_work(text, message, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(SystemExit, match=f"(?s)study.toml: .*{message}"):
        main([str(tmp_path / "study.toml"), "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("asks", ["picked", "picked_pairs", "shown_pairs"])
def test_the_simulated_analyst_errs_as_often_as_told(asks):
    x, y = blobs()
    given, held = questions.simulated(questions.Analyst(asks, 50, 0.2), "b", x, y + 1, 0, 30)
    a, b = y[np.r_[given.triplets[:, :2], given.must_link].T]
    c, d = y[given.cannot_link.T]
    assert len(a) + len(c) == 50
    assert (a != b).sum() + (c == d).sum() == 10
    assert agreement(y, held) == pytest.approx(0.8)
    assert not {*map(tuple, held)} & {*map(tuple, given.triplets)}


def test_no_question_is_both_given_and_held_out():
    triplets = picked(blobs()[1], 20)
    twice = np.r_[triplets, triplets[:, [1, 0, 2]]]
    held = np.array([questions.held_fold(twice, fold, 4) for fold in range(4)])
    assert (held.sum(axis=0) == 1).all()
    assert (held[:, :20] == held[:, 20:]).all()


def test_trivial_clusterings_agree_no_more_than_a_guess():
    triplets = picked(blobs()[1])
    for labels in np.zeros(150, int), np.arange(150), np.full(150, -1):
        assert agreement(labels, triplets) == pytest.approx(1 / 3)


def test_choosing_by_held_out_triplets_never_looks_at_the_labels(tmp_path):
    study = study_of("repeats = 2\n[[grid]]\nt = [1, 2]", tmp_path)
    runs = pd.DataFrame(
        {"repeat": [0, 0, 1, 1], "ari": [0.9, 0.1, 0.7, 0.3], "agreement": [0.5, 0.6, 0.4, 0.8]}
    ).assign(dataset="d", grid="guided", nmi=0.0, seconds=0.0, clusters=2, noise=0.0)
    fits = summary.annotated(study, runs)
    tuned, chosen = summary.curves(fits).itertuples()
    assert (tuned.ari, chosen.ari, chosen.ari_sd) == pytest.approx((0.8, 0.2, 0.02**0.5))
    assert summary.ranking(study, fits)["settings"].tolist() == ["t=2", "t=1"]
    quality = summary.ranking_quality(fits).iloc[0]
    assert list(quality[["random", "chosen", "best", "spearman"]]) == pytest.approx(
        [0.5, 0.2, 0.8, -1]
    )

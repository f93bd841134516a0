"""An analyst's slips cost no file, and change no result without a word."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked, rows_of

from relcon_dask import RelCon
from relcon_dask.answers import read_answers
from relcon_dask.cli import main
from relcon_dask.cli.display import summary
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

X, Y = blobs(size=20)
IDS = np.array([f"{row:05}" for row in range(900, 900 + len(X))])
TABLE = pd.DataFrame({"customer": IDS, "u": X[:, 0].round(3), "returns": "22,4%"})
TRIPLETS = IDS[picked(Y, 12)]
RUN = "run table.csv --id-column customer --store s --quiet"


@pytest.fixture
def relcon(tmp_path, monkeypatch, capsys):
    """Beside a table as a German spreadsheet saves it, and two files of answers."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", sep=";", decimal=",", index=False)
    for name, rows in ("one.csv", TRIPLETS[:8]), ("two.csv", TRIPLETS[8:]):
        pd.DataFrame(rows, columns=list("abc")).to_csv(name, index=False)

    def run(line, code=0):
        result = main(line.split())
        out, err = capsys.readouterr()
        assert result == code, err
        return out + err

    return run


def test_no_command_writes_over_the_runs_own_files(relcon, monkeypatch, tmp_path):
    relcon(f"{RUN} --triplets one.csv")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.csv")}
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for command in (
        "cut ../s --n-clusters 2 --labels",
        "audit ../s --out",
        "report ../s --out",
        "predict ../s ../two.csv --labels",
    ):
        for name in "table.csv", "one.csv":
            assert "it is an input" in relcon(f"{command} ../{name}", 1)
    assert {path: path.read_bytes() for path in before} == before
    assert relcon("cut ../s --n-clusters 2 --labels one.csv").endswith("Labels: one.csv\n")


def test_a_run_says_what_of_the_last_one_it_drops(relcon):
    assert "last run" not in relcon(f"{RUN} --triplets one.csv")
    assert "last run" not in relcon(f"{RUN} --triplets one.csv --triplets two.csv")
    said = relcon(f"{RUN} --triplets two.csv --drop-columns returns")
    assert "lacks 8 answers that the store's last run had, from one.csv." in said
    assert not any("last run" in note for note in RelCon.load("s").notes_)
    TABLE[1:].to_csv("table.csv", sep=";", decimal=",", index=False)
    said = relcon(RUN)
    assert "last run was on other rows" in said
    assert "--previous" in said


def test_a_run_says_nothing_of_what_does_not_matter(relcon):
    Path("one.csv").write_bytes("a;b;c;odd;Größe (a)\n00900;00901;00950;c;1\n".encode("cp1252"))
    assert "one.csv" not in relcon(f"{RUN} --triplets one.csv")
    relcon(RUN)
    assert "Carried over" not in relcon("run table.csv --previous s --store next --quiet")


def test_a_guessed_encoding_names_its_flag(relcon):
    TABLE[["customer", "u"]].assign(town="Köln").to_csv("table.csv", index=False, encoding="cp1252")
    assert "Windows-1252, since it is not UTF-8. Set text_encoding (--text-encoding)" in relcon(RUN)


def test_a_sheet_can_have_the_tables_decimal_mark_and_comes_back(relcon):
    relcon(RUN)
    assert "--decimal ," in relcon("suggest s -n 3 --out points.csv --show returns")
    assert ",0.224,0.224,0.224,h" in Path("points.csv").read_text()
    relcon("suggest s -n 3 --out sheet.csv --show returns u --decimal ,")
    text = Path("sheet.csv").read_text()
    assert ";0,224;0,224;0,224;" in text
    assert "." not in text
    Path("sheet.csv").write_text(text.replace(";;", ";b;", 2).replace(";;", ";?;"))
    said = relcon(f"{RUN} --triplets sheet.csv")
    assert "\n2 answers: " in said
    assert "Marked as not known: 1 question." in said


def test_a_sheet_that_lost_its_odd_heading_is_refused():
    sheet = pd.DataFrame({"a": [0], "b": [1], "c": [2], "answer": ["a"], "u (a)": [1.5]})
    with pytest.raises(InputError, match='question sheet, but no column is headed "odd"'):
        read_answers(open_table(X), triplets=sheet)
    answers = read_answers(open_table(X), triplets=sheet.drop(columns="answer"))
    assert rows_of(answers) == [[0, 1, 2]]


def test_a_forgotten_id_column_is_found_or_named(relcon):
    assert 'Took the ids from column "customer"' in relcon(
        "run table.csv --triplets one.csv --store s"
    )
    said = relcon("run table.csv --store t --triplets one.csv --drop-columns customer", 1)
    assert '--id-column): perhaps "customer".' in said


def test_the_same_file_twice_is_noted(relcon):
    said = relcon(f"{RUN} --triplets one.csv --triplets two.csv --triplets one.csv")
    assert "Given more than once: one.csv." in said


def test_two_files_after_one_flag(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "table.csv", "--triplets", "one.csv", "two.csv"])
    assert "two.csv. For several values, repeat the flag" in capsys.readouterr().err


def test_a_column_that_outweighs_the_rest_is_noted():
    x = np.random.default_rng(0).normal(size=(len(X), 5))
    assert RelCon().fit(x).notes_ == []
    x[:, 3] = 1000 * Y + 30 * x[:, 3]
    [note] = RelCon(scaling="given").fit(x).notes_
    assert note.startswith('The column "x3" makes up 100% of the distance')


def test_predictions_that_would_not_line_up_with_a_frame_say_so(caplog):
    frame = pd.DataFrame(X)
    model = RelCon().fit(frame)
    model.predict_table(frame[:3])
    assert not caplog.text
    lines = model.predict_table(frame.loc[[40, 5, 17]])
    assert ".set_axis(X.index)" in caplog.text
    assert lines.index.tolist() == lines["row"].tolist() == [0, 1, 2]
    assert lines["cluster"].tolist() == model.labels_[[40, 5, 17]].tolist()


def test_new_rows_that_lack_a_column_are_told_what_will_do():
    frame = pd.DataFrame(X, columns=["u", "v"]).assign(age=30)
    model = RelCon().fit(frame)
    with pytest.raises(InputError, match=r'(?s)no column "age".*its cells may be empty'):
        model.predict(frame.drop(columns="age"))
    np.testing.assert_array_equal(model.predict(frame.assign(age=None)), model.labels_)


def test_previous_is_a_store_and_not_a_model():
    with pytest.raises(InputError, match="path of a store, not a RelCon"):
        RelCon().fit(X, previous=RelCon())


def test_the_audit_says_which_was_the_odd_one(relcon):
    Path("odd.csv").write_text("a,b,c,odd\n00900,00901,00950,a\n00900,00901,00950,c\n")
    relcon(f"{RUN} --triplets odd.csv")
    assert '"00900" is the odd one out beside "00901" and "00950"' in relcon("audit s")


def test_a_summary_shows_the_smallest_cluster():
    labels = np.repeat(np.arange(20), np.arange(40, 0, -2))
    assert summary(labels).endswith(" / 24 / 22 / ... / 2).")


def test_a_setting_that_an_error_advises_is_one_that_the_estimator_takes(relcon):
    Path("doubt.csv").write_text("x;y\n1,234;1\n5,678;2\n9,100;3\n")
    with pytest.raises(InputError, match="Set decimal"):
        RelCon().fit("doubt.csv")
    model = RelCon(decimal=",").fit("doubt.csv")
    assert model.predict("doubt.csv").tolist() == model.labels_.tolist()


def test_how_one_file_was_saved_is_not_assumed_of_the_next(relcon):
    relcon(f"{RUN} --separator ; --decimal ,")
    TABLE.assign(returns="22.4%").to_csv("next.csv", index=False)
    relcon("predict s next.csv --labels new.csv")
    assert pd.read_csv("new.csv")["cluster"].tolist() == RelCon.load("s").labels_.tolist()
    assert "(100.0%) keep their segment" in relcon("run next.csv --previous s --store next")

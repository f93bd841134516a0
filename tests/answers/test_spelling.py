import pandas as pd
import pytest
from customers import begin, customers

from relcon_dask import RelCon
from relcon_dask.answers import read_answers
from relcon_dask.answers.spelling import Spellings
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

TABLE = customers(60)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("quiet  PAYERS.", "Quiet payers"),
        ("Ｑuiet\u00a0payers", "Quiet payers"),
        ("7.0", "7"),
        ("07", "07"),
        ("cards :: LOST", "Cards::Lost"),
        ("cards::new", "Cards::new"),
        ("CARDS", "Cards"),
        ("Lost", "Lost"),
        ("Quiet", "Quiet"),
    ],
)
def test_a_name_takes_the_spelling_in_use(typed, meant):
    assert Spellings(["Quiet payers", "7", "Cards::Lost"]).of(typed) == meant


def test_twins_that_a_store_already_has_stay_apart():
    assert list(map(Spellings(["ab", "AB"]).of, ["ab", "AB", "Ab"])) == ["ab", "AB", "ab"]


def test_every_way_to_give_a_name_has_the_same_rule(tmp_path):
    RelCon(id_column="id", store=tmp_path).fit(TABLE, examples={"C00000": "A b", "C00001": "a  B"})
    talk = begin(TABLE, tmp_path, segments=["A B"])
    talk.tell(talk.ask(), "a b.")
    talk.move(["C00002", "C00003"], " a B")
    talk.move("C00004", "other")
    talk.correct(talk.answers().index[-1], "A  B")
    assert set(talk.answers()["name"]) == {"A b"}
    talk.undo()
    talk.move("C00005", "third")
    for step in lambda: talk.rename("other", "a b"), lambda: talk.merge(["other", "third"], "a B"):
        with pytest.raises(InputError, match='"A b" already'):
            step()
    with pytest.raises(InputError, match="two different names"):
        talk.split("A b", ["x", "X"])
    talk.rename("OTHER", "Other")
    assert set(talk.ask().names) == {"A b", "Other", "third"}


def test_a_person_is_one_author_in_whatever_case_a_file_has_them():
    given = {"row": [0, 1, 2, 3], "segment": list("abab"), "by": ["Ann", "ann", None, "Bo"]}
    answers = read_answers(open_table(TABLE), examples=pd.DataFrame(given))
    assert answers["by"].tolist() == ["Ann", "Ann", None, "Bo"]

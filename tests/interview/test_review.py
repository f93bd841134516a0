"""Listing, withdrawing and correcting answers."""

import numpy as np
import pytest
from customers import answer, begin, customers, segments_of, shown

from relcon_dask import RelCon
from relcon_dask.answers import Standing
from relcon_dask.answers.listing import pasted, read_listing
from relcon_dask.errors import InputError
from relcon_dask.stages.data import shape_of
from relcon_dask.tables import open_table

TABLE = customers(200)
Y = segments_of(TABLE)


def said(talk):
    return talk.answers()[["kind", "ids", "name", "by"]].to_numpy().tolist()


def test_each_kind_of_answer_is_withdrawn_alone_for_good_and_comes_back_by_undo(tmp_path):
    RelCon(id_column="id", store=tmp_path).fit(TABLE, must_link=[("C00000", "C00001")])
    talk = begin(TABLE, tmp_path, segments=["spare"])
    answer(answer(answer(talk, Y, 8), Y, 1, "same"), Y, 1, "odd_one_out")
    talk.move("C00005", "best")
    talk.mark_column("km", "ignore")
    before = said(talk)
    for place, key in enumerate(talk.answers().index):
        talk.withdraw(key)
        assert said(talk) == before[:place] + before[place + 1 :]
        talk.undo()
        assert said(talk) == before
    talk.withdraw(talk.answers().index[:4])
    assert len(talk.finish().audit()) == len(before) - 4
    assert said(begin(TABLE, tmp_path)) == said(begin(TABLE, previous=tmp_path)) == before[4:]


@pytest.mark.parametrize("by", ["Ann", "Bob", "Cy", None])
def test_withdrawing_one_persons_answer_leaves_the_others_about_that_row(by, tmp_path):
    question = begin(TABLE, tmp_path).ask()
    for author in "Ann", "Bob", None:
        begin(TABLE, tmp_path, by=author).tell(question, f"said by {author}")
    talk = begin(TABLE, tmp_path, by=by)
    talk.withdraw(talk.answers().index[0])
    assert talk.answers()["name"].tolist() == ["said by Bob", "said by None"]


@pytest.mark.slow
def test_a_merge_is_withdrawn_long_after(tmp_path):
    talk = answer(begin(TABLE, tmp_path), Y, 40)
    before = shown(talk)
    talk.merge(["best", "steady"], "yearly")
    talk.mark_column("minutes", "matters")
    talk.withdraw(talk.answers().query("kind == 'merge'").index)
    assert (shown(begin(TABLE, tmp_path)) == before).mean() > 0.95
    talk.undo()
    assert set(shown(talk)) == {"quiet", "chatty", "yearly"}
    later = begin(TABLE, previous=tmp_path)
    with pytest.raises(InputError, match="earlier store"):
        later.withdraw(later.answers().query("kind == 'merge'").index)


def test_a_correction_takes_the_answers_place():
    talk = answer(answer(begin(TABLE), Y, 1), Y, 1, "odd_one_out")
    (name, (row,)), (odd, (a, b, c)) = talk.answers()["ids"].items()
    talk.correct(name, "other")
    talk.correct(odd, "a")
    assert said(talk) == [
        ["example", (row,), "other", None],
        ["odd one out", (b, c, a), None, None],
    ]
    with pytest.raises(InputError, match="changed or withdrawn"):
        talk.correct(name, "third")
    with pytest.raises(InputError, match="must be"):
        talk.correct(talk.answers().index[1], True)
    assert talk.revision_ == 4


def test_an_answer_about_a_row_that_has_left_can_be_withdrawn(tmp_path):
    [[row]] = answer(begin(TABLE, tmp_path), Y, 10).history()["rows"][:1]
    talk = begin(TABLE.drop(index=row).reset_index(drop=True), tmp_path)
    first = talk.answers().iloc[0]
    assert (first["rows"], first["ids"]) == ((None,), (TABLE["id"][row],))
    with pytest.raises(InputError, match="left the table"):
        talk.correct(first.name, "x")
    talk.withdraw(first.name)
    assert len(talk.answers()) == 9


def test_a_description_follows_a_rename_and_can_be_set_again():
    talk = answer(begin(TABLE, segments={"best": "old words", "spare": "kept"}), Y, 25)
    talk.rename("best", "finest")
    talk.describe("Finest", "new words")
    talk.list_segments(["FINEST", "spare", "other"], add=True)
    described = talk.overview().taxonomy["description"]
    assert described[described != ""].to_dict() == {"finest": "new words", "spare": "kept"}


def test_withdrawing_a_selection_brings_back_the_answers_that_it_replaced(tmp_path):
    talk = answer(begin(TABLE, tmp_path), Y, 30)
    before = said(talk)
    talk.move(talk.overview().rows("chatty"), "oops")
    assert "chatty" not in set(talk.answers()["name"])
    talk.withdraw(talk.answers().query("name == 'oops'").index)
    assert said(talk) == said(begin(TABLE, previous=tmp_path)) == before


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1. Alpha\n  - Lost\r\n\n2) a, b", {"Alpha": "", "Lost": "", "a, b": ""}),
        ('Alpha\t"two\nlines"\nBeta\t', {"Alpha": "two lines", "Beta": ""}),
        ("Parent\tName\tDescription\nCards\tLost\tgone", {"Cards::Lost": "gone"}),
    ],
)
def test_a_pasted_list_is_read_as_it_was_copied(text, wanted):
    standing = Standing(read_listing(pasted(text)), shape_of(open_table(np.eye(2))))
    assert standing.descriptions == wanted

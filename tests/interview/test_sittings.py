"""Several sittings on one store; what is stored of them; and what lasts from one to the next."""

import json
import shutil
import urllib.request

import pytest
from customers import answer, begin, customers, names, segments_of, shown

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError

TABLE = customers(200)
Y = segments_of(TABLE)


def replies(talk):
    return talk.history()["reply"].tolist()


def test_an_undo_takes_back_ones_own_step_and_no_other(tmp_path):
    first, second = begin(TABLE, tmp_path), begin(TABLE, tmp_path)
    first.move("C00001", "a mistake")
    second.move("C00010", "meant")
    assert first.undo()
    assert not first.undo()
    assert replies(begin(TABLE, tmp_path)) == ["Moved C00010 to meant"]
    second.move("C00011", "meant")
    assert names(first.finish())[10:12].tolist() == ["meant"] * 2


def test_after_a_restart_an_undo_takes_the_authors_last_step(tmp_path):
    for by, row in ("Ann", "C00001"), ("Bo", "C00002"), ("Ann", "C00003"), ("Bo", "C00004"):
        begin(TABLE, tmp_path, by=by).move(row, "x")
    talk = begin(TABLE, tmp_path, by="Ann")
    assert [talk.undo() for _ in range(3)] == [True, True, False]
    assert talk.history()["by"].tolist() == ["Bo", "Bo"]
    assert talk.finish().audit()[["a", "by"]].to_numpy().tolist() == [
        ["C00002", "Bo"],
        ["C00004", "Bo"],
    ]
    with pytest.raises(InputError, match="by must be the name"):
        begin(TABLE, by=" ")


def test_a_person_corrects_their_own_answer_and_adds_to_anothers(tmp_path):
    ann, bo = (begin(TABLE, tmp_path, by=by) for by in ("Ann", "Bo"))
    question = ann.ask()
    for talk, name in (ann, "typo"), (bo, "x"), (ann, "x"):
        talk.tell(question, name)
    assert ann.finish().audit()[["by", "name"]].to_numpy().tolist() == [["Bo", "x"], ["Ann", "x"]]


def altered(step):
    path = step / "zarr.json"
    path.write_text(path.read_text().replace('"name",', '"same",'))


HARMS = {
    "altered": altered,
    "truncated": lambda step: (step / "zarr.json").write_text("{"),
    "deleted": shutil.rmtree,
}


@pytest.mark.parametrize("which", [1, -1])
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_step_shows_and_costs_no_other(harm, which, tmp_path, capsys, caplog):
    answer(begin(TABLE, tmp_path), Y, 4)
    assert main(["verify", str(tmp_path)]) == 0
    assert "4 steps intact" in capsys.readouterr().out
    HARMS[harm](step := sorted(tmp_path.glob("journal/0*"))[which])
    assert len(answer(begin(TABLE, tmp_path), Y, 1).history()) == 4
    assert step.name in caplog.text
    assert main(["verify", str(tmp_path)]) == 1
    assert step.name in capsys.readouterr().err


def test_pruning_leaves_an_open_interview_whole(tmp_path):
    talk = answer(begin(TABLE, tmp_path), Y, 10)
    RelCon(id_column="id", n_neighbors=7, store=tmp_path).fit(TABLE[:100])
    assert main(["prune", str(tmp_path)]) == 0
    overview = answer(talk, Y, 2).overview()
    assert len(overview.profile(overview.segments.index[0]))
    assert names(talk.finish()).tolist() == shown(talk).tolist()


def on_the_page(talk):
    """Each segment's number, colour and key."""
    with talk.page() as page, urllib.request.urlopen(f"{page.url}api/state") as response:
        state = json.load(response)
    keys = {each["name"]: each["key"] for each in state["question"]["names"]}
    segments = state["overview"]["segments"]
    return {s["name"]: (s["number"], s["colour"], keys.get(s["name"])) for s in segments}


def test_numbers_keys_and_colours_survive_a_rename_a_restart_and_a_new_month(tmp_path):
    talk = answer(begin(TABLE, tmp_path / "old"), Y, 25)
    before = on_the_page(talk)
    first = replies(talk)[0]
    talk.rename(first, "zealous")
    before["zealous"] = before.pop(first)
    assert on_the_page(talk) == on_the_page(begin(TABLE, tmp_path / "old")) == before
    later = TABLE[TABLE.index % 2 + (first != Y) > 0][::-1]
    assert on_the_page(begin(later, tmp_path / "new", previous=tmp_path / "old")) == before


def test_an_unnamed_segment_has_one_name_and_keeps_its_number_when_named(tmp_path):
    talk = begin(TABLE, tmp_path)
    segments = talk.overview().segments
    assert segments.index.tolist() == [f"cluster {k}" for k in range(len(segments))]
    talk.rename("cluster 1", "mine")
    model = talk.finish()
    assert model.cluster_names_ == dict(enumerate(segments.index)) | {1: "mine"}
    assert model.audit()[["kind", "name", "verdict"]].to_numpy().tolist() == [
        ["rename", "mine", "borne out"]
    ]


def test_a_name_that_another_sitting_changed_meanwhile_means_the_same_segment(tmp_path):
    ann = answer(begin(TABLE, tmp_path, by="Ann"), Y, 20)
    bo = begin(TABLE, tmp_path, by="Bo")
    question = bo.ask()
    ann.rename(old := Y[question.rows[0]], "newer")
    ann.rename("newer", "newest")
    bo.tell(question, str(old))
    assert replies(bo)[-1] == "newest"
    assert old not in bo.overview().segments.index


def test_two_sittings_together_cannot_give_too_many_names(tmp_path):
    model = RelCon(id_column="id", n_clusters=2, store=tmp_path)
    ann, bo = model.interview(TABLE), model.interview(TABLE)
    ann.move("C00001", "x")
    ann.move("C00002", "y")
    with pytest.raises(InputError, match="there can't be 3 names"):
        bo.move("C00003", "z")

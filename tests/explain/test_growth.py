"""Next month, a group that is new or has grown fast is pointed out."""

import re

import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.numerics.growth import EarlierRows, fast_growth, remaining_rows

CENTRES = np.array([[0, 0], [30, 0], [0, 30], [30, 30]])


def month(sizes, first_id=0):
    group = np.repeat(np.arange(len(sizes)), sizes)
    cells = CENTRES[group] + np.random.default_rng(first_id).normal(size=(len(group), 2))
    return pd.DataFrame(cells, columns=["u", "v"]).assign(id=first_id + np.arange(len(group)))


JANUARY = month([150, 100, 50])
FEBRUARY = pd.concat([JANUARY, month([0, 0, 100, 30], 1000)], ignore_index=True)
POINTED_OUT = [
    'Grown fast: "students" has 150 rows (34.9% of the table), up from about 50 (16.7%) in the'
    " previous run.",
    'A new group: "cluster 3" has 30 rows (7.0% of the table), up from none in the previous run.',
]


def pointed_out(model):
    return [note for note in model.notes_ if note.startswith(("A new group", "Grown fast"))]


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    store = tmp_path_factory.mktemp("january")
    RelCon(id_column="id", store=store).fit(JANUARY, examples={"299": "students"})
    return store


def test_the_command_the_notes_and_the_report_say_so(january, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FEBRUARY.to_csv("new.csv", index=False)
    assert main(["run", "new.csv", "--previous", str(january), "--store", "new"]) == 0
    assert set(POINTED_OUT) <= set(capsys.readouterr().out.splitlines())
    model = RelCon.load("new")
    assert pointed_out(model) == POINTED_OUT
    model.report("report.html")
    changed = (tmp_path / "report.html").read_text("utf-8").partition("What changed")[2]
    assert "has 30 rows" in changed.partition("</section>")[0]


def test_so_does_finish_in_a_later_sitting_but_not_of_a_split(january, tmp_path):
    RelCon(store=tmp_path).interview(FEBRUARY, previous=january)
    talk = RelCon(id_column="id", store=tmp_path).interview(FEBRUARY)
    talk.split("cluster 0", ["east", "west"])
    talk.rename("cluster 1", "families")
    assert pointed_out(talk.finish()) == POINTED_OUT


def test_the_tables_need_no_row_in_common(tmp_path):
    RelCon(store=tmp_path).fit(JANUARY[["u", "v"]], examples={299: "students"})
    grown, doubled = (month(each, 7)[["u", "v"]] for each in ([150, 100, 150, 30], [300, 200, 100]))
    model = RelCon().interview(grown, previous=tmp_path).finish()
    assert [re.sub(r"cluster \d", "cluster 3", note) for note in pointed_out(model)] == POINTED_OUT
    assert pointed_out(RelCon().fit(doubled, previous=tmp_path)) == []


def test_customers_who_have_changed_are_a_new_group(january):
    table = JANUARY.assign(u=JANUARY["u"] - 30 * (JANUARY["id"] < 30))
    [note] = pointed_out(RelCon().fit(table, previous=january))
    assert note.startswith('A new group: "cluster 3" has 30 rows')


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([500, 300, 200], [1000, 600, 400], []),  # the table has doubled
        ([500, 300, 200], [0, 300, 200], []),  # the others' shares have doubled
        ([500, 300, 4], [500, 300, 12], []),  # too few to tell
        ([500, 300, 200], [1500, 300, 200], [(0, False)]),
        ([500, 300, 2], [500, 300, 40], [(2, True)]),
        ([500, 300], [250, 150, 0, 20], [(3, True)]),
    ],
)
def test_growth_goes_by_share_and_beyond_chance(before, after, expected):
    then, now = (np.repeat(np.arange(len(sizes)), sizes) for sizes in (before, after))
    found = fast_growth(EarlierRows(then, np.ones(len(then))), now)
    assert [(each.cluster, each.is_new) for each in found] == expected


def test_a_merge_is_no_growth_though_half_the_rows_are_replaced():
    before, after = np.repeat([0, 1, 2], 200), np.repeat([0, 0, 2], 200)
    earlier = remaining_rows(before, after, sizes=np.array([400, 400, 400]))
    assert fast_growth(earlier, np.tile(after, 2)) == []

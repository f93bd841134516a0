"""Next month, a group that is new or has grown fast is pointed out."""

import re

import numpy as np
import pandas as pd
import pytest
from customers import answer, names
from samples import subscribers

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
    'Grown fast: "students" has 150 rows (35% of the table), up from about 50 (17%) in the'
    " previous run.",
    'A new segment: "cluster 3" has 30 rows (7.0% of the table), up from none in the previous run.',
]


def pointed_out(model):
    return [note for note in model.notes_ if note.startswith(("A new segment", "Grown fast"))]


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
    assert note.startswith('A new segment: "cluster 3" has 30 rows')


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


def test_a_refreshed_table_in_the_same_store_is_compared_with_the_last_one(tmp_path):
    RelCon(id_column="id", store=tmp_path).fit(JANUARY, examples={"299": "students"})
    talk = RelCon(id_column="id", store=tmp_path).interview(FEBRUARY)
    assert pointed_out(talk.finish()) == POINTED_OUT


def test_a_group_too_small_for_the_sample_is_new_then_steady_then_grown(tmp_path):
    def after(previous, name, count):
        table = month([15_000, 15_000, 0, 0], len(name) + count)
        table.loc[: count - 1, "v"] += 100
        model = RelCon(store=tmp_path / name).interview(table[["u", "v"]], previous=previous)
        return pointed_out(model.finish())

    after(None, "none", 0)
    [note] = after(tmp_path / "none", "new", 15)
    assert re.match(r"A new segment: .* has 15 rows \(<0.1% of the table\), up from none", note)
    assert after(tmp_path / "new", "steady", 18) == []
    [note] = after(tmp_path / "new", "grown", 200)
    assert re.match(r"Grown fast: .* has 200 rows .* up from about 15 ", note)


@pytest.mark.slow
@pytest.mark.parametrize("count", [250, 600])
def test_a_far_group_that_is_newer_than_the_names_takes_none_of_them(count, tmp_path):
    table, y = subscribers(5000, 0)
    answer(RelCon(store=tmp_path).interview(table), y, 30)
    table, y = subscribers(5000, 1)
    far = np.random.default_rng(0).lognormal(np.log([900, 60, 20, 5]), 0.1, (count, 4))
    table.iloc[:count, :4] = far
    model = RelCon().interview(table, previous=tmp_path).finish()
    assert np.isin(names(model)[:count], y).mean() < 0.02
    assert np.mean(names(model)[count:] == y[count:]) > 0.98
    assert pointed_out(model)[0].startswith("A new segment")


@pytest.mark.slow
@pytest.mark.parametrize("count", [1200, 3000])
def test_a_large_new_group_shows_in_a_column_that_the_names_did_without(count, tmp_path, rng):
    table, y = subscribers(20_000)
    table = table.drop(columns="plan")
    RelCon(store=tmp_path).fit(table, examples=pd.Series(y[:80]))
    table.loc[len(y) - count :, "roaming"] = rng.lognormal(np.log(300), 0.15, count)
    model = RelCon().fit(table, previous=tmp_path)
    assert np.isin(names(model)[-count:], y).mean() < 0.02
    assert np.mean(names(model)[:-count] == y[:-count]) > 0.98
    assert pointed_out(model)[0].startswith("A new segment")


@pytest.mark.parametrize("way", ["fit", "interview", "same store"])
def test_without_ids_segments_keep_their_numbers_though_every_row_has_changed(way, tmp_path):
    table = JANUARY[["u", "v"]]
    first = RelCon(store=tmp_path).fit(table).labels_
    rows = np.r_[0:40, 150:300]  # the largest is now the smallest
    table = table.iloc[rows] + 0.1
    if way == "fit":
        model = RelCon().fit(table, previous=tmp_path)
    elif way == "interview":
        model = RelCon().interview(table, previous=tmp_path).finish()
    else:
        model = RelCon(store=tmp_path).interview(table).finish()
    np.testing.assert_array_equal(model.labels_, first[rows])

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import blobs, picked
from scipy import sparse
from services import program
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

from pipelines.chromium import chromium
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError, MethodError
from relcon_dask.explain.report import layout
from relcon_dask.explain.report.facts import Facts
from relcon_dask.explain.report.shortening import shortened
from relcon_dask.wording import percent

NAMES = ["<b>x</b>", "=1+1", "$a^{$", "$a$ & 通话"]
KINDS = ["map", "sizes", "profiles", "weights", "tree", "spectrum", "density", "audit"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts, self.drawn = [], [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())
        self.ids = [value for name, value in self.attributes if name == "id"]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.tags[-1:] != ["style"]:
            (self.drawn if self.tags[-1:] == ["text"] else self.texts).append(data)


def page_of(model, folder):
    model.report(folder / "page.html")
    return Page((folder / "page.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    x, y = blobs(size=40, dims=4)
    x[:, 1:3] += 8 * np.eye(3)[y][:, :2]
    ids = np.array([f"<i>{row}</i>" for row in range(len(y))])
    table = pd.DataFrame(x, columns=NAMES).assign(id=ids)
    triplets = picked(y)
    triplets = np.r_[triplets, triplets[:1, [0, 2, 1]]]
    store = tmp_path_factory.mktemp("report") / "<u>&.zarr"
    return RelCon(id_column="id", n_clusters=3, store=store).fit(
        table, triplets=ids[triplets], must_link=ids[triplets[1:3, :2]]
    )


@pytest.fixture(scope="module")
def report(model):
    out = model.store.parent / "report.html"
    assert main(["report", str(model.store), "--out", str(out)]) == 0
    return out


def test_the_page_states_the_run(report):
    page = Page(report.read_text(encoding="utf-8"))
    assert set(KINDS) <= set(page.ids)
    assert "120 rows in 3 segments" in page.text
    assert page.text.count("40 rows · 33%") == 3
    assert "Borne out 97% Overruled 3.0%" in page.text
    assert "33 answers: 32 borne out, 1 overruled" in page.text
    assert re.search(
        r"triplets\[30\] \S+ is more like \S+ than \S+ overruled triplets\[0\]", page.text
    )


def test_users_text_stays_text(report):
    page = Page(report.read_text(encoding="utf-8"))
    assert not {"b", "u", "script"} & set(page.tags)
    assert set(NAMES) <= set(page.texts)
    assert set(NAMES) <= set(page.drawn)
    assert re.search(r"<i>\d+</i>", page.text)
    assert "<u>&.zarr" in page.text


def test_the_page_refers_to_nothing_outside_itself(report):
    html = report.read_text(encoding="utf-8")
    links = [value for name, value in Page(html).attributes if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", html)
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)


def test_chromium_opens_the_page_without_complaint(report, tmp_path):
    # A planted picture shows that the browser does report what a page fails to load.
    html = report.read_text(encoding="utf-8").replace("<footer>", '<img src="planted"><footer>')
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --enable-logging=stderr"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [program("chromium"), *flags.split(), *offline, f"--user-data-dir={tmp_path}/own"]
    done = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"HOME": str(tmp_path)},
        check=True,
    )
    complaints = [line for line in done.stderr.splitlines() if "CONSOLE" in line]
    assert ["planted" in line for line in complaints] == [True]
    page = Page(done.stdout)
    assert page.tags.count("svg") == 7
    assert "b" not in page.tags
    assert set(NAMES) <= set(page.drawn)


def test_the_table_comes_first_and_the_methods_plots_last_and_folded(report):
    program("chromedriver")
    with chromium() as browser:
        browser.get(report.as_uri())
        seen = browser.find_element("tag name", "main").text
        assert seen.startswith("Segment Who they are Rows How sure")
        assert seen.endswith("the method's plots")
        assert "Spectrum" not in seen

        def lightness(selector, style):
            value = browser.find_element("css selector", selector).value_of_css_property(style)
            return np.mean([int(part) for part in re.findall(r"\d+", value)[:3]])

        for theme, sign in ("light", 1), ("dark", -1):
            features = [{"name": "prefers-color-scheme", "value": theme}]
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            ground = lightness("#summary td", "background-color")
            assert lightness("#map svg path", "fill") == ground
            for ink in lightness("#summary td", "color"), lightness("#map svg text", "fill"):
                assert sign * (ground - ink) > 150


@pytest.mark.parametrize(
    "names",
    [
        [f"Customers who have {word} internet and a phone line" for word in ("DSL", "fibre", "no")],
        [f"High spenders in the {a} region of the {b} market only" for a in "NS" for b in "EW"],
        ["a b", "a\tb", "a  b", "a\u200bb"],
        ["x" * 40, "x" * 41, "short"],
    ],
)
def test_names_are_never_cut_so_that_two_look_alike(names):
    short = shortened(names, 22)
    assert len({" ".join(name.split()) for name in short}) == len(names)
    assert max(map(len, short)) <= 26


def test_the_plots_keep_what_tells_long_names_apart_and_the_map_has_a_legend(tmp_path):
    x, y = blobs()
    names = [f"_Customers with {word} internet and a phone line" for word in ("DSL", "5G", "no")]
    fitted = RelCon().fit(x, examples={row: names[k] for row, k in enumerate(y)})
    drawn = fitted.plot("map")
    ticks = fitted.plot("sizes").axes[0].get_yticklabels()
    for texts in drawn.axes[0].texts, drawn.legends[0].get_texts(), ticks:
        words = [re.search("DSL|5G|no", text.get_text())[0] for text in texts]
        assert sorted(words) == ["5G", "DSL", "no"]
    legend = " ".join(fitted.summary().index)
    assert f"Map {legend} Every row" in page_of(fitted, tmp_path).text


def test_the_command_will_not_write_into_the_store(model, capsys):
    assert main(["report", str(model.store), "--out", str(model.store / "zarr.json")]) == 1
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", KINDS)
def test_each_plot_shows_in_a_notebook(model, kind):
    assert model.plot(kind)._repr_png_().startswith(b"\x89PNG")


def test_plots_draw_the_models_own_numbers(model):
    [ax] = model.plot("weights").axes
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert [bar.get_width() for bar in ax.patches] == list(model.column_weights_[names])
    assert [bar.get_width() for bar in model.plot("sizes").axes[0].patches] == [40, 40, 40]
    assert model.plot("spectrum").axes[0].lines[0].get_ydata() == pytest.approx(model.eigenvalues_)


def test_neighbours_on_the_map_share_a_cluster(model):
    placed = layout.cluster_map(model._run)
    nearest = NearestNeighbors().fit(placed.xy).kneighbors(return_distance=False)
    assert len(nearest) == 120
    assert (placed.labels[nearest] == placed.labels[:, None]).all()


def test_the_cut_crosses_one_branch_of_the_tree_for_each_cluster(model):
    tree = layout.merge_tree(model._run)
    crossed = [each.cluster for each in tree.branches if each.parent_level < tree.cut < each.level]
    assert sorted(crossed) == [0, 1, 2]
    assert np.bincount(tree.clusters, tree.rows).tolist() == [40, 40, 40]


def test_a_wild_row_does_not_squeeze_the_map():
    x = np.r_[blobs()[0], [[1e6, 1e6]]]
    placed = layout.cluster_map(RelCon("paper").fit(x)._run)
    assert np.abs(placed.xy).max() < 50
    assert placed.caption.endswith("Too far out to draw: 1.")


@pytest.mark.parametrize(
    ("values", "column", "expected"),
    [
        (np.array(["basic", "gold"]), "c = gold", ("100%", "0%")),
        (pd.to_datetime(["2020-01-31", "2024-06-01"]), "c", ("2024-06-01", "2020-01-31")),
    ],
)
def test_dates_and_categories_read_as_such_and_a_fact_is_told_once(values, column, expected):
    x, y = blobs(groups=2)
    table = pd.DataFrame(
        {"x": x[:, 0], "c": values[y], "copy": values[y], "age": np.arange(100) % 9}
    )
    fitted = RelCon(n_clusters=2).fit(table[["c", "copy", "x", "age"]], examples=dict(enumerate(y)))
    second = next(c for c in Facts(fitted._run).segments if c.name == "1")
    [trait] = second.traits
    assert (trait.column, trait.inside, trait.outside) == (column, *expected)
    assert sorted(trait.repeats) == ["copy", "x"]


@pytest.fixture(scope="module")
def sliced():
    """Three clusters along one column, beside two faint ones."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [60, 50, 40])
    faint = pd.DataFrame(rng.normal(size=(150, 2)) / 2, columns=["u", "v"])
    table = faint.assign(spend=20 * y + rng.integers(10, 13, 150))
    return RelCon(n_clusters=3).fit(table, examples=dict(enumerate(y)))


def test_a_cluster_in_the_middle_of_a_column_gets_a_range(sliced, tmp_path):
    low, middle, high = (cluster.traits for cluster in Facts(sliced._run).segments)
    assert middle == [("spend", "100%", "0%", 1, "30 to 32", (), "")]
    assert [(trait.band, round(trait.separation)) for trait in low + high] == [("", -1), ("", 1)]
    assert "spend: 30 to 32 100% 0%" in page_of(sliced, tmp_path).text
    assert "spend: 30 to 32" in Page(sliced._repr_html_()).text


def test_equal_medians_give_way_to_shares_of_rows():
    y = np.repeat([0, 1], [100, 100])
    table = pd.DataFrame({"x": 9 * y + np.arange(200) % 3, "pets": y * (np.arange(200) % 5 - 2)})
    fitted = RelCon(n_clusters=2).fit(table.clip(0), examples=dict(enumerate(y)))
    none = next(c for c in Facts(fitted._run).segments if c.name == "0")
    assert none.traits[1][:5] == ("pets", "100%", "60%", pytest.approx(0.4), "0")


def test_names_on_the_map_do_not_cover_each_other():
    x, y = blobs(groups=12, size=12)
    names = {row: f"the long name of segment {k}" for row, k in enumerate(y)}
    figure = RelCon().fit(x, examples=names).plot("map")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > 1
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_a_thin_map_is_widened_and_says_so():
    x = np.random.default_rng(0).normal(size=(100, 3)) * [1, 0.02, 0.001]
    placed = layout.cluster_map(RelCon("paper").fit(x)._run)
    width, height = np.ptp(placed.xy, axis=0)
    assert height / width == pytest.approx(0.5, abs=0.05)
    assert re.search(r"stretched \d\d times", placed.caption)


def test_columns_of_next_to_no_weight_share_a_bar():
    x = np.random.default_rng(0).normal(size=(60, 5)) * [1, 1, 0, 0, 0]
    [ax] = RelCon().fit(x).plot("weights").axes
    assert [label.get_text() for label in ax.get_yticklabels()][2:] == ["3 other columns"]
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(1)


def test_shares_are_not_rounded_to_all_or_nothing():
    shares = [0, 1e-5, 0.034, 0.5, 0.996, 0.99999, 1]
    assert " ".join(map(percent, shares)) == "0% <0.1% 3.4% 50% 99.6% >99.9% 100%"


def test_the_paper_method_with_one_column_and_no_answers(tmp_path):
    fitted = RelCon("paper").fit(blobs(dims=1)[0])
    page = page_of(fitted, tmp_path)
    assert {"map", "spectrum", "density"} <= set(page.ids)
    assert not {"weights", "tree"} & set(page.ids)
    assert "This run had no answers." in page.text
    assert f"Rows in no segment {(fitted.labels_ < 0).sum()} " in page.text
    with pytest.raises(MethodError, match="guided"):
        fitted.plot("tree")


def test_one_cluster_of_equal_sparse_rows(tmp_path):
    page = page_of(RelCon().fit(sparse.csr_array(np.ones((20, 3)))), tmp_path)
    assert "20 rows in 1 segment" in page.text
    assert "It holds every row." in page.text


@pytest.mark.slow
def test_a_million_rows_with_hundreds_of_clusters_and_thousands_of_answers_stay_small(tmp_path):
    # Each point is repeated, which keeps the fit quick.
    rng = np.random.default_rng(0)
    points = np.repeat(100 * rng.normal(size=(320, 2)), 2, axis=0) + rng.normal(size=(640, 2)) / 99
    pairs = 2 * rng.integers(80, size=(2000, 1)) + [0, 1]
    wrong = np.c_[pairs[:, 0], pairs[:, 0] + 320, pairs[:, 1]][:400]
    fitted = RelCon("paper", n_neighbors=1600, alpha=0, n_eigenpairs=2).fit(
        np.tile(points, (1600, 1)), triplets=wrong, must_link=pairs
    )
    page = page_of(fitted, tmp_path)
    assert "1,024,000 rows in 320 segments" in page.text
    assert "Not shown: 20 segments" in page.text
    assert "Not shown: 100 more" in page.text
    assert (tmp_path / "page.html").stat().st_size < 700_000


def test_a_run_that_follows_another_shows_what_changed(tmp_path):
    x, y = blobs()
    table = pd.DataFrame(x, columns=["u", "v"]).assign(id=[f"r{row}" for row in range(150)])
    triplets = table["id"].to_numpy()[picked(y)]
    RelCon(id_column="id", store=tmp_path / "old").fit(table, triplets=triplets)
    gone = triplets[0, 0]
    later = RelCon(id_column="id").fit(table[table["id"] != gone], previous=tmp_path / "old")
    page, dropped = page_of(later, tmp_path), (triplets == gone).any(axis=1).sum()
    assert "0 rows joined and 1 left" in page.text
    assert f"{30 - dropped} borne out. About rows that are gone: {dropped}." in page.text
    assert f"Answers {30 - dropped} Borne out 100%" in page.text
    assert re.search(rf"{gone} is more like \S+ than \S+ dropped", page.text)


def test_wrong_requests_are_named(model):
    with pytest.raises(InputError, match='"map", "sizes"'):
        model.plot("pie")
    with pytest.raises(NotFittedError):
        RelCon().plot()


def test_a_notebook_shows_the_clusters(model):
    for html in model._repr_mimebundle_()["text/html"], model._repr_html_():
        page = Page(html)
        assert "120 rows in 3 segments" in page.text
        assert "<b>x</b>" in page.text
        assert "b" not in page.tags


def test_a_notebook_shows_models_that_have_no_clusters_to_show(model, tmp_path):
    assert "rows in" not in RelCon()._repr_mimebundle_()["text/html"]
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}
    copy = RelCon.load(shutil.copytree(model.store, tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    assert "no longer holds" in copy._repr_html_()

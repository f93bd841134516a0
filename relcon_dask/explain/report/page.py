"""Fill the templates. They escape whatever they are given, and hold no script."""

import functools
import html
import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

import jinja2

from relcon_dask.errors import InputError, StoreError
from relcon_dask.explain.audit import (
    BORNE_OUT,
    OVERRULED,
    VERDICTS,
    audit_summary,
    doubtful_answers,
    phrase_of,
)
from relcon_dask.explain.report.facts import Facts, colour
from relcon_dask.explain.report.layout import cluster_map
from relcon_dask.explain.report.shortening import shown
from relcon_dask.explain.report.summary_table import summary_table
from relcon_dask.explain.report.workbook import write_workbook
from relcon_dask.explain.rules import Rules, find_rules
from relcon_dask.locations import without_secrets, write_whole
from relcon_dask.results import Run
from relcon_dask.wording import count, listed, percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GUIDED_ONLY = ("weights", "tree")


def plot(run: Run, kind: str) -> "Figure":
    plots = _plots()
    if not isinstance(kind, str) or kind not in plots.PAINTERS:
        raise InputError(f"kind must be one of {listed(list(plots.PAINTERS), 99)}, not {kind!r}.")
    if kind in _GUIDED_ONLY:
        run.require_guided(f'The plot "{kind}"')
    return plots.draw(plots.PAINTERS[kind], Facts(run))


def write_report(facts: Facts, path: str | os.PathLike[str], rules: Rules | None = None) -> None:
    """The page, or under a name that ends in .xlsx, its summary as a workbook."""
    if os.fspath(path).lower().endswith(".xlsx"):
        write_workbook(facts, path)
        return
    plots, run = _plots(), facts.run
    placed = cluster_map(run)
    lines = facts.peoples_audit
    kinds = ["sizes", "spectrum", "density", "audit"]
    if facts.run.is_guided:
        kinds += _GUIDED_ONLY
    figures = {kind: plots.draw(plots.PAINTERS[kind], facts) for kind in kinds}
    figures["map"] = plots.draw(plots.scatter, placed)
    page = _template("page.html").render(
        facts=facts,
        run=run,
        summary=summary_table(facts),
        levels=run.levels,
        rules=rules or find_rules(run, None),
        name="" if run.store.is_own else without_secrets(run.store.url or "").rpartition("/")[2],
        svg={kind: plots.as_svg(figure) for kind, figure in figures.items()},
        map_caption=placed.caption,
        n_answers=int(lines["verdict"].isin(VERDICTS).sum()),
        borne_out=int((lines["verdict"] == BORNE_OUT).sum()),
        overruled=int((lines["verdict"] == OVERRULED).sum()),
        audit_summary=audit_summary(facts.audit),
        phrase_of=phrase_of,
        doubtful=list(doubtful_answers(lines).itertuples()),
        settings=_settings(run),
    )
    write_whole(path, [page.encode()])


def notebook_card(run: Run, call: str) -> str:
    """A few lines of HTML, with no need of matplotlib. `call` is the model's repr."""
    try:
        return _template("card.html").render(facts=Facts(run), run=run, call=call)
    except StoreError as error:  # a display must not fail because the store has since gone
        return f"<pre>{html.escape(call)}</pre><p>{html.escape(str(error))}</p>"


def _settings(run: Run) -> dict[str, Any]:
    """As the run used them, with what it worked out in place of each None."""
    used = vars(run.settings) | {"alpha": f"{run['neighbors'].number('alpha'):.3g}"}
    names = ["method", "metric", "kernel", "n_neighbors", "n_eigenpairs", "t", "alpha"]
    if run.is_guided:
        used |= {"scaling": run.scaling, "answer_kind": run.answer_kind}
        used["n_clusters"] = used["n_clusters"] or "chosen by the run"
        names += ["n_clusters", "scaling"]
        if run.answers.is_in("kind", ["triplet", "odd one out"]).any():
            names.append("answer_kind")
    used["t"] = "all times at once" if used["t"] is None else f"{used['t']:g}"
    return {name: used[name] for name in names}


def _plots() -> ModuleType:
    from relcon_dask.explain.report import plots  # matplotlib is slow to import

    return plots


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"colour": colour, "percent": percent, "shown": shown, "of": count}
    environment.filters["grouped"] = "{:,}".format
    return environment.get_template(name)

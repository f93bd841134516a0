"""`RelCon`: the scikit-learn estimator."""

import html
import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from relcon_dask import driver
from relcon_dask.answers import Answers, read_answers
from relcon_dask.answers.folds import arrival_of
from relcon_dask.answers.ids import named_id_column, with_named_ids
from relcon_dask.answers.listing import read_listing
from relcon_dask.answers.reading import in_usual_spelling
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.row_labels import check_in_row_order, names_of_rows
from relcon_dask.answers.spelling import Spellings
from relcon_dask.errors import InputError, MethodError, MissingColumnError
from relcon_dask.explain.audit import Clustering, audit
from relcon_dask.explain.changes import changes
from relcon_dask.explain.growth import Baseline, with_growth
from relcon_dask.explain.naming import offered_names
from relcon_dask.explain.profiles import cluster_profiles
from relcon_dask.explain.report import notebook_card, plot, write_report
from relcon_dask.explain.rules import Rules, checked_dialect
from relcon_dask.export.distances import write_distances
from relcon_dask.export.labels import (
    check_destination,
    inputs_of,
    write_new_labels,
    write_run_labels,
)
from relcon_dask.export.model_file import ModelFile, is_model_file
from relcon_dask.interview import unfinished
from relcon_dask.interview.authors import checked_author
from relcon_dask.interview.interview import Interview
from relcon_dask.interview.opening import open_interview
from relcon_dask.interview.previous import carried, earlier_options, open_previous, table_options
from relcon_dask.interview.questions import checked_kinds
from relcon_dask.interview.suggest import suggest
from relcon_dask.interview.team import Team
from relcon_dask.locations import is_path
from relcon_dask.params import Settings
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.results_folder import Exporter, targets
from relcon_dask.runs import by_row
from relcon_dask.runs.levels import cut
from relcon_dask.runs.predict import predict, prediction_table
from relcon_dask.runs.reliance import column_reliance
from relcon_dask.runs.source import reopened
from relcon_dask.tables import Encoding, Table, open_table
from relcon_dask.tables.graph import read_graph
from relcon_dask.tables.options import TABLE_PARAMETERS, names_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RelCon(ClusterMixin, BaseEstimator):
    """Cluster rows, steered by answers: named examples, triplets and pairs.

    It runs on the active `distributed.Client` if there is one, and otherwise on threads.

    Parameters
    ----------
    method : {"guided", "paper"}
        "guided" learns a metric from the answers and picks the number of segments. "paper" is
        Lasek and Lasek's method as published, and takes time quadratic in the rows.
    n_clusters : int, optional
        Guided: the number of segments, if it is known.
    n_neighbors : int
        NBC's k.
    n_eigenpairs : int, optional
        The width m of the diffusion map; by default 20 under "paper" and 16 under "guided".
    t : float, optional
        The diffusion time. By default 1 under "paper", and all times at once under "guided".
    alpha : float, optional
        The weight α of each feature in D̃. By default max D under "paper"; "guided" sets it
        from the answers.
    metric : {"euclidean", "cosine"}
        Cosine is Euclidean distance between rows scaled to length 1.
    kernel : str, optional
        "gaussian" (the default under "paper"), "laplacian", "cauchy", or "local", a locally scaled
        Gaussian (the default under "guided").
    bandwidth : float, optional
        The kernel's width; by default the median distance. "local" does not use it.
    layout : str, optional
        Paper: a "dense" kernel over every pair (the default), or a "sparse" one over neighbours.
        Guided is always sparse.
    kernel_neighbors : int
        How many of each point's nearest the sparse kernel links it to.
    search : {"auto", "exact"}
        Guided: "auto" finds neighbours approximately where exactly would be slow.
    answer_kind : {"auto", "picked", "odd_one_out"}
        Guided: whether the analyst picked the triplets, or was shown random ones.
    scaling : {"auto", "given", "standardised", "logs", "ranks"}
        Guided: how columns are put on one scale. "auto" lets the table and the answers decide.
    outliers : bool
        Guided: label rows that are far from every segment -1.
    warm_start : bool
        Guided: keep the metric of the last fit, or of the run in `store`, and redo only what
        the new answers change. The result may differ from a fresh fit's.
    id_column : str, optional
        The table's column of ids. Answers then name rows by id. By default a sole column that is
        plainly the id is used; whole numbers in answers then stay row numbers.
    columns, drop_columns : list of str, optional
        The columns to use, or to leave out.
    outcomes : list of str, optional
        Columns such as churn or revenue, which `summary` and the report give for each segment.
        They never shape the segments, and no question shows them. Those of `previous`, or of the
        store's last run, stay outcomes too, unless this is [].
    column_kinds : dict, optional
        The kind of each column that is not what it seems, as in {"plan": "category"}: "number",
        "boolean", "category", "date", "duration", "embedding", "prose", which is clustered by what
        it says, or "text", which is only shown.
    embedder : str, path or callable, optional
        What embeds prose: a sentence model's name on the Hugging Face hub, a folder that holds
        one, "words" (which downloads nothing), or a function from a list of texts to their
        vectors. By default that of `previous` or of the store, or else "Xenova/all-MiniLM-L6-v2".
    missing : {"auto", "error", "impute"}
        "auto" accepts empty cells in a table with named columns, and refuses NaN in an array.
        "error" refuses both, and "impute" accepts both.
    separator, decimal, text_encoding : str, optional
        A text file's separator ("tab" for a tab), decimal mark and encoding; detected by default.
    header : bool, optional
        Whether the first row of a text file or a sheet names the columns.
    sheet : str, optional
        The sheet to read, in a workbook with several.
    day_first : bool, optional
        Whether 01/02/2024 is in February. Needed only if no other date shows the order.
    first_year : int, optional
        The earliest year that two digits can mean: with 1930, 55 is 1955 and 29 is 2029.
    store : path or URL, optional
        A Zarr store for every stage. A later fit skips what it holds, and `load` reopens it.
    block_size : int, optional
        Points per task. It is planned from the data and the workers' memory, and never
        changes the labels.

    Attributes
    ----------
    labels_ : (n,) int
        Each row's segment; -1 is noise. A first fit numbers them from 0. After an interview, or
        with `previous`, a segment keeps the number that it had, so there may be gaps.
    n_clusters_ : int
        How many there are.
    cluster_names_ : dict
        Each label's name: the one that it was given, or else such as "cluster 3". A name such as
        "Cards::Lost" is a path, with the parent "Cards".
    offered_names_ : dict
        For each label with no name, one made of its marking words or main traits, if it has any.
    levels_ : DataFrame
        Indexed by name, a line for each segment and each parent: its `level` (1 is the coarsest),
        `parent`, `rows` and `share`. Children follow their parent. See `labels_at`.
    agreement_ : float or None
        The share of all rows that the analyst would place as the model does. It is estimated from
        the random rows that an interview asks them to name, and is None without those.
    agreement_interval_ : (float, float) or None
        Its 90% interval.
    eigenvalues_ : (m,) float
        The walk's largest, after the constant eigenvector's 1.
    embedding_ : (n, m) float
        The diffusion map Ψ. This and the next two are read from the store on each use.
    features_ : (n, features) float
        The v-vectors V: a column for each triplet, then for each cannot-link pair. Guided: for
        the first 128 of those.
    ndf_ : (n,) float
        NBC's density factor.
    strengths_ : (n,) float
        Guided: the chance that the analyst would put each row in its segment.
    column_weights_ : Series
        Guided: how much the model relies on each column. They sum to 1.
    scaling_ : {"given", "standardised", "logs", "ranks"}
        Guided: how the metric scales the columns.
    answer_kind_ : {"picked", "odd_one_out"}
        Guided: how the triplets were read.
    recall_ : float
        The share of true neighbours found on a sample, under D or D̃, whichever is lower.
    ids_ : (n,) str or None
        The rows' ids, if the table has any.
    notes_ : list of str
        How the input was treated, and whatever else the run had to say.
    """

    # With metadata routing, a pipeline's `score` fails unless its last step knows this name.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    _source: Any = None  # what was fitted, for its original cells; a pickle leaves it out
    _file: ModelFile | None = None  # in place of a run, if one was loaded
    _unfinished: unfinished.Unfinished | None = None  # of a store that was loaded

    def __init__(
        self,
        method: str = "guided",
        *,
        n_clusters: int | None = None,
        n_neighbors: int = 10,
        n_eigenpairs: int | None = None,
        t: float | None = None,
        alpha: float | None = None,
        metric: str = "euclidean",
        kernel: str | None = None,
        bandwidth: float | None = None,
        layout: str | None = None,
        kernel_neighbors: int = 15,
        search: str = "auto",
        answer_kind: str = "auto",
        scaling: str = "auto",
        outliers: bool = False,
        warm_start: bool = False,
        id_column: str | None = None,
        columns: list[str] | None = None,
        drop_columns: list[str] | None = None,
        outcomes: list[str] | None = None,
        column_kinds: dict[str, str] | None = None,
        embedder: str | os.PathLike[str] | Callable[[list[str]], Any] | None = None,
        missing: str = "auto",
        separator: str | None = None,
        decimal: str | None = None,
        text_encoding: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        day_first: bool | None = None,
        first_year: int | None = None,
        store: str | os.PathLike[str] | None = None,
        block_size: int | None = None,
    ) -> None:
        self.method = method
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.n_eigenpairs = n_eigenpairs
        self.t = t
        self.alpha = alpha
        self.metric = metric
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.layout = layout
        self.kernel_neighbors = kernel_neighbors
        self.search = search
        self.answer_kind = answer_kind
        self.scaling = scaling
        self.outliers = outliers
        self.warm_start = warm_start
        self.id_column = id_column
        self.columns = columns
        self.drop_columns = drop_columns
        self.outcomes = outcomes
        self.column_kinds = column_kinds
        self.embedder = embedder
        self.missing = missing
        self.separator = separator
        self.decimal = decimal
        self.text_encoding = text_encoding
        self.header = header
        self.sheet = sheet
        self.day_first = day_first
        self.first_year = first_year
        self.store = store
        self.block_size = block_size

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        triplets: Any = None,
        weights: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        neighbor_graph: Any = None,
        previous: str | os.PathLike[str] | None = None,
        examples: Any = None,
        answers: Any = None,
        segments: Any = None,
    ) -> Self:
        """Cluster X: an array (NumPy, Dask, Zarr, SciPy sparse), a data frame, or a file.

        A table of a database, or a query, is such as "postgresql://user@host/shop#customers".

        `triplets` has rows (a, b, c), with one of `weights` each; `must_link` and `cannot_link`
        have rows (a, b). Each is an array, a frame or a file, and holds row numbers from 0, or
        ids if `id_column` is set. `y` is ignored.

        `examples` names the segment of some rows. It is a list, an array or a column with one label
        for each row, and -1, None or NaN for the unlabelled. Or it is a mapping or a Series from
        row to name, a frame with those two columns, or files.

        In scikit-learn's cross-validation, one label for each row follows its row into each fold.
        So do answers by id, and a fold leaves out those about other rows. Row numbers are refused.

        `segments` lists the names that segments should have: as a list, a mapping from each to
        its description, a frame with the columns name and description, or a file. Texts are sorted
        into them by their meaning, and those that fit none form segments of their own.

        `answers` takes frames or files of any kinds, told apart by their headings; among them the
        answers.csv that `export` writes. In any frame or file, a column `by` says who answered.

        Guided: `neighbor_graph` replaces the search for neighbours. It is an (n, k) array of row
        numbers, or a sparse n × n matrix with an entry for each neighbour, or a file of either.

        `previous` is the store of a run or an interview on an earlier table. Its answers are
        carried over, and its segments keep their numbers; see `changes`. It is only read.
        """
        if y is not None and np.asarray(y).shape[1:] == (3,):
            raise InputError("y has three columns. Pass triplets by name: fit(X, triplets=T).")
        if y is not None and examples is None:
            current_progress().note(
                "y is ignored. To name the segment of some rows, pass examples."
            )
        Settings.checked(self.get_params())  # before the input is read, which may take long
        about_rows = triplets, must_link, cannot_link, examples, answers, neighbor_graph
        arrival = arrival_of(X, about_rows)
        if neighbor_graph is not None and arrival.fold is not None:
            raise InputError(
                "neighbor_graph holds row numbers, which would name other rows in a fold of"
                " cross-validation. Leave it out."
            )
        earlier = None if previous is None else open_previous(previous, self.store)
        table, given = read_inputs(
            self,
            X,
            earlier,
            arrival=arrival,
            triplets=triplets,
            weights=weights,
            must_link=must_link,
            cannot_link=cannot_link,
            examples=examples,
            answers=answers,
            segments=segments,
        )
        graph = None if neighbor_graph is None else read_graph(neighbor_graph, table.n_rows)
        fit = partial(
            driver.fit,
            parameters=self.get_params(),
            progress=current_progress(),
            neighbor_graph=graph,
        )
        if earlier is None:
            run = with_growth(fit(table, given, last=getattr(self, "_run", None)), None)
        else:
            old = carried(earlier, table)
            run = fit(
                table,
                in_usual_spelling(Answers.joined([old.answers, given])),
                last=earlier,
                previous=earlier,
                earlier=old.earlier,
                before=old.before,
                followed=old.segments,
            )
            run = with_growth(run, Baseline.of(earlier))
        return self._adopt(run, X if table.prose is None else table)  # which has the embeddings

    def interview(
        self,
        X: Any,
        kinds: list[str] | None = None,
        *,
        previous: str | os.PathLike[str] | None = None,
        by: str | None = None,
        segments: Any = None,
    ) -> Interview:
        """Cluster X, and start to ask about it. `Interview.finish` gives this model, fitted.

        `kinds` limits the questions to some of "name", "same" and "odd_one_out". With a `store`,
        each answer is kept at once, and the same call resumes, even if the table has changed. The
        answers of the store's last run count too, as do those of `previous`. `by` names whoever
        answers. `segments` is as for `fit`.
        """
        if Settings.checked(self.get_params()).method != "guided":
            raise MethodError('An interview needs method="guided".')
        wanted, by = checked_kinds(kinds), checked_author(by)
        earlier = None if previous is None else open_previous(previous, self.store)
        listed = None if segments is None else read_listing(segments)
        table = read_inputs(self, X, earlier)[0]
        adopt = partial(self._adopt, source=table)
        interview = open_interview(table, self.get_params(), wanted, by, earlier, adopt)
        if listed is not None:
            interview.list_segments(listed)
        return interview

    def score(self, X: Any, y: Any = None) -> float:
        """The adjusted Rand index of `predict(X)` against y, on the rows that have a label.

        y has a name or a number for each row, in the rows' order, and -1, None or NaN for the
        unlabelled. Noise rows stand alone.
        """
        if y is None:
            raise InputError(
                "score needs y: a label for each row, with -1 for a row that has none."
            )
        table = self._new_rows(X)
        check_in_row_order(y, RowFinder(table, arrival_of(X, ())))
        labels = self._predicted(table)
        names, _ = names_of_rows(y, "y", len(labels))
        if not (is_labelled := pd.notna(names)).any():
            raise InputError(
                "y has no labelled row to score: each is -1 or missing. In cross-validation,"
                " shuffle the rows or use fewer folds, so that each fold has some."
            )
        apart = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
        codes, typed = pd.factorize(names[is_labelled])
        classes = np.array(list(map(Spellings().of, typed)))[codes]
        return float(adjusted_rand_score(classes, apart[is_labelled]))

    def fit_predict(self, X: Any, y: Any = None, **answers: Any) -> np.ndarray:
        """`fit`, then return `labels_`."""
        return self.fit(X, y, **answers).labels_

    def predict(self, X: Any) -> np.ndarray:
        """The segment of each new row. X is anything that `fit` takes, and is treated alike.

        Columns are matched by name. A row that was fitted gets its label in `labels_`.
        """
        return self._predicted(self._new_rows(X))

    def _predicted(self, table: Table) -> np.ndarray:
        if self._file:
            return self._file.predict(table).labels
        return predict(self._for_new_rows, table).labels

    def predict_table(self, X: Any) -> pd.DataFrame:
        """`predict`, with a line per row: its id or number, `cluster`, strength and `unusual`.

        Where the rows as a whole are unlike the fitted ones, a note and `attrs["drift"]` say how.
        `unusual` flags rows that are unlike any segment. "paper" gives no strength. The lines are
        in X's order and indexed from 0: for a frame's own index, use `.set_axis(X.index)`.
        """
        table = self._new_rows(X)
        if table.ambiguous_index:
            current_progress().note(
                "The lines are indexed from 0, and X is not. To line them up with X, use"
                " .set_axis(X.index)."
            )
        return self._prediction_table(table)

    def _prediction_table(self, table: Table) -> pd.DataFrame:
        if self._file:
            return self._file.prediction_table(table)
        return prediction_table(self._for_new_rows, table)

    def _new_rows(self, X: Any) -> Table:
        how = {name: getattr(self, name) for name in TABLE_PARAMETERS}
        if self._file:
            encoding, fitted_id = self._file.encoding, named_id_column(self._file.encoding)
        else:
            encoding, fitted_id = run_of(self).encoding, self._run.parameters["id_column"]
            how["earlier_store"] = self._run.store.url
        if self.id_column == fitted_id:
            how["id_column"] = None  # the encoding knows it, and new rows may do without
        elif self.id_column is not None and encoding.id_is_inferred:
            encoding = with_named_ids(encoding, self.id_column)
        table = open_table(X, encoding=encoding, **how)
        for note in table.notes:
            current_progress().note(note)
        return table

    @classmethod
    def load(cls, store: str | os.PathLike[str]) -> Self:
        """The last run that finished in `store`. A model file will do, but can only predict.

        If the store's interview has gone on since, the model follows all its answers, as if it had
        been finished. The store does not change.
        """
        if is_model_file(store):
            file = ModelFile.read(store)
            model = cls(id_column=named_id_column(file.encoding), missing=file.header["missing"])
            model._file, model.n_clusters_ = file, sum(label >= 0 for label in file.names)
            return model._expect(file.encoding)
        run = Run.open(store)
        model = cls(**run.parameters).set_params(store=store)._adopt(run)
        model._unfinished = unfinished.Unfinished.of(run)
        if model._unfinished is not None:
            del model.labels_  # they may take a pass over the table
        return model

    def labels_at(self, level: int) -> np.ndarray:
        """Each row's name at a level of the taxonomy: at 1, "Cards" for one of "Cards::Lost".

        A segment with a shorter name stands for itself, so the levels nest exactly.
        """
        run = self._fitted
        return run.taxonomy.labels_at(run.names_in_use, run.labels, level)

    def cut(self, n_clusters: int) -> np.ndarray:
        """Guided: labels with fewer or more segments. The model stays as it is."""
        return cut(self._fitted, n_clusters)

    def suggest(
        self,
        n: int = 10,
        show: list[str] | None = None,
        *,
        kind: str = "odd_one_out",
        by: str | None = None,
    ) -> pd.DataFrame:
        """The n questions whose answers would help most, as a sheet with a line for each.

        Columns a, b and c hold ids or row numbers. Under `odd`, put the odd one out's letter or id,
        "all alike" or "all different". For the `kind` "name", put a name for a under `segment`; for
        "same", put yes or no under `same`. "?" skips any. Give the sheet to `Interview.tell_sheet`,
        or all the sheets so far to `fit` as `answers`.

        The rows' values are shown under the columns `show`, which may be any of the table's, or
        else under ten telling ones. With `by`, the sheet is that person's: it differs from other
        people's, but for a few questions that one of them has answered.
        """
        run = run_of(self)
        standing = (self._unfinished or run).standing
        return suggest(run, standing, n, show, self._source, self.embedder, kind=kind, by=by)

    def audit(self) -> pd.DataFrame:
        """One line per answer: its kind, origin, rows a, b and c, verdict and what it contradicts.

        The verdict is "borne out" or "overruled" by the segments, or else "undecided". It is
        "changed" or "dropped" if one of the rows has changed since, or has left the table.
        """
        if self._unfinished:
            return audit(self._unfinished.clustering)
        return audit(Clustering.of(self._fitted))

    def team(self) -> Team:
        """Who answered and how reliably, the rows in dispute, and names that may be synonyms."""
        return unfinished.team_of(run_of(self), self._unfinished, self.embedder)

    def summary(self) -> pd.DataFrame:
        """A line for each segment, by name and the largest first: the table that opens the report.

        It has the segment's `cluster`, `description`, `traits` in a sentence, `rows`, `share` and,
        under "guided", mean `strength`. After a previous run, `previous_rows` and `change` follow.

        An outcome such as "churn" gives the mean or rate under that heading, with its 95% interval
        from "churn (low)" to "churn (high)". "churn (difference)" is from all other rows, with
        "churn (difference low)" and "churn (difference high)". "churn (rows)" counts the cells that
        are not blank. A category has those for each value, under such as "status = gone".
        """
        return self._exporter().facts.summary.frame()

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the segments; or as .xlsx, just its summary."""
        write_report(self._exporter().facts, path)

    def rules(self, dialect: str | None = None) -> Rules:
        """A few rules that imitate the model, in words and in SQL, and how well they do.

        `dialect` is such as "postgres" or "mysql". By default, DuckDB and SQLite both run the SQL.
        """
        checked_dialect(dialect)
        return self._exporter().rules.in_dialect(dialect)

    def export(
        self,
        folder: str | os.PathLike[str],
        only: list[str] | None = None,
        *,
        dialect: str | None = None,
        table: str | None = None,
    ) -> list[str]:
        """Write the results into a folder, and return the files' paths.

        They are labels.csv, labels.parquet, answers.csv, report.html, rules.txt, rules.sql,
        model.npz and summary.xlsx, or `only` some of them; and levels.csv, if any segment has a
        parent. model.npz is a model file: it holds no row of the table, and `load` takes it.

        `dialect` is that of the SQL. With `table`, the name of your table in its database, there is
        also view.sql, which creates a view of it with each row's segment.

        Where a loaded store's interview has gone on since its last run, the results are those of
        its latest answers. If the table is an unchanged file, the interview is finished for that.
        """
        checked_dialect(dialect)
        if self._unfinished is not None:
            targets(self._run, folder, only, table)
            self._finish_interview()
        return self._exporter().write(folder, only, dialect, table)

    def write_labels(
        self, destination: str | os.PathLike[str], X: Any = None, *, replace: bool = False
    ) -> None:
        """Write a line for each fitted row, or as `predict_table` gives them for each row of X.

        `destination` is a CSV file, a .parquet file, or a table of a database, such as
        "postgresql://user@host/shop#labels". That is written in one transaction, and only with
        `replace` if it exists. An interview that has gone on is treated as by `export`.
        """
        inputs = [] if self._file else inputs_of(run_of(self))
        check_destination(destination, [*inputs, X] if is_path(X) else inputs, replace)
        if X is None:
            self._finish_interview()
            write_run_labels(self._fitted, destination, replace)
        else:
            table, lines = predicted(self, X)
            write_new_labels(lines, table, destination, replace, inputs)

    def _finish_interview(self) -> None:
        """That of a loaded store, if it has gone on, so that no export lacks its answers."""
        if self._unfinished is None:
            return
        if reopened(self._run) is not None:
            self.interview(self._run.table_file).finish()
        elif self._unfinished.run is None:
            raise InputError(
                f"The interview in {self._run.store.url} has yet to be finished as it stands,"
                " and its table was not a file, has changed, or can't be read. Unless that can be"
                " mended, open the interview on the table as it is now, and finish it first."
            )

    def _exporter(self) -> Exporter:
        return Exporter(self._fitted, self._source)

    def plot(self, kind: str = "map") -> "Figure":
        """One of the report's plots, as a matplotlib figure.

        `kind` is "map", "sizes", "profiles", "spectrum", "density" or "audit", or under "guided"
        also "weights" or "tree".
        """
        return plot(self._fitted, kind)

    def changes(self) -> pd.DataFrame:
        """After a fit with `previous`: how many rows went from each segment to each.

        The columns are before, after, rows and change: "stayed", "moved", "split", "merged",
        "joined" or "left".
        """
        return changes(self._fitted)

    def write_distances(self, path: str | os.PathLike[str]) -> None:
        """Write D̃ as an n × n Zarr array in row order, tile by tile."""
        write_distances(self._fitted, path)

    def _adopt(self, run: Run, source: Any = None) -> Self:
        self._run, self._source, self._file, self._unfinished = run, source, None, None
        labels = run["labels"]["cluster"].read()
        self.labels_ = labels if run.store.url and labels.flags.writeable else labels.copy()
        for cached in "n_clusters_", "column_weights_", "eigenvalues_":
            self.__dict__.pop(cached, None)
        self.notes_ = list(run.notes)
        return self._expect(run.encoding)

    def _expect(self, encoding: Encoding) -> Self:
        self.n_features_in_ = len(encoding.source_columns)
        self.__dict__.pop("feature_names_in_", None)
        if encoding.named:
            self.feature_names_in_ = np.array(encoding.source_columns, object)
        return self

    @property
    def _fitted(self) -> Run:
        return self._unfinished.latest if self._unfinished else run_of(self)

    @property
    def _described(self) -> Run:
        """For what needs no row's label, which an interview may not have given yet."""
        return self._fitted if run_of(self).has_all_labels else self._for_new_rows

    @property
    def _for_new_rows(self) -> Run:
        return self._unfinished.model if self._unfinished else run_of(self)

    @cached_property
    def labels_(self) -> np.ndarray:
        return self._fitted.labels.copy()

    @cached_property
    def eigenvalues_(self) -> np.ndarray:
        return self._described["eigenpairs"]["values"].read().copy()

    @cached_property
    def n_clusters_(self) -> int:
        return int((pd.unique(self.labels_) >= 0).sum())

    @property
    def cluster_names_(self) -> dict[int, str]:
        if self._file:
            return self._file.names
        return self._described.names_in_use | self._for_new_rows.names_in_use

    @property
    def offered_names_(self) -> dict[int, str]:
        run = self._fitted
        lines = cluster_profiles(run, open_table=partial(reopened, run, self._source))
        return offered_names(
            lines[~lines["cluster"].isin(run.given_names)], run.given_names.values()
        )

    @property
    def levels_(self) -> pd.DataFrame:
        return self._fitted.levels.copy()

    @property
    def agreement_(self) -> float | None:
        agreement = self._for_new_rows.agreement
        return agreement[0] if agreement else None

    @property
    def agreement_interval_(self) -> tuple[float, ...] | None:
        agreement = self._for_new_rows.agreement
        return agreement[1:] if agreement else None

    @property
    def strengths_(self) -> np.ndarray:
        return np.array(self._fitted.require_guided("strengths_").strengths)

    @cached_property
    def column_weights_(self) -> pd.Series:
        run = self._fitted.require_guided("column_weights_")
        names = list(run.encoding.columns) if run.encoding.named else None
        return pd.Series(column_reliance(run), index=names, name="weight")

    @property
    def scaling_(self) -> str:
        return self._described.require_guided("scaling_").scaling

    @property
    def answer_kind_(self) -> str:
        return self._described.require_guided("answer_kind_").answer_kind

    @property
    def recall_(self) -> float:
        run = self._described
        if not run.is_guided:
            return 1.0  # it looks at every pair
        return min(run[stage].number("recall") for stage in ("nearest", "neighbors"))

    @property
    def embedding_(self) -> np.ndarray:
        return by_row.embedding(self._fitted)

    @property
    def features_(self) -> np.ndarray:
        return by_row.features(self._fitted)

    @property
    def ndf_(self) -> np.ndarray:
        return by_row.by_row(self._fitted, "density", "ndf")

    @property
    def ids_(self) -> np.ndarray | None:
        return run_of(self).id_strings

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """In a notebook, a fitted model shows its segments. The usual diagram would read all V."""
        diagram = super()._repr_html_
        if not hasattr(self, "_run"):
            return diagram
        if not self._run.has_all_labels:
            return lambda: f"<pre>{html.escape(repr(self))}</pre>"
        return lambda: notebook_card(self._fitted, repr(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        rich = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self)} | rich

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in super().__getstate__().items() if name != "_source"}
        return state | {"_unfinished": True} if self._unfinished else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from an earlier release lacks the parameters that were added since.
        super().__setstate__(RelCon().get_params() | state)
        if self._unfinished:
            self._unfinished = unfinished.Unfinished.of(self._run)

    def __dir__(self) -> list[str]:
        # scikit-learn's own would evaluate every property, and so read V and Ψ whole.
        return list(object.__dir__(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags


def read_inputs(
    model: RelCon, X: Any, previous: Run | None, **answers: Any
) -> tuple[Table, Answers]:
    """What `model.fit` would work on."""
    how = {name: getattr(model, name) for name in TABLE_PARAMETERS}
    if is_path(model.store):
        how["store"] = model.store
    taken = {} if previous is None else table_options(previous, model.get_params())
    how |= earlier_options(previous, how.get("store"))
    how["earlier_store"] = None if previous is None else previous.store.url
    try:
        table = open_table(X, **how | taken)
    except MissingColumnError as error:
        if error.column != taken.get("id_column"):
            raise
        table = open_table(X, **how | taken | {"id_column": None})
    if model.outcomes is not None and names_in(model.outcomes) and not table.encoding.outcomes:
        raise InputError(
            f"Outcomes need a table, such as a data frame or a CSV file. {table.name} is an array."
        )
    return table, read_answers(table, **answers)


def predicted(model: RelCon, X: Any) -> tuple[Table, pd.DataFrame]:
    """X as the model reads it, which knows the type of its ids, and `predict_table` of that."""
    table = model._new_rows(X)
    return table, model._prediction_table(table)


def exporter_of(model: RelCon) -> Exporter:
    """For the page, which writes a fitted model's files a few at a time."""
    return model._exporter()


def run_of(model: RelCon) -> Run:
    """A fitted model's run, for the parts of this package that show more than the model does."""
    check_is_fitted(model)
    if model._file:
        raise MethodError("A model file can only predict. For more, load the run's store.")
    return model._run

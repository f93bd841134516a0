"""`Rules`: what a user gets of them, in words and in SQL."""

import copy
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.explain.rules.dialects import (
    DEFAULT_TITLE,
    DIALECTS,
    checked_dialect,
    checked_table,
)
from relcon_dask.explain.rules.statements import RuleSet, in_words, remaining_values
from relcon_dask.explain.rules.tree import (
    Rule,
    apply_rules,
    rules_met,
)
from relcon_dask.plan import read_rows
from relcon_dask.results import Run
from relcon_dask.tables import open_table
from relcon_dask.tables.kinds.spelling import Spelling
from relcon_dask.wording import count, listed, percent, quoted

_USABLE = 0.8  # the least match at which SQL is written
_READING = (  # the run's settings by which new rows are read too
    "missing",
    "separator",
    "decimal",
    "text_encoding",
    "header",
    "sheet",
    "day_first",
    "first_year",
)


class Rules:
    """A few rules that imitate a model. Exactly one of them holds for any row.

    Unless a rule asks whether it is blank, a blank number counts as its column's median, and a
    blank category as none of its values.

    Attributes
    ----------
    table : DataFrame
        A line for each rule: its `cluster`, that segment's `name`, the `rule` in words, and the
        `share` of rows for which it holds.
    match : float
        The share of held-out rows on which the rules give the model's label.
    usable : bool
        False if the match is under 80%, or if no rule tells the segments apart. The SQL then
        holds only comments that say so.
    dialect : str or None
        That of the SQL. None is what DuckDB and SQLite both run.
    notes : list of str
        What the rules leave out or take for granted.
    """

    def __init__(
        self,
        run: Run,
        rules: list[Rule],
        spellings: dict[str, Spelling],
        match: float,
        notes: list[str],
        unspelt: list[str],
    ) -> None:
        """`unspelt` are the columns that SQL can't read, for want of the table."""
        pool, names, encoding = run.unfilled_pool(), run.names_in_use, run.encoding
        met = rules_met(rules, pool.values, encoding)
        shares = np.bincount(met, pool.weights, len(rules)) / pool.weights.sum()
        labels = np.array([rule.label for rule in rules])
        order = np.lexsort([-shares, labels, -np.bincount(labels + 1, shares)[labels + 1]])
        rules, shares = [rules[i] for i in order], shares[order]  # the largest segment's first
        remaining = remaining_values(encoding, rules, pool.values)
        lines = [(r.label, names[r.label], in_words(encoding, r, remaining)) for r in rules]
        self._set = RuleSet(rules, encoding, names, spellings)
        self.table = pd.DataFrame(lines, columns=["cluster", "name", "rule"]).assign(share=shares)
        self._reading = {name: run.parameters[name] for name in _READING if name in run.parameters}
        self.match, self._unspelt = match, unspelt
        self.dialect: str | None = None
        self.notes = notes + [
            f"A blank or new value of {quoted(name)} counts as {quoted(value)}."
            for name, value in remaining.items()
        ]
        if lacking := [name for label, name in names.items() if label not in labels]:
            self.notes.append(f"No rule leads to {listed(lacking)}.")

    @property
    def usable(self) -> bool:
        return self._objection is None

    @property
    def _objection(self) -> str | None:
        """Why the rules should not be used, and what to use instead."""
        if len(self.table) == 1 and sum(label >= 0 for label in self._set.names) > 1:
            cause = "no rule on the columns tells the segments apart"
        elif self.match < _USABLE:
            cause = (
                f"they match the model on only {self.match:.1%} of held-out rows, and SQL is"
                f" written from {_USABLE:.0%}"
            )
        else:
            return None
        return (
            f"These rules are too poor to use: {cause}. Join the labels to your table instead,"
            " and label new rows with the model file, model.npz."
        )

    @property
    def _obstacle(self) -> str | None:
        """Why there is no SQL."""
        if self._objection or not self._unspelt:
            return self._objection
        return (
            f"There is no SQL, as it must follow how the table spells {listed(self._unspelt)}, and"
            " the table is not at hand. Export again where it can be read."
        )

    @property
    def text(self) -> str:
        """All of it in words. So is `str(rules)`."""
        parts = [
            f"{count(len(self.table), 'rule')}. On held-out rows, the match with the model is"
            f" {self.match:.1%}.\nA blank number counts as its column's median, unless a rule"
            " asks whether it is blank."
        ]
        if self._objection:
            parts.append(self._objection)
        for name, own in self.table.groupby("name", sort=False):
            each = (f"{line.rule} ({percent(line.share)} of rows)" for line in own.itertuples())
            parts.append(f"{name}\n  if " + "\n  or ".join(each))
        return "\n\n".join([*parts, *self.notes])

    def __repr__(self) -> str:
        return self.text

    def in_dialect(self, dialect: str | None) -> "Rules":
        """The same rules, with their SQL for another database, such as "postgres"."""
        rules = copy.copy(self)
        rules.dialect = checked_dialect(dialect)
        return rules

    @property
    def sql(self) -> str:
        """A CASE expression that gives each row of the original table its segment's name."""
        if self._obstacle:
            return _comments([self._obstacle])
        from relcon_dask.explain.rules.sql import case_sql

        return case_sql(self._set, self.dialect)

    def view(self, table: str, name: str = "segments") -> str:
        """A CREATE VIEW with the columns of `table`, and each row's segment in one more.

        That is called `segment`, or `segment_2` if the table has a column of that name. Both names
        may have a schema, as in "sales.customers". If `name` has none, it gets the table's.
        """
        checked_table(table)
        if self._obstacle:
            return _comments([self._obstacle])
        from relcon_dask.explain.rules.sql import view_sql

        return view_sql(self._set, self.dialect, table, name, self._new_column)

    @property
    def _new_column(self) -> str:
        encoding = self._set.encoding
        columns = [*encoding.source_columns, encoding.id_column or ""]
        # A nested column, such as "segment.code", takes its parent's name.
        taken = {column.partition(".")[0].strip().lower() for column in columns}
        names = ["segment", *(f"segment_{n}" for n in range(2, len(taken) + 2))]
        return next(name for name in names if name not in taken)

    def file_text(self, table: str | None = None) -> str:
        """The content of rules.sql, or with a `table`, of view.sql."""
        code = self.sql if table is None else self.view(table)
        if self.dialect is None:
            about = [f"Dialect: {DEFAULT_TITLE}. For another database, export it with its dialect."]
        else:
            about = [f"Dialect: {DIALECTS[self.dialect]}."]
        about.append(f"Matches the model on {self.match:.1%} of held-out rows.")
        if self._obstacle:
            return f"{_comments(about)}\n{code}\n"
        if table is not None:
            about.append(f"The segment's name is in the column {self._new_column}.")
            code += ";"
        elif self.dialect is None and len(self.table) > 1:
            about.append("If the table lacks one of these columns, SQLite gives NULL for each row.")
        return f"{_comments(about + self.notes)}\n{code}\n"

    def predict(self, X: Any) -> np.ndarray:
        """The label that the rules give each row. X is anything that `RelCon.fit` takes."""
        rules, encoding = self._set.rules, self._set.encoding
        table = open_table(X, encoding=encoding, **self._reading)
        blocks = table.bare_blocks(read_rows(table.n_columns, table.is_sparse), fill=False)
        return np.concatenate([apply_rules(rules, b.data.compute(), encoding) for b in blocks])


def _comments(sentences: list[str]) -> str:
    """No line break in a user's text outlasts the wrapping, so none can end a comment."""
    lines = (line for each in sentences for line in textwrap.wrap(" ".join(each.splitlines()), 97))
    return "\n".join(f"-- {line}" for line in lines)

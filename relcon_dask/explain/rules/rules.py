"""`Rules`, and how a run gets them."""

from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.explain.rules.spellings import read_spellings
from relcon_dask.explain.rules.statements import in_sql, in_words
from relcon_dask.explain.rules.tree import Rule, apply_rules, cost_of, grow_rules, rules_met
from relcon_dask.export.quantities import FEWEST_ROWS, Quantity, compounds, facts, most_telling
from relcon_dask.guided.layout import CODE
from relcon_dask.numerics.rows import Rows
from relcon_dask.plan import read_rows
from relcon_dask.results import Run
from relcon_dask.runs.source import labelled_rows
from relcon_dask.tables import Encoding, Table, open_table
from relcon_dask.tables.kinds.boolean import WORDS
from relcon_dask.tables.kinds.spelling import Spelling
from relcon_dask.wording import count, listed, percent

_ROWS, _HELD_OUT = 6000, 0.2
_COLUMNS = 80  # of a wider table, rules choose among the most telling
_FEW = 3  # rules to a cluster
_PRICE = 0.002  # the share of rows that one more rule must put right
_FEWEST_PUT_RIGHT = 2.5  # rows: a rule for a row or two holds for no new ones
_SMALLEST = 0.01  # the share that a smaller cluster counts as, so that it is worth a rule
_GOOD_ENOUGH = 0.02  # with a larger share of wrong rows, sums and ratios are tried
_POOR, _HOPELESS = 0.04, 0.1  # and between these, more rules


class Rules:
    """A few rules that imitate a model. Exactly one of them holds for any row.

    Unless a rule asks whether it is blank, a blank number counts as its column's median, and a
    blank category as none of its values.

    Attributes
    ----------
    table : DataFrame
        A line for each rule: its `cluster`, that cluster's `name`, the `rule` in words, and the
        `share` of rows for which it holds.
    sql : str
        A CASE expression that gives each row of the original table its cluster's name.
    match : float
        The share of held-out rows on which the rules give the model's label.
    text : str
        All of it in words. So is `str(rules)`.
    """

    def __init__(
        self,
        run: Run,
        rules: list[Rule],
        spellings: dict[str, Spelling],
        match: float,
        notes: list[str],
    ) -> None:
        pool, names = run.unfilled_pool(), run.names_in_use
        met = rules_met(rules, pool.values, run.encoding)
        shares = np.bincount(met, pool.weights, len(rules)) / pool.weights.sum()
        labels = np.array([rule.label for rule in rules])
        order = np.lexsort([-shares, labels, -np.bincount(labels + 1, shares)[labels + 1]])
        rules, shares = [rules[i] for i in order], shares[order]  # the largest cluster's first
        self._encoding, self._rules, self.match = run.encoding, rules, match
        lines = [(rule.label, names[rule.label], in_words(run.encoding, rule)) for rule in rules]
        self.table = pd.DataFrame(lines, columns=["cluster", "name", "rule"]).assign(share=shares)
        self.sql = in_sql(run.encoding, rules, names, spellings)
        if lacking := [
            name for label, name in names.items() if label not in {r.label for r in rules}
        ]:
            notes = [*notes, f"No rule leads to {listed(lacking)}."]
        self.notes = notes

    @property
    def text(self) -> str:
        parts = [
            f"{count(len(self.table), 'rule')}. On held-out rows, the match with the model is"
            f" {self.match:.1%}.\nA blank number counts as its column's median, unless a rule"
            " asks whether it is blank."
        ]
        for name, own in self.table.groupby("name", sort=False):
            each = (f"{line.rule} ({percent(line.share)} of rows)" for line in own.itertuples())
            parts.append(f"{name}\n  if " + "\n  or ".join(each))
        return "\n\n".join([*parts, *self.notes])

    def __repr__(self) -> str:
        return self.text

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that the rules give each row. X is anything that `RelCon.fit` takes."""
        table = open_table(X, encoding=self._encoding)
        blocks = table.bare_blocks(read_rows(table.n_columns, table.is_sparse), fill=False)
        each = (apply_rules(self._rules, block.data.compute(), self._encoding) for block in blocks)
        return np.concatenate(list(each))


def find_rules(run: Run, table: Table | None) -> Rules:
    """From the run's sample. `table` is the run's own, whose spellings the SQL then follows."""
    encoding, (rows, labels) = run.encoding, labelled_rows(run, None, _ROWS)
    held = int(_HELD_OUT * len(labels))
    unreadable = [c for c, kind in encoding.kinds.items() if not kind.can_state(Spelling(c))]
    spellings: dict[str, Spelling] = {}
    taught = held + _with_small_repeated(labels[held:])
    while True:
        rules = _grown(encoding, rows[taught], labels[taught], unreadable + run.ignored)
        inputs = {j for rule in rules for each in rule.conditions for j in each.quantity.inputs}
        used = sorted({encoding.columns[encoding.origins[j]] for j in inputs})
        spellings |= read_spellings(encoding, run.decimal, table, [*{*used} - spellings.keys()])
        if not (more := [n for n in used if not encoding.kind(n).can_state(spellings[n])]):
            break
        unreadable += more
    judged = slice(held or None)
    match = float(np.mean(apply_rules(rules, rows[judged], encoding) == labels[judged]))
    notes = [f"Rules leave out {listed(unreadable)}, which SQL cannot read."] if unreadable else []
    return Rules(run, rules, spellings, match, notes)


def _with_small_repeated(labels: np.ndarray) -> np.ndarray:
    """Each row's place, and again for those of a small cluster that has enough to go by."""
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    wanted = min(_SMALLEST, 0.5 / len(sizes)) * len(labels)
    times = np.where(sizes[own] >= FEWEST_ROWS, np.ceil(wanted / sizes[own]), 1)
    return np.arange(len(labels)).repeat(np.where(labels < 0, 1, times).astype(int))


def _grown(encoding: Encoding, rows: Rows, labels: np.ndarray, left_out: list[str]) -> list[Rule]:
    """With sums and ratios if they pay for their length."""

    def wrong(rules: list[Rule]) -> float:
        return float(np.mean(apply_rules(rules, rows, encoding) != labels))

    def place(column: int) -> tuple[int, bool]:
        """In the table's order. A level "No" comes last, since it reads badly after "is not"."""
        level = encoding.display_names[column].rpartition(" = ")[2]
        return encoding.origins[column], not WORDS.get(level.lower(), True)

    allowed = encoding.apart_from(left_out)
    amounts = np.flatnonzero(allowed & (encoding.layout.roles != CODE))
    columns = most_telling(encoding.fill(rows), labels, amounts, _COLUMNS)
    # Of two quantities that part the rows alike, the tree takes the first.
    found = facts(encoding, rows, labels, allowed)
    plain = [each for each in found if each.blank]
    plain += [Quantity((j,)) for j in sorted(columns.tolist(), key=place)]
    plain += [each for each in found if each.among]
    least = min(_FEWEST_PUT_RIGHT / len(labels), _GOOD_ENOUGH)
    price = usual = max(_PRICE, least)
    rules = grow_rules(plain, rows, labels, encoding, price)
    if (missed := wrong(rules)) > _GOOD_ENOUGH or len(rules) > _FEW * len(np.unique(labels)):
        price = max(_PRICE / 4, least) if _POOR < missed < _HOPELESS else usual
        more = compounds(encoding, rows, labels, columns) if encoding.named else []
        tried = [plain] * (price < usual) + [plain + more] * bool(more)
        longer = [grow_rules(each, rows, labels, encoding, price) for each in tried]
        rules = min([rules, *longer], key=lambda each: cost_of(each, rows, labels, encoding, price))
    return rules

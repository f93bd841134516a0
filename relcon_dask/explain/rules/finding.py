"""How a run gets its rules: which columns they may ask about, and how long they may be."""

import math

import numpy as np

from relcon_dask.explain.rules.rules import Rules
from relcon_dask.explain.rules.spellings import can_read, heading_notes, read_spellings
from relcon_dask.explain.rules.tree import Condition, Rule, apply_rules, cost_of, grow_rules, merged
from relcon_dask.export.quantities import FEWEST_ROWS, Quantity, compounds, facts, most_telling
from relcon_dask.guided.layout import CODE
from relcon_dask.numerics.rows import Rows
from relcon_dask.results import Run
from relcon_dask.runs.source import labelled_rows
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.kinds.boolean import WORDS
from relcon_dask.tables.kinds.spelling import Spelling
from relcon_dask.wording import listed

_ROWS, _HELD_OUT = 6000, 0.2
_COLUMNS = 80  # of a wider table, rules choose among the most telling
_FEW = 3  # rules to a segment
_PRICE = 0.002  # the share of rows that one more rule must put right
_FEWEST_PUT_RIGHT = 2.5  # rows: a rule for a row or two holds for no new ones
_SMALLEST = 0.01  # the share that a smaller segment counts as, so that it is worth a rule
_GOOD_ENOUGH = 0.02  # with a larger share of wrong rows, sums and ratios are tried
_POOR, _HOPELESS = 0.04, 0.1  # and between these, more rules


def find_rules(run: Run, table: Table | None) -> Rules:
    """From the run's sample. The SQL follows the spellings of `table`, if that is at hand."""
    encoding = run.encoding
    rows, labels = labelled_rows(run, None, _ROWS)
    held = int(_HELD_OUT * len(labels))
    unreadable = [c for c, kind in encoding.kinds.items() if not kind.can_state(Spelling(c))]
    spellings: dict[str, Spelling] = {}
    training = held + _with_small_repeated(labels[held:])
    while True:
        rules = merged(_grown(encoding, rows[training], labels[training], unreadable + run.ignored))
        inputs = {j for rule in rules for each in rule.conditions for j in each.quantity.inputs}
        used = sorted({encoding.columns[encoding.origins[j]] for j in inputs})
        spellings |= read_spellings(run, table, [*{*used} - spellings.keys()])
        more = [name for name in used if not can_read(encoding.kind(name), spellings[name])]
        if not more:
            break
        unreadable += more
    decimals = [encoding.spans[n].start for n in used if spellings[n].holds == "decimals"]
    rules = [_with_room_for_rounding(rule, decimals) for rule in rules]
    held_out = slice(held or None)
    match = float(np.mean(apply_rules(rules, rows[held_out], encoding) == labels[held_out]))
    notes = [f"Rules leave out {listed(unreadable)}, which SQL cannot read."] if unreadable else []
    spellings = {name: spellings[name] for name in used}
    unspelt = [name for name in used if name in run.untidy] if table is None else []
    notes += heading_notes(spellings)
    return Rules(run, rules, spellings=spellings, match=match, notes=notes, unspelt=unspelt)


def _with_room_for_rounding(rule: Rule, decimals: list[int]) -> Rule:
    """Arrow reads the decimal 0.7 as the double above 0.7, yet it is to be "at most 0.7"."""

    def raised(cut: float) -> float:
        return cut + 2 * math.ulp(cut) if math.isfinite(cut) and cut != 0 else cut

    conditions = []
    for quantity, low, high in rule.conditions:
        if quantity in (Quantity((column,)) for column in decimals):
            low, high = raised(low), raised(high)
        conditions.append(Condition(quantity, low, high))
    return Rule(rule.label, conditions)


def _with_small_repeated(labels: np.ndarray) -> np.ndarray:
    """Each row's place, and again for those of a small segment that has enough to go by."""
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
    missed = wrong(rules)
    if missed > _GOOD_ENOUGH or len(rules) > _FEW * len(np.unique(labels)):
        price = max(_PRICE / 4, least) if _POOR < missed < _HOPELESS else usual
        more = compounds(encoding, rows, labels, columns) if encoding.named else []
        tried = []
        if price < usual:
            tried.append(plain)
        if more:
            tried.append(plain + more)
        longer = [grow_rules(each, rows, labels, encoding, price) for each in tried]
        rules = min([rules, *longer], key=lambda each: cost_of(each, rows, labels, encoding, price))
    return rules

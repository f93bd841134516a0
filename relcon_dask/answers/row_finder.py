"""Which row of the table a cell of an answer names: by its id, or by its number from 0."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.answers.folds import Arrival, n_rows_of
from relcon_dask.answers.forms import WHOLE, AnswerTable, Column, heading_key, whole_number
from relcon_dask.answers.ids import could_be_a_count, id_heading, places_of_ids
from relcon_dask.errors import InputError
from relcon_dask.tables import Table, cells
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.sheets import unguarded
from relcon_dask.wording import count, did_you_mean, listed, quoted

ROW_HEADINGS = "row", "row number", "row a"


class RowFinder:
    """Answers hold ids if the user named the id column, and either kind if it was inferred."""

    def __init__(self, table: Table, arrival: Arrival | None = None) -> None:
        self.table, self.id_column = table, table.encoding.id_column or "id"
        self.arrival = arrival or Arrival()
        self.in_fold = self.arrival.fold is not None
        self.n_whole = n_rows_of(self.arrival.whole) if self.in_fold else table.n_rows
        self.is_inferred = table.ids is not None and table.encoding.id_is_inferred
        self.takes_numbers = table.ids is None or self.is_inferred

    def by_id(self, *columns: Column) -> np.ndarray:
        """(answers, columns) the row that has each id, or -1."""
        text = pa.concat_arrays([column.text for column in columns])
        if (ids := self.table.ids) is None:
            return np.full((len(columns[0].text), len(columns)), -1)
        rows = places_of_ids(ids, bare := cells.rewrite(text, pc.starts_with(text, "'"), unguarded))
        if (rows < 0).any():  # pandas writes 7.0 for 7 in a column with gaps
            whole = pc.replace_substring_regex(bare, r"^(\d+)\.0$", r"\1")
            for other in text, whole, pc.binary_join_element_wise(text, ".0", ""):
                rows = np.where(rows < 0, places_of_ids(ids, other), rows)
            if self.is_inferred:  # a 7 that was 007 must not pass for a row number
                unpadded = places_of_ids(pc.utf8_ltrim(ids, "0"), whole)
                rows = np.where((rows < 0) & cells.flags(pc.not_equal(text, "")), unpadded, rows)
        return rows.reshape(len(columns), -1).T

    def by_number(self, *columns: Column) -> np.ndarray:
        """The same, for row numbers."""
        text = pa.concat_arrays([column.text for column in columns])
        is_plain = pc.match_substring_regex(text, r"^\d{1,18}$")
        text = cells.rewrite(text, pc.invert(is_plain), lambda cell: whole_number(cell) or "-1")
        rows = text.cast(pa.int64()).to_numpy().reshape(len(columns), -1).T
        return np.where((rows >= 0) & (rows < self.table.n_rows), rows, -1)

    def added_ids(self, found: AnswerTable, columns: list[Column]) -> list[Column]:
        """The ids that our own files give beside their row numbers, if this has them."""
        keys = [heading_key(column.heading) for column in columns]
        letters = [None if key in ROW_HEADINGS else key for key in keys]
        added = [found.find(id_heading(self.id_column, letter)) for letter in letters]
        return [] if self.table.ids is None or None in added else list(filter(None, added))

    def has_lasting_ids(self, found: AnswerTable) -> bool:
        """Whether a sheet names rows by ids that can't have been given to other rows since."""
        if not self.is_inferred:
            return not self.takes_numbers
        added = found.find(id_heading(self.id_column, "a"))
        if added is None or could_be_a_count(self.table.ids):
            return False
        return bool(added.filled.all() and (self.by_id(added) >= 0).any())

    def same_rows(self, found: AnswerTable, odd: Column) -> np.ndarray:
        """(answers, 3) whether the cell under `odd` names a, b or c, as their own cells do."""
        added = self.added_ids(found, found.required)
        by_id, by_number = self.by_id(odd), self.by_number(odd)
        same = (by_id == self.by_id(*added or found.required)) & (by_id >= 0)
        if self.in_fold:  # which may lack the row
            cells_of_rows = np.column_stack([each.values() for each in added or found.required])
            same |= (cells_of_rows == odd.values()[:, None]) & odd.filled[:, None]
        if self.takes_numbers or added:
            same &= ~np.reshape(odd.is_number & (by_number[:, 0] >= 0), (-1, 1))
            same |= (by_number == self.by_number(*found.required)) & (by_number >= 0)
        return same

    def rows(self, found: AnswerTable, columns: list[Column], needed: np.ndarray) -> np.ndarray:
        """(answers, columns) rows, or -1.

        Those that are `needed` must differ. They must exist too, unless an added id says that they
        have left the table, or the table is a fold of the one that the ids are from.
        """
        by_id, by_number = self.by_id(*columns), self.by_number(*columns)
        needed, has_id = np.broadcast_to(needed, by_id.shape), np.zeros(by_id.shape, bool)
        is_row_number = self._are_row_numbers(found, columns, needed)
        rows = np.where(is_row_number, by_number, by_id)
        if added := self.added_ids(found, columns):
            now, has_id = self._by_added_ids(found, added, by_number, needed)
            rows = np.where(has_id, now, rows)
        self._refuse_unclear_numbers(found, needed & is_row_number & ~has_id)
        self._refuse_unclear_apostrophes(found, added or columns, needed)
        may_lack = has_id & self.is_inferred
        if self.in_fold:
            may_lack = np.column_stack([each.filled for each in columns])
            if n_outside := int((needed & (rows < 0)).any(axis=1).sum()):
                found.notes.append(
                    f"Left out {count(n_outside, 'answer')} of {found.source} about ids that this"
                    " fold lacks."
                )
        wrong = (rows < 0) & ~may_lack
        for j in range(1, len(columns)):
            wrong[:, j] |= (rows[:, :j] == rows[:, [j]]).any(axis=1) & (rows[:, j] >= 0)
        if (wrong & needed).any():
            i, j = np.argwhere(wrong & needed)[0]
            cell = unguarded((added if has_id[i, j] else columns)[j].text[i].as_py())
            twice = f"{quoted(cell)} appears twice, but an answer needs different rows."
            fault = self._unknown(cell, is_row_number[i, j]) if rows[i, j] < 0 else twice
            raise InputError(f"{found.places[i]}: {fault}")
        return rows

    def _by_added_ids(
        self, found: AnswerTable, added: list[Column], by_number: np.ndarray, needed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have these ids, and flags for the cells that go by those."""
        rows, has_id = self.by_id(*added), np.column_stack([each.filled for each in added])
        moved = needed & has_id & ((rows != by_number) | (rows < 0))
        if not self.is_inferred or self.in_fold:
            return rows, has_id
        if (rows >= 0).any():
            if moved.any():
                found.notes.append(
                    f"{found.place(moved)}: that row has another id. Went by ids, and left out rows"
                    " that are gone."
                )
            return rows, has_id
        # The ids may have been given out afresh, but only hashes can show that the rows are there.
        if (unproven := moved & ~found.optional("hashes").filled[:, None]).any():
            raise InputError(
                f"{found.place(unproven)}: {self.table.name} has none of the ids in {found.source}."
                " If its rows are the same and in the same order, delete"
                f" {listed([each.heading for each in added])} there, to go by the row numbers."
            )
        return rows, np.zeros_like(has_id)

    def _refuse_unclear_numbers(self, found: AnswerTable, is_row_number: np.ndarray) -> None:
        if not is_row_number.any():
            return
        if self.in_fold:
            raise InputError(
                f"{found.place(is_row_number)}: row numbers can't be followed into a fold of"
                " cross-validation, where they would name other rows. Give examples as an array"
                " with one label for each row, and -1 for none. Or give any answers by id:"
                ' pass a data frame, and set id_column to its column of ids, or to "index". In a'
                ' pipeline, set_output(transform="pandas") keeps the index.'
            )
        if self.table.ambiguous_index or self.arrival.has_ambiguous_index:
            raise InputError(
                f"{found.place(is_row_number)} could hold positions or labels of the data frame's"
                " index, which is not 0, 1, 2, ... For labels, set id_column to the index's name,"
                ' or to "index" if it has none, and give any pipeline'
                ' set_output(transform="pandas"). For positions, pass X.reset_index(drop=True).'
            )

    def _refuse_unclear_apostrophes(
        self, found: AnswerTable, columns: list[Column], needed: np.ndarray
    ) -> None:
        """In a spreadsheet, that of '=1 is ours. Other cells may or may not have come from one."""
        if found.is_spreadsheet or self.table.ids is None:
            return
        for column, is_needed in zip(columns, needed.T, strict=True):
            if not pc.starts_with(column.text, "'").true_count:
                continue
            exact = places_of_ids(self.table.ids, column.text)
            if (unclear := is_needed & (exact >= 0) & (exact != self.by_id(column)[:, 0])).any():
                cell = column.text[int(unclear.argmax())].as_py()
                raise InputError(
                    f"{found.place(unclear)}: {quoted(cell)} could be that id, or a spreadsheet's"
                    f" {quoted(cell[1:])}. For the first, give it one more apostrophe."
                )

    def _are_row_numbers(
        self, found: AnswerTable, columns: list[Column], needed: np.ndarray
    ) -> np.ndarray:
        """Which cells are row numbers. One table's whole numbers all are, or else none is."""
        heading, own = heading_key(columns[0].heading), heading_key(self.id_column)
        says_rows = heading in ROW_HEADINGS and heading != own
        if says_rows and not self.takes_numbers:
            raise InputError(
                f"The answers in {found.source} are given by row, but {self.table.name} has ids."
                f" Give them by id, under the heading {quoted(self.id_column)} or a, b and c."
            )
        if not self.is_inferred:
            return np.full(needed.shape, self.takes_numbers)
        by_id, by_number = self.by_id(*columns), self.by_number(*columns)
        if heading in (own, f"{own} id") and own not in ROW_HEADINGS:
            return np.full(by_id.shape, heading == "id" and (by_id[needed] < 0).all())
        whole = [cells.flags(pc.match_substring_regex(each.text, WHOLE)) for each in columns]
        if self.in_fold:  # where an id that is missing proves nothing
            return np.column_stack(whole)
        numbers = np.column_stack(whole) | (by_id < 0)
        if says_rows or self.added_ids(found, columns):
            return numbers
        typed = np.column_stack([np.broadcast_to(each.is_number, len(by_id)) for each in columns])
        unsure = needed & numbers & ~typed
        no_id, no_number = unsure & (by_id < 0), unsure & (by_number < 0)
        # A few ids that are no more don't make row numbers of the rest. A 0 does.
        are_stale = 2 * no_id.sum() < unsure.sum() and not (no_id & (by_number == 0)).any()
        could_be_either = (
            numbers[needed].all() and not no_number.any() and (are_stale or not no_id.any())
        )
        if found.is_file and could_be_either and (by_id != by_number)[needed].any():
            raise InputError(
                f"{found.source}: its numbers could be row numbers from 0, or ids (column"
                f" {quoted(self.id_column)} of {self.table.name}). For ids, name that column with"
                ' id_column (--id-column). For row numbers, head them "row", or "row a" and so on.'
            )
        if no_id.sum() <= no_number.sum():
            return typed
        if (unsure & ~no_id).any():
            found.notes.append(f"Read row numbers, not ids, since {found.place(no_id)} has no id.")
        return numbers

    def _unknown(self, cell: str, is_row_number: bool) -> str:
        table, column = self.table, self.table.encoding.id_column
        where = f"column {quoted(column)} of {table.name}" if column else table.name
        if not cell:
            return "a cell is empty. Fill it in, or remove the answer."
        if table.ids is None or (is_row_number and whole_number(cell)):
            used, hint = set(table.encoding.columns), ""
            if table.encoding.named or not is_number(cell):
                unused = [name for name in table.encoding.source_columns if name not in used]
                hint = " To answer with ids, name the id column (id_column, or --id-column)"
                hint += f": perhaps {listed(unused, 3)}." if unused else "."
            return (
                f"{quoted(cell)} is not a row number of {table.name}. Expected a whole number from"
                f" 0 to {table.n_rows - 1}.{hint}"
            )
        parts = (table.ids[i : i + 2**16] for i in range(0, table.n_rows, 2**16))
        hint = did_you_mean(cell, chain.from_iterable(part.tolist() for part in parts))
        if not hint and cell.isdecimal() and not self.is_inferred:
            hint = " Answers hold ids, not row numbers, when the id column is named."
        return f"no row has the id {quoted(cell)} ({where}).{hint}"

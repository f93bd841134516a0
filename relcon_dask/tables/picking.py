"""Which of a table's columns are its ids, its outcomes, and those to encode."""

from collections.abc import Sequence

from relcon_dask.errors import InputError, MissingColumnError
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.options import Options, find_columns, names_in, spellings_of
from relcon_dask.wording import count, listed


def find_id_column(options: Options, names: Sequence[str], named: bool, table: str) -> str | None:
    """The one that was asked for, or else the fitted table's, if this table has it."""
    if options.id_column is not None:
        return find_columns(options.id_column, names, named, table)[0]
    stored = options.encoding
    if stored is None or stored.id_column is None:
        return None
    if stored.id_column in names:
        return stored.id_column if named or len(names) == len(stored.source_columns) else None
    found = set(spellings_of(stored.id_column, names)) - set(stored.source_columns)
    return found.pop() if len(found) == 1 else None


def find_outcomes(options: Options, names: Sequence[str], named: bool, table: str) -> list[str]:
    """Those that are asked for join an earlier run's, which only [] or `columns` ends.

    An earlier one stays though this table lacks it, since the next may have it.
    """
    earlier = options.earlier_outcomes if options.encoding is None else options.encoding.outcomes
    if options.encoding is not None:
        wanted = list(earlier)
    elif options.outcomes is not None and not names_in(options.outcomes):
        wanted = []
    else:
        picked = [] if options.columns is None else names_in(options.columns)
        wanted = [name for name in earlier if not spellings_of(name, picked)]
        if options.outcomes is not None:
            wanted += names_in(options.outcomes)
    found = []
    for name in wanted:
        try:
            found += find_columns(name, names, named, table)
        except MissingColumnError:
            if not spellings_of(name, earlier):
                raise
            found.append(name)
    return list(dict.fromkeys(found))


def pick_columns(
    options: Options,
    names: Sequence[str],
    named: bool,
    table: str,
    id_column: str | None = None,
    outcomes: Sequence[str] = (),
) -> tuple[list[str], list[str]]:
    """The columns to encode, in order, and notes on the rest."""
    stored = options.encoding
    if stored is not None:
        return _match_columns(stored, names, named, table, id_column)
    picked = names
    if options.columns is not None:
        picked = list(dict.fromkeys(find_columns(options.columns, names, named, table)))
    drop = [] if options.drop_columns is None else options.drop_columns
    dropped = {id_column, *outcomes, *find_columns(drop, names, named, table)}
    picked = [name for name in picked if name not in dropped]
    if not picked:
        raise InputError(f"{table} has no column left to cluster on.")
    notes = []
    if rest := _others(names, [*picked, *outcomes], id_column):
        notes.append(f"Left out {count(len(rest), 'column')}, as asked: {listed(rest)}.")
    if present := [name for name in outcomes if name in names]:
        notes.append(f"Outcomes, which are neither clustered nor shown: {listed(present)}.")
    if lacking := [name for name in outcomes if name not in names]:
        notes.append(f"Outcomes of the earlier run that this table lacks: {listed(lacking)}.")
    return picked, notes


def _match_columns(
    stored: Encoding, names: Sequence[str], named: bool, table: str, id_column: str | None
) -> tuple[list[str], list[str]]:
    if named and stored.named:
        try:
            picked = find_columns(stored.columns, names, named, table)
        except InputError as error:
            raise InputError(
                f"{error}\nEvery fitted column must be there, though its cells may be empty."
            ) from None
        seen = set(stored.source_columns)
        new = [name for name in _others(names, picked, id_column) if name not in seen]
        note = f"Ignored {count(len(new), 'column')} that the fitted table lacked: {listed(new)}."
        return picked, [note] if new else []
    notes = []
    if named != stored.named:
        notes.append("Matched the columns to the fitted table's by position.")
    if len(names) == len(stored.source_columns):
        ours = dict(zip(stored.source_columns, names, strict=True))
        return [ours[name] for name in stored.columns], notes
    rest = _others(names, [], id_column)
    if len(rest) == len(stored.columns):
        return rest, notes
    raise InputError(
        f"{table} has {len(names)} features, but RelCon is expecting "
        f"{len(stored.source_columns)} features as input."
    )


def _others(names: Sequence[str], picked: Sequence[str], id_column: str | None) -> list[str]:
    taken = {id_column, *picked}
    return [name for name in names if name not in taken]

"""Which of the table's columns an answer about a column names."""

from collections.abc import Collection, Iterable

from relcon_dask.errors import InputError
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.options import find_columns
from relcon_dask.wording import quoted


def clustered_column(given: object, table: Table) -> str:
    """The table's own spelling of a column that someone has just named."""
    encoding = table.encoding
    [name] = find_columns([given], encoding.source_columns, encoding.named, table.name)
    if name not in encoding.spans:
        raise InputError(f"The column {quoted(name)} is not clustered, so it can't be marked.")
    return name


def present_names(names: Iterable[str], encoding: Encoding) -> list[str]:
    """As this table spells some columns of an earlier one. One that it lacks stays as it is."""
    names = list(names)
    if all(name in encoding.spans for name in names):
        return names
    spellings = {loose(name): name for name in encoding.columns}
    return [name if name in encoding.spans else spellings.get(loose(name), name) for name in names]


def refuse_ignoring_all(ignored: Collection[str], table: Table) -> None:
    if all(name in ignored for name in table.encoding.columns):
        raise InputError(
            f"That would ignore every clustered column of {table.name}. Leave at least one."
        )

"""How a table spells the cells that rules ask about, so that SQL can read them as the run did."""

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.plan import read_rows
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.kinds import Conventions
from relcon_dask.tables.kinds.number import PLAIN
from relcon_dask.tables.kinds.spelling import Spelling
from relcon_dask.tables.table import spans


def read_spellings(
    encoding: Encoding, decimal: str, table: Table | None, names: list[str]
) -> dict[str, Spelling]:
    """One pass over these columns of the whole table, if there is one."""
    fills = encoding.fills or np.zeros(encoding.width)
    found = {name: Spelling(name, decimal, fills[encoding.spans[name].start]) for name in names}
    if table is None or not encoding.named or not names:
        return found
    for start, stop in spans([table.n_rows], 4 * read_rows(len(names), False)):
        for name, column in table.original(np.arange(start, stop), names).items():
            seen, kind = found[name], encoding.kind(name)
            seen.is_text |= _holds_text(column)
            seen.is_single = column.dtype == np.float32
            seen.has_zone = str(getattr(column.dtype, "tz", None)) not in ("None", "UTC")
            if not seen.is_text:
                continue
            if column.isna().any():  # a database may load a blank as ''
                seen.values[""] = np.nan
            text = column.dropna().astype(str).drop_duplicates()
            if not (kind.is_amount and text.str.fullmatch(PLAIN.pattern).all()):
                values = kind.read(pa.array(text.tolist(), pa.string()), Conventions(decimal))
                seen.values.update(zip(text, values.tolist(), strict=True))
    return found


def _holds_text(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column, skipna=True)
    typed = "integer", "floating", "decimal", "boolean", "date", "datetime", "datetime64", "empty"
    return kind not in typed

"""What a column means. Each kind encodes its cells, shows them, and states conditions on them."""

import pyarrow as pa

from relcon_dask.tables.kinds.base import Bounds, Conventions, Doubt, Kind
from relcon_dask.tables.kinds.boolean import Boolean
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.duration import Duration
from relcon_dask.tables.kinds.embedding import Embedding
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.profile import Profile
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.kinds.text import Text

__all__ = ["KINDS", "Bounds", "Conventions", "Doubt", "Kind", "Profile", "infer", "kind_of_type"]

KINDS: dict[str, type[Kind]] = {
    kind.name: kind for kind in (Number, Boolean, Category, Date, Duration, Embedding, Prose, Text)
}
_CLAIMS = (
    Category.claim_by_form,
    Boolean.claim,
    Number.claim,
    Date.claim,
    Duration.claim,
    Embedding.claim,
    Number.claim_with_units,
    Category.claim,
)


def kind_of_type(arrow_type: pa.DataType) -> type[Kind] | None:
    return next((kind for kind in KINDS.values() if kind.is_type(arrow_type)), None)


def infer(found: Profile, n_rows: int) -> Kind:
    """The first kind to claim the column; or text, if that would encode nothing."""
    if not found.filled:
        return Text()
    kind = next(filter(None, (claim(found, n_rows) for claim in _CLAIMS)))
    return kind if kind.roles else Text()

"""Rewrite the table of arrays in storage/README.md from the schema."""

from pathlib import Path

from relcon_dask.store.schema import SCHEMA

SPECIFICATION = Path(__file__).parents[1] / "storage" / "README.md"
HEAD = "| Stage | Array | Type | Dimensions | Meaning |\n|---|---|---|---|---|\n"


def table() -> str:
    return HEAD + "".join(
        f"| {stage} | `{name}` | {dtype} | {', '.join(dimensions.split())} | {meaning} |\n"
        for stage, arrays in SCHEMA.items()
        for name, (dtype, dimensions, meaning) in arrays.items()
    )


if __name__ == "__main__":
    text = SPECIFICATION.read_text(encoding="utf-8")
    SPECIFICATION.write_text(text[: text.index(HEAD)] + table(), encoding="utf-8")

"""A whole job on distinct raw texts, beside the embedding library alone on the same cores."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from huggingface_hub.constants import HF_HUB_CACHE

from pipelines import runner
from pipelines.benchmarks.turns import in_turns
from relcon_dask import RelCon
from relcon_dask.tables.texts.embedders import DEFAULT

SETS = "banking77", "clinc", "hwu64", "trec", "airline_tweets"
EXAMPLES = 30


def whole_job(table: pd.DataFrame) -> None:
    """From a CSV file to the file of labels."""
    with tempfile.TemporaryDirectory() as folder:
        table[["text"]].to_csv(file := Path(folder, "texts.csv"), index=False)
        model = RelCon(store=Path(folder, "job.zarr"))
        model.fit(file, examples=table["class"][:EXAMPLES].to_dict()).export(folder, ["labels.csv"])


def main(argv: list[str] | None = None) -> None:
    parser = runner.options(__doc__, "benchmarks", side_by_side=False)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--repeats", type=runner.positive, default=3)
    args = parser.parse_args(argv)
    if args.data is None:
        parser.error("give --data")
    sets = pd.concat(pd.read_parquet(args.data / f"{name}.parquet") for name in SETS)
    table = sets.drop_duplicates("text").sample(args.rows, random_state=0, ignore_index=True)
    texts = table["text"].tolist()
    RelCon(embedder="words").fit(texts[:9000], examples={0: "a", 1: "b"})  # compiles the kernels
    TextEmbedding.add_custom_model("peer", PoolingType.MEAN, True, ModelSource(hf=DEFAULT), dim=384)
    library = TextEmbedding("peer", HF_HUB_CACHE)
    ways = {
        "fastembed alone": lambda: list(library.embed(texts)),
        "the whole job": partial(whole_job, table),
        "the first question": lambda: RelCon().interview(texts).ask(),
    }
    in_turns(f"{len(texts):,} texts", ways, args.repeats)


if __name__ == "__main__":
    main()

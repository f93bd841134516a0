"""A whole job on distinct raw texts, beside the embedding library alone on the same cores."""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import pandas as pd

from relcon_dask import RelCon
from relcon_dask.tables.texts.embedders import DEFAULT, Embedder

SETS = "banking77", "clinc", "hwu64", "trec", "airline_tweets"
ANSWERS = 30


def library(texts: list[str]) -> float:
    """Its seconds, with its own defaults, and from loading the model on."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE

    TextEmbedding.add_custom_model("peer", PoolingType.MEAN, True, ModelSource(hf=DEFAULT), dim=384)
    TextEmbedding("peer", HF_HUB_CACHE)  # which may have to download it
    started = time.perf_counter()
    list(TextEmbedding("peer", HF_HUB_CACHE).embed(texts))
    return time.perf_counter() - started


def whole_job(table: pd.DataFrame, folder: Path) -> float:
    """The seconds from a CSV file to the file of labels, with some examples."""
    table[["text"]].to_csv(folder / "texts.csv", index=False)
    examples, started = table["class"][:ANSWERS].to_dict(), time.perf_counter()
    model = RelCon(store=folder / "job.zarr").fit(folder / "texts.csv", examples=examples)
    model.export(folder, ["labels.csv"])
    return time.perf_counter() - started


def first_question(texts: list[str]) -> tuple[float, int]:
    """The seconds until it is asked, and the number of texts that are embedded by then."""
    embed, embedded, started = Embedder(DEFAULT), [], time.perf_counter()
    RelCon().interview(texts).ask()
    seconds = time.perf_counter() - started
    RelCon(embedder=lambda some: embedded.extend(some) or embed(some)).interview(texts).ask()
    return seconds, len(set(embedded) & set(texts))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--rows", type=int, default=20_000)
    args = parser.parse_args(argv)
    logging.getLogger("relcon_dask").setLevel(logging.ERROR)
    sets = pd.concat(pd.read_parquet(args.data / f"{name}.parquet") for name in SETS)
    table = sets.drop_duplicates("text").sample(args.rows, random_state=0, ignore_index=True)
    texts = table["text"].tolist()
    RelCon(embedder="words").fit(texts[:9000], examples={0: "a", 1: "b"})  # compiles the kernels

    alone = library(texts)
    with tempfile.TemporaryDirectory() as folder:
        job = whole_job(table, Path(folder))
    wait, embedded = first_question(texts)
    print(f"The library alone: {alone:.1f} s")
    print(f"The whole job: {job:.1f} s, {job / alone:.2f} times that")
    print(f"The first question: {wait:.1f} s, with {embedded:,} of {len(texts):,} texts embedded")


if __name__ == "__main__":
    main()

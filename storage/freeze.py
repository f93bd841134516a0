"""Write the frozen sample of a new format version: `python storage/freeze.py storage/v4`.

A sample is written once, by the release that introduces its version, and never again. Only what
the folder lacks is written, so that an old release can add a new kind of sample to its own.
"""

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from relcon_dask import RelCon, cli


def freeze_runs(folder: Path) -> None:
    rng, group = np.random.default_rng(0), np.arange(72) % 3
    table = pd.DataFrame(
        {
            "customer": [f"{row:04}" for row in range(len(group))],
            "calls": (rng.normal(size=len(group)) + 12 * group).round(1),
            "minutes": (rng.normal(size=len(group)) + 12 * (group == 1)).round(1),
            "plan": np.array(["basic", "basic", "gold"])[group],
        }
    )
    table.loc[7, "minutes"] = np.nan
    table[:60].to_csv(folder / "table.csv", index=False)
    table[60:].to_csv(folder / "new.csv", index=False)
    ids = table["customer"].to_numpy()
    answers = {
        "triplets": ids[np.arange(0, 50, 5)[:, None] + [0, 3, 4]],
        "must_link": ids[[[0, 9]]],
        "cannot_link": ids[[[1, 2]]],
    }
    expected = {}
    for method in "guided", "paper":
        store = folder / f"{method}.zarr"
        model = RelCon(method, id_column="customer", n_eigenpairs=4, store=store)
        model.fit(folder / "table.csv", **answers)
        make_portable(store)
        in_memory = RelCon(method, id_column="customer", n_eigenpairs=4)
        in_memory.fit(table[:60], **answers)
        (folder / f"{method}.pickle").write_bytes(pickle.dumps(in_memory))
        expected[method] = {
            "predicted": model.predict(folder / "new.csv").tolist(),
            **{
                name: getattr(model, name).round(6).tolist()
                for name in ("labels_", "eigenvalues_", "embedding_", "features_", "ndf_")
            },
        }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


def freeze_interviews(folder: Path) -> None:
    """A step of each kind, by a simulated analyst. One store is finished, and one is not."""
    expected, groups = {}, ["low", "middle", "high"]
    for name in "finished", "unfinished":
        store = folder / f"{name}.zarr"
        talk = RelCon(id_column="customer", n_eigenpairs=4, store=store).interview(
            folder / "table.csv"
        )
        for kind in ["odd_one_out", "same"] * 2 + ["name"] * 8:
            question = talk.ask(kind)
            meant = [groups[row % 3] for row in question.rows]
            alone = [x for x, each in zip("abc", meant, strict=False) if meant.count(each) == 1]
            odd = {0: "all alike", 1: "".join(alone)}.get(len(alone), "all different")
            talk.tell(question, {"name": meant[0], "same": not alone, "odd_one_out": odd}[kind])
        talk.tell(talk.ask(), None)
        talk.tell(talk.ask(), "a slip")
        talk.undo()
        talk.rename("low", "quiet")
        talk.split("high", ["one", "two"])
        talk.merge(["one", "two"], "busy")
        talk.move("0004", "quiet")
        segments = talk.overview().sample["segment"].sort_index().tolist()
        expected[name] = {"history": talk.history().to_numpy().tolist(), "segments": segments}
        if name == "finished":
            model = talk.finish()
            expected[name] |= {
                "labels": model.labels_.tolist(),
                "strengths": model.strengths_.astype(float).round(6).tolist(),
                "names": list(model.cluster_names_.items()),
                "audit": model.audit().fillna("").to_dict("list"),
                "predicted": model.predict(folder / "new.csv").tolist(),
            }
        cli.main(["prune", str(store)])
        make_portable(store)
    (folder / "interviews.json").write_text(json.dumps(expected) + "\n")


def freeze_model_file(folder: Path) -> None:
    """Of the finished interview, with what it says of the new rows."""
    model = RelCon.load(folder / "finished.zarr")
    file = RelCon.load(*model.export(folder, ["model.npz"]))
    file.predict_table(folder / "new.csv").round(6).to_csv(folder / "predicted.csv", index=False)


def make_portable(store: Path) -> None:
    shutil.rmtree(store / "status")  # it names the machine
    record = store / "zarr.json"  # and this names the table's folder
    record.write_text(record.read_text().replace(f"{store.parent.resolve()}/", ""))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    if not (folder / "expected.json").exists():
        freeze_runs(folder)
    if not (folder / "interviews.json").exists():
        freeze_interviews(folder)
    if not (folder / "model.npz").exists():
        freeze_model_file(folder)

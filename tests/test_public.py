"""What is public stays for good. Add to these lists; never change or remove an entry."""

import inspect
import pickle
import re

import pytest

import relcon_dask
from relcon_dask import RelCon
from relcon_dask.cli import main, options

PARAMETERS = {
    "method": "guided",
    "n_clusters": None,
    "n_neighbors": 10,
    "n_eigenpairs": None,
    "t": None,
    "alpha": None,
    "metric": "euclidean",
    "kernel": None,
    "bandwidth": None,
    "layout": None,
    "kernel_neighbors": 15,
    "search": "auto",
    "answer_kind": "auto",
    "scaling": "auto",
    "outliers": False,
    "warm_start": False,
    "id_column": None,
    "columns": None,
    "drop_columns": None,
    "outcomes": None,
    "column_kinds": None,
    "embedder": None,
    "missing": "auto",
    "separator": None,
    "decimal": None,
    "text_encoding": None,
    "header": None,
    "sheet": None,
    "day_first": None,
    "first_year": None,
    "store": None,
    "block_size": None,
}
METHODS = {
    "fit": "X y triplets weights must_link cannot_link neighbor_graph previous examples answers"
    " segments",
    "fit_predict": "X y answers",
    "predict": "X",
    "predict_table": "X",
    "load": "store",
    "cut": "n_clusters",
    "team": "",
    "suggest": "n show kind by",
    "audit": "",
    "interview": "X kinds previous by segments",
    "labels_at": "level",
    "score": "X y",
    "report": "path",
    "summary": "",
    "rules": "dialect",
    "write_labels": "destination X replace",
    "export": "folder only dialect table",
    "plot": "kind",
    "changes": "",
    "write_distances": "path",
}
INTERVIEW = {
    "ask": "kind wait",
    "ask_many": "n kind",
    "tell": "question reply",
    "tell_sheet": "sheet by",
    "colleague": "by",
    "delegate": "answerer n by kind columns",
    "settle": "rows reply",
    "undo": "",
    "rename": "segment name description seen",
    "merge": "segments name seen",
    "split": "segment names seen",
    "group": "segments parent seen",
    "list_segments": "segments add",
    "describe": "segment description",
    "move": "row segment rejected seen",
    "answers": "",
    "withdraw": "answers by",
    "correct": "answer reply",
    "mark_column": "column mark",
    "display_column": "column display",
    "overview": "",
    "history": "",
    "page": "show pictures pictures_folder port people",
    "finish": "",
}
ATTRIBUTES = (
    "labels_ n_clusters_ eigenvalues_ embedding_ features_ ndf_ strengths_ column_weights_ scaling_"
    " answer_kind_ recall_ ids_ notes_ n_features_in_ cluster_names_ agreement_"
    " agreement_interval_ levels_ offered_names_"
)
CLUSTER = (
    "workers max-workers threads memory-limit scratch dashboard scheduler tls-ca-file tls-cert"
    " tls-key wait dask-logs"
)
DIALECT = "separator decimal text-encoding header sheet day-first first-year"
JOB = (
    "triplets must-link cannot-link previous neighbor-graph labels distances performance-report "
    + " ".join(PARAMETERS).replace("_", "-")
    + " examples answers segments replace"
)
FLAGS = {
    "ask": "quiet by previous segments show pictures pictures-folder port no-browser "
    + "assistant assistant-model goal budget assistant-column "
    + f"{' '.join(PARAMETERS).replace('_', '-')} {CLUSTER}",
    "demo": "port no-browser",
    "export": f"out only dialect table labels replace {CLUSTER}",
    "run": f"quiet {JOB} {CLUSTER}",
    "plan": f"quiet {JOB} {CLUSTER}",
    "submit": "dry-run",
    "status": "json",
    "verify": CLUSTER,
    "prune": "dry-run",
    "cut": "n-clusters labels replace",
    "suggest": "n out show decimal kind by",
    "tell": f"by {CLUSTER}",
    "audit": "out",
    "predict": f"labels replace id-column embedder missing {DIALECT} {CLUSTER}",
    "report": "out",
}
CLUSTER_KEYS = "kind account partition walltime interface driver_memory setup directives logs"


def test_names():
    assert sorted(relcon_dask.__all__) == ["RelCon", "RelConError", "__version__"]
    own = {name for name in vars(RelCon) if not name.startswith("_") and not name.endswith("_")}
    assert {name for name in own if not name.endswith("_request")} == set(METHODS)


def test_parameters_and_their_defaults():
    assert RelCon().get_params() == PARAMETERS
    assert RelCon("paper").method == "paper"


@pytest.mark.parametrize("method", METHODS)
def test_arguments(method):
    assert list(inspect.signature(getattr(RelCon(), method)).parameters) == METHODS[method].split()


def test_an_interview_and_what_it_gives():
    def public(thing):
        return " ".join(name for name in dir(thing) if not name.startswith("_"))

    talk = RelCon().interview([[0, 0], [0, 1], [5, 5], [5, 6]])
    for method, arguments in INTERVIEW.items():
        assert list(inspect.signature(getattr(talk, method)).parameters) == arguments.split()
    others = "agreement_ agreement_interval_ by displayed_columns_ kinds marked_columns_ revision_"
    assert set(public(talk).split()) == {*INTERVIEW, *others.split()}
    assert (
        public(talk.ask()) == "blind descriptions examples guess ids kind names rows table unlikely"
    )
    assert public(talk.overview()) == (
        "advice agreement columns deciding_columns deciding_profile halves levels likeliest locate"
        " map neighbors offered_names overruled profile proposals proposed_parents rows sample"
        " search segments taxonomy team trend typical"
    )
    assert public(talk.overview().team) == "authors disputes synonyms"
    assert public(talk.finish().rules()) == (
        "dialect file_text in_dialect match notes predict sql table text usable view"
    )
    with talk.page() as page:
        assert public(page) == "close is_open url urls"


def test_attributes():
    model = RelCon().fit([[0, 0], [0, 1], [5, 5], [5, 6]])
    assert [name for name in ATTRIBUTES.split() if not hasattr(model, name)] == []


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    listed = re.findall(r"^  (?:-\w, )?--?([a-z-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(listed) == {"help", *FLAGS[command].split()}


def test_job_file_keys_that_are_not_flags():
    assert [option.name for option in options.CLUSTER_FILE_ONLY] == CLUSTER_KEYS.split()


def test_a_pickle_from_before_a_parameter_was_added():
    model = RelCon().fit([[0, 0], [0, 1], [5, 5], [5, 6]])
    del model.decimal, model.sheet
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.get_params() == PARAMETERS
    assert loaded.predict([[5, 6]]) == model.labels_[3]

"""The string that names a table in a database, and what is never shown of it."""

from pathlib import Path

import pandas as pd
import pytest

from relcon_dask import RelCon, RelConError
from relcon_dask.cli import main
from relcon_dask.databases import Address, relative_to
from relcon_dask.locations import is_database

SERVER = "127.0.0.1:1"  # nothing here connects


@pytest.mark.parametrize(
    ("given", "kept", "for_the_driver"),
    [
        ("postgres://ann:s3cret@db/shop", "postgresql://ann@db/shop", "ann:s3cret@db/shop"),
        (
            "postgresql+psycopg://ann:s3@cret@db:5/s",
            "postgresql://ann@db:5/s",
            "ann:s3%40cret@db:5/s",
        ),
        (
            "postgresql://ann:100%@[::1]/shop",
            "postgresql://ann@[::1]/shop",
            "ann:100%25@[::1]/shop",
        ),
        ("postgresql://ann:a%2Fb@db/shop", "postgresql://ann@db/shop", "ann:a%2Fb@db/shop"),
        (
            "postgresql:///shop?pass%77ord=s3cret&sslmode=require&sslpassword=x&passfile=p",
            "postgresql:///shop?sslmode=require&passfile=p",
            "/shop?pass%77ord=s3cret&sslmode=require&sslpassword=x&passfile=p",
        ),
        ("other://db/shop?token=s3cret", "other://db/shop", "db/shop?token=s3cret"),
    ],
)
def test_the_user_is_kept_and_the_secrets_are_not(given, kept, for_the_driver):
    address = Address.of(f"{given}#sales")
    assert address.url == address.name == Address.of(address.url).url == f"{kept}#sales"
    assert address.uri.partition("://")[2] == for_the_driver
    assert "s3" not in repr(address)


@pytest.mark.parametrize(
    ("fragment", "table", "query"),
    [
        ("sales", ["sales"], None),
        ("selected", ["selected"], None),
        ("crm.Big Sales", ["crm", "Big Sales"], None),
        ('crm."a.b ""c"" #1"', ["crm", 'a.b "c" #1'], None),
        ("SELECT '#1%20?' AS a;", None, "SELECT '#1%20?' AS a"),
        ("with a as (select 1)\nselect * from a", None, "with a as (select 1)\nselect * from a"),
    ],
)
def test_a_table_or_a_query(fragment, table, query):
    address = Address.of(f"postgresql://db/shop#{fragment}")
    assert address.query == query
    assert query or address.table == table


def test_a_file_is_named_as_sqlalchemy_names_it(tmp_path, monkeypatch):
    (folder := tmp_path / "100% #1?").mkdir()
    monkeypatch.chdir(folder)
    address = Address.of("sqlite:///shop.db#t")
    monkeypatch.chdir(tmp_path)
    assert address.path == Address.of(address.url).path == str(folder / "shop.db")
    assert Address.of(relative_to(folder.name, "sqlite:///shop.db#t")) == address
    assert Address.of(relative_to("jobs", "duckdb:////data/shop.db#t")).path == "/data/shop.db"


@pytest.mark.parametrize("path", ["a#b.csv", "s3://b/a#b.csv", "https://h/a.csv#x", "sqlite.csv"])
def test_files_are_not_databases(path):
    assert not is_database(path)


@pytest.mark.parametrize(
    "url",
    [
        f"postgresql://ann:hunter2@{SERVER}/shop",
        f"postgresql://ann:hunter2/x@{SERVER}/shop#t",
        f"postgresql://ann:12/hunter2@{SERVER}/shop#t",
        f"postgresql://ann:hunter2#x@{SERVER}/shop#t",
        f"postgresql://ann:12#hunter2@{SERVER}/shop#t",
        f"postgresql://ann:12?hunter2@{SERVER}/shop#t",
        f"postgresql://ann:12?a=hunter2@{SERVER}/shop#t",
        "postgresql://ann:hunter2/shop#t",
        f"postgresql://{SERVER}/shop?password=a&hunter2#t",
        f"postgresql://{SERVER}/shop?password=a#hunter2#t",
        f"postgresql://{SERVER}/shop&password=hunter2#t",
        f"mssql://{SERVER};password=hunter2#t",
        "sqlite://ann:hunter2@/shop.db#t",
        Path(f"postgresql://ann:hunter2@{SERVER}/shop#t"),
    ],
)
def test_a_malformed_url_is_refused_and_not_repeated(url):
    with pytest.raises(RelConError, match="A database's URL") as caught:
        RelCon().fit(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "line",
    [
        "URL",
        "run data.csv URL --labels l.csv",
        "run data.csv --lables=URL",
        "run data.csv --labels l.csv --n-clusters URL",
        "run data.csv --labels l.csv --method URL",
        "run data.csv --labels l.csv --triplets URL",
        "run data.csv --labels l.csv --segments URL",
        "run data.csv --labels l.csv --previous URL",
        "run data.csv --store URL",
        "run data.csv --distances URL",
        "run postgresql://ann:a hunter2 b@host/shop#t --labels l.csv",
        "run list.toml",
        "predict URL data.csv --labels l.csv",
        "ask --store URL",
        "status URL",
    ],
)
def test_a_url_in_the_wrong_place_is_not_repeated(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    url = f"postgresql://ann:hunter2@{SERVER}/shop#t"
    pd.DataFrame({"x": range(30)}).to_csv("data.csv")
    Path("list.toml").write_text(f'data = ["{url}"]')
    try:
        code = main(line.replace("URL", url).split())
    except SystemExit as stop:
        code = stop.code
    output = "".join(capsys.readouterr())
    assert code and "error" in output and "hunter2" not in output

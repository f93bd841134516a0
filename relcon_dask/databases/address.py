"""One string that names a database, and a table or a query in it: postgresql://ann@host/shop#sales.

A URL that can't be parsed is never repeated in an error, since any part of it may be a password.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, unquote_to_bytes

from relcon_dask.errors import InputError
from relcon_dask.locations import is_database

FILE_SCHEMES = "sqlite", "duckdb"
_URL = re.compile(r"(?P<scheme>[a-z]\w*)(\+\w+)?://(?P<rest>.*)", re.ASCII | re.I | re.S)
_SERVER = re.compile(r"(?P<authority>[^/?]*)(?P<path>[^?]*)(\?(?P<parameters>.*))?", re.S)
_HOST = r"([\w.%-]*|\[[\w:.%]+\])(:\d{1,5})?"
_NAME_PART = r'"(?:[^"]|"")+"|[^."@#\x00-\x1f]+'
_QUERY = re.compile(r"\s*(\(|--|/\*|(select|with|from|values|table)[\s(*\"])", re.I)
_SECRET = re.compile(r"pass|pwd|secret|token|key|cred|auth|sig|jwt|private", re.I)
_NOT_SECRET = {"passfile", "sslkey", "require_auth"}  # two paths, and a list of methods
_ESCAPES = " In a user's name or a password, write / ? # @ as %2F %3F %23 %40."
_SHOWN_QUERY = 48  # characters, in a message


@dataclass(frozen=True)
class Address:
    scheme: str
    database: str  # its URL with no secret
    path: str  # the absolute path of a file, or the name of a database on a server
    fragment: str  # the table or the query, as it was written
    uri: str = field(default="", repr=False)  # with its secrets, for a server's driver
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, text: str | os.PathLike[str]) -> "Address":
        url, _, fragment = os.fspath(text).lstrip().partition("#")
        if not (parsed := _URL.fullmatch(url)):
            raise _malformed("must be a string that starts as in postgresql://, and not a Path.")
        scheme = parsed["scheme"].lower()
        if scheme == "postgres":
            scheme = "postgresql"
        if not fragment.strip():
            raise _malformed("must end in #table or #SELECT ..., to say which rows are meant.")
        is_name = re.fullmatch(rf"({_NAME_PART})(\.({_NAME_PART})){{0,2}}", fragment)
        if not (is_name or _QUERY.match(fragment)):
            raise _malformed(
                "has neither a table's name nor a query after its first #. A name with any of"
                f" . @ # goes in double quotes.{_ESCAPES}"
            )
        if scheme in FILE_SCHEMES:
            return _of_file(scheme, parsed["rest"], fragment)
        return _of_server(scheme, parsed["rest"], fragment)

    @property
    def query(self) -> str | None:
        return self.fragment.rstrip("; \t\r\n") if _QUERY.match(self.fragment) else None

    @property
    def table(self) -> list[str]:
        """Its name, after that of its schema if that was given."""
        parts = re.findall(_NAME_PART, self.fragment)
        return [part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts]

    @property
    def url(self) -> str:
        """With no secret. It means the same in any working directory."""
        return f"{self.database}#{self.fragment}"

    @property
    def name(self) -> str:
        """For messages."""
        if self.query is None:
            return self.url
        words = " ".join(self.query.split())
        more = "..." if len(words) > _SHOWN_QUERY else ""
        return f"{self.database}#{words[:_SHOWN_QUERY]}{more}"

    def without_secrets(self, message: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message


def _malformed(fault: str) -> InputError:
    return InputError(f"A database's URL {fault} It is not shown, as it may hold a password.")


def _of_file(scheme: str, rest: str, fragment: str) -> Address:
    if not rest.startswith("/") or rest in ("/", "/:memory:") or "?" in rest:
        raise _malformed(
            f"for {scheme} names a file, and takes no parameters: {scheme}:///relative.db#table,"
            f" or {scheme}:////absolute.db#table."
        )
    path = os.path.abspath(os.path.expanduser(unquote(rest[1:])))
    return Address(scheme, _file_url(scheme, path), path, fragment)


def _file_url(scheme: str, path: str) -> str:
    return f"{scheme}:///{re.sub('[%#?]', lambda sign: quote(sign[0]), path)}"


def _of_server(scheme: str, rest: str, fragment: str) -> Address:
    parts = _SERVER.fullmatch(rest)
    assert parts is not None
    login, _, hosts = parts["authority"].rpartition("@")
    user, _, password = login.partition(":")
    if not all(re.fullmatch(_HOST, host) for host in hosts.split(",")):
        raise _malformed(f"has a host or a port that is not valid.{_ESCAPES}")
    if re.search("[@;=&]", parts["path"]):
        raise _malformed(f"has one of @ ; = & in the database's name.{_ESCAPES}")

    public, private, secrets = [], [], [password]
    for parameter in filter(None, (parts["parameters"] or "").split("&")):
        name, sign, value = parameter.partition("=")
        is_secret = _is_secret(unquote(name), unquote(value))
        if not sign or "@" in name or ("@" in value and not is_secret and name != "user"):
            raise _malformed(f"has a parameter that is not name=value.{_ESCAPES} Write & as %26.")
        private.append(f"{name}={_escaped(value)}")
        if is_secret:
            secrets.append(value)
        else:
            public.append(parameter)

    def joined(login: str, parameters: list[str]) -> str:
        url = f"{scheme}://{login}{'@' if login else ''}{hosts}{parts['path']}"
        return f"{url}?{'&'.join(parameters)}" if parameters else url

    whole_login = f"{_escaped(user)}:{_escaped(password)}" if password else _escaped(user)
    spellings = {form for each in secrets if each for form in (each, unquote(each), _escaped(each))}
    return Address(
        scheme,
        database=joined(user, public),
        path=unquote(parts["path"]).strip("/"),
        fragment=fragment,
        uri=joined(whole_login, private),
        secrets=tuple(spellings),
    )


def _is_secret(name: str, value: str) -> bool:
    if re.search(r"(password|pwd)\s*=|://.*@", value, re.I):  # a connection string of its own
        return True
    return name not in _NOT_SECRET and bool(_SECRET.search(name))


def _escaped(text: str) -> str:
    """So that a driver splits the URL where we did."""
    return quote(unquote_to_bytes(text), safe="")


def relative_to(folder: str, text: str) -> str:
    """The same address, with a relative file taken to lie in `folder`."""
    found = re.fullmatch(rf"({'|'.join(FILE_SCHEMES)})(\+\w+)?:///([^/~:#].*)", text, re.I | re.S)
    return _file_url(found[1], os.path.join(folder, "")) + found[3] if found else text


def files_of(places: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Paths as they are, and for an address the file that it lies in, unless it is on a server."""
    files = []
    for place in places:
        if not is_database(place):
            files.append(os.fspath(place))
        elif (address := Address.of(place)).scheme in FILE_SCHEMES:
            files.append(address.path)
    return files


def _scheme_of_file(path: str) -> str | None:
    """If it is a database, by its first bytes."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" and b"\0" in start[12:] else None


def refuse_bare_database(place: str | os.PathLike[str]) -> None:
    """A database's own path, such as shop.db or shop.db#sales, where a table is wanted."""
    text = os.fspath(place)
    before, _, table = text.partition("#")
    for path, fragment in (text, "TABLE"), (before, table):
        if scheme := _scheme_of_file(os.path.expanduser(path)):
            raise InputError(
                f"{path} is a database. Name a table in it, as in"
                f" {_file_url(scheme, path)}#{fragment or 'TABLE'}"
            )

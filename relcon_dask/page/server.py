"""`Page`: a server on loopback, in a thread of its own."""

import asyncio
import html
import secrets
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from relcon_dask.errors import InputError, ResourceError
from relcon_dask.interview.authors import checked_people, spelled_as
from relcon_dask.interview.interview import Interview, table_of
from relcon_dask.page.cards import CardMaker
from relcon_dask.page.cells import TableCells
from relcon_dask.page.handlers import application
from relcon_dask.page.pictures import Pictures
from relcon_dask.page.presenter import Presenter
from relcon_dask.page.shared import SharedState

# Up to these sizes, a request gets a reason for its refusal. Past them, it is cut off.
_HEADERS_READ, _BODY_READ = 2**24, 2**32


class Page:
    """The analyst's page, being served. `Interview.page` starts one.

    Attributes
    ----------
    url : str
        Its link. Whoever has that and can reach this machine's loopback can see rows and answer.
        Of several people's, it is that of the interview's own person, or else the first.
    urls : dict
        The link of each person who has a name. Whoever has one answers under that name.
    """

    def __init__(
        self,
        interview: Interview,
        *,
        show: Sequence[str] | str | None,
        pictures: str | None,
        pictures_folder: str | Path | None,
        port: int,
        people: Sequence[str] | str | None,
    ) -> None:
        if not isinstance(port, int) or not 0 <= port < 2**16:
            raise InputError(f"port must be a whole number from 0 to 65535, not {port!r}.")
        interviews, table = _interviews(interview, checked_people(people)), table_of(interview)
        images = None if pictures is None else Pictures(table, pictures, pictures_folder)
        if pictures is None and pictures_folder is not None:
            raise InputError("A pictures folder needs pictures: the column that names its files.")
        sampled = interview.overview().rows().index.to_numpy()
        cells = TableCells(table, sampled, show, [images.column] if images else [])
        self._shared = SharedState(list(interviews.values()), CardMaker(cells, images))
        try:
            self._sockets = bind_sockets(port, "127.0.0.1")
        except OSError as error:
            raise ResourceError(
                f"Cannot listen on port {port}: {error.strerror}. Give another, or 0 for any."
            ) from None
        address = f"http://127.0.0.1:{self._sockets[0].getsockname()[1]}"
        tokens = {name: secrets.token_urlsafe(24) for name in interviews}
        self._presenters = {
            tokens[name]: Presenter(each, self._shared) for name, each in interviews.items()
        }
        urls = {name: f"{address}/{token}/" for name, token in tokens.items()}
        self.url, self._stop = next(iter(urls.values())), threading.Event()
        self.urls = {name: url for name, url in urls.items() if name is not None}
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return not self._stop.is_set()

    def close(self) -> None:
        """Stop serving. The interview keeps its answers, and may go on."""
        self._stop.set()
        self._thread.join()
        self._shared.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<the page at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="The interview" style="width:100%;height:860px;border:0">'
            f'</iframe><a href="{url}" target="_blank" rel="noopener">Open in a tab</a>'
        )

    async def _serve(self) -> None:
        routes = application(self._presenters)
        server = HTTPServer(routes, max_header_size=_HEADERS_READ, max_body_size=_BODY_READ)
        server.add_sockets(self._sockets)
        while self.is_open:  # a thread that waited on the event would keep Python from exiting
            await asyncio.sleep(0.1)
        server.stop()
        await server.close_all_connections()


def _interviews(interview: Interview, people: list[str]) -> dict[str | None, Interview]:
    """One for each link, under the name as it was given.

    The interview's own comes first, unless it has no name and others do.
    """
    own = spelled_as(interview.by, people)
    found: dict[str | None, Interview] = {}
    if own is not None or not people:
        found[own] = interview
    return found | {name: interview.colleague(name) for name in people if name != own}

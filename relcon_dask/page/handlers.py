"""The page's requests. Each must have a link's token, and come from the page on this machine."""

import asyncio
import hmac
import mimetypes
from pathlib import Path
from typing import Any

from tornado import web

from relcon_dask.errors import InputError, RelConError
from relcon_dask.page.presenter import REQUESTS, Presenter
from relcon_dask.page.request import OutOfDate, Request
from relcon_dask.wording import size

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HOSTS = "127.0.0.1", "localhost", "[::1]"  # on any port, since a tunnel may use another
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
        " connect-src 'self'; base-uri 'none'; form-action 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CHUNK = 2**20
_LARGEST_REQUEST = 2**21
_LONGEST_ADDRESS = 2**12


def application(presenters: dict[str, Presenter]) -> web.Application:
    """A request is from the person whose token it has. Nothing else in it says who that is."""
    routes = {
        rf"api/({'|'.join(REQUESTS)})": _Api,
        r"picture/(\d{1,18})": _Picture,
        r"download/([\w.]+)": _Download,
        r"([\w.]*)": _Static,
    }
    return web.Application(
        [(f"/[^/]+/{path}", handler) for path, handler in routes.items()],
        default_handler_class=_Missing,
        log_function=lambda _: None,  # every address holds the token
        presenters=presenters,
    )


@web.stream_request_body
class _Guarded(web.RequestHandler):
    """A body is read to its end, however large, since the sender would miss an earlier refusal."""

    def initialize(self) -> None:
        self.body, self.body_size = bytearray(), 0

    def data_received(self, chunk: bytes) -> None:
        self.body_size += len(chunk)
        if self.body_size <= _LARGEST_REQUEST:
            self.body += chunk

    @property
    def token(self) -> str:
        return self.request.path.lstrip("/").partition("/")[0]

    @property
    def presenter(self) -> Presenter:
        return self.settings["presenters"][self.token]

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        request, given = self.request, self.token.encode()
        origin, tokens = request.headers.get("Origin"), self.settings["presenters"]
        if "Host" not in request.headers or request.host_name not in _HOSTS:
            self.refuse(403, "This page answers only at 127.0.0.1 or localhost.")
        elif origin not in (None, f"http://{request.host}"):
            self.refuse(403, "This page takes no requests from other sites.")
        elif not any(hmac.compare_digest(given, token.encode()) for token in tokens):
            self.refuse(403, "This link is not the page's. Use the one that was printed last.")
        elif len(request.uri or "") > _LONGEST_ADDRESS:
            self.refuse(414, f"The address is longer than {_LONGEST_ADDRESS:,} characters.")

    def refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        self.finish({"error": message})

    def write_error(self, status_code: int, **details: Any) -> None:
        if status_code == 405:
            self.finish({"error": f"This address takes no {self.request.method} request."})
        elif "exc_info" in details:
            self.finish({"error": f"The request failed: {details['exc_info'][1]}"})
        else:  # the page was closed while it worked on this
            self.finish({"error": "The server has stopped."})

    async def send(self, path: Path | None, kind: str | None = None) -> None:
        if path is None:
            return self.refuse(404, "There is no such file.")
        kind = kind or mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        self.set_header("Content-Type", kind)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                self.write(chunk)
                await self.flush()


class _Missing(_Guarded):
    def get(self) -> None:
        if self.request.path == f"/{self.token}":
            self.redirect(f"{self.request.path}/")
        else:
            self.refuse(404, "There is no such page.")


class _Static(_Guarded):
    async def get(self, name: str) -> None:
        path = _STATIC / (name or "index.html")
        known = path.suffix in _TYPES and path.is_file()
        await self.send(path if known else None, f"{_TYPES.get(path.suffix)}; charset=utf-8")


class _Api(_Guarded):
    async def get(self, what: str) -> None:
        if what != "state":
            raise web.HTTPError(405)
        self.body += b"{}"
        await self.post(what)

    async def post(self, what: str) -> None:
        """In a thread, so that a slow search holds up no answer."""
        if self.body_size > _LARGEST_REQUEST:
            sizes = f"{size(self.body_size)}, and the most is {size(_LARGEST_REQUEST)}"
            return self.refuse(413, f"The request is too large: it has {sizes}.")
        try:
            request = Request.parsed(bytes(self.body))
            self.finish(await asyncio.to_thread(getattr(self.presenter, what), request))
        except OutOfDate as error:
            self.refuse(409, str(error))
        except InputError as error:
            self.refuse(400, str(error))
        except RelConError as error:
            self.refuse(503, str(error))


class _Picture(_Guarded):
    async def get(self, row: str) -> None:
        await self.send(await asyncio.to_thread(self.presenter.card_maker.picture, int(row)))


class _Download(_Guarded):
    async def get(self, name: str) -> None:
        if path := self.presenter.finishing.file(name):
            self.set_header("Content-Disposition", f'attachment; filename="{name}"')
        await self.send(path)

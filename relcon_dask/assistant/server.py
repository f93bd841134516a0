"""Requests to a chat server, through the `openai` library, and what its faults mean."""

import ipaddress
import json
import os
import weakref
from typing import Any
from urllib.parse import SplitResult, urlsplit

from relcon_dask.assistant.tally import Tally
from relcon_dask.errors import InputError, RelConError
from relcon_dask.wording import install_hint, quoted

KEY_VARIABLE = "RELCON_ASSISTANT_KEY"

Messages = list[dict[str, str]]

_MOST_TOKENS = 2000  # of a reply, with any reasoning before it
_CONNECTING = 5  # seconds
_MINUTE_OF_RETRIES = 12  # as the library spaces them
_HEADERS = {"accept", "content-type", "user-agent"}
_GREETING = [{"role": "user", "content": "Reply with the word OK."}]


class QuestionFailed(Exception):
    """A request that was given up. The text is a clause that says why."""


class _Rejected(QuestionFailed):
    """The server would not take the request as it was."""


class _TimedOut(QuestionFailed):
    pass


class ChatServer:
    """A fault that every question would meet is a `RelConError`."""

    def __init__(self, url: str, model: str, timeout: float, retries: int, tally: Tally) -> None:
        address = _checked_address(url)
        try:
            import openai
        except ImportError:
            raise InputError(f"An assistant needs openai. {install_hint('assistant')}") from None
        self.host, self._model, self._tally = address.netloc, model, tally
        self._key, self._timeout, self._retries = _key(), timeout, retries
        self._first_form: int | None = None  # of `_forms`, once the server has taken one
        # Rows go to the host that was named: by no redirect, and by no proxy if it is this machine.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not _is_loopback(address.hostname or "")
        )
        weakref.finalize(self, http.close)
        self._client = openai.OpenAI(
            base_url=address.geturl(),
            api_key="unused",  # or it would take OPENAI_API_KEY
            timeout=openai.Timeout(timeout, connect=_CONNECTING),
            on_retry=self._count_retry,
            http_client=http,
        )
        # The library adds headers from OPENAI_ variables, which are meant for another server.
        self._headers: dict[str, Any] = {
            name: openai.omit
            for name in self._client.default_headers
            if name.lower() not in {*_HEADERS, "authorization"}
        }
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit

    def complete(self, messages: Messages, schema: dict[str, Any]) -> str:
        """The model's text, which is empty if it gave none or was cut short."""
        forms = _forms(schema)
        for number in range(self._first_form or 0, len(forms)):
            try:
                text = self._send(messages, forms[number], self._retries)
            except QuestionFailed as error:
                is_last = number == len(forms) - 1 or isinstance(error, _TimedOut)
                if is_last or not isinstance(error, _Rejected):
                    self._check_working()
                if is_last:
                    raise
            else:
                if self._first_form is None:
                    self._first_form = number
                break
        return text

    def _check_working(self) -> None:
        """A request with no rows tells a bad question from a bad server, which must cost none."""
        try:
            self._send(_GREETING, {}, retries=0)
        except QuestionFailed as error:
            raise RelConError(
                f"{quoted(self._model)} at {self.host} is not working: {error}."
            ) from None

    def _send(self, messages: Any, form: dict[str, Any], retries: int) -> str:
        import openai

        chat = self._client.with_options(max_retries=retries).chat.completions.with_raw_response
        try:
            response = chat.create(
                model=self._model, messages=messages, extra_headers=self._headers, **form
            )
        except openai.APITimeoutError:
            raise _TimedOut(f"no reply came within {self._timeout:g} s") from None
        except openai.APIConnectionError as error:
            cause = self._cited(str(error.__cause__ or error))
            raise RelConError(f"Cannot reach {self.host}: {cause}. Is it running?") from None
        except openai.APIStatusError as error:
            # A limit is usually by the minute, so one that names no time is given that long.
            names_no_time = not any(key.startswith("retry-after") for key in error.response.headers)
            is_passing = error.status_code == 429 and error.code != "insufficient_quota"
            if is_passing and names_no_time and retries < _MINUTE_OF_RETRIES:
                self._tally.rate_limits += 1
                return self._send(messages, form, _MINUTE_OF_RETRIES)
            raise self._explained(error.status_code, error.body) from None
        return _text_of(response.content)

    def _explained(self, status: int, body: Any) -> Exception:
        if status == 401:  # its message may show a part of the key
            if self._key:
                return RelConError(f"{self.host} does not accept the key in {KEY_VARIABLE}.")
            return RelConError(f"{self.host} needs a key. Put it in the variable {KEY_VARIABLE}.")
        message = body.get("message", body) if isinstance(body, dict) else body
        reply = f"HTTP {status} {self._cited(str(message or ''))}"
        if status in (400, 413, 422):
            return _Rejected(f"the server refused the request ({reply})")
        if status >= 500 or status in (408, 409):
            return QuestionFailed(f"the server failed ({reply})")
        if status == 404:
            return RelConError(
                f"{self.host} has no model {quoted(self._model)} at this URL ({reply}). Check the"
                " name, and the URL's path, which is usually /v1."
            )
        if status == 429:
            return RelConError(f"The rate limit or quota at {self.host} has not lifted ({reply}).")
        if status < 400:
            return RelConError(
                f"{self.host} redirects elsewhere, and rows are not sent on. Give the final URL."
            )
        return RelConError(f"{self.host} refuses to serve {quoted(self._model)} ({reply}).")

    def _cited(self, text: str) -> str:
        """Words that may repeat the key."""
        return quoted(text.replace(self._key, "...") if self._key else text, 200)

    def _count_retry(self, event: Any) -> None:
        if event.status_code == 429:
            self._tally.rate_limits += 1
        elif event.reason == "timeout":
            self._tally.timeouts += 1
        else:
            self._tally.server_errors += 1


def _forms(schema: dict[str, Any]) -> list[dict[str, Any]]:
    """A request's options, best first. Some servers take no schema, and some models no limits."""
    limits = {"temperature": 0, "max_tokens": _MOST_TOKENS}
    described = {"name": "reply", "strict": True, "schema": schema}
    structured = {"response_format": {"type": "json_schema", "json_schema": described}}
    return [limits | structured, limits, {}]


def _text_of(body: bytes) -> str:
    try:
        choices = list(json.loads(body)["choices"])
    except (ValueError, TypeError, KeyError, RecursionError):
        raise QuestionFailed("the server's reply was not that of a chat API") from None
    match choices:
        case [{"finish_reason": "length"}, *_]:
            return ""
        case [{"message": {"content": str(text)}}, *_]:
            return text
        case [{"message": {"content": [*_, {"type": "text", "text": str(text)}]}}, *_]:
            return text
    return ""


def _checked_address(url: Any) -> SplitResult:
    """No message repeats the URL, which may hold a secret."""
    text = url.strip() if isinstance(url, str) else ""
    if any(mark in text for mark in "@?#"):
        raise InputError(
            "An assistant's URL can't have a user, a password or a query. Put the key in the"
            f" environment variable {KEY_VARIABLE}."
        )
    try:
        address = urlsplit(text.rstrip("/").removesuffix("/chat/completions"))
        is_whole = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not _is_one_word(text):
        raise InputError(
            "An assistant's URL must start with http:// or https:// and a host, as"
            " http://127.0.0.1:8080/v1 does."
        )
    return address


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not _is_one_word(key):  # the library's error would show it
        raise InputError(f"{KEY_VARIABLE} holds a space, or another character that no key has.")
    return key


def _is_one_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified

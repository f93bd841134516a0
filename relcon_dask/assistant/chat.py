"""`ChatAssistant`: from a question to a prompt, and from the model's text to a reply."""

import functools
import math
from typing import Any

from relcon_dask.assistant import prompts, replies
from relcon_dask.assistant.server import ChatServer, QuestionFailed
from relcon_dask.assistant.tally import Tally
from relcon_dask.errors import InputError, RelConError
from relcon_dask.interview.questions import Question
from relcon_dask.progress import current_progress
from relcon_dask.wording import listed, quoted

_LONGEST_GOAL = 1000  # characters
_MOST_WASTED = 5  # questions in a row that fail or get an unusable reply


class ChatAssistant:
    """A function from a `Question` to its reply, for `Interview.delegate`.

    It sends the goal, the segments' names and descriptions, people's examples and the question's
    rows. The key, if the server needs one, is in the environment variable `RELCON_ASSISTANT_KEY`.

    The reply is None if no name fits, or if the model's is unusable. A wrong key, an unknown model
    or a server that stays down raises `RelConError`, as do five wasted questions in a row.

    Parameters
    ----------
    url : str
        The start of the API's addresses, such as "http://127.0.0.1:8080/v1".
    model : str
        As that server knows it.
    goal : str
        What the segments are for, in a sentence.
    timeout : float
        The seconds to wait for a reply.
    retries : int
        How often a request is sent again after a rate limit, a timeout or a server's error.

    Attributes
    ----------
    host : str
        Where the rows go.
    tally : Tally
        What has become of its questions so far.
    """

    def __init__(
        self, url: str, model: str, goal: str, *, timeout: float = 60, retries: int = 3
    ) -> None:
        self.model = _checked_text(model, "the name of a model")
        self.goal = _checked_text(goal, "a goal, which says what the segments are for")
        if len(self.goal) > _LONGEST_GOAL:
            raise InputError(
                f"The assistant's goal has {len(self.goal):,} characters, and may have"
                f" {_LONGEST_GOAL:,}. Put the details in the segments' descriptions."
            )
        if not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        if not isinstance(retries, int) or retries < 0:
            raise InputError(f"retries must be a whole number from 0 up, not {retries!r}.")
        self.tally = Tally()
        self._server = ChatServer(url, self.model, timeout, retries, self.tally)
        self.host = self._server.host
        self._url, self._timeout, self._retries = url, timeout, retries
        self._announced: set[str] = set()
        self._wasted: list[str] = []  # what went wrong with each question since the last good one

    def __call__(self, question: Question) -> Any:
        self._refuse_more_waste()
        prompt = prompts.prompt_for(question, self.goal)
        if prompt is None:
            self.tally.none_fits += 1
            return None
        self._announce(prompt.columns)
        try:
            text = self._server.complete(prompt.messages, prompt.schema)
            reply = replies.parsed(text, question.kind, question.names)
        except QuestionFailed as error:
            self.tally.failed += 1
            self._wasted.append(str(error))
            return None
        except replies.Unusable:
            self.tally.unusable += 1
            self._wasted.append("the reply was empty, cut short, or no answer to the question")
            return None
        self._wasted.clear()
        if reply is None:
            self.tally.none_fits += 1
        else:
            self.tally.answered += 1
        return reply

    def __repr__(self) -> str:
        return f"<ChatAssistant {quoted(self.model)} at {self.host}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the key, which a copy takes from its own environment."""
        make = functools.partial(type(self), timeout=self._timeout, retries=self._retries)
        return make, (self._url, self.model, self.goal)

    def _announce(self, columns: list[str]) -> None:
        if not self._announced.issuperset(columns):
            self._announced.update(columns)
            current_progress().note(
                f"Sending rows to {self.host}, with the columns {listed(columns, len(columns))}."
            )

    def _refuse_more_waste(self) -> None:
        """Before the next question, so that the last one, which was paid for, has been kept."""
        if len(self._wasted) >= _MOST_WASTED:
            last, self._wasted = self._wasted[-1], []
            raise RelConError(
                f"{quoted(self.model)} at {self.host} gave no usable reply to {_MOST_WASTED}"
                f" questions in a row. With the last, {last}. Try another model, or fewer columns."
            )


def _checked_text(value: Any, what: str) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else ""
    if not text:
        raise InputError(f"An assistant needs {what}, not {value!r}.")
    return text.encode(errors="replace").decode()  # a shell may pass bytes that are not UTF-8

"""An assistant that spends its budget in a thread of its own, while people answer."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

from relcon_dask.assistant.chat import ChatAssistant
from relcon_dask.errors import InputError, RelConError
from relcon_dask.interview import delegation
from relcon_dask.interview.authors import refuse_namesake
from relcon_dask.interview.interview import Interview, workspace_of
from relcon_dask.interview.questions import Question
from relcon_dask.tables.kinds.embedding import Embedding
from relcon_dask.wording import count, listed

_ENOUGH_ANSWERS = 20  # of people's, for it to begin
_PORTION = 25  # rows that are named by the same names and examples
_MOST_PROPOSALS = 10  # before each portion
_POLL = 0.5  # seconds between looks at people's answers
_LAST_REPLY = 10  # seconds to wait at the end for a reply that has been paid for


class _Outdated(Exception):
    """The rest of a portion is not to be asked."""


class Background:
    """It works while its context lasts, under its model's name, and tells `say` how it fares.

    Attributes
    ----------
    columns : list of str
        The only ones that may be sent.
    """

    def __init__(
        self,
        talk: Interview,
        assistant: ChatAssistant,
        budget: int,
        columns: Sequence[str] | None,
        say: Callable[[str], None],
    ) -> None:
        self._talk, self._assistant, self._budget, self._say = talk, assistant, budget, say
        self._workspace, self._by = workspace_of(talk), assistant.model
        self._timeline, self._journal = self._workspace.timeline, self._workspace.timeline.journal
        refuse_namesake(self._timeline.latest().standing, self._by, is_assistant=True)
        self._earlier = {step.name for step in self._journal.written}
        self.columns = self._readable(columns)
        self._stop = threading.Event()
        context = contextvars.copy_context()  # which says where notes go
        self._thread = threading.Thread(target=context.run, args=[self._run], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_LAST_REPLY)
        if self._thread.is_alive():
            self._report("has stopped without its last reply.")

    @property
    def n_left(self) -> int:
        """Questions of the budget, which is for all that this store has asked of this model."""
        return max(self._budget - delegation.n_asked(self._journal, self._by), 0)

    def _readable(self, wanted: Sequence[str] | None) -> list[str]:
        found = delegation.shown_columns(self._workspace, wanted)
        encoding = self._workspace.table.encoding
        embeddings = [name for name in found if isinstance(encoding.kind(name), Embedding)]
        readable = self._not_ignored([name for name in found if name not in embeddings])
        if not readable:
            raise InputError(
                f"The assistant would have nothing to read: each of {listed(found)} holds"
                ' embeddings, or is marked "ignore". Name others with --assistant-column.'
            )
        return readable

    def _not_ignored(self, columns: list[str]) -> list[str]:
        ignored = self._timeline.now().standing.ignored
        return [name for name in columns if name not in ignored]

    def _run(self) -> None:
        try:
            self._report(self._work())
        except RelConError as error:
            self._report(f"has failed, and the page goes on. {error}")
        except Exception:
            self._report("has failed, and the page goes on.")
            raise

    def _work(self) -> str:
        """Portion by portion, until there is an `_ending`."""
        if not self._ending() and not self._has_guidance():
            self._say(
                f"The assistant waits until people have given {_ENOUGH_ANSWERS} answers, or a list"
                " of segments."
            )
        was_idle = False
        while not (ending := self._ending()):
            written, n_left = len(self._journal.written), self.n_left
            if self._has_guidance():
                self._delegate(delegation.DESCRIBE, min(_MOST_PROPOSALS, self.n_left // 2))
                self._delegate("name", min(_PORTION, self.n_left))
                if self.n_left == n_left and not was_idle and not self._ending():
                    self._say("The assistant has nothing to answer until people do more.")
                    was_idle = True
            while self._timeline.latest().written == written and not self._ending():
                self._stop.wait(_POLL)
        return ending

    def _delegate(self, kind: str, n: int) -> None:
        columns = self._not_ignored(self.columns)

        def answer(question: Question) -> Any:
            if self._ending() or self._not_ignored(columns) != columns:
                raise _Outdated
            if kind == "name" and not question.names:
                raise _Outdated
            return self._assistant(question)

        if n and not self._ending():
            with contextlib.suppress(_Outdated):
                self._talk.delegate(answer, n, by=self._by, kind=kind, columns=columns)

    def _has_guidance(self) -> bool:
        standing = self._timeline.now().standing
        return len(standing.lines) >= _ENOUGH_ANSWERS or len(standing.listed) > 1

    def _ending(self) -> str | None:
        """Why it is to ask no more, if so."""
        if delegation.is_dismissed(self._journal, self._by, self._earlier):
            return "has stopped, since its answers were withdrawn."
        if not self.n_left:
            return "has spent its budget."
        if not self._not_ignored(self.columns):
            return 'has stopped, since all its columns are marked "ignore".'
        return "has stopped." if self._stop.is_set() else None

    def _report(self, ending: str) -> None:
        asked = delegation.n_asked(self._journal, self._by)
        self._say(
            f"The assistant {ending}\nIt has been asked {asked:,} of"
            f" {count(self._budget, 'question')}. This time: {self._assistant.tally}."
        )

"""The interview's state as JSON, and the steps that the page may take.

A step comes with the revision that the page was showing, and is refused if the interview has moved
on. So a request that is sent twice, or from a second tab, can't count twice.
"""

import threading
from pathlib import PurePath
from typing import Any

from relcon_dask.errors import InputError, RelConError
from relcon_dask.interview.interview import Interview, answers_brought, places_of_names
from relcon_dask.interview.questions import Question
from relcon_dask.page.cards import Cards
from relcon_dask.page.finishing import Finishing
from relcon_dask.page.summaries import Summary
from relcon_dask.progress import logger
from relcon_dask.tables.encoding import loose
from relcon_dask.wording import quoted

Json = dict[str, Any]
_KEYS = "123456789"
_FOUND = 20  # rows, or columns, that a search shows


class OutOfDate(RelConError):
    """A step that was meant for an earlier state."""


class Presenter:
    """Each public method but `close` answers the request of its name."""

    def __init__(self, interview: Interview, cards: Cards) -> None:
        self._interview, self.cards, self.finishing = interview, cards, Finishing(interview)
        self._lock, self._refitting = threading.RLock(), threading.Lock()
        self._summary = Summary(interview.overview(), cards, interview.revision_, 1)
        self._failure: tuple[int, str] | None = None  # the revision that could not be fitted

    def close(self) -> None:
        with self._refitting:  # so that nothing reads the store afterwards
            self.finishing.close()

    def state(self, request: Json) -> Json:
        """The overview is left out if the page has it already."""
        interview, cards = self._interview, self.cards
        with self._lock:
            question = interview.ask(request.get("kind") or None, wait=False)
            history, summary, failure = interview.history(), self._summary, self._failure
            asked = history["rows"].map(len) > 0
            state = {
                "table": {"name": PurePath(cards.table.name).name, "rows": cards.table.n_rows},
                "columns": {"names": cards.columns, "shown": cards.shown, "prose": cards.prose},
                "kinds": interview.kinds,
                "revision": interview.revision_,
                "question": question and self._question(question),
                "answers": int((asked & history["reply"].notna()).sum()),
                "brought": answers_brought(interview),
                "marks": list(interview.marked_columns_.items()),
                "last": self._last(*history.iloc[-1, :3]) if len(history) else None,
                "updating": summary.revision != interview.revision_,
                "failure": failure[1] if failure and failure[0] == interview.revision_ else None,
                "finishing": self.finishing.state,
            }
        if state["updating"] and not state["failure"] and self._refitting.acquire(blocking=False):
            threading.Thread(target=self._refit, daemon=True).start()
        return state | ({} if _is_current(request, summary) else {"overview": summary.json})

    def act(self, request: Json) -> Json:
        interview = self._interview
        with self._lock:
            if request.get("revision") != interview.revision_:
                raise OutOfDate("That step was not taken: another tab has moved on. Look again.")
            match request:
                case {"action": "tell", "kind": str(kind), "rows": list(rows), "reply": reply}:
                    question = interview.ask(kind, wait=False)
                    if question is None or list(question.rows) != rows:
                        raise OutOfDate("That answer was not taken: the question has changed.")
                    interview.tell(question, reply)
                case {"action": "undo"}:
                    interview.undo()
                case {"action": "rename", "segment": str(segment), "name": name}:
                    interview.rename(self._meant(request, [segment])[0], name)
                case {"action": "merge", "segments": [str(first), str(second)], "name": name}:
                    interview.merge(self._meant(request, [first, second]), name)
                case {"action": "split", "segment": str(segment), "names": names}:
                    interview.split(self._meant(request, [segment])[0], names)
                case {"action": "group", "segments": list(segments), "parent": parent}:
                    interview.group(self._meant(request, [*map(str, segments)]), parent)
                case {"action": "move", "row": row, "segment": str(segment)}:
                    interview.move(self.cards.id_of(self._row(row)), segment)
                case {"action": "mark", "column": str(column), "mark": mark}:
                    interview.mark_column(column, mark)
                case _:
                    raise InputError(f"There is no such step as {quoted(request)}.")
            return self.state(request)

    def finish(self, request: Json) -> Json:
        self.finishing.begin()
        return self.state(request)

    def segment(self, request: Json) -> Json:
        return self._summary.segment(*self._meant(request, [request.get("name", "")]))

    def halves(self, request: Json) -> Json:
        return {"halves": self._summary.halves(*self._meant(request, [request.get("name", "")]))}

    def parents(self, request: Json) -> Json:
        proposed = self._summary.overview.proposed_parents.items()
        return {"parents": [{"parent": parent, "segments": names} for parent, names in proposed]}

    def rows(self, request: Json) -> Json:
        return {"rows": self._summary.rows(map(self._row, request.get("rows", "").split(",")))}

    def search(self, request: Json) -> Json:
        found = self.cards.find(request.get("text", ""), _FOUND + 1)
        return {"rows": self._summary.rows(found[:_FOUND]), "more": len(found) > _FOUND}

    def columns(self, request: Json) -> Json:
        """Clustered ones with this text in their names: that very name, then the most telling."""
        text = loose(request.get("text", ""))
        found = [name for name in self._summary.overview.columns if text in loose(name)]
        found.sort(key=lambda name: loose(name) != text)
        return {"columns": found[:_FOUND], "count": len(found)}

    def _row(self, row: Any) -> int:
        if not (str(row).isdecimal() and len(str(row)) < 19 and int(row) < self.cards.table.n_rows):
            raise InputError(f"There is no row {quoted(row)}.")
        return int(row)

    def _meant(self, request: Json, names: list[str]) -> list[str]:
        """A step is about the rows shown in an unnamed segment, so those must be current."""
        summary = self._summary
        segments = summary.overview.segments
        named = set(names) <= set(summary.overview.levels.index) - set(
            segments.index[~segments["named"]]
        )
        changing = "action" in request and summary.revision != self._interview.revision_
        if not named and (changing or not _is_current(request, summary)):
            raise OutOfDate("The segments have just changed. Look again, and then choose.")
        return names

    def _question(self, question: Question) -> Json:
        """While there are keys enough, a name keeps its own. After that the likeliest get them."""
        names, places = question.names, places_of_names(self._interview)
        keys = dict(zip(names, _KEYS, strict=False))
        if len(names) <= len(_KEYS):
            keys = {name: _KEYS[places[name]] for name in names if places.get(name, 9) < len(_KEYS)}
            free = [key for key in _KEYS if key not in keys.values()]
            waiting = sorted(set(names) - set(keys), key=lambda name: places.get(name, 0))
            keys |= dict(zip(waiting, free, strict=False))
        return {
            "kind": question.kind,
            "rows": self._summary.rows(question.rows),
            "guess": question.guess,
            "names": [{"name": name, "key": keys.get(name)} for name in names],
        }

    def _last(self, kind: str, rows: tuple[int, ...], reply: Any) -> Json:
        return {
            "kind": kind,
            "ids": [self.cards.id_of(row) for row in rows if row is not None],
            "reply": reply,
        }

    def _refit(self) -> None:
        revision = self._summary.revision
        try:
            while revision != self._interview.revision_:
                revision = self._interview.revision_
                overview = self._interview.overview()
                self._summary = Summary(overview, self.cards, revision, self._summary.number + 1)
        except Exception as error:  # the answers are stored, so the analyst may go on or undo
            logger.exception("The refit failed.")
            self._failure = revision, f"The segments could not be updated: {error}"
        finally:
            self._refitting.release()


def _is_current(request: Json, summary: Summary) -> bool:
    return str(request.get("overview")) == str(summary.number)

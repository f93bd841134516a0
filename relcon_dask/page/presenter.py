"""The interview's state as JSON, and the replies to the page's other requests.

A step comes with the revision that the page was showing, and is refused if the interview has moved
on. So a request that is sent twice, or from a second tab, can't count twice.
"""

import threading
from collections import deque
from collections.abc import Sequence
from pathlib import PurePath

from relcon_dask.answers.journal import Step
from relcon_dask.interview.interview import Interview, sitting_of
from relcon_dask.interview.questions import Question
from relcon_dask.interview.review import answer_keys
from relcon_dask.interview.selections import checked_positions
from relcon_dask.interview.trend import Tally
from relcon_dask.page import answer_list, steps
from relcon_dask.page.cards import Cards
from relcon_dask.page.column_order import ColumnOrder
from relcon_dask.page.finishing import Finishing
from relcon_dask.page.legend import legend
from relcon_dask.page.request import Json, OutOfDate, Request
from relcon_dask.page.row_list import RowList
from relcon_dask.page.summary import Summary
from relcon_dask.progress import logger
from relcon_dask.tables.encoding import loose

REQUESTS = (
    *("state", "act", "finish", "segment", "halves", "parents", "map", "legend"),
    *("rows", "cards", "choices", "answers", "columns", "sql"),
)
_KEYS = "123456789"
_FOUND = 50  # columns that a search shows
_KEPT = 8  # summaries, for the steps of dialogs that were opened on them


class Presenter:
    """Each of `REQUESTS` is answered by the method of its name."""

    def __init__(self, interview: Interview, cards: Cards) -> None:
        self._interview, self._sitting = interview, sitting_of(interview)
        self.deck, self.finishing = cards, Finishing(interview)
        self._lock, self._refitting = threading.RLock(), threading.Lock()
        self._summaries = deque([Summary(interview.overview(), interview.revision_, 1)], _KEPT)
        self._order = ColumnOrder(cards.cells, self._summary.overview)
        self._list = RowList(cards.cells)
        self._failure: tuple[int, str] | None = None  # the revision that could not be fitted

    def close(self) -> None:
        with self._refitting:  # so that nothing reads the store afterwards
            self.finishing.close()

    def state(self, request: Request) -> Json:
        """The overview is left out if the page has it already."""
        interview, table = self._interview, self.deck.table
        with self._lock:
            question = interview.ask(request.get("kind", str) or None, wait=False)
            summary, failure, (shown, folded) = self._summary, self._failure, self._columns()
            _, taken, standing = self._sitting.now()
            state = {
                "table": {"name": PurePath(table.name).name, "rows": table.n_rows},
                "columns": {"shown": shown, "folded": folded, "prose": self.deck.cells.prose},
                "kinds": interview.kinds,
                "revision": interview.revision_,
                "question": question and self._question(question, shown + folded),
                "tally": Tally.of(taken, standing)._asdict(),
                "marks": list(interview.marked_columns_.items()),
                "displays": list(interview.displayed_columns_.items()),
                "last": self._described(self._sitting.last_own()),
                "updating": summary.revision != interview.revision_,
                "failure": failure[1] if failure and failure[0] == interview.revision_ else None,
                "finishing": self.finishing.state,
            }
        if state["updating"] and not state["failure"] and self._refitting.acquire(blocking=False):
            threading.Thread(target=self._refit, daemon=True).start()
        is_known = request.get("overview", int) == summary.number
        return state if is_known else state | {"overview": summary.json}

    def act(self, request: Request) -> Json:
        """After an undo, the reply says what was `undone`, and has the kind of its question."""
        with self._lock:
            if request.one("revision", int) != self._interview.revision_:
                raise OutOfDate("That step was not taken: another tab has moved on. Look again.")
            more: Json = {}
            if (action := request.one("action", str)) == "tell":
                more = self._tell(request)
            elif action == "undo":
                more = {"undone": self._described(step := self._sitting.last_own())}
                self._interview.undo()
                if step and step.kind in self._interview.kinds:
                    request, more["kind"] = request.replaced(kind=step.kind), step.kind
            else:
                steps.take(self._interview, request, self._seen(request, "seen").overview)
            return self.state(request) | more

    def finish(self, request: Request) -> Json:
        self.finishing.begin()
        return self.state(request)

    def sql(self, request: Request) -> Json:
        dialect, table = (request.get(name, str) or None for name in ("dialect", "table"))
        return {"sql": self.finishing.sql(dialect, table)}

    def segment(self, request: Request) -> Json:
        return self._seen(request).segment(request.one("name", str))

    def halves(self, request: Request) -> Json:
        return {"halves": self._seen(request).halves(request.one("name", str))}

    def parents(self, request: Request) -> Json:
        proposed = self._seen(request).overview.proposed_parents.items()
        return {"parents": [{"parent": parent, "segments": names} for parent, names in proposed]}

    def map(self, request: Request) -> Json:
        return self._summary.map()

    def legend(self, request: Request) -> Json:
        [column] = self.deck.cells.checked([request.one("column", str)])
        return legend(self.deck.cells, self._summary.overview.rows().index.to_numpy(), column)

    def rows(self, request: Request) -> Json:
        shown, folded = self._columns()
        return self._list.listed(self._seen(request).overview, request, shown + folded)

    def cards(self, request: Request) -> Json:
        """With each row's segment and strength, and any name that it has been `given`."""
        rows = checked_positions(request.many("rows", int), self.deck.table).tolist()
        known = set(self.deck.cells.columns)
        columns = [name for name in dict.fromkeys(request.many("columns", str)) if name in known]
        placed, standing = self._summary.overview.locate(rows), self._sitting.now().standing
        named = standing.lines[standing.evidence.names >= 0]
        given = dict(zip(standing.rows[named, 0].tolist(), standing.values[named], strict=True))
        cards = self.deck.of(rows, columns)
        for card, segment, strength in zip(
            cards, placed["segment"], placed["strength"], strict=True
        ):
            card["segment"], card["strength"] = standing.present_name(segment), float(strength)
            card["given"] = given.get(card["row"])
        return {"columns": columns, "rows": cards}

    def choices(self, request: Request) -> Json:
        """Where some rows might go, the likeliest first."""
        overview, standing = self._seen(request).overview, self._sitting.now().standing
        likeliest = list(map(standing.present_name, overview.likeliest(request.many("rows", int))))
        unnamed = overview.segments.index[~overview.segments["named"]]
        names = dict.fromkeys(likeliest + standing.names)
        kept = [name for name in names if name in standing.names or name in unnamed]
        keys = self._keys([name for name in kept if name in standing.names])
        return {"names": [{"name": name, "key": keys.get(name)} for name in kept]}

    def answers(self, request: Request) -> Json:
        overview, standing = self._summary.overview, self._sitting.now().standing
        names = [
            *overview.taxonomy.index,
            *(n for own in overview.overruled["segments"] for n in own),
        ]
        present = {name: standing.present_name(name) for name in names}
        own = {step.name for step in self._sitting.now().steps}
        return answer_list.listed(
            self._interview.answers(), own, overview, present, self.deck, request
        )

    def columns(self, request: Request) -> Json:
        """Those with this text in their names: that very name, and then the most telling."""
        text, cells = loose(request.get("text", str, "")), self.deck.cells
        every = dict.fromkeys(cells.shown + self._summary.overview.columns)
        found = [name for name in every if text in loose(name)]
        found.sort(key=lambda name: loose(name) != text)
        clustered, readable = cells.table.encoding.spans, set(cells.columns)
        lines = [
            {"name": name, "clustered": name in clustered, "readable": name in readable}
            for name in found[:_FOUND]
        ]
        return {"columns": lines, "count": len(found)}

    @property
    def _summary(self) -> Summary:
        return self._summaries[-1]

    def _seen(self, request: Request, field: str = "overview") -> Summary:
        """The one that the request names, or else the last."""
        summaries = list(self._summaries)
        number = request.get(field, int) or summaries[-1].number
        if not summaries[0].number <= number <= summaries[-1].number:
            raise OutOfDate("The segments have changed since this was shown. Look again.")
        return summaries[number - summaries[0].number]

    def _columns(self) -> tuple[list[str], ...]:
        interview = self._interview
        return self._order.parted(interview.displayed_columns_, interview.marked_columns_)

    def _tell(self, request: Request) -> Json:
        """A name that the model finds unlikely comes back as a `query`."""
        question = self._interview.ask(request.one("kind", str), wait=False)
        if question is None or list(question.rows) != request.one("rows", list):
            raise OutOfDate("That answer was not taken: the question has changed.")
        self._interview.tell(question, request.any("reply"))
        step = self._sitting.last_own()
        if step is None or step.reply not in question.unlikely:
            return {}
        told = {"id": self.deck.id_of(question.rows[0]), "rows": question.rows, "said": step.reply}
        return {"query": told | {"guess": question.guess, "answer": answer_keys(step.answers)[0]}}

    def _question(self, question: Question, columns: list[str]) -> Json:
        keys = self._keys(question.names)
        return {
            "kind": question.kind,
            "rows": self.deck.of(question.rows, columns),
            "guess": question.guess,
            "names": [{"name": name, "key": keys.get(name)} for name in question.names],
        }

    def _keys(self, names: Sequence[str]) -> dict[str, str]:
        """While there are keys enough, a name keeps its own. After that the first ones get them."""
        if len(names) > len(_KEYS):
            return dict(zip(names, _KEYS, strict=False))
        places = self._sitting.now().standing.places
        keys = {name: _KEYS[places[name]] for name in names if places.get(name, 9) < len(_KEYS)}
        free = [key for key in _KEYS if key not in keys.values()]
        waiting = sorted(set(names) - set(keys), key=lambda name: places.get(name, 0))
        return keys | dict(zip(waiting, free, strict=False))

    def _described(self, step: Step | None) -> Json | None:
        if step is None:
            return None
        ids = list(map(self.deck.id_of, self._sitting.timeline.rows_of(step)))
        return {"kind": step.kind, "ids": ids, "reply": step.reply}

    def _refit(self) -> None:
        revision = self._summary.revision
        try:
            while revision != self._interview.revision_:
                revision = self._interview.revision_
                overview = self._interview.overview()
                summary = Summary(overview, revision, self._summary.number + 1)
                self._order.follow(overview)
                self._summaries.append(summary)
        except Exception as error:  # the answers are stored, so the analyst may go on or undo
            logger.exception("The refit failed.")
            self._failure = revision, f"The segments could not be updated: {error}"
        finally:
            self._refitting.release()

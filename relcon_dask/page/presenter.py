"""One person's state as JSON, and the replies to the other requests of their page.

A step comes with the revision that the page was showing, and is refused if that person has moved
on. So a request that is sent twice, or from a second tab, can't count twice. Other people's steps
leave the revision as it is.
"""

import threading
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import Step
from relcon_dask.interview.interview import Interview, sitting_of
from relcon_dask.interview.questions import Question
from relcon_dask.interview.review import answer_keys
from relcon_dask.interview.selections import checked_positions
from relcon_dask.interview.trend import Tally
from relcon_dask.page import answer_list, steps, team_list
from relcon_dask.page.board import Board
from relcon_dask.page.finishing import Finishing
from relcon_dask.page.legend import legend
from relcon_dask.page.news import news
from relcon_dask.page.request import Json, OutOfDate, Request
from relcon_dask.page.row_list import RowList
from relcon_dask.page.summary import Summary
from relcon_dask.tables.encoding import loose

REQUESTS = (
    *("state", "act", "finish", "segment", "halves", "parents", "map", "legend"),
    *("rows", "cards", "choices", "answers", "columns", "sql", "team"),
)
_KEYS = "123456789"
_FOUND = 50  # columns that a search shows
_KEPT = 8  # summaries, for the steps of dialogs that were opened on them


class Presenter:
    """Each of `REQUESTS` is answered by the method of its name."""

    def __init__(self, interview: Interview, board: Board) -> None:
        self._interview, self._sitting, self._board = interview, sitting_of(interview), board
        self.deck, self._list = board.deck, RowList(board.deck.cells)
        self._lock = threading.RLock()
        self._shown = {board.summary.number: board.summary}  # the one that was last in use is last
        self._posed: dict[str, tuple[Question, Json]] = {}  # of each kind, with its options

    @property
    def finishing(self) -> Finishing:
        return self._board.finishes.of(self._interview.by)

    def state(self, request: Request) -> Json:
        """The overview is left out if the page has it already."""
        self._board.sync()
        return self._state(request)

    def act(self, request: Request) -> Json:
        """After an undo, the reply says what was `undone`, and has the kind of its question."""
        with self._lock:
            if request.one("revision", int) != self._interview.revision_:
                raise OutOfDate("That step was not taken: another tab has moved on. Look again.")
            more: Json = {}
            if (action := request.one("action", str)) == "tell":
                # Or each answer that an assistant slipped in would have all of them read again.
                with self._sitting.journal.lock:
                    more = self._tell(request)
                    return self._state(request) | more
            if action == "undo":
                more = {"undone": self._described(step := self._sitting.last_own())}
                self._interview.undo()
                if step and step.kind in self._interview.kinds:
                    request, more["kind"] = request.replaced(kind=step.kind), step.kind
            else:
                steps.take(self._interview, request, self._seen(request, "seen").overview)
            return self._state(request) | more

    def finish(self, request: Request) -> Json:
        self._board.finishes.begin(self._interview.by)
        return self._state(request)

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
        segments = overview.segments
        with_rows = map(standing.present_name, segments.index[segments["named"]])
        named = [*standing.peoples_names, *(name for name in with_rows if name in standing.names)]
        unnamed = segments.index[~segments["named"]]
        kept = [n for n in dict.fromkeys(likeliest + named) if n in named or n in unnamed]
        keys = _keys([name for name in kept if name in named], standing)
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

    def team(self, request: Request) -> Json:
        team, standing = self._summary.overview.team, self._sitting.now().standing
        return team_list.listed(team, standing, self.deck, self._columns()[0])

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
        return self._board.summary

    def _state(self, request: Request) -> Json:
        interview, board, table = self._interview, self._board, self.deck.table
        with self._lock:
            question = interview.ask(request.get("kind", str) or None, wait=False)
            with self._sitting.journal.lock:  # one moment, however fast an assistant answers
                written, taken, standing = self._sitting.now()
                journal, last = self._sitting.journal.written, self._sitting.last_own()
            summary, displays = self._summary, interview.displayed_columns_
            shown, folded = board.order.parted(displays, standing.marks)
            self._keep(summary, request.many("held", int) if "held" in request else [])
            since = [step for step in journal if step.name not in board.earlier]
            state = {
                "table": {"name": PurePath(table.name).name, "rows": table.n_rows},
                "columns": {"shown": shown, "folded": folded, "prose": self.deck.cells.prose},
                "by": interview.by,
                "kinds": interview.kinds,
                "revision": interview.revision_,
                "written": written,
                "question": question and self._question(question, shown + folded, standing),
                "tally": Tally.of(taken, standing)._asdict(),
                "marks": list(standing.marks.items()),
                "displays": list(displays.items()),
                "last": self._described(last),
                "news": news(since, standing, interview.by),
                "updating": summary.revisions[interview.by] != interview.revision_,
                "failure": board.failure,
                "finishing": self.finishing.state,
            }
        board.refit_if_due()
        is_known = request.get("overview", int) == summary.number
        return state if is_known else state | {"overview": summary.json}

    def _keep(self, summary: Summary, held: list[int]) -> None:
        """Those that open dialogs hold stay, however many refits the others bring about."""
        shown = self._shown | {summary.number: summary}
        in_use = [number for number in [*held, summary.number] if number in shown]
        numbers = [*(number for number in shown if number not in in_use), *dict.fromkeys(in_use)]
        self._shown = {number: shown[number] for number in numbers[-_KEPT:]}

    def _seen(self, request: Request, field: str = "overview") -> Summary:
        """The one that the request names, or else the last."""
        last = self._summary
        number = request.get(field, int) or last.number
        if (found := last if number == last.number else self._shown.get(number)) is None:
            raise OutOfDate("The segments have changed since this was shown. Look again.")
        return found

    def _columns(self) -> tuple[list[str], ...]:
        interview = self._interview
        return self._board.order.parted(interview.displayed_columns_, interview.marked_columns_)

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

    def _question(self, question: Question, columns: list[str], standing: Standing) -> Json:
        """Its names keep their keys for as long as it is open, whatever a colleague merges."""
        if question.kind not in self._posed or self._posed[question.kind][0] is not question:
            keys = _keys(question.names, standing)
            options = {
                "guess": question.guess,
                "blind": _is_blind(question, standing, self._interview.by),
                "names": [{"name": name, "key": keys.get(name)} for name in question.names],
            }
            self._posed[question.kind] = question, options
        rows = self.deck.of(question.rows, columns)
        return {"kind": question.kind, "rows": rows} | self._posed[question.kind][1]

    def _described(self, step: Step | None) -> Json | None:
        if step is None:
            return None
        ids = list(map(self.deck.id_of, self._sitting.timeline.rows_of(step)))
        return {"kind": step.kind, "ids": ids, "reply": step.reply}


def _keys(names: Sequence[str], standing: Standing) -> dict[str, str]:
    """While there are keys enough, a name keeps its own. After that the first ones get them."""
    if len(names) > len(_KEYS):
        return dict(zip(names, _KEYS, strict=False))
    places = standing.places
    keys = {name: _KEYS[places[name]] for name in names if places.get(name, 9) < len(_KEYS)}
    free = [key for key in _KEYS if key not in keys.values()]
    waiting = sorted((name for name in names if name not in keys), key=lambda n: places.get(n, 0))
    return keys | dict(zip(waiting, free, strict=False))


def _is_blind(question: Question, standing: Standing, by: str | None) -> bool:
    """Whether others have answered about its rows, whose segments would give their reply away."""
    others = standing.lines[standing.answers["by"][standing.lines] != by]
    return question.guess is None and bool(np.isin(question.rows, standing.rows[others]).all())

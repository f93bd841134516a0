"""One person's state as JSON, and the replies to the other requests of their page.

A step comes with the revision that the page was showing, and is refused if that person has moved
on. So a request that is sent twice, or from a second tab, can't count twice. Other people's steps
leave the revision as it is.
"""

import threading
from collections.abc import Sequence
from pathlib import PurePath

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import Step
from relcon_dask.interview.interview import Interview, sitting_of
from relcon_dask.interview.questions import Question
from relcon_dask.interview.review import answer_keys
from relcon_dask.interview.selections import checked_positions
from relcon_dask.interview.trend import AnswerCounts
from relcon_dask.page import answer_list, steps, team_list
from relcon_dask.page.finishing import Finishing
from relcon_dask.page.legend import legend
from relcon_dask.page.news import news
from relcon_dask.page.request import Json, OutOfDate, Request
from relcon_dask.page.row_list import RowList
from relcon_dask.page.shared import SharedState
from relcon_dask.page.snapshot import Snapshot
from relcon_dask.tables.encoding import loose

REQUESTS = (
    *("state", "act", "finish", "segment", "halves", "parents", "map", "legend"),
    *("rows", "cards", "choices", "answers", "columns", "sql", "team"),
)
_KEYS = "123456789"
_FOUND = 50  # columns that a search shows
_KEPT = 8  # snapshots, for the steps of dialogs that were opened on them


class Presenter:
    """Each of `REQUESTS` is answered by the method of its name."""

    def __init__(self, interview: Interview, shared: SharedState) -> None:
        self._interview, self._sitting, self._shared = interview, sitting_of(interview), shared
        self.card_maker, self._list = shared.card_maker, RowList(shared.card_maker.cells)
        self._lock = threading.RLock()
        # The one that was last in use is last.
        self._shown = {shared.snapshot.number: shared.snapshot}
        self._options: dict[str, tuple[Question, Json]] = {}  # for the open question of each kind

    @property
    def finishing(self) -> Finishing:
        return self._shared.finishes.of(self._interview.by)

    def state(self, request: Request) -> Json:
        """The overview is left out if the page has it already."""
        self._shared.sync()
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
                step = self._sitting.last_own()
                more = {"undone": self._described(step)}
                self._interview.undo()
                if step and step.kind in self._interview.kinds:
                    request, more["kind"] = request.replaced(kind=step.kind), step.kind
            else:
                steps.take(self._interview, request, self._seen(request, "seen").overview)
            return self._state(request) | more

    def finish(self, request: Request) -> Json:
        self._shared.finishes.begin(self._interview.by)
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
        return self._snapshot.map()

    def legend(self, request: Request) -> Json:
        [column] = self.card_maker.cells.checked([request.one("column", str)])
        return legend(
            self.card_maker.cells, self._snapshot.overview.rows().index.to_numpy(), column
        )

    def rows(self, request: Request) -> Json:
        shown, folded = self._columns()
        return self._list.listed(self._seen(request).overview, request, shown + folded)

    def cards(self, request: Request) -> Json:
        """With each row's segment and strength, and any name that it has been `given`."""
        rows = checked_positions(request.many("rows", int), self.card_maker.table).tolist()
        known = set(self.card_maker.cells.columns)
        columns = [name for name in dict.fromkeys(request.many("columns", str)) if name in known]
        placed, standing = self._snapshot.overview.locate(rows), self._sitting.now().standing
        named = standing.lines[standing.evidence.names >= 0]
        given = dict(zip(standing.rows[named, 0].tolist(), standing.values[named], strict=True))
        cards = self.card_maker.of(rows, columns)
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
        overview, standing = self._snapshot.overview, self._sitting.now().standing
        names = [
            *overview.taxonomy.index,
            *(n for own in overview.overruled["segments"] for n in own),
        ]
        present = {name: standing.present_name(name) for name in names}
        own = {step.name for step in self._sitting.now().steps}
        return answer_list.listed(
            self._interview.answers(),
            own_steps=own,
            overview=overview,
            present=present,
            cards=self.card_maker,
            request=request,
        )

    def team(self, request: Request) -> Json:
        team, standing = self._snapshot.overview.team, self._sitting.now().standing
        shown, _ = self._columns()
        return team_list.listed(team, standing, self.card_maker, shown)

    def columns(self, request: Request) -> Json:
        """Those with this text in their names: that very name, and then the most telling."""
        text, cells = loose(request.get("text", str, "")), self.card_maker.cells
        every = dict.fromkeys(cells.shown + self._snapshot.overview.columns)
        found = [name for name in every if text in loose(name)]
        found.sort(key=lambda name: loose(name) != text)
        clustered, readable = cells.table.encoding.spans, set(cells.columns)
        lines = [
            {"name": name, "clustered": name in clustered, "readable": name in readable}
            for name in found[:_FOUND]
        ]
        return {"columns": lines, "count": len(found)}

    @property
    def _snapshot(self) -> Snapshot:
        return self._shared.snapshot

    def _state(self, request: Request) -> Json:
        interview, shared, table = self._interview, self._shared, self.card_maker.table
        with self._lock:
            question = interview.ask(request.get("kind", str) or None, wait=False)
            with self._sitting.journal.lock:  # one moment, however fast an assistant answers
                written, taken, standing = self._sitting.now()
                journal, last = self._sitting.journal.written, self._sitting.last_own()
            snapshot, displays = self._snapshot, interview.displayed_columns_
            shown, folded = shared.order.parted(displays, standing.marks)
            self._keep(snapshot, request.many("held", int) if "held" in request else [])
            since = [step for step in journal if step.name not in shared.earlier]
            state = {
                "table": {"name": PurePath(table.name).name, "rows": table.n_rows},
                "columns": {"shown": shown, "folded": folded, "prose": self.card_maker.cells.prose},
                "by": interview.by,
                "kinds": interview.kinds,
                "revision": interview.revision_,
                "written": written,
                "question": question and self._question(question, shown + folded, standing),
                "counts": AnswerCounts.of(taken, standing)._asdict(),
                "marks": list(standing.marks.items()),
                "displays": list(displays.items()),
                "last": self._described(last),
                "news": news(since, standing, interview.by),
                "updating": snapshot.revisions[interview.by] != interview.revision_,
                "failure": shared.failure,
                "finishing": self.finishing.state,
            }
        shared.refit_if_due()
        is_known = request.get("overview", int) == snapshot.number
        return state if is_known else state | {"overview": snapshot.json}

    def _keep(self, snapshot: Snapshot, held: list[int]) -> None:
        """Those that open dialogs hold stay, however many refits the others bring about."""
        shown = self._shown | {snapshot.number: snapshot}
        in_use = [number for number in [*held, snapshot.number] if number in shown]
        numbers = [*(number for number in shown if number not in in_use), *dict.fromkeys(in_use)]
        self._shown = {number: shown[number] for number in numbers[-_KEPT:]}

    def _seen(self, request: Request, field: str = "overview") -> Snapshot:
        """The one that the request names, or else the last."""
        last = self._snapshot
        number = request.get(field, int) or last.number
        found = last if number == last.number else self._shown.get(number)
        if found is None:
            raise OutOfDate("The segments have changed since this was shown. Look again.")
        return found

    def _columns(self) -> tuple[list[str], ...]:
        interview = self._interview
        return self._shared.order.parted(interview.displayed_columns_, interview.marked_columns_)

    def _tell(self, request: Request) -> Json:
        """A name that the model finds unlikely comes back as a `query`."""
        question = self._interview.ask(request.one("kind", str), wait=False)
        if question is None or list(question.rows) != request.one("rows", list):
            raise OutOfDate("That answer was not taken: the question has changed.")
        self._interview.tell(question, request.any("reply"))
        step = self._sitting.last_own()
        if step is None or step.reply not in question.unlikely:
            return {}
        query = {
            "id": self.card_maker.id_of(question.rows[0]),
            "rows": question.rows,
            "reply": step.reply,
            "guess": question.guess,
            "answer": answer_keys(step.answers)[0],
        }
        return {"query": query}

    def _question(self, question: Question, columns: list[str], standing: Standing) -> Json:
        """Its names keep their keys for as long as it is open, whatever a colleague merges."""
        last, options = self._options.get(question.kind, (None, {}))
        if last is not question:
            keys = _keys(question.names, standing)
            options = {
                "guess": question.guess,
                "blind": question.blind,
                "names": [{"name": name, "key": keys.get(name)} for name in question.names],
            }
            self._options[question.kind] = question, options
        rows = self.card_maker.of(question.rows, columns)
        return {"kind": question.kind, "rows": rows} | options

    def _described(self, step: Step | None) -> Json | None:
        if step is None:
            return None
        ids = list(map(self.card_maker.id_of, self._sitting.timeline.rows_of(step)))
        return {"kind": step.kind, "ids": ids, "reply": step.reply}


def _keys(names: Sequence[str], standing: Standing) -> dict[str, str]:
    """While there are keys enough, a name keeps its own. After that the first ones get them."""
    if len(names) > len(_KEYS):
        return dict(zip(names, _KEYS, strict=False))
    places = standing.places
    own = dict(enumerate(_KEYS))
    keys = {name: own[places[name]] for name in names if places.get(name) in own}
    free = [key for key in _KEYS if key not in keys.values()]
    waiting = sorted((name for name in names if name not in keys), key=lambda n: places.get(n, 0))
    return keys | dict(zip(waiting, free, strict=False))

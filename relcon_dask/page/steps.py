"""The steps that the page may take, each by one call of the interview."""

from typing import Any

import pandas as pd

from relcon_dask.answers.listing import pasted
from relcon_dask.errors import InputError
from relcon_dask.interview.interview import Interview, sitting_of, table_of
from relcon_dask.interview.overview import Overview
from relcon_dask.interview.selections import checked_positions
from relcon_dask.page.request import OutOfDate, Request
from relcon_dask.wording import quoted


def take(interview: Interview, request: Request, seen: Overview) -> None:
    """Any but a reply to a question, and an undo. `seen` is the overview that the page showed.

    A name that was picked from a list may have been changed since, unlike one that was `typed`.
    """
    timeline = sitting_of(interview).timeline
    present = timeline.present_name

    def segment() -> str:
        name = request.one("segment", str)
        return name if request.get("typed", bool) else present(name)

    def segments() -> list[str]:
        return list(map(present, request.many("segments", str)))

    def reply() -> Any:
        return segment() if "segment" in request else request.any("reply")

    def rows(field: str) -> pd.DataFrame:
        given = request.many(field, int) if field in request else []
        return pd.DataFrame(
            index=pd.Index(checked_positions(given, table_of(interview)), name="row")
        )

    match request.one("action", str):
        case "rename":
            interview.rename(segment(), request.one("name", str), seen=seen)
        case "accept":
            name, text = request.one("name", str), request.one("text", str)
            interview.rename(segment(), name, description=text, seen=seen)
        case "merge":
            if len(set(segments())) == 1 and len(set(request.many("segments", str))) > 1:
                raise OutOfDate(f"Those have just been merged, as {quoted(segments()[0])}.")
            interview.merge(segments(), request.one("name", str), seen=seen)
        case "split":
            interview.split(segment(), request.many("names", str), seen=seen)
        case "group":
            interview.group(segments(), request.one("parent", str), seen=seen)
        case "list":
            interview.list_segments(pasted(request.one("text", str)), add=True)
        case "describe":
            interview.describe(segment(), request.one("text", str))
        case "move":
            interview.move(rows("rows"), segment(), rejected=rows("rejected"), seen=seen)
        case "correct":
            interview.correct(request.one("answer", str), reply())
        case "settle":
            interview.settle(request.many("rows", int), reply())
        case "dismiss":
            by, answers = request.one("assistant", str), timeline.latest().standing.answers
            if by not in answers.authors[answers.model_labelled]:
                raise InputError(f"No assistant is called {quoted(by)}.")
            interview.withdraw(by=by)
        case "withdraw" if "step" in request:
            answers = interview.answers()
            interview.withdraw(answers.index[answers["step"] == request.one("step", str)])
        case "withdraw":
            interview.withdraw(request.one("answer", str))
        case "mark":
            interview.mark_column(request.one("column", str), request.get("mark", str))
        case "display":
            interview.display_column(request.one("column", str), request.get("display", str))
        case action:
            raise InputError(f"There is no such step as {quoted(action)}.")

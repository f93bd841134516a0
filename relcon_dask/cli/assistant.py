"""The flags of `relcon ask` that bring in an assistant. No store, file or variable can."""

import argparse
import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from relcon_dask.errors import InputError
from relcon_dask.wording import count, listed, quoted

if TYPE_CHECKING:
    from relcon_dask.assistant import ChatAssistant
    from relcon_dask.interview.interview import Interview


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "an assistant", "Its key, if it needs one, is in the variable RELCON_ASSISTANT_KEY."
    )
    group.add_argument(
        "--assistant",
        metavar="URL",
        help="send rows to this OpenAI-compatible server, whose language model then answers too",
    )
    group.add_argument(
        "--assistant-model", metavar="NAME", help="the model, as that server knows it"
    )
    group.add_argument(
        "--goal", metavar="SENTENCE", help="what the segments are for, which the model is told"
    )
    group.add_argument(
        "--budget",
        type=int,
        metavar="N",
        help="the most questions for that model in this store, with those of earlier commands",
    )
    group.add_argument(
        "--assistant-column",
        action="append",
        metavar="COLUMN",
        help="send only this column (may be repeated); by default up to 40 clustered ones",
    )


def flagged(arguments: argparse.Namespace, people: Sequence[str]) -> "ChatAssistant | None":
    """The assistant that the flags ask for, if any. This sends nothing."""
    needed = {
        "--assistant-model": arguments.assistant_model,
        "--goal": arguments.goal,
        "--budget": arguments.budget,
    }
    if arguments.assistant is None:
        flags = needed | {"--assistant-column": arguments.assistant_column}
        if given := [flag for flag, value in flags.items() if value is not None]:
            raise InputError(f"{given[0]} is for an assistant, and needs --assistant URL.")
        return None
    if lacking := [flag for flag, value in needed.items() if value is None]:
        raise InputError(f"--assistant also needs {' and '.join(lacking)}.")
    if arguments.budget < 1:
        raise InputError(f"--budget must be 1 question or more, not {arguments.budget}.")

    from relcon_dask.assistant import ChatAssistant

    assistant = ChatAssistant(arguments.assistant, arguments.assistant_model, arguments.goal)
    if assistant.model in people:
        raise InputError(f"--by can't be {quoted(assistant.model)}, which is the assistant's name.")
    return assistant


def at_work(
    assistant: "ChatAssistant | None", interview: "Interview", arguments: argparse.Namespace
) -> contextlib.AbstractContextManager[None]:
    """Its columns are checked now. It says what it will send, and starts, when this is entered."""
    if assistant is None:
        return contextlib.nullcontext()

    from relcon_dask.assistant.background import Background

    work = Background(interview, assistant, arguments.budget, arguments.assistant_column, _say)

    @contextlib.contextmanager
    def announced() -> Iterator[None]:
        _say("The assistant takes part only in a command that has its flags.")
        if work.n_left:
            _say(
                f"Up to {count(work.n_left, 'question')} will go to {quoted(assistant.model)} at"
                f" {assistant.host}, with your goal, the segments' names and descriptions, and"
                f" rows with these columns: {listed(work.columns, len(work.columns))}."
            )
        with work:
            yield

    return announced()


def _say(text: str) -> None:
    print(text, flush=True)

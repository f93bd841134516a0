"""The names of those who answer. A person is one person, in whatever case their name is typed."""

from collections.abc import Iterable
from typing import Any

from relcon_dask.answers import Answers, Standing
from relcon_dask.errors import InputError
from relcon_dask.wording import quoted


def checked_author(by: Any) -> str | None:
    if by is None:
        return None
    if not isinstance(by, str) or not by.strip():
        raise InputError(f"by must be the name of whoever answers, not {by!r}.")
    return by.strip()


def checked_people(people: Any) -> list[str]:
    """From one name, several or None."""
    if people is None:
        return []
    if not isinstance(people, Iterable):
        raise InputError(f"people must be a list of names, not {people!r}.")
    names: dict[str, str] = {}
    for given in [people] if isinstance(people, str) else people:
        if not isinstance(given, str) or not given.strip():
            raise InputError(f"Each of the people must have a name, not {given!r}.")
        name = given.strip()
        if name.casefold() in names:
            raise InputError(
                f"The people include {quoted(name)} twice. Give each a name of their own."
            )
        names[name.casefold()] = name
    return list(names.values())


def people_in(answers: Answers) -> list[str]:
    return answers.only(~answers.model_labelled).distinct("by")


def assistants_in(answers: Answers) -> list[str]:
    return answers.only(answers.model_labelled).distinct("by")


def spelled_as(by: str | None, known: list[str]) -> str | None:
    """That very name if it is known, or else the first known one that differs only in case."""
    if by is None or by in known:
        return by
    return next((name for name in known if name.casefold() == by.casefold()), by)


def refuse_namesake(standing: Standing, by: str | None, is_assistant: bool) -> None:
    others = people_in(standing.answers) if is_assistant else assistants_in(standing.answers)
    if spelled_as(by, others) in others:
        whose = "a person's" if is_assistant else "an assistant's"
        raise InputError(f"{quoted(by)} is {whose} name in this interview. Choose another.")

"""Open a page on which you answer questions and see the segments form.

With only --store, it takes up where you left off.
"""

import argparse
import os
import shlex
import sys
import time
import webbrowser
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from relcon_dask.cli import assistant, options
from relcon_dask.errors import InputError

if TYPE_CHECKING:
    from relcon_dask.cli.job import Job

_GROUP = "page"  # of the store, which keeps how the page was last asked for
_KEPT = "show", "pictures", "pictures_folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [DATA | JOB.toml] --store PATH [options]"
    parser.add_argument("data", nargs="?", metavar="DATA", help=options.DATA.help)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    options.add_options(parser, "where answers are kept", [options.STORE, options.PREVIOUS])
    options.add_options(parser, "answers", [options.SEGMENTS])
    page = parser.add_argument_group("the page")
    page.add_argument(
        "--by",
        action="append",
        metavar="NAME",
        help="who answers; repeat it to give each person a link of their own",
    )
    page.add_argument(
        "--show",
        action="append",
        metavar="COLUMN",
        help="show this column first, even if it isn't clustered (may be repeated)",
    )
    page.add_argument("--pictures", metavar="COLUMN", help="the column that names image files")
    page.add_argument("--pictures-folder", metavar="PATH", help="the folder that holds them")
    add_serving_arguments(page)
    assistant.add_arguments(parser)
    options.add_options(parser, "the method (the defaults suit most tables)", options.METHOD)
    options.add_options(parser, "reading the table", [*options.COLUMNS, *options.FILE_FORMAT])
    options.add_cluster(parser)


def add_serving_arguments(parser: Any) -> None:
    parser.add_argument(
        "--port", type=int, default=0, help="the page's port on 127.0.0.1; by default a free one"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the link")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_apart
    from relcon_dask.cli.working import working_on
    from relcon_dask.interview.authors import checked_people
    from relcon_dask.locations import without_secrets
    from relcon_dask.page.pictures import checked_folder
    from relcon_dask.store import Store
    from relcon_dask.tables.encoding import loose
    from relcon_dask.tables.options import find_shown

    people = checked_people(arguments.by)
    chat = assistant.flagged(arguments, people)
    job, page_options = _job(arguments)
    store, previous = job.values["store"], job.values.get("previous")
    check_apart([store], job.inputs)
    job.check_inputs()
    if page_options.get("pictures"):
        page_options["pictures_folder"] = str(checked_folder(page_options.get("pictures_folder")))
    with working_on(job.cluster, arguments.quiet):
        model, table = job.opened()
        if arguments.show is None and "show" in page_options:
            # As last time, if the table still has them.
            known = set(map(loose, table.encoding.shown_columns))
            page_options["show"] = [name for name in page_options["show"] if loose(name) in known]
        wanted = [*page_options.get("show", []), *filter(None, [page_options.get("pictures")])]
        find_shown(wanted, table.encoding, table.name)
        if arguments.assistant_column:
            find_shown(arguments.assistant_column, table.encoding, table.name)
        segments = job.values.get("segments")
        first = people[0] if people else None
        interview = model.interview(table, previous=previous, by=first, segments=segments)
        assistance = assistant.at_work(chat, interview, arguments)
        with interview.page(**page_options, people=people, port=arguments.port) as page:
            Store.open(store).backend.set_attributes(_GROUP, page_options)
            again = f"relcon ask --store {shlex.quote(without_secrets(str(store)))}"
            again += "".join(f" {_flag('--by', name)}" for name in people)
            if len(people) > 1:
                for name in people:
                    print(f"For {name}: {page.urls[name]}")
            else:
                print(f"Open {page.url}")
            print("Each answer is kept at once. Stop with Ctrl-C.")
            print(f"To go on later: {again}", flush=True)
            if not arguments.no_browser and _has_screen():
                webbrowser.open(page.url)
            with assistance:
                while page.is_open:
                    time.sleep(0.2)


def _flag(flag: str, value: str) -> str:
    """As it is typed. After a space, a value that starts with a dash would be taken for a flag."""
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def _job(arguments: argparse.Namespace) -> tuple["Job", dict[str, Any]]:
    """What the flags leave open is as the store last had it. The second is for `Interview.page`."""
    from relcon_dask.cli.job import Job
    from relcon_dask.cli.last_table import last_table
    from relcon_dask.store import Store

    flags = vars(arguments)
    if flags["data"] is None:
        if flags["store"] is None:
            raise InputError("Give DATA and --store PATH to begin, or just --store to go on.")
        flags = flags | {"data": last_table(flags["store"])}
    job = Job.from_arguments(argparse.Namespace(**flags))
    if "store" not in job.values:
        raise InputError("Give --store PATH, so that your answers are kept.")
    if options.picked(job.values, options.ANSWERS):
        raise InputError(
            f"{job.file} names files of answers. `relcon run` it, and then `relcon ask --store"
            f" {job.values['store']}` goes on from those."
        )
    page_options = {name: flags[name] for name in _KEPT if flags[name] is not None}
    if Store.check_place(job.values["store"]):
        store = Store.open(job.values["store"])
        stored = (store.run_record() or {}).get("parameters", {})
        job = replace(job, stored=options.picked(stored, options.PARAMETERS))
        page_options = (store.backend.attributes(_GROUP) or {}) | page_options
    return job, page_options


def _has_screen() -> bool:
    """With none, `webbrowser` might start a text browser in this terminal."""
    names = "BROWSER", "DISPLAY", "WAYLAND_DISPLAY"
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))

"""Pick the subcommand, and turn errors and signals into messages and exit codes."""

import argparse
import atexit
import gc
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from relcon_dask._version import __version__
from relcon_dask.cli.signals import Stopped, stoppable
from relcon_dask.cli.startup import loading
from relcon_dask.errors import RelConError

COMMANDS = [
    "ask",
    "demo",
    "run",
    "plan",
    "submit",
    "status",
    "verify",
    "prune",
    "cut",
    "suggest",
    "tell",
    "audit",
    "predict",
    "report",
    "export",
]


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 when done, 1 on an error, 2 on bad usage, and 128 + N when signal N stops it."""
    atexit.register(gc.freeze)  # the last collection would take half a second, to no purpose
    try:
        with stoppable():
            arguments = _parse(argv)
            if getattr(arguments, "workers", None) and arguments.command != "plan":
                with loading():
                    from relcon_dask.runtime import local

                local.start_fork_server()  # before this process's own imports, which take as long
            return arguments.execute(arguments) or 0
    except RelConError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("This process ran out of memory. `relcon plan` shows what the job needs.")
    except BrokenPipeError:  # as in `relcon status STORE | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Stopped as stopped:
        print(
            f"relcon: {stopped}. With a store, the same command resumes.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(128 + stopped.signal)  # a normal exit would wait for the tasks under way


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """It repeats what was typed, in which a URL may hold a password."""
        super().error(re.sub(r"(?<=://)(.*[@=])?\S*", "...", message, flags=re.DOTALL))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="relcon",
        description="Sort rows into segments, steered by your answers. Try: relcon demo",
    )
    parser.add_argument("--version", action="version", version=f"relcon-dask {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__package__}.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(
            name, help=about.partition("\n")[0], description=about, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(execute=module.execute, command=name)
    return parser


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    arguments, extra = parser.parse_known_args(argv)
    if extra:
        hint = ""
        if not any(word.startswith("-") for word in extra):
            hint = ". For several values, repeat the flag, as in --triplets A --triplets B"
        # A space in a password splits its URL, and the rest then ends in @host.
        words = re.sub(r".*@\S*", "...", " ".join(extra), flags=re.DOTALL)
        parser.error(f"unrecognized arguments: {words}{hint}")
    return arguments


def _fail(message: str) -> int:
    print(f"relcon: error: {message}", file=sys.stderr)
    return 1

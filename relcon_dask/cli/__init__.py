"""The `relcon` command. It only parses and prints.

A subcommand is a module with a docstring, `add_arguments(parser)` and `execute(arguments)`, named
in `app.COMMANDS`. It imports the rest of the package inside `execute`, so that `--help` is quick.
"""

from relcon_dask.cli.app import main

__all__ = ["main"]

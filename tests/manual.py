"""The manual's pages, and the code on them.

A block that is marked `py`, and not `python`, is a fragment or needs a server, so no test runs it.
"""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def fenced(page):
    """Each block of code, after its language."""
    return re.findall(r"```(\w+)\n(.*?)```", text_of(page), re.DOTALL)


def blocks(page, language):
    return [code for found, code in fenced(page) if found == language]


def commands(script):
    """The words of each command in a block of shell."""
    return [shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines()]

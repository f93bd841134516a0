"""What MkDocs needs to build the manual: the pages outside docs/, and the command's help."""

import contextlib
import io
import os
from pathlib import Path
from typing import Any
from unittest import mock

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from relcon_dask.cli.app import COMMANDS, build_parser

ROOT = Path(__file__).parents[1]
OUTSIDE = "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "deploy/README.md", "storage/README.md"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Give the site the repository's layout, so that one relative link works in both."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    inside = [f"docs/{file.src_uri}" for file in files if file.src_dir == config.docs_dir]
    place = str(ROOT), config.site_dir, config.use_directory_urls
    return Files([*theme, *(File(path, *place) for path in [*OUTSIDE, *inside])])


def on_page_markdown(markdown: str, **_: Any) -> str:
    before, marker, after = markdown.partition("<!-- commands -->")
    return before + "\n".join(map(_section, COMMANDS)) + after if marker else markdown


def _section(command: str) -> str:
    with (
        mock.patch.dict(os.environ, COLUMNS="78"),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.suppress(SystemExit),
    ):
        build_parser().parse_args([command, "--help"])
    return f"## relcon {command}\n\n```text\n{printed.getvalue()}```\n"

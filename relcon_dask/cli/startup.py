"""A quicker start for the commands that import much."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """What is made within stays for good, so the garbage collector is spared looking at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

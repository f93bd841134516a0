"""Before any work: has each worker this release, and can it reach the store and the input?"""

import contextlib
import pkgutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from relcon_dask._version import __version__
from relcon_dask.errors import DamageError, InputError, RelConError, ResourceError, StoreError
from relcon_dask.locations import Location
from relcon_dask.runtime import Workers
from relcon_dask.store import cache
from relcon_dask.store.backends import Folder, TemporaryFolder

# The standard library looks this up, so that it works where this package's functions would not.
_VERSION = "relcon_dask._version:__version__"


@contextlib.contextmanager
def checked(cluster: Workers, folder: Folder, claim: str, inputs: Sequence[str]) -> Iterator[None]:
    """Only the driver's own store holds its `claim`; another folder of the same name does not."""
    check = partial(_check_workers, cluster, folder, partial(_can_work, folder, claim, inputs))
    _check_scheduler(cluster)
    cluster.free_memory_with(cache.shrink)
    cluster.check_with(check)
    try:
        yield
    except (DamageError, InputError, ImportError, AttributeError):
        check()  # a worker that joined in the middle of a step may be the real cause
        raise


def check_readers(cluster: Workers, folder: Folder) -> None:
    _check_scheduler(cluster)
    cluster.free_memory_with(cache.shrink)
    cluster.check_with(partial(_check_workers, cluster, folder, partial(_can_see, folder, "")))


def _check_scheduler(cluster: Workers) -> None:
    """The scheduler unpickles the task graph, so it needs the package too."""
    try:
        found = cluster.client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
    except ImportError as error:
        found = error
    _check_version("The scheduler", found)


def _check_workers(cluster: Workers, folder: Folder, probe: Callable[[], None]) -> None:
    for worker, found in cluster.everywhere(pkgutil.resolve_name, _VERSION).items():
        _check_version(f"The worker {worker}", found)
    for worker, fault in cluster.everywhere(probe).items():
        if isinstance(fault, StoreError) and isinstance(folder, TemporaryFolder):
            raise ResourceError(
                f"The worker {worker} cannot use this machine's temporary folder {folder.url}."
                " Pass store= (or --store) a path or URL that every worker can reach."
            )
        if fault is not None:
            cause = fault if isinstance(fault, RelConError) else type(fault).__name__
            raise ResourceError(
                f"On the worker {worker}: {cause}\nEvery worker needs the store and the input at"
                " the same path (a shared file system) or URL (with credentials of its own)."
            )


def _check_version(who: str, found: object) -> None:
    if found != __version__:
        has = f"has relcon-dask {found}" if isinstance(found, str) else "cannot import relcon-dask"
        raise ResourceError(
            f"{who} {has}, and this process has {__version__}. Install the same release everywhere."
        )


def _can_see(folder: Folder, group: str) -> None:
    if folder.attributes(group) is None:
        raise StoreError(f"The store {folder.url} is not there.")


def _can_work(folder: Folder, claim: str, inputs: Sequence[str]) -> None:
    _can_see(folder, claim)
    trial = f"{claim}/{uuid.uuid4().hex}"
    folder.set_attributes(trial, {})
    folder.remove(trial)
    for location in map(Location.of, inputs):
        with location.explained():
            files, path = location.resolve()
            files.info(path)

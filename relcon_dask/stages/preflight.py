"""Before any work: can each worker reach the store and the input?"""

import contextlib
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from relcon_dask.errors import DamageError, InputError, RelConError, ResourceError, StoreError
from relcon_dask.locations import Location
from relcon_dask.runtime.workers import SAME_PLACES, Workers
from relcon_dask.store import cache
from relcon_dask.store.backends import Folder, TemporaryFolder


@contextlib.contextmanager
def checked(cluster: Workers, folder: Folder, claim: str, inputs: Sequence[str]) -> Iterator[None]:
    """Only the driver's own store holds its `claim`; another folder of the same name does not."""
    check = partial(_check_workers, cluster, folder, partial(_can_work, folder, claim, inputs))
    cluster.free_memory_with(cache.shrink)
    cluster.check_with(check)
    try:
        yield
    except (DamageError, InputError, ImportError, AttributeError):
        # A worker that joined in the middle of a step may be the real cause.
        cluster.check_releases()
        check()
        raise


def check_readers(cluster: Workers, folder: Folder) -> None:
    cluster.free_memory_with(cache.shrink)
    cluster.check_with(partial(_check_workers, cluster, folder, partial(_can_see, folder, "")))


def _check_workers(cluster: Workers, folder: Folder, probe: Callable[[], None]) -> None:
    for worker, fault in cluster.everywhere(probe).items():
        if isinstance(fault, StoreError) and isinstance(folder, TemporaryFolder):
            raise ResourceError(
                f"The worker {worker} cannot use this machine's temporary folder {folder.url}."
                " Pass store= (or --store) a path or URL that every worker can reach."
            )
        if fault is not None:
            cause = fault if isinstance(fault, RelConError) else type(fault).__name__
            raise ResourceError(f"On the worker {worker}: {cause}\n{SAME_PLACES}")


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

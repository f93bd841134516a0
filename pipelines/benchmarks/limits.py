"""How near the costliest loops come to what one core of this machine can do."""

import timeit
from collections.abc import Callable

import distributed
import numpy as np
from threadpoolctl import threadpool_limits

from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.spectrum import add_tile_product

POINTS, COLUMNS, NEIGHBORS = 20_000, 32, 24
TILES, SIDE = 56, 1000


def seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The best of several calls. The first may compile."""
    return min(timeit.repeat(call, number=1, repeat=repeats))


def main() -> None:
    rng = np.random.default_rng(0)
    square = rng.random((2000, 2000), np.float32)
    points = rng.standard_normal((POINTS, COLUMNS), np.float32)
    tiles, x, y = rng.random((TILES, SIDE, SIDE)), rng.random(2 * SIDE), np.zeros(2 * SIDE)
    with threadpool_limits(1):
        blas = len(square) ** 3 / seconds(lambda: square @ square)
        search = POINTS**2 * COLUMNS / seconds(lambda: exact_neighbors(points, NEIGHBORS))
        read = tiles.nbytes / seconds(lambda: tiles.reshape(-1, SIDE) @ x[:SIDE])
        product = tiles.nbytes / seconds(
            lambda: [add_tile_product(tile, x, y, 0, SIDE) for tile in tiles]
        )
    print(f"neighbour search {search / 1e9:5.1f} G terms/s; BLAS in float32 {blas / 1e9:5.1f}")
    print(f"kernel product   {product / 1e9:5.1f} GB/s;      BLAS from memory {read / 1e9:5.1f}")

    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        trips = timeit.repeat(lambda: client.submit(int, pure=False).result(), number=1, repeat=50)
    print(f"an empty Dask task {1000 * np.median(trips):.0f} ms, there and back")


if __name__ == "__main__":
    main()

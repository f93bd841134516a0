"""Imported by the process that local workers fork from, so that it does once what each would."""

import gc

import distributed  # noqa: F401
import numpy as np
import scipy.optimize  # noqa: F401

import relcon_dask.pipeline  # noqa: F401
from relcon_dask.numerics.rows import row_hashes

row_hashes(np.zeros((1, 1)))  # Numba takes half a second to set up for its first kernel
gc.freeze()  # or each worker's collector would walk these objects, and so copy their pages

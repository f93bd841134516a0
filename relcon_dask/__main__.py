"""`python -m relcon_dask` is the `relcon` command."""

import sys

from relcon_dask.cli import main

if __name__ == "__main__":
    sys.exit(main())

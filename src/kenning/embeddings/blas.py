"""Keep NumPy's linear algebra to one thread."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Have NumPy, if it is imported in the block, start no threads: they spin on every core.

    The variables don't stay, for commands that kenning runs would inherit them. A program that
    uses kenning as a library keeps NumPy as it would have it.
    """
    is_ours = "numpy" not in sys.modules and "kenning.memory" not in sys.modules
    unset = [name for name in _BLAS_THREADS if is_ours and name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)

"""`ez.prange`, as the interpreter sees it."""

from typing import SupportsIndex


def prange(*bounds: SupportsIndex) -> range:
    """A `range` whose iterations may run on several threads, once the loop is compiled.

    No iteration may use what another changes, except that `+=` and `*=` on an outer variable are reductions.
    """
    return range(*bounds)

"""What a Jacobian is where an argument or a result is complex. The interpreter runs this too."""

from typing import Any

import numpy as np


def complex_block(by_parts: Any, of_complex: Any, by_complex: Any) -> Any:
    """`by_parts[p, q]` is the real Jacobian of the result's part p by the argument's part q.

    Each row of a real result is a gradient. If both are complex, one matrix can stand for the four only where
    the function is holomorphic: it is then the ordinary derivative.
    """
    if not of_complex:
        return by_parts[0, 0] + 1j * by_parts[0, 1]
    along_real = by_parts[0, 0] + 1j * by_parts[1, 0]
    if by_complex:
        gap = np.abs(by_parts[0, 0] - by_parts[1, 1]) + np.abs(by_parts[0, 1] + by_parts[1, 0])
        largest = np.max(np.abs(by_parts), initial=0, where=np.isfinite(by_parts))
        if np.any(gap > largest * np.finfo(by_parts.dtype).eps ** 0.7):
            raise ValueError(
                "this function of complex numbers is not holomorphic, so no complex matrix is its derivative;"
                " use ez.jvp, ez.vjp or ez.hvp, or pass the real and imaginary parts as floats"
            )
    return along_real

"""Runs small C, C++ and IR programs for the tests."""

import numpy as np

import enzbench as ez

MARKERS = (
    "const out dup dupnoneed width dupv dupnoneedv interleave primal_return const_return active_return "
    "dup_return noret allocated tape nofree not_overwritten byref runtime_activity strong_zero scalar "
    "vector buffer"
)
# On one line, so that a test's own lines keep simple numbers.
PRELUDE = (
    "#include <math.h>\n#include <stdlib.h>\n"
    f"int {', '.join(f'enzyme_{name}' for name in MARKERS.split())}; "
    "typedef struct { double a, b; } Two; typedef struct { double a, b, c; } Three; "
    "typedef struct { double a, b, c, d; } Four;"
)


def outputs(source, count, lang="c", **options):
    """What the function `run(double *out)` of `source` leaves in `out`."""
    out = np.zeros(count)
    ez.compile(source, lang=lang, **options).run(out)
    return out


def differences(f, x, *rest):
    """The gradient by central differences, extrapolated once."""

    def slope(h):
        return np.array([(f(x + h * e, *rest) - f(x - h * e, *rest)) / (2 * h) for e in np.eye(len(x))])

    return (4 * slope(1e-4) - slope(2e-4)) / 3

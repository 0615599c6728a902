"""The built-in functions and NumPy, as compiled code knows them.

Nearly all of it is written in the Python subset itself, on top of a few primitives, and is compiled
into its caller. So the engine differentiates `np.linalg.solve` as it does any other loop.
"""

from enzbench.frontends.python.library import (
    assembling,
    builtin,
    creation,
    linear_algebra,
    manipulation,
    mathematics,
    numbers,
    primitives,
    printing,
    products,
    python,
    reductions,
    sorting,
    special,
    transforms,
    ufuncs,
)

__all__ = [
    "assembling",
    "builtin",
    "creation",
    "linear_algebra",
    "manipulation",
    "mathematics",
    "numbers",
    "primitives",
    "printing",
    "products",
    "python",
    "reductions",
    "sorting",
    "special",
    "transforms",
    "ufuncs",
]

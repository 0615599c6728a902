"""The built-in functions and NumPy, as compiled code knows them.

Nearly all of it is written in the Python subset itself, on top of a few primitives, and is compiled
into its caller. So the engine differentiates `np.cumsum` as it does any other loop. Products and solves
end in the routines of `ir/routines.py`, which have rules of their own.
"""

from enzbench.frontends.python.library import (
    assembling,
    builtin,
    complex_arrays,
    complex_functions,
    contractions,
    creation,
    decompositions,
    dictionaries,
    fourier,
    instances,
    linear_algebra,
    manipulation,
    mathematics,
    numbers,
    primitives,
    printing,
    products,
    python,
    reductions,
    scipy_linalg,
    sorting,
    special,
    summaries,
    transforms,
    ufuncs,
)

__all__ = [
    "assembling",
    "builtin",
    "complex_arrays",
    "complex_functions",
    "contractions",
    "creation",
    "decompositions",
    "dictionaries",
    "fourier",
    "instances",
    "linear_algebra",
    "manipulation",
    "mathematics",
    "numbers",
    "primitives",
    "printing",
    "products",
    "python",
    "reductions",
    "scipy_linalg",
    "sorting",
    "special",
    "summaries",
    "transforms",
    "ufuncs",
]

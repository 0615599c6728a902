"""Python and NumPy to LLVM IR."""

from enzbench.frontends.python import library as library
from enzbench.frontends.python.calls.protocol import Described, Transformed, transform
from enzbench.frontends.python.custom import forward_rule, inactive, partials, reverse_rule, stop_gradient
from enzbench.frontends.python.definition import PythonDefinition, definition_of
from enzbench.frontends.python.interpreted import external
from enzbench.frontends.python.prange import prange
from enzbench.frontends.python.types.shapes import shape_of

__all__ = [
    "Described",
    "PythonDefinition",
    "Transformed",
    "definition_of",
    "external",
    "forward_rule",
    "inactive",
    "partials",
    "prange",
    "reverse_rule",
    "shape_of",
    "stop_gradient",
    "transform",
]

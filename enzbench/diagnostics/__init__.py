"""Source spans, and errors that quote them."""

from enzbench.diagnostics.errors import (
    CompileError,
    EnzymeError,
    EnzymeWarning,
    NativeFault,
    NoDerivativeError,
    SignatureError,
    describe,
)
from enzbench.diagnostics.source import Source, Span

__all__ = [
    "CompileError",
    "EnzymeError",
    "EnzymeWarning",
    "NativeFault",
    "NoDerivativeError",
    "SignatureError",
    "Source",
    "Span",
    "describe",
]

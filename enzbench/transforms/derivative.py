"""What differentiation returns, and how to call it.

Entry functions take and return scalars only. With width W, "a shadow" below is W values in a row:
W floats, or W pointers to separate memory shaped like the primal's. Every pointer parameter that is
not CONSTANT is followed by its shadow. `values` are the primal's results, if they are wanted.

    forward   fwddiffef(parameters; an ACTIVE float is followed by its shadow too)
                  -> values, then the shadow of each ACTIVE result
    reverse   diffef(parameters, then a seed for each ACTIVE float result)
                  -> values, then the adjoint of each ACTIVE float parameter
    split     augmented_f(parameters) -> a tape pointer, values, then the shadow of each ACTIVE pointer result
              diffef(parameters, seeds, the tape) -> adjoints. It may run many times on one tape.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.analysis.activity import Activity
from enzbench.analysis.request import Request
from enzbench.diagnostics import Span
from enzbench.ir.core import Module
from enzbench.plan.tape import TapePlan


@dataclass(frozen=True)
class Decision:
    """Something that an optimisation did, and why it was allowed to."""

    by: str  # The pass.
    span: Span | None
    reason: str
    applied: bool = True  # If not, an option stood in its way.


@dataclass(frozen=True)
class Interface:
    """What a caller must know of a derivative."""

    request: Request
    written: frozenset[int]  # Pointer parameters whose primal memory may be written.
    unused_shadows: frozenset[int]  # Pointer parameters whose shadows are never touched: pass anything.
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Derivative(Interface):
    primal: Module  # Exactly what was analysed: `activity`, `plans` and `Origin.primal` refer to it.
    module: Module  # The input's functions and the generated ones.
    entry: str  # fwddiffef or diffef.
    augmented: str | None  # In split mode.
    activity: Activity
    plans: Mapping[str, TapePlan]  # By primal function; none in forward mode.
    decisions: tuple[Decision, ...] = ()

    @property
    def interface(self) -> Interface:
        """Without the IR."""
        return Interface(self.request, self.written, self.unused_shadows, self.warnings)

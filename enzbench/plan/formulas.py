"""Trip counts and tape sizes in the user's own names."""

from collections.abc import Sequence

from enzbench.analysis.indices import Polynomial, polynomial
from enzbench.analysis.naming import is_named_in_ir, name_of, variable_name
from enzbench.analysis.nesting import Nesting
from enzbench.ir.builder import number_in
from enzbench.ir.core import Op, Value
from enzbench.rules.table import rule_name

_DEPTH = 4
_SIGNS = {"add": "+", "sub": "-", "mul": "·"}


def formula(value: Value, depth: int = _DEPTH) -> str:
    return show(polynomial(value), depth)


def show(sum_of_products: Polynomial, depth: int = _DEPTH) -> str:
    return sum_of_products.show(lambda unknown: _atom(unknown, depth) or f"‹{name_of(unknown)}›")


def _atom(value: Value, depth: int) -> str:
    """Empty if the source has no words for it."""
    op = value.op
    own = variable_name(value) or value.name * is_named_in_ir(value)
    if value.variable or op is None or depth == 0 or op.regions:
        return own
    name, operands = rule_name(op), [formula(operand, depth - 1) for operand in op.operands]
    last = number_in(op.operands[-1]) if op.operands else None
    if name in {"zext", "trunc", "freeze", "fptosi"} or (name in {"smax", "umax"} and last in {0, 1}):
        return _factor(operands[0])
    if name in {"smax", "umax", "smin", "umin"}:
        return f"{name[1:]}({', '.join(operands)})"
    if name in {"udiv", "sdiv"}:
        return f"⌊{_factor(operands[0])}/{_factor(operands[1])}⌋"
    if name in {"lshr", "ashr"} and last is not None:
        return f"⌊{_factor(operands[0])}/{1 << int(last)}⌋"
    if name in _SIGNS:
        return f"({operands[0]} {_SIGNS[name]} {operands[1]})"
    return own


def _factor(text: str) -> str:
    depth = 0
    for character in text:
        depth += (character in "(⌊") - (character in ")⌋")
        if character == " " and depth == 0:
            return f"({text})"
    return text


def count_of(loop: Op) -> str:
    """A formula in the user's variables if there is one, or else the loop's line or its array expression."""
    if loop.code == "for" and "‹" not in (count := formula(loop.operands[0])):
        return count
    return f"trips({loop.origin.span.subject})" if loop.origin.span else "trips"


def total(loops: Sequence[Op], nesting: Nesting, each: int = 1) -> str:
    """`each` times the number of iterations of the innermost of `loops`, which go from the outermost in."""
    factors = []
    for k, loop in enumerate(loops):
        if any(_varies_with(inner, loop, loops[k + 1 :], nesting) for inner in loops[k + 1 :]):
            counter = variable_name(loop.body.params[0]) or "iteration"
            factors.append(f"Σ[{counter} < {count_of(loop)}] ")
        else:
            factors.append(_factor(count_of(loop)) if each > 1 or len(loops) > 1 else count_of(loop))
    return "·".join([str(each)] * (each > 1 or not factors) + factors).replace("] ·", "] ")


def _varies_with(inner: Op, loop: Op, between: Sequence[Op], nesting: Nesting) -> bool:
    if inner.code == "while":
        return True
    counters = {other.body.params[0] for other in between}
    unknowns = polynomial(inner.operands[0]).unknowns
    return any(value not in counters and nesting.is_inside(value, loop) for value in unknowns)

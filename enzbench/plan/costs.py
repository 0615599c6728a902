"""What things cost, in multiplications of vectorised doubles."""

from enzbench.ir.builder import number_in
from enzbench.ir.core import Op
from enzbench.ir.opcodes import DIVISIONS, LOOPS
from enzbench.ir.types import is_float
from enzbench.rules.table import STEPS, rule_name

BYTE_ON_TAPE = 1.25  # Written, pushed out of the nearest cache, and read back.
BYTE_IN_CACHE = 0.5  # On a tape that is emptied after every iteration.
_USUAL_TRIPS = 32
_ADDRESSING = 0.125
LIBRARY_CALL = 40.0
_COSTS = {"fdiv": 8.0, "sqrt": 12.0, "powi": 4.0, "load": 1.0} | dict.fromkeys(DIVISIONS, 6.0)
_COSTS |= dict.fromkeys([*STEPS, "fabs", "fmax", "fmin", "maximum", "minimum", "copysign", "fma"], 1.0)


def trips(loop: Op) -> float:
    """A guess, unless the count is a small constant."""
    count = number_in(loop.operands[0]) if loop.code == "for" else None
    return _USUAL_TRIPS if count is None else min(max(count, 1), _USUAL_TRIPS)


def cost_of(op: Op) -> float:
    """Of running `op` once, with all that is in it."""
    if op.regions:
        inside = sum(cost_of(inner) for region in op.regions if not region.never_ends for inner in region.ops)
        return 1 + inside * (trips(op) if op.code in LOOPS else 1)
    name = rule_name(op)
    if name == "pow" and number_in(op.operands[1]) == 2:
        return 1.0
    if op.code == "math" or (name in _COSTS and op.code != "trunc"):
        return _COSTS.get(name, LIBRARY_CALL)
    return 1.0 if any(is_float(value.type) for value in op.operands + op.results) else _ADDRESSING

"""Leaves a named array lazy, so that `d = x - y` and `np.sum(d * d)` are one loop and `d` has no shadow.

The syntax says whether that would pay. Whether the program could tell shows only as the rest is compiled:
something that the array reads is written, or the array itself is needed in memory. Then the program is
compiled again with that array stored.
"""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.reading.syntax import FunctionNode
from enzbench.frontends.python.types.shapes import INT
from enzbench.frontends.python.values import arrays, traversal
from enzbench.frontends.python.values.heap import are_distinct
from enzbench.frontends.python.values.model import Array, Index, Lazy, Number, Value, owners, sample
from enzbench.ir import libm
from enzbench.ir.core import Op
from enzbench.ir.opcodes import PURE
from enzbench.plan.costs import BYTE_ON_TAPE, LIBRARY_CALL, cost_of

_STORING = 2 * 8 * BYTE_ON_TAPE  # What an element and its shadow cost to keep in memory.
_MOST_OPS = 400  # In one element. A long chain of temporaries is cut, lest its loop run out of registers.
_MOST_NODES = 400  # Of the syntax of a function that is compiled into each of its callers.
_MOST_NESTED = 3
_REPEATING = (ast.For, ast.While, ast.FunctionDef, ast.Lambda, *syntax.COMPREHENSIONS)

Element = Callable[[Index], Number]
Use = list[ast.AST]  # A name that is read, then each node around it up to its statement.


def named(cx: Context, node: ast.Assign) -> list[tuple[str, ast.expr]]:
    """The names that a statement such as `a = ...` or `a, b = ..., ...` binds, if they may stay lazy."""
    if cx.in_library or not cx.unit.options.fuse:
        return []
    match node:
        case ast.Assign([ast.Name(name)], value):
            return [(name, value)]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            names = [target.id for target in targets if isinstance(target, ast.Name)]
            if len(names) == len(values) and not any(isinstance(value, ast.Starred) for value in values):
                return list(zip(names, values, strict=True))
    return []


def kept(cx: Context, node: ast.Assign | FunctionNode, name: str, value: Value) -> Value:
    """What a name will hold that is assigned to, or is a function's parameter."""
    if cx.in_library:
        return value
    if (
        not (isinstance(value, Lazy) and value.shape and cx.unit.options.fuse)
        or (node, name) in cx.unit.lessons.stored
    ):
        return arrays.settled(cx, value)
    uses = _uses(cx, node, name)
    if uses is None or not all(map(_only_reads, uses)):
        return arrays.settled(cx, value)
    costs = _costs_if_it_pays(cx, value, len(set(map(_loop_of, uses))))
    if costs is None:
        order = traversal.loop_order(value.shape, traversal.runs_of(value))
        if order == sorted(order):
            return arrays.settled(cx, value)
        # Nor can the program tell if it is stored in the order in which its operands lie.
        stored = arrays.copy(cx, arrays.transposed(cx, value, order))
        value = arrays.as_lazy(cx, arrays.transposed(cx, stored, [order.index(k) for k in sorted(order)]))
    return _watched(cx, (node, name), value, costs, is_shared=len(uses) > 1)


def is_formula(cx: Context, code: Code, arguments: Iterable[Value]) -> bool:
    """Whether a function only applies a few expressions to arrays, and so joins the loop of its caller."""
    callers = [frame.code for frame in cx.frames if not frame.code.file.is_library]
    if not cx.unit.options.fuse or code in callers or len(set(callers)) > _MOST_NESTED:
        return False
    nodes = [node for statement in code.body for node in syntax.walk(statement)]
    return (
        any(isinstance(value, Array | Lazy) for value in arguments)
        and len(nodes) <= _MOST_NODES
        and all(map(_belongs_in_formula, nodes))
    )


def _belongs_in_formula(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, name)):
            return _is_elementwise(node) or name in ("clip", "diff", "mean", "roll", "sum")
        case ast.Subscript(ctx=how):
            return isinstance(how, ast.Load)
        case ast.stmt():
            return isinstance(node, ast.Assign | ast.Expr | ast.Return)
    return not isinstance(node, (ast.MatMult, *_REPEATING))


def returned(cx: Context, value: Value) -> Value:
    """A result stays lazy for the user's expression that it is part of, and within the library."""
    if cx.in_library or not isinstance(value, Lazy):
        return value
    callers = cx.frames[1:-1]  # The first frame only stands for the LLVM function.
    if cx.unit.options.fuse and callers and not callers[-1].code.file.is_library:
        return replace(value, place=cx.code.place)
    return arrays.settled(cx, value)


def _uses(cx: Context, node: ast.Assign | FunctionNode, name: str) -> list[Use] | None:
    """None if the variable outlives its block."""
    code, uses = cx.frame.code, []
    for statement in code.following[node] if isinstance(node, ast.Assign) else code.body:
        if any(isinstance(inner, ast.Break | ast.Continue) for inner in syntax.walk(statement)):
            return None
        uses += _reads(name, [statement])
        is_rebound = isinstance(statement, ast.Assign) and name in syntax.bound_in(statement.targets)
        if name not in code.liveness.after[statement] or (is_rebound and name not in code.liveness.always):
            return uses
    return None


def _reads(name: str, path: Use) -> list[Use]:
    match path:
        case [ast.Name(found, ast.Load()), *_] | [ast.Name(found), ast.AugAssign(), *_]:
            return [path] if found == name else []
    return [use for child in syntax.children(path[0]) for use in _reads(name, [child, *path])]


def _only_reads(use: Use) -> bool:
    """Whether it looks like an operand, and runs once."""
    match use:
        case _ if any(isinstance(node, _REPEATING) for node in use):
            return False
        case [_, ast.BinOp(op=ast.MatMult()), *_]:
            return False
        case [name, ast.AugAssign(target), *_]:
            return name is not target
        case [_, ast.Subscript(ctx=how), *_]:
            return isinstance(how, ast.Load)
    return isinstance(use[1], ast.BinOp | ast.UnaryOp | ast.Compare | ast.Attribute | ast.Call)


def _loop_of(use: Use) -> ast.AST:
    """The largest elementwise expression around a use. However often that names an array, it is read once."""
    return next(inner for inner, outer in pairwise(use) if not _is_elementwise(outer))


def _is_elementwise(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, name)):
            return name == "where" or isinstance(vars(np).get(name), np.ufunc)
    return isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare)


def _costs_if_it_pays(cx: Context, value: Lazy, loops: int) -> list[float] | None:
    """Those of one element's operations. One that may raise or call must be computed in its place."""
    # Quotes spare compiling a chain again for each link, but count what two links share twice.
    for takes_quotes in (True, False):
        costs = _costs(cx, value, takes_quotes)
        if inf not in costs and len(costs) <= _MOST_OPS and (loops - 1) * sum(costs) <= _STORING:
            return costs
    return None


def _costs(cx: Context, value: Lazy, takes_quotes: bool) -> list[float]:
    """Compiles one element, and takes it back."""
    rewind, block, start = cx.mark(), cx.code.block, len(cx.code.block.ops)
    costs: list[float] = []
    outer, cx.quoted = cx.quoted, costs if takes_quotes else None
    try:
        (value.interior or value).element(tuple(cx.ints.length(sample(INT).ref) for _ in value.shape))
    finally:
        cx.quoted = outer
    costs += [_cost(op) for op in block.ops[start:] if op.code != "variable"]
    costs += [inf] * (cx.code.block is not block)
    rewind()
    return costs


def _cost(op: Op) -> float:
    """Infinite for what has an effect. Until LLVM has read it, `exp` is a call or an intrinsic."""
    if op.code == "call":
        callee = op.attrs["callee"]
        return LIBRARY_CALL if {callee, callee.removesuffix("f")} & libm.SIGNATURES.keys() else inf
    if op.code == "intrinsic" and op.attrs["function"] in libm.INTRINSICS:
        return cost_of(Op("math", op.operands, [], op.origin, op.attrs))
    return cost_of(op) if op.code in PURE or op.code == "load" else inf


def _watched(
    cx: Context, site: tuple[ast.AST, str], value: Lazy, costs: list[float] | None, *, is_shared: bool
) -> Lazy:
    since, read = len(cx.written), set(owners(value))

    def must_be_stored() -> None:
        cx.unit.lessons.stored.add(site)
        cx.unit.outdated = True

    def watching(element: Element) -> Element:
        known: dict[Sequence[object], Number] = {}

        def computed(index: Index) -> Number:
            if cx.quoted is None or costs is None:
                return element(index)
            cx.quoted += costs
            return sample(value.dtype)

        def at(index: Index) -> Number:
            # Through np.vectorize, an element may read any global array.
            if any(not w.fresh or not all(are_distinct(w, r) for r in read) for w in cx.written[since:]):
                must_be_stored()
            if (key := (cx.code.block, *index)) not in known:
                known[key] = computed(index)
                cx.undo.append(lambda: known.pop(key))
            return known[key]

        return at

    interior = value.interior and replace(value.interior, element=watching(value.interior.element))
    # With one use, nothing else could see a write to a copy of it.
    on_storing = (*value.on_storing, must_be_stored) if is_shared else value.on_storing
    return replace(value, element=watching(value.element), interior=interior, on_storing=on_storing)

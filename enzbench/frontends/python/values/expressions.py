"""Expressions."""

import ast
import math
from collections.abc import Iterable
from typing import cast

from enzbench.frontends.python.calls import closures
from enzbench.frontends.python.calls.registry import implementation_of
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.statements import flow, targets, variables
from enzbench.frontends.python.types.shapes import BOOL
from enzbench.frontends.python.values import (
    arrays,
    attributes,
    boxes,
    classes,
    lists,
    objects,
    operators,
    scalars,
    sequences,
)
from enzbench.frontends.python.values.model import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Closure,
    Generator,
    Known,
    Lazy,
    Number,
    Slice,
    Text,
    Tuple,
    Value,
    constant,
    owners,
)

OPERATIONS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"},
    **{ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}
_UNARY_METHODS: dict[type[ast.AST], str] = {
    ast.USub: "__neg__",
    ast.UAdd: "__pos__",
    ast.Invert: "__invert__",
}
_UNSUPPORTED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Set: ("a set", "use a tuple or a list"),
    ast.SetComp: ("a set comprehension", "use a list comprehension"),
    ast.Yield: ("`yield`", "append to a list, and return that"),
    ast.YieldFrom: ("`yield from`", "extend a list, and return that"),
}


def evaluate(cx: Context, node: ast.expr) -> Value:
    match node:
        case ast.Name(name):
            return variables.read(cx, name)
        case ast.Constant(literal):
            return variables.from_python(cx, literal)
        case ast.BinOp():
            return _binary(cx, node)
        case ast.Subscript(container, key):
            value = cx.evaluate(container)
            value = arrays.settled(cx, value) if isinstance(value, Lazy) and cx.may_write(key) else value
            return sequences.get_item(cx, value, targets.index_of(cx, key))
        case ast.Call():
            return _call(cx, node)
        case ast.Attribute(owner, name):
            return attributes.attribute(cx, cx.evaluate(owner), classes.mangled(cx, name))
        case ast.UnaryOp():
            return _unary(cx, node)
        case ast.Compare(left, operations, comparators):
            among = comparators[0]
            if isinstance(among, ast.Set) and isinstance(operations[0], ast.In | ast.NotIn):
                among = ast.copy_location(ast.Tuple(among.elts, ast.Load()), among)
            first, second = in_order(cx, [left, among])
            return _compare(cx, first, second, operations, comparators[1:])
        case ast.BoolOp(operation, values):
            return _short_circuit(cx, isinstance(operation, ast.And), values, as_truth=False)
        case ast.IfExp(test, body, orelse):
            return flow.choose(cx, condition(cx, test), lambda truth: cx.evaluate(body if truth else orelse))
        case ast.NamedExpr(ast.Name(name), assigned):
            value = arrays.settled(cx, cx.evaluate(assigned))
            cx.unit.heap.keep(owners(cx.frame.variables.get(name, UNBOUND)))  # An operand may still use it.
            variables.bind(cx, name, value)
            return value
        case ast.Lambda():
            return closure(cx, node)
    return _container(cx, node)


def _container(cx: Context, node: ast.expr) -> Value:
    match node:
        case ast.Tuple(elts):
            return Tuple(_items(cx, elts))
        case ast.List(elts):
            return lists.display(cx, _items(cx, elts), (cx.path, node), changes=not elts)
        case ast.Dict():
            return _dictionary(cx, node)
        case ast.DictComp():
            pairs = syntax.as_pairs(node)
            with cx.within(node):
                return cx.apply(dict, cx.evaluate(pairs))
        case ast.Slice(lower, upper, step):
            return Slice(tuple(cx.evaluate(end) if end else NONE for end in (lower, upper, step)))
        case ast.GeneratorExp() | ast.ListComp():
            generator = Generator(node, cx.frame, arrays.settled(cx, cx.evaluate(node.generators[0].iter)))
            with cx.within(node):
                return generator if isinstance(node, ast.GeneratorExp) else cx.apply(list, generator)
        case ast.JoinedStr(values):
            return _formatted(cx, values)
    what, hint = _UNSUPPORTED.get(type(node), (f"`{ast.unparse(node)}`", "write it with simpler expressions"))
    raise cx.refusal(f"{what} is not supported", hint)


def _dictionary(cx: Context, node: ast.Dict) -> Value:
    entries: dict[object, Value] = {}
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            entries |= objects.entries_of(cx, cx.evaluate(value))
        else:
            name = operators.fixed(cx, cx.evaluate(key), "a key")
            entries[name] = arrays.settled(cx, cx.evaluate(value))
    with cx.within(node):
        return objects.new(cx, dict, entries)


def in_order(cx: Context, nodes: Iterable[ast.expr]) -> list[Value]:
    """Evaluates operands. A lazy one is computed before a later one can change what it reads."""
    values: list[Value] = []
    for node in nodes:
        if any(isinstance(value, Lazy) for value in values) and cx.may_write(node):
            values = [arrays.settled(cx, value) for value in values]
        if isinstance(node, ast.Starred):
            with cx.at(node):
                values += sequences.unpack(cx, arrays.settled(cx, cx.evaluate(node.value)))
        else:
            values.append(cx.evaluate(node))
    return values


def _items(cx: Context, nodes: list[ast.expr]) -> tuple[Value, ...]:
    return tuple(arrays.settled(cx, value) for value in in_order(cx, nodes))


def may_write(cx: Context, node: ast.expr) -> bool:
    if cx.in_library:
        return False
    if cx.unit.lessons.hides_writes:
        return True
    nodes = list(ast.walk(node))
    own = {part.arg for part in nodes if isinstance(part, ast.arg)}
    own |= syntax.bound_in(part.target for part in nodes if isinstance(part, ast.comprehension))
    calls = (part for part in nodes if isinstance(part, ast.Call))
    return any(_calls_own(call, own) or not _is_pure(cx, call) for call in calls)


def _calls_own(call: ast.Call, own: set[str]) -> bool:
    """Whether the function comes from a variable of a comprehension or a lambda, which is not yet bound."""
    return bool(own) and not own.isdisjoint(syntax.read_in([call.func]))


def _is_pure(cx: Context, call: ast.Call) -> bool:
    """Whether it is plainly a call of the library that changes no array."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    if name in ("fill", "sort", "at", "copyto", "fill_diagonal", "map", "reduce", "apply_along_axis"):
        return False
    if any(keyword.arg in ("out", "key", None) for keyword in call.keywords):
        return False
    if (function := _peek(cx, call.func)) is not None:
        return implementation_of(function) is not None
    if name in cx.unit.lessons.own_methods:
        return False
    return isinstance(call.func, ast.Attribute) and implementation_of(f"ndarray.{name}") is not None


def _peek(cx: Context, node: ast.expr) -> object:
    """What a global name such as `np.linalg.norm` stands for; otherwise None."""
    if isinstance(node, ast.Attribute):
        owner = _peek(cx, node.value)
        return getattr(owner, node.attr, None) if owner is not None else None
    if isinstance(node, ast.Name) and not closures.home_of(cx.frame, node.id):
        found = variables.read(cx, node.id)
        return found.value if isinstance(found, Known) else None
    return None


def _call(cx: Context, node: ast.Call) -> Value:
    function = cx.evaluate(node.func)
    match node:
        case ast.Call(_, [ast.Starred(rows)], [] | [ast.keyword("strict")]) if function == Known(zip):
            given = in_order(cx, [rows, *(keyword.value for keyword in node.keywords)])
            with cx.within(node):
                return cx.apply("transposed rows", *given)
    if any(map(cx.may_write, node.args)) and isinstance(node.func, ast.Attribute):
        function = flow.coerce(cx, function, cx.kind_of(function))
    values = in_order(cx, [*node.args, *(keyword.value for keyword in node.keywords)])
    count = len(values) - len(node.keywords)
    keywords: dict[str, Value] = {}
    for keyword, value in zip(node.keywords, values[count:], strict=True):
        if keyword.arg:
            keywords[keyword.arg] = value
        else:
            for key in sequences.unpack(cx, value):
                keywords[operators.fixed(cx, key, "a keyword")] = sequences.get_item(cx, value, key)
    with cx.within(node):
        return cx.call(function, values[:count], keywords)


def _binary(cx: Context, node: ast.BinOp) -> Value:
    operation = OPERATIONS[type(node.op)]
    if operation in ("mod", "and", "rshift"):  # These could bring an overflow back into bounds.
        cx.in_index = None
    is_real = operation == "truediv" or (operation == "mul" and _is_power_times_float(cx, node))
    left = _real(cx, node.left) if is_real else cx.evaluate(node.left)
    if isinstance(left, Lazy) and cx.may_write(node.right):
        left = arrays.settled(cx, left)
    scales_float = operation == "mul" and getattr(left, "dtype", BOOL).kind in "fc"
    right = _real(cx, node.right) if operation == "truediv" or scales_float else cx.evaluate(node.right)
    with cx.within(node):
        return operators.binary(cx, operation, left, right, is_index=cx.in_index is cx.frame)


def _is_power_times_float(cx: Context, node: ast.BinOp) -> bool:
    """Whether this is like `2**k * x[k]`. The operands are compiled only to learn their types."""
    if not (isinstance(node.left, ast.BinOp) and isinstance(node.left.op, ast.Pow)):
        return False
    if not isinstance(node.left.left, ast.Constant) or isinstance(node.left.left.value, float):
        return False
    rewind = cx.mark()
    try:
        return getattr(cx.evaluate(node.right), "dtype", BOOL).kind in "fc"
    except PathEnded:
        return False
    finally:
        rewind()


def _real(cx: Context, node: ast.expr) -> Value:
    """Evaluates what is about to become a float, so that a power or a factorial need not fit 64 bits."""
    with cx.at(node):
        if isinstance(node, ast.Call) and len(node.args) == 1 and _peek(cx, node.func) is math.factorial:
            return cx.apply("float factorial", cx.evaluate(node.args[0]))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.Mult) and _may_be_huge(node):
            left = _real(cx, node.left)
            if isinstance(left, Lazy) and cx.may_write(node.right):
                left = arrays.settled(cx, left)
            right = cx.evaluate(node.right) if isinstance(node.op, ast.Pow) else _real(cx, node.right)
            if isinstance(left, Number) and isinstance(right, Number) and left.weak and right.weak:
                left = scalars.inexact(cx, left)
            return operators.binary(cx, OPERATIONS[type(node.op)], left, right)
    return cx.evaluate(node)


def _may_be_huge(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _may_be_huge(node.left) or _may_be_huge(node.right)
    return isinstance(node, ast.Call) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow))


def _unary(cx: Context, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return cx.ints.negation(condition(cx, node.operand))
    value = cx.evaluate(node.operand)
    if own := classes.special(cx, value, _UNARY_METHODS[type(node.op)]):
        return own
    if isinstance(node.op, ast.UAdd):
        if getattr(value, "dtype", BOOL).kind == "c":
            return arrays.mapped(cx, lambda n: n, [operators.operand(cx, value)])
        return operators.binary(cx, "mul", value, constant(1))
    function = scalars.negative if isinstance(node.op, ast.USub) else scalars.invert
    return arrays.mapped(cx, lambda n: function(cx, n), [operators.operand(cx, value)])


def _compare(
    cx: Context, left: Value, right: Value, operations: list[ast.cmpop], rest: list[ast.expr]
) -> Value:
    operation = operations[0]
    result: Value
    if isinstance(operation, ast.Is | ast.IsNot):
        result = operators.identical(cx, left, right)
    elif isinstance(operation, ast.In | ast.NotIn):
        result = _contains(cx, cx.definite(right), left)
    else:
        result = operators.binary(cx, OPERATIONS[type(operation)], left, right)
    if isinstance(operation, ast.IsNot | ast.NotIn):
        result = cx.ints.negation(operators.truth(cx, result))
    if not rest:
        return result
    holds, later = operators.truth(cx, result), [FALSE]

    def arm(truth: bool) -> Value:
        if truth:
            later[0] = operators.truth(
                cx, _compare(cx, right, cx.evaluate(rest[0]), operations[1:], rest[1:])
            )
        return later[0] if truth else FALSE

    return cx.ints.connected(cast(Number, flow.choose(cx, holds, arm)), "and", holds, later[0])


def _contains(cx: Context, container: Value, wanted: Value) -> Value:
    if own := classes.special(cx, container, "__contains__", wanted):
        return operators.truth(cx, own)
    if objects.is_dictionary(container):
        return objects.has(cx, container, sequences.key_of(cx, wanted))
    if isinstance(container, Text) or isinstance(getattr(container, "value", None), str):
        return cx.apply("method of a string", Known("__contains__"), container, wanted)
    return cx.apply("contains", container, wanted)


def condition(cx: Context, node: ast.expr) -> Number:
    with cx.at(node):
        if isinstance(node, ast.BoolOp):
            return cast(Number, _short_circuit(cx, isinstance(node.op, ast.And), node.values, as_truth=True))
        return operators.truth(cx, cx.evaluate(node))


def _short_circuit(cx: Context, is_and: bool, nodes: list[ast.expr], *, as_truth: bool) -> Value:
    first = condition(cx, nodes[0]) if as_truth else cx.evaluate(nodes[0])
    if len(nodes) == 1:
        return first
    truth, later = operators.truth(cx, first), [first]

    def arm(holds: bool) -> Value:
        if holds == is_and:
            later[0] = _short_circuit(cx, is_and, nodes[1:], as_truth=as_truth)
            return later[0]
        return (TRUE if holds else FALSE) if as_truth else cx.definite(first) if holds else first

    result = flow.choose(cx, truth, arm)
    if as_truth:
        cx.ints.connected(cast(Number, result), "and" if is_and else "or", truth, cast(Number, later[0]))
    return result


def closure(cx: Context, node: syntax.FunctionNode) -> Closure:
    frame = cx.frame
    return Closure(_items(cx, syntax.defaults_of(node)), frame.code.file.code(node), frame.home, frame)


def _formatted(cx: Context, pieces: list[ast.expr]) -> Value:
    items, formats = [], []
    for piece in pieces:
        spec = piece.format_spec if isinstance(piece, ast.FormattedValue) else None
        items.append(
            arrays.settled(cx, cx.evaluate(piece.value if isinstance(piece, ast.FormattedValue) else piece))
        )
        formats.append(operators.fixed(cx, cx.evaluate(spec), "a format") if spec else "")
    if all(isinstance(item, Known) for item in items):
        return Known(
            "".join(format(cast(Known, item).value, spec) for item, spec in zip(items, formats, strict=True))
        )
    return Text(tuple(boxes.unboxed(cx, item) for item in items), tuple(formats))

"""Makes a program's rounding errors into inputs, so that reverse mode can weigh them (Linnainmaa, 1976).

Each result y that is rounded passes through `rounded(y, size, error)`, which returns it unchanged. Its rule
hands the adjoint on to y, and gives `error` the most that a change of y by `size` could move the output:
|adjoint| · size. `error` is a cell of a new first argument, with one for each line. So the "gradient" by that
argument is the bound, line by line.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from enzbench.diagnostics import Span
from enzbench.ir.builder import Builder, constant, copy_function, index, number_in, twin
from enzbench.ir.core import CustomRule, Function, Module, Op, Origin, Region, Value
from enzbench.ir.rewrite import renew_results, rewrite
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import F64, PTR, Type, is_float
from enzbench.normalize import scalarise
from enzbench.rules.table import STEPS, rule_name
from enzbench.rules.terms import Term, call, where
from enzbench.transforms.rounding.routines import RoundedRoutine
from enzbench.transforms.shadow.mirror import is_sum

# By the bits of a float: the most that rounding to it changes a number, relatively, and its least normal one.
FORMATS = {16: (2.0**-11, 2.0**-14), 32: (2.0**-24, 2.0**-126), 64: (2.0**-53, 2.0**-1022)}
LIBRARY_ROUNDINGS = 4  # A function such as `exp` is taken to be within two units in the last place.
_ROUNDED_ONCE = {"fadd", "fsub", "fmul", "fdiv", "fptrunc", "sqrt", "fma", "fdim", "sitofp", "uitofp"}
_EXACT = STEPS | {
    "fabs",
    "copysign",
    "fmin",
    "fmax",
    "minimum",
    "maximum",
    "fmod",
    "remainder",
    "ldexp",
    "frexp",
}


@dataclass
class Instrumented:
    module: Module
    header: Span  # Of the entry. A line of another source also counts for the one here that led there.
    entry: str = ""
    cells: dict[Span, int] = field(default_factory=dict)  # Of each line, in the new argument.
    copies: dict[str, str] = field(default_factory=dict)  # The name of each function's instrumented copy.


def with_errors(module: Module, entry: str, header: Span) -> Instrumented:
    made, original = Instrumented(scalarise(module).copy(), header), module.functions[entry]
    body = Region([Value(PTR, "errors"), *map(twin, original.params)])
    body.yields = Builder(body, Origin(header)).call(entry, body.params[1:], original.result_types)
    made.entry = made.module.unused_name(f"{entry}.errors")
    made.module.functions[made.entry] = Function(made.entry, body, header)
    rewrite(body, _Rounder(made, body.params[0], constant(F64, 0), constant(F64, 0)).visit)
    return made


def _roundings(op: Op) -> float:
    """How many times the unit roundoff the error of its result can be."""
    name = rule_name(op)
    numbers = [number_in(value) for value in op.operands]
    scales = numbers if name == "fmul" else numbers[1:] if name == "fdiv" else []
    if any(scale and abs(math.frexp(scale)[0]) == 0.5 for scale in scales):
        return 0  # A power of two changes no digit.
    if name in _ROUNDED_ONCE:
        return 0 if name in ("fadd", "fsub") and 0 in numbers else 1
    if name == "powi" and numbers[1] is not None:
        return abs(numbers[1])
    return LIBRARY_ROUNDINGS if op.code in ("math", "call") and name not in _EXACT else 0


@dataclass
class _Rounder:
    """For one function. Its caller's errors serve for code that has no line of its own."""

    made: Instrumented
    errors: Value
    callers_error: Value  # That of the line in the outermost function's source.
    callers_other: Value  # That of a line in another source, or zero.

    def visit(self, b: Builder, op: Op) -> Sequence[Value] | None:
        module, callee = self.made.module, op.attrs.get("callee")
        if op.code == "stop_gradient":
            return op.operands  # It stops no error.
        if callee in module.functions and callee not in module.rules and callee not in module.inactive:
            arguments = [self.errors, *self._errors_at(b), *op.operands]
            return b.call(self._copy_of(callee), arguments, [result.type for result in op.results])
        if op.code in ROUTINES:
            RoundedRoutine(self.rounded, b, op).emit()
            return []
        if op.code == "accumulate" or is_sum(op):
            b.region.ops.append(op)
            amount, pointer = op.operands if op.code == "accumulate" else op.operands[::-1]
            total = b.load(pointer, amount.type)
            b.store(self.rounded(b, total, total, 1), pointer)
            return op.results
        if not (any(is_float(result.type) for result in op.results) and (roundings := _roundings(op))):
            return None
        b.region.ops.append(op)
        results = [_with_true_slope(b, op, y) for y in renew_results(op)]
        return [self.rounded(b, y, _size(b, op, y), roundings) if is_float(y.type) else y for y in results]

    def _copy_of(self, name: str) -> str:
        made = self.made
        if name not in made.copies:
            made.copies[name] = new = made.module.unused_name(f"{name}.rounded")
            made.module.functions[new] = copy = replace(copy_function(made.module.functions[name]), name=new)
            copy.params[:0] = added = [Value(PTR, "errors"), Value(F64, "error"), Value(F64, "other")]
            copy.noalias = {position + len(added) for position in copy.noalias}
            rewrite(copy.body, _Rounder(made, *added).visit)
        return made.copies[name]

    def _errors_at(self, b: Builder) -> tuple[Value, Value]:
        """As `callers_error` and `callers_other`, for the place at which `b` stands."""
        span, cells, home = b.origin.span, self.made.cells, self.made.header.source

        def load(at: Span) -> Value:
            cell = cells.setdefault(Span(at.source, at.line), len(cells))
            return b.load(b.gep(self.errors, index(cell), F64), F64, "error")

        if span is None:
            return self.callers_error, self.callers_other
        if span.source == home:
            return load(span), constant(F64, 0)
        via = next((each for each in b.origin.calls if each.source == home), None)
        return load(via) if via else self.callers_error, load(span)

    def rounded(self, b: Builder, y: Value, size: Value, roundings: float | Value) -> Value:
        """`y`, which may be off by `roundings` times the unit roundoff of `size`."""
        count = roundings if isinstance(roundings, Value) else constant(F64, roundings)
        arguments = [y, b.op("stop_gradient", size), count, b.op("fadd", *self._errors_at(b))]
        return b.call(_probe(self.made.module, y.type), arguments, [y.type])[0]


def _with_true_slope(b: Builder, op: Op, y: Value) -> Value:
    """The rule for a root says that it is flat at zero. For an error, it is as steep there as a cube root."""
    if rule_name(op) != "sqrt":
        return y
    x = Term(b, op.operands[0], "")
    return b.if_(x.equals(0).value, lambda: [call("cbrt", x).value], lambda: [y])[0]


def _size(b: Builder, op: Op, y: Value) -> Value:
    if op.code not in ("sitofp", "uitofp"):
        return y
    magnitude = call("fabs", Term(b, y, ""))
    return where(magnitude < 1 / _format(y.type)[0], 0, magnitude).value  # A small integer is exact.


def _format(type: Type) -> tuple[float, float]:
    return FORMATS[min(8 * type.size, 64)]


def _probe(module: Module, type: Type) -> str:
    name = f"rounded.f{8 * type.size}"
    if name in module.functions:
        return name
    params = [Value(type, "y"), Value(type, "size"), Value(F64, "roundings"), Value(F64, "error")]
    module.functions[name] = Function(name, Region(params, yields=params[:1]))
    body = Region([*map(twin, params), Value(type, "adjoint"), Value(PTR, "tape")])
    b, (unit, least) = Builder(body, Origin()), _format(type)
    _, size, count, _, weight = (call("fabs", Term(b, param, "").to(F64)) for param in body.params[:-1])
    share = weight * where(size < least, least, size) * count * unit
    share = where(weight.equals(0) | size.equals(0), 0, share)
    body.yields = [body.params[-2], constant(type, 0), constant(F64, 0), share.value]
    module.functions[f"{name}.reverse"] = Function(f"{name}.reverse", body)
    module.rules[name] = CustomRule(reverse=f"{name}.reverse")
    return name

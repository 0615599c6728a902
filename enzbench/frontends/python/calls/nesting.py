"""Derivatives that are asked for inside compiled code. The engine replaces each request with a call."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from enzbench.frontends.python.calls import closures, crossing, functions, trees
from enzbench.frontends.python.calls.functions import Compiled
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.statements import flow, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import Kind, registers
from enzbench.frontends.python.types.shapes import BOOL
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import (
    Array,
    Closure,
    Group,
    Number,
    Stream,
    Tuple,
    Value,
    by_components,
    components,
    parts,
)
from enzbench.ir import core as ir
from enzbench.ir.builder import constant
from enzbench.ir.options import Choices, Options
from enzbench.ir.requests import DERIVATIVE_ATTRIBUTES, NestedRequest, Sweep
from enzbench.ir.types import F32, F64, PTR, Type

FLOATS = (F64, F32)


def with_arrays(value: Value, change: Callable[[Array], Value]) -> Value:
    """A generator stays itself, since its draws must count for the caller too."""
    if isinstance(value, Group) and not isinstance(value, Stream):
        return replace(value, items=tuple(with_arrays(item, change) for item in value.items))
    return change(value) if isinstance(value, Array) else value


def options_inside(cx: Context, choices: Choices) -> Options:
    """An inner transform keeps the options that it was given, and takes the rest from the outer one.

    `fastmath` and `checks` also govern steps that treat the program as a whole. So an inner transform
    may allow more than the outer one, but cannot be promised more.
    """
    outer = cx.unit.options
    inner = outer.updated(choices)
    for name, strict in (("fastmath", False), ("checks", True)):
        if getattr(inner, name) == strict != getattr(outer, name):
            raise cx.refusal(
                f"this transform has {name}={strict}, but it is part of a function with {name}={not strict}",
                f"give {name}={strict} to the outer function too",
            )
    return inner


def _has_shared_fields(kind: Kind, *, is_field: bool = False) -> bool:
    match kind:
        case kinds.GroupKind(shell, items):
            is_object = isinstance(shell, crossing.Fields) or getattr(shell, "type", None) in (dict, object)
            return any(_has_shared_fields(item, is_field=is_object) for item in items)
        case kinds.ListKind(cell, is_variable):
            return (is_field and is_variable) or _has_shared_fields(cell.root.kind)
    return isinstance(kind, kinds.EitherKind) and _has_shared_fields(kind.usual, is_field=is_field)


class _Call:
    """`function(inputs)`, compiled as a function of its own. It changes nothing of the caller's."""

    def __init__(self, cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> None:
        self.cx, self.inputs, self.options = cx, inputs, options_inside(cx, choices)
        passed = crossing.outwards(cx, {"fixed": closures.sealed(cx, function)})[0]
        fixed = {name: cx.kind_of(value) for name, value in passed.items()}
        self.input_kind = kinds.loosened(cx.kind_of(inputs), signs=True)
        if any(map(_has_shared_fields, fixed.values())):
            raise cx.refusal(
                "an inner transform cannot use objects that are changed after they were in a list",
                "make these objects inside the function that is differentiated, or pass it their arrays",
            )

        def body(inner: Context, given: Value, closure: Value) -> Value:
            return trees.packed(inner, inner.call(closure, [given]))

        given = {"inputs": self.input_kind, **fixed}
        outer, cx.unit.options = cx.unit.options, self.options  # For the transforms inside this one.
        cx.unit.inner_transforms += 1
        try:
            self.compiled: Compiled = functions.specialise(
                cx, cx.user_code, name, "nested", given, body, flat=True
            )
        finally:
            cx.unit.options = outer
            cx.unit.inner_transforms -= 1
        if not self.compiled.finished:
            raise cx.refusal(
                "a function cannot differentiate itself", "differentiate it from another function"
            )
        captured = [
            (variables.captured(cx, c), variables.kind_of_shape(c.shape)) for c in self.compiled.captures
        ]
        self.fixed = [*zip(passed.values(), fixed.values(), strict=True), *captured]

    def fixed_operands(self, *, shadows: bool) -> list[tuple[str, list[ir.Value]]]:
        """The use and operands of each other parameter. What may be written is copied, as scratch."""
        cx, found = self.cx, []
        for value, kind in self.fixed:
            zeros = value
            if self.compiled.writes:
                value = with_arrays(value, lambda a: replace(arrays.copy(cx, a), is_list=a.is_list))
                zeros = with_arrays(
                    value, lambda a: trees.zeros_like(cx, a) if shadows and trees.is_float(a) else a
                )
            rows = (registers(flow.coerce(cx, v, kind), kind) for v in (value, zeros))
            for ref, shadow in zip(*rows, strict=True):
                found.append(
                    ("active", [ref, shadow]) if ref.type == PTR and shadow != ref else ("constant", [ref])
                )
        return found

    def private_inputs(self) -> Value:
        return trees.packed(self.cx, self.inputs) if self.compiled.writes else self.inputs

    def request(
        self,
        sweep: Sweep,
        shadows: Value,
        results: Sequence[str],
        seeds: Sequence[ir.Value],
        types: list[Type],
    ) -> list[ir.Value]:
        cx, kind = self.cx, self.input_kind
        operands = []
        for ref, shadow in zip(registers(self.private_inputs(), kind), registers(shadows, kind), strict=True):
            is_active = ref.type in (PTR, *FLOATS)
            is_doubled = ref.type == PTR or (is_active and sweep is Sweep.FORWARD)
            operands.append(("active" if is_active else "constant", [ref, *[shadow] * is_doubled]))
        operands += self.fixed_operands(shadows=True)
        function = self.compiled.code.symbol
        arguments = [function, *(ref for _, refs in operands for ref in refs), *seeds]
        uses = tuple(use for use, _ in operands)
        symbol = NestedRequest(
            function.name, sweep, uses, tuple(results), choices=self.options.choices
        ).symbol
        return cx.code.external(symbol, arguments, types, DERIVATIVE_ATTRIBUTES, "derivative")

    def result_kind(self) -> Kind:
        if self.compiled.result is None:
            self.run()
        assert self.compiled.result is not None
        return self.compiled.result

    def run(self) -> Value:
        cx, result = self.cx, self.compiled.result
        arguments = registers(self.private_inputs(), self.input_kind)
        arguments += [refs[0] for _, refs in self.fixed_operands(shadows=False)]
        types = functions.flat_types(result) if result else []
        refs = cx.code.invoke(self.compiled.code, arguments, types, "value")
        if result is None:
            cx.code.unreachable()
            raise PathEnded
        return functions.received(cx, result, refs)


def streams_of(cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> Value:
    """The generators from which a call could draw."""
    given = (part for value, _ in _Call(cx, function, inputs, name, choices).fixed for part in parts(value))
    return Tuple(tuple(part for part in given if isinstance(part, Stream)))


def value_of(cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> Value:
    return _Call(cx, function, inputs, name, choices).run()


def gradient(cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> Value:
    """(result, gradient) of a function whose result starts with one float. The inputs are in packed form."""
    call = _Call(cx, function, inputs, name, choices)
    types = functions.flat_types(call.result_kind())
    shadows = trees.mapped(cx, lambda leaf: trees.zeros_like(cx, leaf), inputs)
    numbers = [
        n.ref.type for leaf in trees.leaves(inputs) if isinstance(leaf, Number) for n in components(leaf)
    ]
    uses = ["active", *["constant"] * len(types[1:])]
    refs = call.request(Sweep.REVERSE, shadows, uses, [constant(types[0], 1)], [*types, *numbers])
    values, adjoints = refs[: len(types)], refs[len(types) :]

    def returned(zero: Number) -> Number:
        return Number(adjoints.pop(0), zero.dtype, zero.weak)

    found = trees.mapped(cx, lambda z: by_components(returned, z) if isinstance(z, Number) else z, shadows)
    return Tuple((functions.received(cx, call.result_kind(), values), found))


def tangent(
    cx: Context, function: Closure, inputs: Value, tangents: Value, name: str, choices: Choices
) -> Value:
    """(value, tangent) of a function whose results are all floats."""
    call = _Call(cx, function, inputs, name, choices)
    kind = call.result_kind()
    types = functions.flat_types(kind)
    active = [type_ in (PTR, *FLOATS) for type_ in types]
    uses = ["active" if is_active else "constant" for is_active in active]
    shadowed = [type_ for type_, is_active in zip(types, active, strict=True) if is_active]
    refs = call.request(Sweep.FORWARD, tangents, uses, [], [*types, *shadowed])
    values, shadows = refs[: len(types)], iter(refs[len(types) :])
    twins = [next(shadows) if is_active else ref for ref, is_active in zip(values, active, strict=True)]
    result, since = functions.received(cx, kind, values), len(cx.frame.loose)
    shadow = functions.received(cx, kind, twins)
    del cx.frame.loose[since:]
    return Tuple((result, trees.mapped(cx, lambda *pair: _real_shadow(cx, *pair), result, shadow)))


def _real_shadow(cx: Context, primal: Value, shadow: Value) -> Value:
    """An array that no derivative reaches may come back as its own shadow."""
    if not (isinstance(primal, Array) and isinstance(shadow, Array)):
        return shadow
    is_real = Number(cx.code.compare("ne", shadow.data, primal.data, "active"), BOOL)
    return flow.choose(cx, is_real, lambda real: shadow if real else trees.zeros_like(cx, primal))

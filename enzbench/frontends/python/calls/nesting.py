"""Derivatives that are asked for inside compiled code. The engine replaces each request with a call."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from enzbench.frontends.python.calls import closures, functions, trees
from enzbench.frontends.python.calls.functions import Compiled
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.statements import flow, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import Kind
from enzbench.frontends.python.types.shapes import BOOL
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import (
    Array,
    Closure,
    Group,
    Number,
    Owner,
    Tuple,
    Value,
    llvm_type,
)
from enzbench.ir.options import Choices, Options
from enzbench.ir.requests import DERIVATIVE_ATTRIBUTES, NestedRequest, Sweep

FLOATS = ("double", "float")


def registers(value: Value, kind: Kind) -> list[tuple[str, str]]:
    """The type and the register of each leaf of a value, apart from its owners."""
    pairs = zip(kinds.slots(kind), kinds.flatten(value, kind), strict=True)
    return [(slot.type, leaf) for slot, leaf in pairs if not isinstance(leaf, Owner)]


def with_arrays(value: Value, change: Callable[[Array], Value]) -> Value:
    if isinstance(value, Group):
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


class _Call:
    """`function(inputs)`, compiled as a function of its own. The caller's arrays are left as they were."""

    def __init__(self, cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> None:
        self.cx, self.inputs, self.options = cx, inputs, options_inside(cx, choices)
        sealed = closures.sealed(cx, function)
        self.input_kind, closure_kind = kinds.loosened(cx.kind_of(inputs), signs=True), cx.kind_of(sealed)

        def body(inner: Context, given: Value, closure: Value) -> Value:
            return trees.packed(inner, inner.call(closure, [given]))

        given = {"inputs": self.input_kind, "fixed": closure_kind}
        outer, cx.unit.options = cx.unit.options, self.options  # For the transforms inside this one.
        try:
            self.compiled: Compiled = functions.specialise(
                cx, cx.user_code, name, "nested", given, body, flat=True
            )
        finally:
            cx.unit.options = outer
        if not self.compiled.finished:
            raise cx.refusal(
                "a function cannot differentiate itself", "differentiate it from another function"
            )
        captured = [variables.captured(cx, capture) for capture in self.compiled.captures]
        self.fixed = [(sealed, closure_kind), *((value, cx.kind_of(value)) for value in captured)]

    def fixed_operands(self, *, shadows: bool) -> list[tuple[str, list[str]]]:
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
            for (type_, ref), (_, shadow) in zip(*rows, strict=True):
                is_scratch = type_ == "ptr" and shadow != ref
                found.append(
                    (
                        "active" if is_scratch else "constant",
                        [f"{type_} {ref}", *[f"ptr {shadow}"] * is_scratch],
                    )
                )
        return found

    def private_inputs(self) -> Value:
        return trees.packed(self.cx, self.inputs) if self.compiled.writes else self.inputs

    def request(
        self, sweep: Sweep, shadows: Value, results: Sequence[str], seeds: Sequence[str], types: list[str]
    ) -> list[str]:
        cx, kind = self.cx, self.input_kind
        operands = []
        for (type_, ref), (_, shadow) in zip(
            registers(self.private_inputs(), kind), registers(shadows, kind), strict=True
        ):
            is_active = type_ == "ptr" or type_ in FLOATS
            is_doubled = type_ == "ptr" or (is_active and sweep is Sweep.FORWARD)
            operands.append(
                (
                    "active" if is_active else "constant",
                    [f"{type_} {ref}", *[f"{type_} {shadow}"] * is_doubled],
                )
            )
        operands += self.fixed_operands(shadows=True)
        arguments = [
            f"ptr {self.compiled.code.symbol}",
            *(text for _, texts in operands for text in texts),
            *seeds,
        ]
        uses = tuple(use for use, _ in operands)
        symbol = NestedRequest(
            self.compiled.code.symbol[1:], sweep, uses, tuple(results), choices=self.options.choices
        ).symbol
        parameters = ", ".join(argument.partition(" ")[0] for argument in arguments)
        attributes = " ".join(DERIVATIVE_ATTRIBUTES)
        declaration = f'declare {functions.result_type(types)} @"{symbol}"({parameters}) {attributes}'
        cx.unit.module.attach(self.compiled.code.symbol, declaration)
        return functions.emit_call(cx, f'@"{symbol}"', arguments, types, "derivative")

    def result_kind(self) -> Kind:
        if self.compiled.result is None:
            self.run()
        assert self.compiled.result is not None
        return self.compiled.result

    def run(self) -> Value:
        cx, result = self.cx, self.compiled.result
        arguments = [f"{type_} {ref}" for type_, ref in registers(self.private_inputs(), self.input_kind)]
        arguments += [texts[0] for _, texts in self.fixed_operands(shadows=False)]
        types = functions.flat_types(result) if result else []
        refs = functions.emit_call(cx, self.compiled.code.symbol, arguments, types, "value")
        if result is None:
            cx.code.do("unreachable")
            raise PathEnded
        return functions.received(cx, result, refs)


def value_of(cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> Value:
    return _Call(cx, function, inputs, name, choices).run()


def gradient(cx: Context, function: Closure, inputs: Value, name: str, choices: Choices) -> Value:
    """(value, gradient) of a function that returns one float. The inputs are floats in packed form."""
    call = _Call(cx, function, inputs, name, choices)
    (type_,) = functions.flat_types(call.result_kind())
    shadows = trees.mapped(cx, lambda leaf: trees.zeros_like(cx, leaf), inputs)
    numbers = [llvm_type(leaf.dtype) for leaf in trees.leaves(inputs) if isinstance(leaf, Number)]
    value, *adjoints = call.request(Sweep.REVERSE, shadows, ["active"], [f"{type_} 1.0"], [type_, *numbers])
    found = trees.mapped(
        cx, lambda z: Number(adjoints.pop(0), z.dtype, z.weak) if isinstance(z, Number) else z, shadows
    )
    return Tuple((functions.received(cx, call.result_kind(), [value]), found))


def tangent(
    cx: Context, function: Closure, inputs: Value, tangents: Value, name: str, choices: Choices
) -> Value:
    """(value, tangent) of a function whose results are all floats."""
    call = _Call(cx, function, inputs, name, choices)
    kind = call.result_kind()
    types = functions.flat_types(kind)
    active = [type_ == "ptr" or type_ in FLOATS for type_ in types]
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
    is_real = Number(cx.code.value(f"icmp ne ptr {shadow.data}, {primal.data}", "active"), BOOL)
    return flow.choose(cx, is_real, lambda real: shadow if real else trees.zeros_like(cx, primal))

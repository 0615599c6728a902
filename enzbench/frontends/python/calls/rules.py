"""Calls of functions that have rules of their own, or no derivative.

Such a function is kept apart from its callers, and each rule is wrapped in a function with the
calling convention of `ir.core.CustomRule`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any, cast

import numpy as np

from enzbench.frontends.python.calls import closures, functions, trees
from enzbench.frontends.python.calls.functions import Compiled, Registers
from enzbench.frontends.python.calls.nesting import FLOATS, with_arrays
from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.custom import NO_RULES, RULES, Rules, rule_holder, stop_gradient
from enzbench.frontends.python.reading.source import Code, code_of
from enzbench.frontends.python.statements import assignment, flow, targets, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.kinds import GroupKind, Kind, registers
from enzbench.frontends.python.types.shapes import BOOL
from enzbench.frontends.python.values import arrays, boxes, objects, sequences
from enzbench.frontends.python.values.model import (
    NONE,
    NULL,
    Array,
    Box,
    Number,
    Owner,
    Tuple,
    Value,
    by_components,
    components,
    constant,
)
from enzbench.ir import core as ir
from enzbench.ir.requests import INACTIVE, RULE, TAPE_ALLOC
from enzbench.ir.types import F32, F64, I64, PTR, ArrayType, Type

Run = Callable[[Context, Sequence[Value]], Value]
Parameter = Callable[..., ir.Value]  # Given a type, an extra parameter; given also a parameter, its shadow.


def call(cx: Context, target: Any, args: Sequence[Value], run: Run) -> Value:
    """Calls a plain function or a foreign definition; `run` compiles the call of its body."""
    rules = variables.relied_on(cx, rule_holder(target), RULES)
    return run(cx, args) if rules == NO_RULES else call_with(cx, target, rules, args, run)


def call_with(cx: Context, target: Any, rules: Rules, args: Sequence[Value], run: Run) -> Value:
    """`target` is a plain function, or else anything with a `name`."""
    unchanging = (boxes.unboxed(cx, _unchanging(cx, value), frozenset({Box(None)})) for value in args)
    values = [closures.sealed(cx, arrays.settled(cx, cx.definite(value))) for value in unchanging]
    ruled = _Ruled(
        cx, target, rules, [kinds.loosened(cx.kind_of(v), lengths=True, signs=True) for v in values], run
    )
    result = ruled.invoke(cx, values)
    return objects.adopted(cx, cx.apply(stop_gradient, result) if rules.inactive else result)


def _unchanging(cx: Context, value: Value) -> Value:
    return closures.sealed(cx, objects.plain(cx, closures.sealed(cx, value)))


class _Ruled:
    def __init__(self, cx: Context, target: Any, rules: Rules, given: list[Kind], run: Run) -> None:
        self.cx, self.rules, self.kinds = cx, rules, given
        self.code: Code = code_of(target) if isinstance(target, FunctionType) else cx.user_code
        self.name = self.code.name if isinstance(target, FunctionType) else target.name
        self.key = id(target), *given
        # A function and its rules must have the same parameters, hidden ones included.
        self.captures = cx.unit.lessons.shared_captures.get(id(target), ())
        self.primal = self._function("", lambda inner, args, _: trees.packed(inner, run(inner, args)))
        if self.primal.finished and self.primal.code.graph.linkage != "weak":
            self.primal.code.graph.linkage, self.primal.code.graph.function.attrs = "weak", {"noinline"}
            made = self._register()
            captures = tuple(dict.fromkeys(c for function in (self.primal, *made) for c in function.captures))
            if captures != self.captures:
                cx.unit.lessons.shared_captures[id(target)] = captures
                raise StartAgain

    def invoke(self, cx: Context, args: Sequence[Value]) -> Value:
        return functions.invoke(cx, self.primal, args, self.kinds)

    def _register(self) -> list[Compiled]:
        cx, rules = self.cx, self.rules
        if rules.inactive:
            self._attach(INACTIVE, self.primal.code.symbol)
            return []
        if self.primal.result is None:
            return []
        if self.primal.writes - {None}:
            raise cx.refusal(
                f"`{self.name}` has a rule, but may write to an array that it is given",
                "let it change a copy",
            )
        made = [
            self._function(".partials", self._partials) if rules.partials else None,
            self._function(".forward", self._forward, doubled=(PTR, *FLOATS)) if rules.forward else None,
            self._function(".augmented", self._augmented, doubled=(PTR,)) if rules.reverse else None,
            self._function(".reverse", self._reverse, doubled=(PTR,)) if rules.reverse else None,
        ]
        table = tuple(f.code.symbol if f else NULL for f in (self.primal, *made))
        self._attach(RULE, ir.Constant(ArrayType(PTR, len(table)), value=table))
        return [function for function in made if function]

    def _attach(self, prefix: str, content: ir.Value) -> None:
        code = self.primal.code
        name = f"{prefix}python{code.symbol.name}"
        code.registrations.append(ir.Global(name, content.type, content, constant=True, align=PTR.align))

    def _function(self, role: str, body: Callable[..., Value], doubled: Sequence[Type] = ()) -> Compiled:
        """`body` is given the arguments, and a function that makes a shadow or an extra parameter."""
        added: dict[ir.Value | int, ir.Value] = {}  # By the parameter that each follows, or by position.

        def lower(inner: Context, *args: Value) -> Value:
            def parameter(type_: Type, of: ir.Value | None = None) -> ir.Value:
                return added.setdefault(of or len(added), ir.Value(type_, "shadow" if of else "given"))

            added.clear()
            functions.hidden_arguments(inner, self.captures)
            return body(inner, args, parameter)

        names = list(self.code.signature.parameters)
        names = names if len(names) == len(self.kinds) else [f"arg{k}" for k in range(len(self.kinds))]
        given = dict(zip(names, self.kinds, strict=True))
        made = functions.specialise(
            self.cx, self.code, self.name + role, (self.key, role), given, lower, flat=True
        )
        if doubled:
            own, params = made.code.graph.function.params, []
            for ref in own:
                params += [ref, *[added.get(ref) or ir.Value(ref.type, "unused")] * (ref.type in doubled)]
            own[:] = params + [extra for key, extra in added.items() if isinstance(key, int)]
        return made

    def _adjoints(self, cx: Context, args: Sequence[Value], found: Value) -> Value:
        """One float for each float parameter, where `found` has one for each argument."""
        known: dict[ir.Value, Value] = {}

        def note(leaf: Value, own: Value) -> Value:
            if isinstance(leaf, Number) and leaf.dtype.kind == "c":
                given = cast(Number, trees.shaped_like(cx, leaf, own))
                for pair in zip(components(leaf), components(given), strict=True):
                    note(*pair)
            return known.setdefault(leaf.ref, own) if isinstance(leaf, Number) else NONE

        trees.mapped(cx, note, Tuple(tuple(args)), found)
        every = [ref for value, kind in zip(args, self.kinds, strict=True) for ref in registers(value, kind)]
        every += functions.hidden_arguments(cx, self.captures)
        floats = [Number(ref, np.dtype(f"f{ref.type.size}")) for ref in every if ref.type in FLOATS]
        return Tuple(tuple(trees.shaped_like(cx, n, known.get(n.ref, NONE)) for n in floats))

    def _partials(self, cx: Context, args: Sequence[Value], _: object) -> Value:
        assert self.primal.result is not None
        if functions.flat_types(self.primal.result) not in ([F64], [F32]):
            raise cx.refusal(
                f"`{self.name}` has partials, so it must return one float", "use np.vectorize for arrays"
            )
        return self._adjoints(cx, args, one_each(cx, self.name, args, cx.apply(self.rules.partials, *args)))

    def _forward(self, cx: Context, args: Sequence[Value], parameter: Parameter) -> Value:
        def tangent_of(leaf: Value) -> Value:
            if isinstance(leaf, Number) and trees.is_float(leaf):
                return by_components(lambda n: replace(n, ref=parameter(n.ref.type, n.ref)), leaf)
            if not (isinstance(leaf, Array) and trees.is_float(leaf)):
                return NONE
            shadow, is_active = _shadow(cx, leaf, parameter)
            return flow.choose(
                cx,
                is_active,
                lambda active: arrays.copy(cx, shadow) if active else trees.zeros_like(cx, leaf),
            )

        result, given = self.invoke(cx, args), Tuple(tuple(args))
        found = cx.apply(
            self.rules.forward, given, trees.packed(cx, result), trees.mapped(cx, tangent_of, given)
        )
        return _results(
            cx,
            result,
            trees.mapped(cx, lambda *pair: trees.shaped_like(cx, *pair), result, found),
            (PTR, *FLOATS),
        )

    def _augmented(self, cx: Context, args: Sequence[Value], _: object) -> Value:
        result = self.invoke(cx, args)
        shadow = trees.mapped(cx, lambda leaf: trees.zeros_like(cx, leaf), result)
        kept = with_arrays(Tuple((*args, result)), lambda array: _on_tape(cx, array))
        saved = registers(flow.coerce(cx, Tuple((kept, shadow)), self._tape_kind), self._tape_kind)
        tape = _tape_block(cx, constant(8 * len(saved)))
        for position, ref in enumerate(saved):
            cx.code.store(ref, _word(cx, tape, position))
        return _results(cx, result, shadow, (PTR,), tape)

    @property
    def _tape_kind(self) -> Kind:
        assert self.primal.result is not None
        return GroupKind(
            Tuple(()), (GroupKind(Tuple(()), (*self.kinds, self.primal.result)), self.primal.result)
        )

    def _reverse(self, cx: Context, args: Sequence[Value], parameter: Parameter) -> Value:
        assert self.primal.result is not None
        seeds = [parameter(type_) for type_ in functions.flat_types(self.primal.result) if type_ in FLOATS]
        tape, words = parameter(PTR), iter(range(len(kinds.slots(self._tape_kind))))
        leaves = [
            Owner() if slot.is_owner else cx.leaf(slot, cx.code.load(_word(cx, tape, next(words)), slot.type))
            for slot in kinds.slots(self._tape_kind)
        ]
        kept, shadow = cast(Tuple, kinds.assemble(self._tape_kind, iter(leaves))).items

        def cotangent_of(leaf: Value) -> Value:
            if isinstance(leaf, Array):  # The shadow is used up, ready for another sweep.
                cotangent = arrays.copy(cx, leaf)
                assignment.fill(cx, leaf, constant(0))
                return cotangent
            if isinstance(leaf, Number) and trees.is_float(leaf):
                return by_components(lambda n: replace(n, ref=seeds.pop(0)), leaf)
            return NONE

        def accumulate(leaf: Value, own: Value) -> Value:
            if isinstance(leaf, Array) and trees.is_float(leaf) and own != NONE:
                into, is_active = _shadow(cx, leaf, parameter)
                term = trees.shaped_like(cx, leaf, own)
                flow.choose(
                    cx, is_active, lambda active: targets.in_place(cx, "add", into, term) if active else into
                )
            return NONE

        *given, result = cast(Tuple, with_arrays(kept, lambda array: arrays.copy(cx, array))).items
        found = cx.apply(
            self.rules.reverse, Tuple(tuple(given)), result, trees.mapped(cx, cotangent_of, shadow)
        )
        found = one_each(cx, self.name, args, found)
        trees.mapped(cx, accumulate, Tuple(tuple(args)), found)
        return self._adjoints(cx, args, found)


def one_each(cx: Context, name: str, args: Sequence[Value], found: Value) -> Tuple:
    """A rule may leave out the tuple if there is one argument, and the entries for trailing integers."""
    found = arrays.settled(cx, cx.definite(found))
    found = objects.as_list(cx, found)
    if isinstance(found, Array) and len(found.shape) == 1 and _are_several_numbers(args):
        found = Tuple(sequences.unpack(cx, found, found.shape[0].const or len(args)))
    items = found.items if isinstance(found, Tuple) and found.type in (tuple, list) else (found,)
    if len(args) == 1 and isinstance(args[0], Tuple | Array) and len(items) > 1:
        items = (found,)
    if len(items) > len(args) or any(map(trees.is_float, args[len(items) :])):
        message = f"the rule for `{name}` returns {len(items)} derivatives for {len(args)} arguments"
        raise cx.refusal(message, "return one for each argument; None stands for zero")
    return Tuple((*items, *[NONE] * (len(args) - len(items))))


def _are_several_numbers(args: Sequence[Value]) -> bool:
    """An array can then only be a list of their derivatives."""
    return len(args) > 1 and all(isinstance(value, Number) for value in args)


def _results(cx: Context, result: Value, shadow: Value, doubled: Sequence[Type], *tape: ir.Value) -> Value:
    """The tape, the results and their shadows, as a rule returns them."""
    kind = kinds.loosened(cx.kind_of(result), lengths=True, signs=True)
    shadows = [ref for ref in registers(shadow, kind) if ref.type in doubled]
    cx.release(keeping=Tuple((result, shadow)))
    return Registers((*tape, *registers(result, kind), *shadows))


def _shadow(cx: Context, array: Array, parameter: Parameter) -> tuple[Array, Number]:
    """An array's shadow, and whether it is a real one: a constant array is passed as its own shadow."""
    shadow = replace(array, data=parameter(PTR, array.data), owner=Owner())
    return shadow, Number(cx.code.compare("ne", shadow.data, array.data, "active"), BOOL)


def _tape_block(cx: Context, size: Number) -> ir.Value:
    return cx.code.external(TAPE_ALLOC, [size.ref], [PTR])[0]


def _word(cx: Context, tape: ir.Value, position: int) -> ir.Value:
    return arrays.step(cx, tape, constant(position), I64, "slot")


def _on_tape(cx: Context, array: Array) -> Array:
    data = _tape_block(cx, cx.ints.product((*array.shape, constant(array.dtype.itemsize))))
    kept = replace(array, data=data, strides=None, owner=Owner())
    arrays.for_each(
        cx, array.shape, lambda index: arrays.store(cx, kept, index, arrays.element(cx, array, index))
    )
    return kept

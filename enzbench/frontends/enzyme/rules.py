"""Adapts custom rules in Enzyme's signatures to the engine's (`ir.core.CustomRule`)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from enzbench.diagnostics import SignatureError
from enzbench.frontends.llvm.abi import Passed, Prototype, SourceType, inlining, leaf_names
from enzbench.frontends.llvm.glue import Glue, zero
from enzbench.frontends.signature import Pointer, Record
from enzbench.ir.builder import index
from enzbench.ir.core import Value
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import PTR, StructType, Type, is_float

Leaves = list[Value]


@dataclass(frozen=True)
class _Twins:
    """The leaves of an argument and of its shadow."""

    argument: Passed
    primal: Leaves
    shadow: Leaves


class _Augmented(NamedTuple):
    """Where the parts of an augmented function's result are, among its leaves."""

    tape: slice = slice(0)
    primal: slice | None = None
    shadow: slice | None = None


@dataclass(frozen=True)
class RuleAdapter:
    listing: Listing
    function: Prototype
    by_reference: Collection[int] = ()  # The arguments that the rules take by pointer.

    def forward(self, rule: Prototype, augmented: Prototype | None = None) -> str:
        """With `augmented`, the rule is the second half of a split one, and takes its tape last."""
        glue, twins = self._begin("fixderivative", rule, floats=True)
        tape: list[Leaves] = []
        primal = None
        if augmented:
            floats = len(augmented.arguments) == 2 * len(twins)
            results = self._call(glue, augmented, self._doubled(glue, augmented, twins, 0, floats))
            parts = self._parts(augmented)
            tape = [results[parts.tape]] * (len(rule.arguments) % 2)
            primal = results[parts.primal] if parts.primal else None
        results = self._call(glue, rule, [*self._doubled(glue, rule, twins, len(tape), True), *tape])
        wanted = self.function.result.type.leaves
        if _types(results) == wanted * 2:
            primal, results = results[: len(wanted)], results[len(wanted) :]
        if _types(results) != wanted:
            raise self._mismatch(rule, "must return a struct of the result and its tangent")
        primal = primal or self._recomputed(glue, rule, twins)
        shadows = [leaf for leaf, type in zip(results, wanted, strict=True) if is_float(type) or type == PTR]
        return glue.finish(primal + shadows)

    def augmented(self, rule: Prototype) -> str:
        glue, twins = self._begin("fixaugment", rule, floats=False)
        results, parts = self._call(glue, rule, self._doubled(glue, rule, twins, 0)), self._parts(rule)
        primal = results[parts.primal] if parts.primal else self._recomputed(glue, rule, twins)
        shadow = results[parts.shadow] if parts.shadow else []
        wanted = self.function.result.type.leaves
        if _types(primal) != wanted or (PTR in wanted and _types(shadow) != wanted):
            raise self._mismatch(
                rule, "must return the result, or a struct of a tape, the result and its shadow"
            )
        tape = self._boxed(glue, results[parts.tape])
        return glue.finish([tape, *primal, *(leaf for leaf in shadow if leaf.type == PTR)])

    def reverse(self, rule: Prototype, augmented: Prototype) -> str:
        glue, twins = self._begin("fixgradient", rule, floats=False)
        result = self.function.result.type
        seed = [glue.param(leaf, "differeturn") if is_float(leaf) else zero(leaf) for leaf in result.leaves]
        extras = [seed] * any(map(is_float, result.leaves))
        tape = self._unboxed(
            glue, glue.param(PTR, "tapeArg"), augmented.result.type.leaves[self._parts(augmented).tape]
        )
        if len(rule.arguments) > len(augmented.arguments) + len(extras):
            extras.append(tape or [zero(leaf) for leaf in rule.arguments[-1].type.leaves])
        operands = self._doubled(glue, rule, twins, len(extras))
        results = self._call(glue, rule, [*operands, *extras])
        adjoints: Leaves = []
        for position, each in enumerate(twins):
            type = each.argument.type
            if self._is_spilled(position, each.argument, rule):
                shadow = operands[self._position_in(rule, position, len(extras)) + 1][0]
                adjoints += [leaf for leaf in type.load(glue, shadow) if is_float(leaf.type)]
            else:
                count = sum(map(is_float, type.leaves))
                adjoints, results = adjoints + results[:count], results[count:]
        wanted = [leaf for each in twins for leaf in each.argument.type.leaves if is_float(leaf)]
        if results or _types(adjoints) != tuple(wanted):
            raise self._mismatch(rule, f"must return the adjoints of the {len(wanted)} floating arguments")
        return glue.finish(adjoints)

    def _begin(self, prefix: str, rule: Prototype, floats: bool) -> tuple[Glue, list[_Twins]]:
        """The engine gives each pointer a shadow, and in forward mode each float. An integer is its own."""
        glue = Glue(
            self.listing, f"{prefix}_{self.function.symbol}", like=self.listing.functions[rule.symbol]
        )
        twins = []
        for argument in self.function.arguments:
            twins.append(_Twins(argument, [], []))
            for type, name in zip(
                argument.type.leaves, leaf_names(argument.name, argument.type.shape), strict=True
            ):
                leaf = glue.param(type, name)
                twins[-1].primal.append(leaf)
                has_shadow = type == PTR or (floats and is_float(type))
                twins[-1].shadow.append(
                    glue.param(type, f"{name}'") if has_shadow else zero(type) if is_float(type) else leaf
                )
        return glue, twins

    def _is_spilled(self, position: int, argument: Passed, rule: Prototype) -> bool:
        takes_structs = any(isinstance(each.type.shape, Record) for each in rule.arguments)
        by_pointer = position in self.by_reference or (argument.indirect and not takes_structs)
        return by_pointer and not isinstance(argument.type.shape, Pointer)

    def _copies(self, rule: Prototype, extras: int, floats: bool = False) -> list[int]:
        """How many parameters the rule has for each argument. It may leave out the shadows of integers."""
        for integers in (2, 1):
            copies = []
            for position, argument in enumerate(self.function.arguments):
                leaves = argument.type.leaves
                if PTR in leaves or self._is_spilled(position, argument, rule):
                    copies.append(2)
                else:
                    copies.append(1 + floats if any(map(is_float, leaves)) else integers)
            if sum(copies) + extras == len(rule.arguments):
                return copies
        doubled = "each argument" if floats else "each argument that is not a float"
        then = ", then the result's adjoint and optionally the tape" if extras and not floats else ""
        raise self._mismatch(
            rule, f"has {len(rule.arguments)} parameters, but must take {doubled} twice{then}"
        )

    def _position_in(self, rule: Prototype, position: int, extras: int) -> int:
        return sum(self._copies(rule, extras)[:position])

    def _doubled(
        self, glue: Glue, rule: Prototype, twins: Sequence[_Twins], extras: int, floats: bool = False
    ) -> list[Leaves]:
        operands = []
        for position, (each, copies) in enumerate(
            zip(twins, self._copies(rule, extras, floats), strict=True)
        ):
            for leaves in [each.primal, each.shadow][:copies]:
                spilled = self._is_spilled(position, each.argument, rule)
                operands.append([_spill(glue, each.argument.type, leaves)] if spilled else leaves)
        return operands

    def _call(self, glue: Glue, rule: Prototype, operands: Sequence[Leaves]) -> Leaves:
        for parameter, leaves in zip(rule.arguments, operands, strict=True):
            if _types(leaves) != parameter.type.leaves:
                given = ", ".join(map(str, _types(leaves)))
                raise self._mismatch(
                    rule, f"takes `{parameter.type.declared} {parameter.name}` where it is given {given}"
                )
        return rule.call(glue, operands, inlining(self.listing, rule))

    def _recomputed(self, glue: Glue, rule: Prototype, twins: Sequence[_Twins]) -> Leaves:
        """The result, where the rule leaves it out. Only a function that writes nothing may run twice."""
        if not self.function.result.type.leaves:
            return []
        shapes = [each.argument.type.shape for each in twins]
        if any(PTR in shape.leaves and not (isinstance(shape, Pointer) and shape.const) for shape in shapes):
            raise self._mismatch(rule, "must also return the function's own result")
        return self.function.call(glue, [each.primal for each in twins])

    def _parts(self, augmented: Prototype) -> _Augmented:
        shape = augmented.result.type.shape
        if shape.leaves == self.function.result.type.leaves:
            return _Augmented(primal=slice(None))
        fields = shape.fields if isinstance(shape, Record) else ()
        ends = [sum(len(field.leaves) for field in fields[:count]) for count in range(len(fields) + 1)]
        parts = [slice(start, end) for start, end in pairwise(ends)]
        if len(fields) == 3 and fields[1].leaves == self.function.result.type.leaves:
            return _Augmented(*parts)
        if len(fields) == 2 and fields[1].leaves == self.function.result.type.leaves:
            return (
                _Augmented(slice(0), *parts) if fields[0].leaves == fields[1].leaves else _Augmented(*parts)
            )
        return _Augmented(tape=slice(None))

    def _boxed(self, glue: Glue, tape: Leaves) -> Value:
        """The engine carries one pointer between the sweeps, so any other tape goes into its arena."""
        if _types(tape) in ((), (PTR,)):
            return tape[0] if tape else zero(PTR)
        layout = StructType(_types(tape))
        box = glue.tape_block(index(layout.size))
        for leaf, offset in zip(tape, layout.offsets, strict=True):
            glue.write(leaf, box, offset)
        return box

    def _unboxed(self, glue: Glue, box: Value, types: tuple[Type, ...]) -> Leaves:
        if types == (PTR,):
            return [box]
        return [
            glue.read(type, box, offset)
            for type, offset in zip(types, StructType(types).offsets, strict=True)
        ]

    def _mismatch(self, rule: Prototype, problem: str) -> SignatureError:
        at = self.listing.span(self.listing.functions[rule.symbol].suffix)
        return SignatureError(
            f"the rule `{rule.name}` {problem}", at, f"it is registered for `{self.function}`"
        )


def _spill(glue: Glue, type: SourceType, leaves: Leaves) -> Value:
    slot = glue.slot(type.size)
    type.store(glue, leaves, slot)
    return slot


def _types(leaves: Sequence[Value]) -> tuple[Type, ...]:
    return tuple(leaf.type for leaf in leaves)

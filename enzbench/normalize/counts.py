"""How often a loop's test holds, as a formula in values from before the loop."""

from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.analysis.indices import Facts, Polynomial, bits_of, limits, offsets_of, term, wrapped
from enzbench.ir.builder import Builder, index
from enzbench.ir.conditions import comparison, mirrored
from enzbench.ir.core import Value
from enzbench.ir.types import PTR
from enzbench.normalize.induction import Induction, Preheader


@dataclass(frozen=True)
class Count:
    """`distance / stride`, rounded up. A count below 1 means none."""

    distance: Polynomial
    stride: int
    unsigned: bool = False  # It comes from a test that reads its operands as unsigned.
    whole: bool = False  # The test is `!=`, so the count is never negative.

    def emit(self, builder: Builder) -> Value:
        padded = self.distance + (self.stride - 1)
        if quotient := padded.divided_by(self.stride):
            return quotient.emit(builder, "count")
        dividend = (self.distance if self.whole else padded).emit(builder)
        return builder.op("sdiv", dividend, index(self.stride), name="count")


@dataclass(frozen=True)
class _Side:
    """One operand of the test: `first + step * iteration`."""

    first: Polynomial
    step: int
    exact: bool  # It is known not to wrap.


class Counter:
    def __init__(
        self, inductions: Mapping[Value, Induction], preheader: Preheader, facts: Facts, before: Builder
    ) -> None:
        self.inductions, self.preheader, self.facts, self.before = inductions, preheader, facts, before

    def count(self, again: Value) -> Count | None:
        """For how many iterations in a row `again` is true."""
        compared = comparison(again, True)
        if not compared or compared[0] == "eq":
            return None
        predicate, left, right = compared
        moving, bound = self._side(left, predicate[0] != "u"), self._side(right, predicate[0] != "u")
        if not moving or not bound or moving.step == bound.step:
            return None
        if not moving.step:
            predicate, moving, bound = mirrored(predicate), bound, moving
        if predicate == "ne":
            count = self._until_equal(moving, bound, left)
        else:
            count = self._while_ordered(predicate, moving, bound, bits_of(left))
        return count if count and abs(count.distance.offset) < 1 << 62 else None

    def _side(self, value: Value, signed: bool) -> _Side | None:
        bits = bits_of(value)
        whole = self._split(self.facts.form(value, signed))
        if whole and (not whole.step or bits == 64 or (signed and whole.exact)):
            return whole
        rising = None if signed else self._split(self.facts.form(value))
        if rising and rising.exact and rising.step > 0 and self.facts.proves(rising.first):
            return rising
        modular = self._split(self.facts.form(value, modulo=bits), bits)
        return modular and _Side(
            self._narrowed(modular.first, value, signed), wrapped(modular.step, bits), False
        )

    def _split(self, form: Polynomial, modulo: int = 64) -> _Side | None:
        rest, first, step, exact = form, Polynomial.of(0), 0, True
        for (value, signed), factor in form.linear_terms:
            if induction := self.inductions.get(value):
                narrow = bits_of(value) < modulo
                if induction.step.number is None or (narrow and not (signed and induction.exact)):
                    return None
                rest -= term(value, signed) * factor
                first += self.facts.form(induction.column.initial, modulo=modulo) * factor
                step, exact = step + induction.step.offset * factor, exact and induction.exact
        invariant = self.preheader.form(rest)
        return _Side(first + invariant, step, exact) if invariant and abs(step) < 1 << 31 else None

    def _narrowed(self, form: Polynomial, like: Value, signed: bool) -> Polynomial:
        """`form`, wrapped into the range of a value's type."""
        bits = bits_of(like)
        if form.number is not None:
            return Polynomial.of(wrapped(form.offset, bits, signed))
        reread = Polynomial.of(form.offset)
        for atom, factor in form.linear_terms:
            reread += (
                self.facts.form(atom.value, signed) if bits_of(atom.value) == bits else term(*atom)
            ) * factor
        for candidate in (form, reread):
            if self.facts.fits(candidate, bits, signed):
                return candidate
        return term(self.before.cast("trunc", form.emit(self.before), like.type), signed)

    def _while_ordered(self, predicate: str, moving: _Side, bound: _Side, bits: int) -> Count | None:
        signed, upward, inclusive = predicate[0] == "s", predicate[1] == "l", predicate[2] == "e"
        stride = (moving.step - bound.step) * (1 if upward else -1)
        if stride <= 0 or (bound.step and not (signed and moving.exact and bound.exact)):
            return None
        low, high = (moving.first, bound.first) if upward else (bound.first, moving.first)
        overshoot = stride - 1 + inclusive  # How far past the bound the last value tested may lie.
        if signed and (moving.exact or bits == 64):
            pass
        elif bits < 64:
            last = bound.first + overshoot * (1 if upward else -1)
            if overshoot and not self.facts.fits(last, bits, signed):
                return None
        elif not self.facts.proves(low - overshoot * (not upward)):
            if overshoot:
                return None
            ends = [end.emit(self.before) for end in (high, low)]
            return Count(
                term(self.before.op("intrinsic", *ends, name="count", function="usub.sat")), 1, True, True
            )
        return Count(high - low + inclusive, stride, unsigned=not signed)

    def _until_equal(self, moving: _Side, bound: _Side, left: Value) -> Count | None:
        """Only a step that cannot jump over the bound gives a count."""
        step, bits = moving.step - bound.step, bits_of(left)
        distance, stride = (bound.first - moving.first) * (1 if step > 0 else -1), abs(step)
        multiples = [factor * _power_of_two_in(atom.value) for atom, factor in distance.linear_terms]
        if left.type != PTR and any(number % stride for number in (distance.offset, *multiples)):
            return None
        if bits < 64 and not (
            self.facts.proves(distance) and self.facts.bounds(distance)[1] <= limits(bits, False)[1]
        ):
            if stride & (stride - 1):
                return None
            distance = self._narrowed(distance, left, False)
        return None if self.facts.bounds(distance)[1] < 0 else Count(distance, stride, True, True)


def _power_of_two_in(value: Value) -> int:
    """Other factors would not survive wrapping."""
    factor = offsets_of(value).factor
    return factor & -factor

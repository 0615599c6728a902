"""Applies the rule of one operation to a derivative, in either direction."""

from collections.abc import Mapping
from dataclasses import dataclass

from enzbench.analysis.naming import adjoint_name, tangent_name, term_name
from enzbench.diagnostics import NoDerivativeError
from enzbench.ir.builder import Builder, number_in
from enzbench.ir.core import Op, Value
from enzbench.ir.opcodes import INTEGER
from enzbench.ir.types import is_float
from enzbench.rules.table import RULES, rule_name
from enzbench.rules.terms import Term, where
from enzbench.transforms.shadow.context import BIT_TRICK, Context


def zero_wins(factor: Term, product: Term) -> Term:
    """`product`, but zero where a zero `factor` met an infinity or a NaN.

    Testing only `factor` would give the same value, and lose the product's own derivative.
    """
    value = where(factor.equals(0) & product.is_nan(), 0, product).value
    return Term(product.b, value, product.text, product.looseness)


def _mark_strong(ops: list[Op], d: Value) -> None:
    """Marks the products that scale `d`, so that their own derivatives let its zero win too."""
    multiples = {d}
    for op in ops:
        if op.code in {"fmul", "fdiv"} and op.operands[0] in multiples:
            op.attrs["strong"] = True
            multiples.add(op.result)


@dataclass(frozen=True)
class Linearisation:
    """One operation as a linear map from its operands' derivatives to its result's."""

    context: Context
    b: Builder
    op: Op
    primal: Mapping[Value, Value]
    strong_zero: bool

    def forward(self, k: int, tangent: Value) -> Term | None:
        """The share of operand `k` in the result's tangent."""
        return self._scale(k, Term(self.b, tangent, tangent_name(self.op.operands[k])), transposed=False)

    def backward(self, k: int, adjoint: Value) -> Term | None:
        """The share of operand `k` in the result's adjoint."""
        return self._scale(k, Term(self.b, adjoint, adjoint_name(self.op.results[0])), transposed=True)

    def _scale(self, k: int, d: Term, transposed: bool) -> Term | None:
        op, name = self.op, rule_name(self.op)
        values = [*op.operands, *op.results]
        terms = [Term(self.b, self.primal.get(value, value), term_name(value)) for value in values]
        if name not in RULES:
            return self._scale_bits(k, [term.value for term in terms], d, transposed)
        scaling = RULES[name].scalings(*terms)[k]
        if scaling is None:
            return None
        start = len(self.b.region.ops)
        scaled = scaling(d)
        emitted = self.b.region.ops[start:]
        lets_zero_win = self.strong_zero and not RULES[name].bounded and not self._has_finite_partial(k)
        if op.attrs.get("strong") and k == 1:
            for product in (each for each in emitted if each.code == "fmul"):
                product.operands.reverse()  # The factor that may be zero comes first.
                product.attrs["strong"] = True
            scaled = zero_wins(terms[0], scaled)
        elif lets_zero_win or op.attrs.get("strong"):
            _mark_strong(emitted, d.value)
        if lets_zero_win:
            scaled = zero_wins(d, scaled)
            if self.context.request.options.strong_zero:  # A zero partial wins too: 1 / inf is flat.
                scaled = zero_wins(scaling(d.like(1)), scaled)
        return scaled.to((op.operands[k] if transposed else op.results[0]).type)

    def _has_finite_partial(self, k: int) -> bool:
        other = number_in(self.op.operands[1 - k]) if self.op.code in {"fmul", "fdiv"} else None
        return other is not None and 0 < abs(other) < float("inf") and (self.op.code, k) != ("fdiv", 1)

    def _scale_bits(self, k: int, primal: list[Value], d: Term, transposed: bool) -> Term | None:
        op, operand = self.op, self.op.operands[k]
        if op.code != "bitcast" and is_float(op.results[0].type):
            raise NoDerivativeError(
                f"no derivative is known for `{rule_name(op)}`",
                op.origin.span,
                "call it from a function with a custom rule, or stop the gradient of its argument",
            )
        kinds = self.context.activity.kinds
        bits = self.context.bits(self.b, kinds.of(operand) | kinds.of(op.results[0]))
        if op.code in INTEGER and operand.op and operand.op.code == "bitcast" and not bits.is_linear(op):
            raise NoDerivativeError(BIT_TRICK[0], op.origin.span, BIT_TRICK[1])
        scaled = bits.scale(op, k, primal, d.value, transposed)
        return Term(self.b, scaled, f"the bits of {d.text}") if scaled else None

"""Values that could be computed earlier than they are: before a loop, say. Every hoisting goes by this."""

from collections.abc import Callable, MutableMapping

from enzbench.analysis.nesting import defined_in
from enzbench.ir.builder import Builder
from enzbench.ir.core import Op, Value
from enzbench.ir.effects import is_speculatable

_LONGEST_CHAIN = 40


class Invariants:
    def __init__(
        self, is_later: Callable[[Value], bool], movable: Callable[[Op], bool] = is_speculatable
    ) -> None:
        """`is_later` tells the values that do not exist yet at the place in question."""
        self.is_later, self._movable = is_later, movable
        self._verdicts: dict[Value, bool] = {}

    @classmethod
    def of(cls, loop: Op, *given: Value) -> "Invariants":
        """Before `loop`. The caller has something to stand for each of its values that is `given`."""
        return cls(defined_in(loop).difference(given).__contains__)

    def holds(self, value: Value, depth: int = _LONGEST_CHAIN) -> bool:
        if not self.is_later(value):
            return True
        if value not in self._verdicts:
            op = value.op
            self._verdicts[value] = (
                op is not None
                and depth > 0
                and self._movable(op)
                and all(self.holds(operand, depth - 1) for operand in op.operands)
            )
        return self._verdicts[value]

    def copy(self, b: Builder, value: Value, renaming: MutableMapping[Value, Value]) -> Value:
        """Emits what a value that `holds` is computed from, except for what `renaming` already has."""
        if self.is_later(value) and value not in renaming:
            assert value.op
            for operand in value.op.operands:
                self.copy(b, operand, renaming)
            b.copy(value.op, renaming)
        return renaming.get(value, value)

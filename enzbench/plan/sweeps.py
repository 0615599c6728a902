"""The two sweeps of a function before there is a tape between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from enzbench.analysis.nesting import Nesting, uses_in
from enzbench.analysis.overwrites import Overwrite
from enzbench.ir.core import Op, Region, Value


class Join(Enum):
    """How the reverse sweep follows the forward one."""

    TOGETHER = "in one function"
    APART = "in two functions"
    REPLAYED = "in one iteration of a reversed loop"


@dataclass(frozen=True)
class Sweeps:
    """`backward` is not yet valid IR: it uses the values of `forward` directly, wherever they are defined.

    So what the reverse sweep needs is not predicted, but read off the code that the rules have emitted.
    Every `while` in `forward` counts its iterations in its first carried value.
    """

    forward: Region
    backward: Region
    mirrored: Mapping[Region, Region]  # For a region of `backward`, the one in `forward` that it reverses.
    join: Join
    overwrite_of: Callable[[Op], Overwrite | None]  # Of a load in `forward`.

    @cached_property
    def nesting(self) -> Nesting:
        return Nesting(self.forward)

    @cached_property
    def needs(self) -> Mapping[Value, Op]:
        """Each value that must cross from one sweep to the other, with the first operation that uses it."""
        needs: dict[Value, Op] = {}
        for op in self.backward.ops:
            for value, user in uses_in(op):
                if not self.is_free(value):
                    needs.setdefault(value, user)
        # A fused loop makes adjoints in the forward sweep, and they may be passed straight on.
        return {
            value: value.op for value in self.backward.yields if value.op and not self.is_free(value)
        } | needs

    def is_free(self, value: Value) -> bool:
        """Constants, arguments and loop counters are there for the asking."""
        region = self.nesting.region_of.get(value)
        return region is None or (value.op is None and (region is self.forward or value is region.params[0]))


def trip_count(loop: Op) -> Value:
    return loop.operands[0] if loop.code == "for" else loop.results[0]

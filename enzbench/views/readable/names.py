"""Python names for SSA values. Versions of a variable share its name as soon as the older one is dead."""

import keyword
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.ir.types import I64, PTR
from enzbench.views.readable.inlining import Inlining, Place, operands_of

# Names that the printed code itself calls.
CALLED = frozenset({"range", "reversed", "abs", "min", "max", "int", "sin", "cos", "exp", "log", "sqrt"})


def identifier(text: str) -> str:
    """`x'` is written `d_x`."""
    stem = re.sub(r"\W+", "_", text.replace("'", "")).strip("_")
    name = "d_" * text.count("'") + (stem if stem.isidentifier() else f"t{stem}")
    return f"{name}_" if keyword.iskeyword(name) or name in CALLED else name


def wanted_name(value: Value) -> str:
    if "'" in value.name or not value.variable:
        return identifier(re.sub(r"(\.(\d+|i|lcssa|addr))+\b", "", value.name))
    return identifier(value.variable)


class Names:
    def __init__(self, function: Function, inlining: Inlining) -> None:
        self._inlining = inlining
        self._names: dict[Value, str] = {}
        self._holder: dict[str, Value] = {}
        self._kept: dict[str, Value] = {}  # While a loop or branch is printed: who alone may take a name.
        self._time: dict[Place, int] = {}
        self._last_use: dict[Value, int] = {}
        self._find_last_uses(function.body, count(1))

    def __getitem__(self, value: Value) -> str:
        return self._names[value]

    def define(self, value: Value, at: Place) -> str:
        """Names `value`, which the statement `at` assigns."""
        heirs = (name for name, heir in self._kept.items() if heir is value and self._is_dead(name, at))
        name = next(heirs, None) or self._free_name(value, at)
        self.alias(value, name)
        return name

    def alias(self, value: Value, name: str) -> None:
        self._names[value], self._holder[name] = name, value

    def counter(self, value: Value, loop: Op) -> str:
        """Names a loop's counter. One that the source did not name gets a letter."""
        if value.variable or value.type != I64:
            return self.define(value, loop)
        free = (name for name in "ijklm" if name not in self._kept and self._is_dead(name, loop, before=True))
        name = next(free, None) or self._free_name(value, loop)
        self.alias(value, name)
        return name

    @contextmanager
    def keeping(self, names: list[str], heirs: list[Value]) -> Iterator[None]:
        """Keeps each of `names` for the value that a region will yield to it."""
        outer = self._kept
        self._kept = dict.fromkeys(outer, Value(PTR)) | dict(zip(names, heirs, strict=True))
        yield
        self._kept = outer

    def _free_name(self, value: Value, at: Place) -> str:
        wanted = wanted_name(value)
        reusable = bool(value.variable) or "'" in value.name
        # A loop or a branch assigns its names first, while those that it reads are still needed.
        before = isinstance(at, Region) or bool(at.regions)
        if wanted not in self._kept and reusable and self._is_dead(wanted, at, before=before):
            return wanted
        numbered = (f"{wanted}{'_' * wanted[-1].isdigit()}{number}" for number in count(2))
        return wanted if wanted not in self._holder else next(n for n in numbered if n not in self._holder)

    def _is_dead(self, name: str, at: Place, *, before: bool = False) -> bool:
        holder = self._holder.get(name)
        return holder is None or self._last_use.get(holder, 0) + before <= self._time.get(at, 0)

    def _find_last_uses(self, region: Region, clock: Iterator[int]) -> set[Value]:
        """Returns what `region` reads from outside itself."""
        read: set[Value] = set()
        statements = [op for op in region.ops if op in self._inlining.statements]
        places: list[Place] = [*statements, region]
        for place in places:
            self._time[place] = next(clock)
            used = {leaf for operand in operands_of(place) for leaf in self._inlining.leaves(operand)}
            self._last_use |= dict.fromkeys(used, self._time[place])
            for inner in place.regions if isinstance(place, Op) else ():
                used |= (outer := self._find_last_uses(inner, clock))
                if isinstance(place, Op) and place.code in LOOPS:  # The next iteration reads them again.
                    self._last_use |= dict.fromkeys(outer, next(clock))
            read |= used
        return read.difference(region.params, *(op.results for op in statements))

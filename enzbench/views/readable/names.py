"""Python names for SSA values. Versions of a variable share its name as soon as the older one is dead."""

import keyword
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count

from enzbench.ir.core import Function, Op, Region, Role, Value
from enzbench.ir.opcodes import LOOPS
from enzbench.views.readable.inlining import Inlining, Place, operands_of

# Names that the printed code itself calls.
CALLED = frozenset({"range", "reversed", "abs", "min", "max", "int", "sin", "cos", "exp", "log", "sqrt"})
# What LLVM and the engine add to the name of a copy.
_SUFFIX = re.compile(r"\.(\d+|i\d*|lcssa\d*|addr|ph)\b")


def identifier(text: str) -> str:
    """`x'` is written `d_x`, and so are Enzyme's `x'de` and `x'ipg`."""
    stem = re.sub(r"\W+", "_", re.sub(r"'[a-z]*", "", text)).strip("_")
    name = "d_" * text.count("'") + (stem if stem.isidentifier() else f"t{stem}")
    return f"{name}_" if keyword.iskeyword(name) or name in CALLED else name


def _is_copy(value: Value) -> bool:
    return value.op is not None and value.op.origin.role in (Role.RECOMPUTED, Role.TAPE_READ)


class Names:
    """Time is the order of statements in the text."""

    def __init__(self, function: Function, inlining: Inlining) -> None:
        self._inlining = inlining
        self._names: dict[Value, str] = {}
        self._holder: dict[str, Value] = {}
        self._used: set[str] = set()
        self._called: dict[str, str] = {}  # By a value's name in the IR, a better one.
        # Inside a loop or a branch, the names that it will assign, each with the value that it yields there.
        self._heirs: dict[str, Value | None] = {}
        self._start: dict[Place, int] = {}
        self._end: dict[Place, int] = {}
        self._last_use: dict[Value, int] = {}
        self._find_last_uses(function.body, count(1))
        self._variables = {identifier(value.variable) for value in self._last_use if value.variable}
        results = (value for op in function.body.walk() for value in op.results)
        self._called |= {value.name: value.variable for value in results if value.variable and value.name}

    def __getitem__(self, value: Value) -> str:
        return self._names[value]

    def give(self, value: Value, name: str) -> str:
        self._names[value], self._holder[name] = name, value
        self._used.add(name)
        return name

    def for_parameter(self, value: Value) -> str:
        wanted = self._wanted(value)
        return self.give(value, self._unused(wanted) if wanted in self._used else wanted)

    def for_result(self, value: Value, op: Op, otherwise: str = "") -> str:
        return self.give(value, self._choose(value, value, self._start[op], otherwise))

    def for_branch(self, op: Op) -> list[str]:
        """The names of an `if`'s results. Until it ends, they may still hold older values."""
        names: list[str] = []
        for result in op.results:
            name = self._choose(result, result, self._end[op])
            names.append(self._unused(name) if name in names else name)
            self._used.add(names[-1])
        return names

    def for_carried(self, loop: Op, params: Sequence[Value], initial: Sequence[Value]) -> list[str]:
        """A carried value continues under the name of its initial value, if nothing else needs that."""
        names: list[str] = []
        for param, first, result in zip(params, initial, loop.results, strict=True):
            name = self._choose(param, result, self._start[loop])
            if name in names or not (
                self._holder.get(name) is first or self._is_dead(name, self._start[loop] - 1)
            ):
                name = self._unused(name)
            names.append(self.give(param, name))
        return names

    def for_counter(self, counter: Value, loop: Op, carried: Sequence[str]) -> str:
        """One that the source did not name gets a letter that the source does not use."""
        letters = [letter for letter in "ijklpqr" if letter not in self._variables]
        twin = (
            loop.origin.primal.body.params[0]
            if loop.origin.primal and loop.origin.primal.code == "for"
            else counter
        )
        options = [identifier(name)] if (name := counter.variable or twin.variable) else letters
        free = (
            n
            for n in options
            if n not in (*self._heirs, *carried) and self._is_dead(n, self._start[loop] - 1)
        )
        return self.give(counter, next(free, None) or self._unused((options or ["i"])[0]))

    def fresh(self, wanted: str) -> str:
        name = self._unused(wanted)
        self._used.add(name)
        return name

    @contextmanager
    def inside(self, heirs: dict[str, Value | None]) -> Iterator[None]:
        """A region, in which each name of `heirs` is kept for the value that will be yielded to it."""
        outer, holders = self._heirs, {name: self._holder[name] for name in heirs if name in self._holder}
        self._heirs = dict.fromkeys(outer) | heirs
        yield
        self._heirs = outer
        self._holder |= holders

    def _choose(self, value: Value, heir: Value, time: int, otherwise: str = "") -> str:
        for name, kept_for in self._heirs.items():
            if kept_for is heir and self._is_dead(name, time):
                return name
        wanted = self._wanted(value, otherwise)
        is_variable = bool(value.variable) or "'" in value.name or _is_copy(value)
        may_reuse = is_variable or (bool(otherwise) and wanted not in self._variables)
        if may_reuse and wanted not in self._heirs and self._is_dead(wanted, time):
            return wanted
        return self._unused(wanted)

    def _wanted(self, value: Value, otherwise: str = "") -> str:
        """A copy of a value, and its shadow, are named after it. `otherwise` is for a nameless load."""
        stem, prime, rest = value.name.removesuffix("_unwrap").partition("'")
        own = _SUFFIX.sub("", stem)
        if value.variable and not prime:
            self._called[stem] = value.variable
        elif otherwise and own in ("", "load", "item") and not prime and stem not in self._called:
            self._called |= {stem: otherwise} if stem else {}
            return identifier(otherwise)
        name = self._called.get(stem, own).replace("differeturn", "return'")
        return identifier(name + "'" * value.name.count("'") + "_cache" * rest.endswith("_cache"))

    def _unused(self, wanted: str) -> str:
        numbered = (f"{wanted}{'_' * wanted[-1].isdigit()}{number}" for number in count(2))
        return next(n for n in chain([wanted], numbered) if n not in self._used and n not in self._variables)

    def _is_dead(self, name: str, time: int) -> bool:
        return name not in self._holder or self._last_use.get(self._holder[name], 0) <= time

    def _find_last_uses(self, region: Region, clock: Iterator[int]) -> set[Value]:
        """Returns what `region` reads from outside itself."""
        read: set[Value] = set()
        statements = [op for op in region.ops if op in self._inlining.statements]
        places: list[Place] = [*statements, region]
        for place in places:
            self._start[place] = next(clock)
            used = {leaf for operand in operands_of(place) for leaf in self._inlining.leaves(operand)}
            self._last_use |= dict.fromkeys(used, self._start[place])
            for inner in place.regions if isinstance(place, Op) else ():
                used |= (outer := self._find_last_uses(inner, clock))
                if isinstance(place, Op) and place.code in LOOPS:  # The next iteration reads them again.
                    self._last_use |= dict.fromkeys(outer, next(clock))
            self._end[place] = next(clock)
            read |= used
        return read.difference(region.params, *(op.results for op in statements))

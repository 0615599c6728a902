"""Frees arrays and lists when the last variable lets go of them, without reference counts.

The compiler knows every variable, so after each statement it knows which blocks were dropped and which
are still held. Mostly that settles it. Where paths have merged, a dropped block may be one that is
still held, and the two pointers are compared at run time.
"""

from collections.abc import Collection, Iterable, Iterator

from enzbench.frontends.python.output import FunctionCode
from enzbench.frontends.python.values.model import NULL, Owner
from enzbench.ir.builder import Builder
from enzbench.ir.core import Declaration, Function, Module, Origin, Region, Value
from enzbench.ir.types import PTR


def _define_frees(module: Module) -> None:
    """C's `free`, and `list.free` for a list's header and its items. Either may be given null."""
    header = Value(PTR, "list")
    b = Builder(Region([header]), Origin())

    def release() -> None:
        b.region.label = "release"
        for block in (b.load(header, PTR, "items"), header):
            b.call("free", [block], [])

    b.if_(b.compare("eq", header, NULL, "missing"), lambda: None, release)
    module.declarations["free"] = Declaration("free", (PTR,), ())
    module.functions["list.free"] = Function("list.free", b.region, attrs={"alwaysinline"})


def are_distinct(a: Owner, b: Owner) -> bool:
    """Whether two owners that are both in use are certainly different blocks."""
    return a is not b and max(a, b, key=lambda owner: owner.age).fresh


def outside(owners: Iterable[Owner], parameters: Collection[Owner]) -> Iterator[Owner]:
    """The blocks, not allocated by this function, that these may be."""
    seen = dict.fromkeys(owners)
    pending = list(seen)
    for owner in pending:
        if owner in parameters or not (owner.fresh or owner.incoming):
            yield owner
        elif not owner.fresh:
            pending += [source for source in owner.incoming if source not in seen]
            seen |= dict.fromkeys(owner.incoming)


def sources_of(owner: Owner) -> set[Owner]:
    """Itself, and all that it may be a copy of."""
    seen, pending = {owner}, [owner]
    while pending:
        new = set(pending.pop().incoming) - seen
        seen |= new
        pending += new
    return seen


class Heap:
    def __init__(self) -> None:
        self._kept: list[Owner] = []
        self._origins: dict[Owner, frozenset[Owner]] = {}
        self._kept_origins: frozenset[Owner] | None = None

    def keep(self, owners: Iterable[Owner]) -> None:
        """These are stored where no variable shows them, so they stay until the call from Python ends."""
        self._kept += owners

    def release(self, code: FunctionCode, dropped: Iterable[Owner], held: Iterable[Owner]) -> None:
        still_held = dict.fromkeys(held)
        garbage = [owner for owner in dict.fromkeys(dropped) if owner not in still_held]
        if garbage:
            # What a loop's variable may hold is known only after the loop.
            code.later(lambda: self._frees(code, garbage, [*still_held]))

    def _frees(self, code: FunctionCode, garbage: list[Owner], held: list[Owner]) -> None:
        if self._kept_origins is None:
            self._kept_origins = frozenset().union(*map(self._origins_of, self._kept))
            _define_frees(code.module)
        frees = []
        for position, owner in enumerate(garbage):
            origins = self._origins_of(owner)
            if not origins or origins & self._kept_origins:
                continue
            pointer = owner.ref
            for other in [*held, *garbage[:position]]:
                if not are_distinct(owner, other) and origins & self._origins_of(other):
                    same = code.compare("eq", owner.ref, other.ref, "shared")
                    pointer = code.select(same, NULL, pointer, "garbage")
            frees.append(("list.free" if owner.is_list else "free", pointer))
        for callee, pointer in frees:
            code.call(callee, [pointer], [])

    def _origins_of(self, owner: Owner) -> frozenset[Owner]:
        """The allocations that it may come from."""
        if owner not in self._origins:
            self._origins[owner] = frozenset(found for found in sources_of(owner) if found.fresh)
        return self._origins[owner]

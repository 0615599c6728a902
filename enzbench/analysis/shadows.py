"""Which memory has a shadow, which pointers have one, and how the lanes of a shadow are laid out.

A pointer to memory without a shadow is its own shadow. So where a pointer may lead to either kind,
generated code tells them apart by comparing the two.

At width W a shadow is either W *rows*, each shaped like the primal and with its own pointer, or one
block with *adjacent* lanes, where the W derivatives of an element are one vector.
"""

from enzbench.analysis.activity import Activity
from enzbench.analysis.flows import is_opaque
from enzbench.analysis.kinds import Kind
from enzbench.analysis.memory import MemoryObject, Storage
from enzbench.analysis.request import Request, Use
from enzbench.ir.core import Op, Symbol, Value
from enzbench.ir.opcodes import Effect
from enzbench.ir.references import called_from
from enzbench.ir.types import PTR

_MAYBE_CONSTANT = {Storage.REACHED, Storage.EARLIER}


class Shadows:
    def __init__(self, activity: Activity, request: Request) -> None:
        self._activity = activity
        self._memory = memory = activity.memory
        self._ops = [op for function in activity.functions for op in function.body.walk()]
        self._summaries: dict[str, tuple[bool, bool]] = {}
        self.objects = self._shadowed(request)
        seen_by_caller = [
            memory.arguments[k] for k, use in enumerate(request.params) if k in memory.arguments
        ]
        seen_by_caller = [
            t for t in seen_by_caller if request.params[t.param or 0] in {Use.ACTIVE, Use.NO_NEED}
        ]
        seen_by_caller += [t for result in memory.functions[0].body.yields for t in memory.pointees(result)]
        self.escaping = frozenset(memory.closure(seen_by_caller))
        # The rest of the local objects are allocated behind a custom rule, which makes their shadows.
        self.allocated_here = frozenset(memory.sites[op] for op in self._ops if op in memory.sites)
        self.adjacent = self._adjacent() if request.width > 1 else frozenset()
        read = set(memory.touched_anywhere(Effect.SEES))
        unwanted = (target for k, target in memory.arguments.items() if request.params[k] is Use.NO_NEED)
        self._unwanted = frozenset(unwanted) - read

    def is_unwanted(self, store: Op) -> bool:
        """Whether it writes a primal output that the caller has no need of, and that is never read."""
        targets = self._memory.pointees(store.operands[1])
        return bool(targets) and self._unwanted.issuperset(targets)

    def has_shadow(self, value: Value) -> bool:
        """Whether `value` is an address, as a pointer or an integer, with a shadow address."""
        targets = self._memory.pointees(value)
        if self.objects.isdisjoint(targets):
            return False
        return value.type == PTR or (
            Kind.POINTER in self._activity.kinds.of(value) and not self.is_adjacent(value)
        )

    def may_be_own_shadow(self, pointer: Value) -> bool:
        """Behind an argument's pointers, the caller may have left some memory constant."""
        targets = self._memory.pointees(pointer)
        return any(target not in self.objects or target.storage in _MAYBE_CONSTANT for target in targets)

    def is_adjacent(self, pointer: Value) -> bool:
        return not self.adjacent.isdisjoint(self._memory.pointees(pointer))

    def is_differentiated(self, call: Op) -> bool:
        """Whether a call needs a derivative of its callee, or can stay as it is."""
        activity = self._activity
        if any(map(self.has_shadow, call.results)):
            return True
        callee = call.attrs.get("callee")
        opaque = is_opaque(call, self._memory)
        uses_shadows, uses_globals = (True, False) if opaque else self._summary(str(callee))
        if uses_globals or (uses_shadows and any(map(self.has_shadow, call.operands))):
            return True
        return any(map(activity.is_active, call.operands)) and any(map(activity.is_active, call.results))

    def _summary(self, callee: str) -> tuple[bool, bool]:
        """Whether a function or its callees touch shadowed memory, and whether they reach it by a global."""
        if callee not in self._summaries:
            functions = called_from(self._memory.module, callee)
            used = [value for f in functions for op in f.body.walk() for value in op.operands]
            shadowed = list(filter(self.has_shadow, used))
            self._summaries[callee] = bool(shadowed), any(isinstance(value, Symbol) for value in shadowed)
        return self._summaries[callee]

    def _shadowed(self, request: Request) -> frozenset[MemoryObject]:
        """Active memory, memory whose shadow is returned, and memory that holds pointers to either."""
        possible = [target for target in self._memory.objects if target not in self._activity.shadowless]
        results = zip(self._memory.functions[0].body.yields, request.results, strict=True)
        pointers = (result for result, use in results if use is not Use.CONSTANT)
        returned = self._memory.reached_from(pointers)
        found = {target for target in possible if self._activity.is_active(target) or target in returned}
        while holders := {
            t for t in possible if t not in found and not found.isdisjoint(self._memory.held_by(t))
        }:
            found |= holders
        return frozenset(found)

    def _adjacent(self) -> frozenset[MemoryObject]:
        """Plain arrays of floats whose layout nobody else can observe."""
        memory, kinds = self._memory, self._activity.kinds
        chosen = {
            t for t in self.objects & self.allocated_here if kinds.inside(t) in {Kind.FLOAT, Kind.DOUBLE}
        }
        chosen -= {t for t in chosen if t in self.escaping or (t.site and t.site.attrs.get("rows"))}
        chosen -= {target for target in chosen if memory.is_held(target)}
        for op in self._ops:
            if op.code == "inttoptr":
                chosen -= set(memory.pointees(op.result))
            elif op.attrs.get("callee") in memory.module.rules:
                chosen -= set(memory.handed_to(op))
        groups = [set(targets) for value, targets in memory.targets.items() if value.type == PTR]
        while spoiled := {t for group in groups if not group <= chosen for t in group & chosen}:
            chosen -= spoiled
        return frozenset(chosen)

"""Finds a race without waiting for luck: shares run one by one, and every access that they make is noted."""

import ctypes
from contextlib import contextmanager
from unittest import mock

from enzbench.backend import jit
from enzbench.ir.builder import copy_function, index
from enzbench.ir.core import Origin
from enzbench.ir.effects import accesses, is_ordered
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.ir.rewrite import at_end, at_start, rewrite
from enzbench.ir.types import I64, PTR, VectorType

READ, WRITE, ATOMIC, ALLOCATE, BEGIN, END, JOIN = range(7)


class Watcher:
    def __init__(self):
        self.races, self.most_shares, self.share, self.seen, self.ops = set(), 0, None, {}, []
        self.callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(self.note)

    def note(self, kind, address, size, op):
        if kind == JOIN:
            self.seen.clear()
        elif kind in (BEGIN, END):
            self.share = address if kind == BEGIN else None
            self.most_shares = max(self.most_shares, address + 1)
        elif self.share is not None:
            # Whole words will do, except for flags.
            for word in range(address, address + size, 1 if kind == ALLOCATE or size < 4 else 4):
                if kind == ALLOCATE:
                    self.seen.pop(word, None)
                    continue
                earlier = self.seen.setdefault(word, set())
                rivals = (
                    other for by, how, other in earlier if by != self.share and (how != kind or how == WRITE)
                )
                self.races.update(f"{self.ops[other]} and {self.ops[op]}" for other in rivals)
                earlier.add((self.share, kind, op))

    def instrument(self, module):
        for name, function in module.functions.items():
            if function.span:
                module.functions[name] = copy = copy_function(function)
                rewrite(copy.body, self._watch, inner_first=True)

    def _tell(self, b, kind, address, size):
        callback = b.cast("inttoptr", index(ctypes.cast(self.callback, ctypes.c_void_p).value), PTR)
        b.emit(
            "call_indirect",
            [callback, index(kind), b.cast("ptrtoint", address, I64), size, index(len(self.ops) - 1)],
        )

    def _watch(self, b, op):
        b.region.ops.append(op)
        self.ops.append(f"the {op.origin.role.value} {op.code} ({op.origin.note})")
        if op.attrs.pop("team", None) is not None:
            for place, kind in ((at_start, BEGIN), (at_end, END)):
                with place(op.body, Origin()) as inside:
                    self._tell(inside, kind, op.counter, index(0))
            self._tell(b, JOIN, index(0), index(0))
        elif op.code in ALLOCATIONS:
            self._tell(b, ALLOCATE, op.result, b.bytes_of(op))
        for access in accesses(op):
            if access.pointer.type == PTR and not access.matrix and not op.code.startswith("masked"):
                kind = ATOMIC if is_ordered(op) or op.attrs.get("atomic") else int(access.writes)
                self._tell(b, kind, access.pointer, _length(access))
        return op.results


def _length(access):
    type = access.value and access.value.type
    return index(type.count * type.element.size) if isinstance(type, VectorType) else access.length


@contextmanager
def watching():
    """For code that is compiled and run inside. The cache on disk must be off."""
    watcher = Watcher()
    with mock.patch.object(jit, "outline_teams", watcher.instrument):
        yield watcher

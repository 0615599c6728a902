"""Removes operations, results and carried values that nothing needs (mark and sweep)."""

from enzbench.ir.core import Function, Op, Region, Value
from enzbench.ir.opcodes import REMOVABLE


def _matters(op: Op) -> bool:
    return op.code not in REMOVABLE or bool(op.attrs.get("volatile"))


def prune(code: Function | Region) -> None:
    """Edits `code` in place."""
    root = code.body if isinstance(code, Function) else code
    marks = _Marks(root)
    pending: list[Op | Value] = [*root.yields, *filter(_matters, root.walk())]
    while pending:
        item = pending.pop()
        if item not in marks.live:
            marks.live.add(item)
            if isinstance(item, Op):
                pending += marks.needs_of(item)
            elif item in marks.sources:
                pending += marks.sources[item]
            elif item.op and item.op in marks.parent:
                pending.append(item.op)
    marks.sweep(root)


class _Marks:
    def __init__(self, root: Region) -> None:
        self.live: set[Op | Value] = set()
        self.parent: dict[Op | None, Op | None] = dict.fromkeys(root.ops)
        self.sources: dict[Value, list[Op | Value]] = {}
        for op in root.walk():
            for region in op.regions:
                self.parent.update(dict.fromkeys(region.ops, op))
            if op.code == "if":
                for result, *yields in zip(op.results, *(side.yields for side in op.regions), strict=True):
                    self.sources[result] = [op, *yields]
            elif op.regions:
                for carried in op.carried:
                    # One column lives or dies as a whole.
                    self.sources[carried.result] = [carried.param]
                    self.sources[carried.param] = [op, carried.initial, carried.next]

    def needs_of(self, op: Op) -> list[Op | Value]:
        needs: list[Op | Value] = []
        if op.code == "while":
            needs.append(op.body.yields[0])
        else:
            needs += op.operands[:1] if op.regions else op.operands
        parent = self.parent.get(op)
        return [*needs, parent] if parent else needs

    def sweep(self, region: Region) -> None:
        region.ops = [op for op in region.ops if op in self.live]
        for op in region.ops:
            if op.code == "if":
                kept = [k for k, result in enumerate(op.results) if result in self.live]
                op.results = [op.results[k] for k in kept]
                for side in op.regions:
                    side.yields = [side.yields[k] for k in kept]
            elif op.regions:
                op.set_carried([carried for carried in op.carried if carried.param in self.live])
            for inner in op.regions:
                self.sweep(inner)

"""Split forward mode: the primal runs now, and its tangents are computed later from a tape.

Both halves are cut from the ordinary forward derivative. The first keeps its primal operations, and
records the result of each one that touches the outside world. The second keeps the tangents, and takes
those results from the record, so it neither reads nor writes primal memory.
"""

from collections.abc import Sequence
from dataclasses import replace

from enzbench.analysis.request import Use
from enzbench.diagnostics import NoDerivativeError, Span
from enzbench.ir.builder import Builder, constant, index, twin
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role, Value
from enzbench.ir.opcodes import PURE
from enzbench.ir.references import reachable
from enzbench.ir.types import PTR, is_float
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.markers.rewriting import callee_of, rewritten


def record_and_replay(module: Module, derivative: Derivative, at: Span | None) -> tuple[str, str]:
    """Edits the module's tables, and gives the names of the two halves."""
    inside = reachable(module, [derivative.entry])
    rules = {
        name
        for rule in module.rules.values()
        for name in (rule.forward, rule.partials)
        if name and name in inside
    }
    primal = derivative.primal.functions[derivative.request.function]
    if PTR in primal.result_types or any(
        p.type == PTR for name in rules for p in module.functions[name].params
    ):
        raise NoDerivativeError(
            "`__enzyme_fwdsplit` cannot return a pointer, or use a custom rule that takes one",
            at,
            "use `__enzyme_fwddiff`",
        )
    generated = [
        name for name in module.functions if name in inside and name not in derivative.primal.functions
    ]
    halves = [_Half(module, generated, rules, recording) for recording in (True, False)]
    return _record_entry(module, derivative, halves[0].names[derivative.entry], at), _replay_entry(
        module, derivative, halves[1].names[derivative.entry], at
    )


class _Half:
    """The record is a linked list. A last parameter points to the place of the link to its next node."""

    def __init__(self, module: Module, generated: Sequence[str], rules: set[str], recording: bool) -> None:
        self.rules, self.recording = rules, recording
        self.names = {
            name: module.unused_name(f"{name}.{'record' if recording else 'replay'}") for name in generated
        }
        for name, copy in self.names.items():
            self.cursor = Value(PTR, "cursor")
            function = rewritten(module.functions[name], self._rewrite)
            function.body.params.append(self.cursor)
            for op in function.body.walk():
                op.attrs.pop("parallel", None)  # The record is written and read in one order.
            module.functions[copy] = replace(function, name=copy, noalias=set())

    def _rewrite(self, builder: Builder, op: Op, operands: list[Value]) -> Sequence[Value] | None:
        callee, types = callee_of(op), [value.type for value in op.results]
        if callee in self.names:
            return builder.call(self.names[callee], [*operands, self.cursor], types)
        if op.code in PURE or op.regions or op.code == "unreachable" or callee in self.rules:
            return None
        if op.code == "tape_release":  # It would take the record with it.
            return []
        if op.origin.role not in (Role.PRIMAL, Role.CHECK):
            return [constant(type, 0) for type in types] if self.recording else None
        if not self.recording:
            return [self._read(builder, value) for value in op.results]
        results = builder.emit(op.code, operands, types, **op.attrs).results
        for value in results:
            self._write(builder, value)
        return results

    def _write(self, builder: Builder, value: Value) -> None:
        node = builder.op("tape_alloc", index(PTR.size + value.type.size), type=PTR)
        builder.store(node, builder.load(self.cursor, PTR))
        builder.store(node, self.cursor)
        builder.store(value, builder.gep(node, index(PTR.size)), align=PTR.size)

    def _read(self, builder: Builder, value: Value) -> Value:
        node = builder.load(builder.load(self.cursor, PTR), PTR)
        builder.store(node, self.cursor)
        return builder.load(builder.gep(node, index(PTR.size)), value.type, value.name, align=PTR.size)


def _record_entry(module: Module, derivative: Derivative, body: str, at: Span | None) -> str:
    """Takes no tangents of floats. Gives the record and the primal's results."""
    request, primal = derivative.request, derivative.primal.functions[derivative.request.function]
    builder = Builder(Region(), Origin(at))
    operands = []
    for param, use in zip(primal.params, request.params, strict=True):
        lanes = 0 if use is Use.CONSTANT else request.width
        given = [twin(param) for _ in range(1 if is_float(param.type) else 1 + lanes)]
        builder.region.params += given
        operands += [*given, *[constant(param.type, 0)] * (1 + lanes - len(given))]
    head = builder.op("tape_alloc", index(PTR.size), type=PTR, name="tape")
    results = builder.call(body, [*operands, _cursor_at(builder, head)], module.functions[body].result_types)
    builder.region.yields = [head, *results[: len(primal.result_types)]]
    return _add(module, f"augmented_{primal.name}", builder.region, at)


def _replay_entry(module: Module, derivative: Derivative, body: str, at: Span | None) -> str:
    function = module.functions[body]
    builder = Builder(Region([twin(param) for param in function.params]), Origin(at))
    *operands, head = builder.region.params
    builder.region.yields = builder.call(body, [*operands, _cursor_at(builder, head)], function.result_types)
    return _add(module, f"fwdsplit{derivative.request.function}", builder.region, at)


def _cursor_at(builder: Builder, head: Value) -> Value:
    cursor = builder.op("alloca", index(1), type=PTR, name="cursor", element=PTR)
    builder.store(head, cursor)
    return cursor


def _add(module: Module, wanted: str, body: Region, at: Span | None) -> str:
    name = module.unused_name(wanted)
    module.functions[name] = Function(name, body, at)
    return name

"""Regions become basic blocks, and carried values become phis."""

from collections.abc import Sequence

from enzbench.ir.builder import index, number_in
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.types import I1, I64, PTR, StructType
from enzbench.ir.writer.operations import write_operation
from enzbench.ir.writer.text import FunctionText, Line

Incoming = Sequence[tuple[str, Sequence[Value]]]  # Blocks, each with the values that it passes on.

_FUNCTION_ATTRIBUTES = frozenset({"noinline", "optnone", "alwaysinline"})
_HINTS = {
    "no_vectorize": '!"llvm.loop.vectorize.width", i32 1',
    "no_unroll": '!"llvm.loop.unroll.disable"',
    "interleave": '!"llvm.loop.interleave.count", i32 {}',
}


def write_function(out: FunctionText, linkage: str) -> list[Line]:
    function = out.function
    marks = {
        at: "noalias"
        for at, param in enumerate(function.params)
        if at in function.noalias and param.type == PTR
    }
    suffix = " ".join(["", *sorted(function.attrs & _FUNCTION_ATTRIBUTES), "nounwind"])
    header = out.header(linkage, function.result_types, suffix, marks)
    out.start(out.fresh(function.body.label or "entry"))
    _write_ops(out, function.body.ops)
    if out.block:
        write_return(out, function.body.yields)
    return out.enclosed(header)


def write_return(out: FunctionText, values: Sequence[Value]) -> None:
    if len(values) <= 1:
        out.terminate(f"ret {out.typed(*values) or 'void'}")
        return
    type, packed = StructType(tuple(value.type for value in values)), "poison"
    for position, value in enumerate(values):
        text = f"insertvalue {type} {packed}, {out.typed(value)}, {position}"
        packed = out.operand(out.temporary(type, "returned", text))
    out.terminate(f"ret {type} {packed}")


def _write_ops(out: FunctionText, ops: Sequence[Op]) -> None:
    owner = out.op
    for op in ops:
        out.op = op
        _STRUCTURED.get(op.code, write_operation)(out, op)
    out.op = owner


def _write_region(out: FunctionText, region: Region) -> None:
    """Stack memory of a size known only at run time is given back where its region ends."""
    if not any(op.code == "alloca" and number_in(op.operands[0]) is None for op in region.ops):
        _write_ops(out, region.ops)
        return
    stack = out.temporary(PTR, "stack", f"call ptr {out.declare('llvm.stacksave.p0', 'ptr', [])}()")
    _write_ops(out, region.ops)
    if out.block:
        out.emit(f"call void {out.declare('llvm.stackrestore.p0', 'void', [PTR])}({out.typed(stack)})")


def choices(out: FunctionText, incoming: Incoming, position: int) -> str:
    return ", ".join(f"[ {out.operand(values[position])}, {block} ]" for block, values in incoming)


def _join(out: FunctionText, label: str, results: Sequence[Value], incoming: Incoming) -> None:
    out.start(label)
    for position, result in enumerate(results):
        out.define(result, f"phi {result.type} {choices(out, incoming, position)}".rstrip())


def _write_if(out: FunctionText, op: Op) -> None:
    then, otherwise = op.regions
    has_block = [bool(then.ops) or not otherwise.ops, bool(otherwise.ops)]
    end = out.fresh("if.end")
    labels = [
        out.fresh(region.label or default) if needed else end
        for region, default, needed in zip(op.regions, ("if.then", "if.else"), has_block, strict=True)
    ]
    before = out.terminate(f"br {out.typed(op.operands[0])}, label {labels[0]}, label {labels[1]}")
    incoming = []
    for region, label in zip(op.regions, labels, strict=True):
        if label == end:
            incoming.append((before, region.yields))
            continue
        out.start(label)
        _write_region(out, region)
        if out.block:
            incoming.append((out.terminate(f"br label {end}"), region.yields))
    _join(out, end, op.results, incoming)


def _open_loop(out: FunctionText, label: str, params: Sequence[Value]) -> list[Line]:
    """Starts the header. Its phis are finished by `_close_loop`, once the body has named their inputs."""
    out.start(label)
    return [out.define(param, f"phi {param.type} ") for param in params]


def _close_loop(out: FunctionText, phis: Sequence[Line], incoming: Incoming) -> None:
    for position, phi in enumerate(phis):
        phi.text += choices(out, incoming, position)


def _loop_metadata(out: FunctionText, op: Op) -> str:
    hints = [(hint,) if isinstance(hint, str) else hint for hint in op.attrs.get("hints", ())]
    nodes = [out.shared.metadata.node(_HINTS[name].format(*values)) for name, *values in hints]
    return f", !llvm.loop {out.shared.metadata.distinct_node(op, *nodes)}" if nodes else ""


def _write_for(out: FunctionText, op: Op) -> None:
    """A guarded loop that tests at the bottom: the form that LLVM's vectoriser wants."""
    (count, *initial), body = op.operands, op.body
    counter, descending = body.params[0], op.attrs.get("descending", False)
    header, end = out.fresh(body.label or "for.body"), out.fresh("for.end")
    first: Value = index(0)
    if descending:
        first = out.temporary(I64, f"{counter.name}.last", f"add {out.typed(count)}, -1")
    if (number_in(count) or 0) > 0:
        before, skipping = out.terminate(f"br label {header}"), False
    else:
        enter = out.temporary(I1, "for.enter", f"icmp sgt {out.typed(count)}, 0")
        before, skipping = out.terminate(f"br {out.typed(enter)}, label {header}, label {end}"), True
    phis = _open_loop(out, header, body.params)
    _write_region(out, body)
    step = f"add nsw {out.typed(counter)}, -1" if descending else f"add nuw nsw {out.typed(counter)}, 1"
    following = out.temporary(I64, f"{counter.name}.next", step)
    last = f"{out.typed(counter)}, 0" if descending else f"{out.typed(following)}, {out.operand(count)}"
    done = out.temporary(I1, "for.done", f"icmp eq {last}")
    latch = out.terminate(f"br {out.typed(done)}, label {end}, label {header}{_loop_metadata(out, op)}")
    _close_loop(out, phis, [(before, [first, *initial]), (latch, [following, *body.yields])])
    _join(out, end, op.results, [(before, initial)] * skipping + [(latch, body.yields)])


def _write_while(out: FunctionText, op: Op) -> None:
    body = op.body
    again, *following = body.yields
    header, end = out.fresh(body.label or "while.body"), out.fresh("while.end")
    before = out.terminate(f"br label {header}")
    phis = _open_loop(out, header, body.params)
    _write_region(out, body)
    latch = out.terminate(f"br {out.typed(again)}, label {header}, label {end}{_loop_metadata(out, op)}")
    _close_loop(out, phis, [(before, op.operands), (latch, following)])
    _join(out, end, op.results, [(latch, following)])


_STRUCTURED = {"if": _write_if, "for": _write_for, "while": _write_while}

"""Each operation without regions, as LLVM instructions."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from enzbench.ir import opcodes, routines
from enzbench.ir.builder import constant, index, number_in
from enzbench.ir.core import Constant, Op, Value
from enzbench.ir.types import I1, I8, I64, PTR, Type, VectorType, scalar_of
from enzbench.ir.writer.calls import call, flags, write_call, write_intrinsic, write_math
from enzbench.ir.writer.spelling import suffix
from enzbench.ir.writer.text import FunctionText, Line

Writer = Callable[[FunctionText, Op], object]
_WRITERS: dict[str, Writer] = {
    "call": write_call,
    "call_indirect": write_call,
    "math": write_math,
    "intrinsic": write_intrinsic,
}
STACK_ALIGN = 16


def write_operation(out: FunctionText, op: Op) -> None:
    _WRITERS[op.code](out, op)


def _writes(*codes: str) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        _WRITERS.update(dict.fromkeys(codes, writer))
        return writer

    return register


@_writes("unreachable")
def _unreachable(out: FunctionText, op: Op) -> None:
    """If the program gets here after all, it traps and is reported, and does not run on at random."""
    before = out.lines[-1].op
    callee = out.shared.module.declarations.get(before.attrs.get("callee", "")) if before else None
    if not (callee and "noreturn" in callee.attrs):
        out.emit(call(out, "llvm.trap", [], []))
    out.terminate("unreachable")


@_writes(*opcodes.INTEGER, *opcodes.FLOAT, "icmp", "fcmp", "freeze")
def _arithmetic(out: FunctionText, op: Op) -> None:
    predicate = op.attrs["predicate"] + " " if "predicate" in op.attrs else ""
    operands = ", ".join([out.operand(value) for value in op.operands])
    out.define(op.result, f"{op.code} {flags(out, op)}{predicate}{op.operands[0].type} {operands}")


@_writes(*opcodes.CASTS)
def _cast(out: FunctionText, op: Op) -> None:
    out.define(op.result, f"{op.code} {flags(out, op)}{out.typed(*op.operands)} to {op.result.type}")


@_writes("stop_gradient", "copy")
def _identity(out: FunctionText, op: Op) -> None:
    out.define(op.result, f"bitcast {out.typed(*op.operands)} to {op.result.type}")


@_writes("select")
def _select(out: FunctionText, op: Op) -> None:
    out.define(op.result, f"select {out.typed(*op.operands)}")


@_writes(*opcodes.LANES)
def _lanes(out: FunctionText, op: Op) -> None:
    parts = [
        f"{value.type} poison" if position == unread and _is_undefined(value) else out.typed(value)
        for unread in [{"shufflevector": 1, "insertelement": 0}.get(op.code)]
        for position, value in enumerate(op.operands)
    ]
    if op.code == "shufflevector":
        mask = op.attrs["mask"]
        parts.append(f"<{len(mask)} x i32> <{', '.join(f'i32 {max(lane or 0, 0)}' for lane in mask)}>")
    out.define(op.result, f"{op.code} {', '.join([*parts, *map(str, op.attrs.get('indices', ()))])}")


def _is_undefined(value: Value) -> bool:
    return isinstance(value, Constant) and value.value is None


@_writes("gep")
def _gep(out: FunctionText, op: Op) -> None:
    # Not `inbounds`: a step in a chain may leave the object. That no address wraps is enough to vectorise.
    promises = flags(out, op) if "flags" in op.attrs else "nusw "
    out.define(op.result, f"getelementptr {promises}{op.attrs['element']}, {out.typed(*op.operands)}")


def _align(op: Op, type: Type) -> int:
    return int(op.attrs.get("align") or scalar_of(type).align)


def _scopes(out: FunctionText, op: Op) -> str:
    if not op.attrs.get("scopes"):
        return ""
    own, others = op.attrs["scopes"]
    metadata = out.shared.metadata
    domain = metadata.distinct_node(out.function)

    def listed(scopes: Sequence[object]) -> str:
        nodes = [metadata.distinct_node((out.function, scope), domain) for scope in scopes]
        return metadata.node(", ".join(nodes))

    return f", !alias.scope {listed([own])}" + (f", !noalias {listed(list(others))}" if others else "")


def _access(out: FunctionText, op: Op, type: Type, operands: str) -> str:
    """What follows `load` or `store`."""
    ordering = op.attrs.get("ordering")
    kind = ("atomic " if ordering else "") + ("volatile " if op.attrs.get("volatile") else "")
    order = f" {ordering}" if ordering else ""
    return f"{kind}{operands}{order}, align {_align(op, type)}{_scopes(out, op)}"


@_writes("load")
def _load(out: FunctionText, op: Op) -> None:
    type = op.result.type
    out.define(op.result, "load " + _access(out, op, type, f"{type}, {out.typed(*op.operands)}"))


@_writes("store")
def _store(out: FunctionText, op: Op) -> None:
    out.emit("store " + _access(out, op, op.operands[0].type, out.typed(*op.operands)))


@_writes("accumulate")
def _accumulate(out: FunctionText, op: Op) -> None:
    value, pointer = op.operands
    type = value.type
    if op.attrs.get("atomic"):
        _accumulate_atomically(out, value, pointer)
        return
    old = out.temporary(type, "old", "load " + _access(out, op, type, f"{type}, {out.typed(pointer)}"))
    new = out.temporary(type, "sum", f"fadd reassoc contract {out.typed(old)}, {out.operand(value)}")
    out.emit("store " + _access(out, op, type, out.typed(new, pointer)))


def _accumulate_atomically(out: FunctionText, value: Value, pointer: Value) -> None:
    """Lane by lane, because hosts have no atomic addition of vectors."""
    scalar = scalar_of(value.type)
    for lane in range(value.type.count if isinstance(value.type, VectorType) else 1):
        cell = pointer
        if lane:
            cell = out.temporary(PTR, "cell", f"getelementptr {scalar}, {out.typed(pointer)}, i64 {lane}")
        operands = out.typed(cell, out.lane(value, lane))
        out.temporary(scalar, "old", f"atomicrmw fadd {operands} monotonic, align {scalar.align}")


@_writes("atomicrmw")
def _atomicrmw(out: FunctionText, op: Op) -> None:
    ordering = op.attrs.get("ordering") or "seq_cst"
    out.define(op.result, f"atomicrmw {op.attrs['operation']} {out.typed(*op.operands)} {ordering}")


@_writes("cmpxchg")
def _cmpxchg(out: FunctionText, op: Op) -> None:
    out.define_all(op.results, f"cmpxchg {out.typed(*op.operands)} seq_cst seq_cst")


@_writes("fence")
def _fence(out: FunctionText, op: Op) -> None:
    out.emit(f"fence {op.attrs.get('ordering') or 'seq_cst'}")


@_writes("memcpy", "memmove", "memset")
def _bulk(out: FunctionText, op: Op) -> None:
    pointers = "p0" if op.code == "memset" else "p0.p0"
    name = f"llvm.{op.code}.{pointers}.{op.operands[2].type}"
    out.emit(call(out, name, [*op.operands, constant(I1, bool(op.attrs.get("volatile")))], []))


@_writes(*routines.ROUTINES)
def _routine(out: FunctionText, op: Op) -> None:
    out.emit(call(out, routines.symbol(op.code, op.attrs["element"]), op.operands, [], attributes="nounwind"))


@_writes("masked_load", "gather", "masked_store", "scatter")
def _masked(out: FunctionText, op: Op) -> None:
    address, data = (0, op.result) if op.results else (1, op.operands[0])
    name = f"llvm.masked.{op.code.removeprefix('masked_')}.{suffix(data.type)}"
    name += "." + suffix(op.operands[address].type)
    result = str(data.type) if op.results else "void"
    arguments = [
        f"{value.type}{f' align {_align(op, data.type)}' * (position == address)} {out.operand(value)}"
        for position, value in enumerate(op.operands)
    ]
    callee = out.declare(name, result, [value.type for value in op.operands])
    out.define_all(op.results, f"call {result} {callee}({', '.join(arguments)}){_scopes(out, op)}")


@_writes("alloca")
def _alloca(out: FunctionText, op: Op) -> None:
    element, count = op.attrs["element"], number_in(op.operands[0])
    align = max(op.attrs.get("align") or 0, element.align, STACK_ALIGN if count != 1 else 0)
    if count is None:
        out.define(op.result, f"alloca {element}, {out.typed(*op.operands)}, align {align}")
        return
    type = element if count == 1 else f"[{max(count, 0)} x {element}]"
    out.define(op.result, f"alloca {type}, align {align}")
    out.entry_allocas.append(out.lines.pop())  # Only there does LLVM turn it into registers.


@_writes("malloc")
def _malloc(out: FunctionText, op: Op) -> None:
    extra = [index(op.attrs.get("align") or STACK_ALIGN), constant(I1, bool(op.attrs.get("zeroed")))]
    name, slot = ("tape_malloc", [_slot(out, op)]) if op.attrs.get("slot") else ("malloc", [])
    operands = [*op.operands, *extra, *slot]
    out.define(op.result, call(out, f"enzbench_{name}", operands, [PTR], returns="noalias "))


def _slot(out: FunctionText, op: Op) -> Value:
    """The number under which the runtime counts this memory; 0 if it is no part of the tape."""
    slot, numbers = op.attrs.get("slot"), out.shared.slots
    return index(numbers.setdefault(slot, len(numbers) + 1) if slot else 0)


def slots_in(lines: Iterable[Line]) -> list[Hashable]:
    """Those of a listing, in the order of their numbers."""
    return list(dict.fromkeys(slot for line in lines if line.op and (slot := line.op.attrs.get("slot"))))


@_writes("realloc", "free", "block_size", "tape_mark", "tape_release")
def _runtime(out: FunctionText, op: Op) -> None:
    types = [result.type for result in op.results]
    out.define_all(op.results, call(out, f"enzbench_{op.code}", op.operands, types))


@_writes("free_later")
def _free_later(out: FunctionText, op: Op) -> None:
    out.emit(call(out, "enzbench_free_later", [*op.operands, _slot(out, op)], []))


@_writes("tape_alloc")
def _tape_alloc(out: FunctionText, op: Op) -> None:
    (size,) = op.operands
    out.define(op.result, call(out, "enzbench_tape_alloc", [size, _slot(out, op)], [PTR], returns="noalias "))
    if op.attrs.get("zeroed"):
        out.emit(call(out, f"llvm.memset.p0.{I64}", [op.result, constant(I8, 0), size, constant(I1, 0)], []))

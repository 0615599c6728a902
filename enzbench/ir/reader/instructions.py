"""One instruction that is no terminator and no phi, as operations. Calls all stay calls here."""

from collections.abc import Callable
from typing import Any

from enzbench.ir import opcodes
from enzbench.ir.builder import Builder, index, number_in
from enzbench.ir.core import Constant, Op, Symbol, Value
from enzbench.ir.reader.assembly import read_assembly
from enzbench.ir.reader.syntax import Cursor, Unsupported, steps
from enzbench.ir.types import (
    I1,
    I8,
    I64,
    PTR,
    ArrayType,
    IntType,
    StructType,
    Type,
    VectorType,
    scalar_of,
    shaped_like,
)

# Returns the instruction's value, if it has one.
Reader = Callable[[Builder, str, Cursor], Value | None]
_READERS: dict[str, Reader] = {}
_KEPT_FLAGS = frozenset({"nsw", "nuw", "exact", "reassoc", "contract"})
_ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
_HINTS = {
    "va_arg": "give the function a fixed list of parameters",
    "indirectbr": "use `switch` or a plain `goto`",
    "callbr": "inline assembly cannot be differentiated",
}


def read_instruction(builder: Builder, code: str, cursor: Cursor) -> Value | None:
    if code in ("tail", "musttail", "notail"):
        code = cursor.take()
    if code not in _READERS:
        raise Unsupported(f"the instruction `{code}`", _HINTS.get(code, ""))
    return _READERS[code](builder, code, cursor)


def _reads(*codes: str) -> Callable[[Reader], Reader]:
    def register(reader: Reader) -> Reader:
        _READERS.update(dict.fromkeys(codes, reader))
        return reader

    return register


def _flags(words: list[str]) -> dict[str, Any]:
    kept = tuple([word for word in words if word in _KEPT_FLAGS])
    return {"flags": kept} if kept else {}


def _pair(cursor: Cursor) -> tuple[Value, Value]:
    left = cursor.typed()
    cursor.expect(",")
    return left, cursor.value(left.type)


def packed(builder: Builder, op: Op) -> Value:
    """An operation's results as the one struct that LLVM has for them."""
    type = StructType(tuple(result.type for result in op.results))
    whole: Value = Constant(type)
    for position, result in enumerate(op.results):
        whole = builder.op("insertvalue", whole, result, type=type, indices=(position,))
    return whole


@_reads(*opcodes.INTEGER, *opcodes.FLOAT - {"fneg"})
def _binary(builder: Builder, code: str, cursor: Cursor) -> Value:
    words = cursor.words()
    if "disjoint" in words:  # LLVM's way to write a sum without carries.
        code, words = "add", ["nuw", "nsw"]
    return builder.op(code, *_pair(cursor), **_flags(words))


@_reads("fneg", "freeze", "select")
def _plain(builder: Builder, code: str, cursor: Cursor) -> Value:
    cursor.words()
    return builder.op(code, *cursor.operands(3 if code == "select" else 1))


@_reads("icmp", "fcmp")
def _compare(builder: Builder, code: str, cursor: Cursor) -> Value:
    *words, predicate = cursor.words()
    if "samesign" in words and predicate[0] == "u":
        predicate = "s" + predicate[1:]
    return builder.compare(predicate, *_pair(cursor))


@_reads(*opcodes.CASTS, "ptrtoaddr")
def _cast(builder: Builder, code: str, cursor: Cursor) -> Value:
    words, value = cursor.words(), cursor.typed()
    cursor.expect("to")
    if "nneg" in words:  # Both readings agree, and the signed one keeps counts and indices simple.
        code = {"zext": "sext", "uitofp": "sitofp"}[code]
    attrs = _flags(words) if code == "trunc" else {}
    return builder.op("ptrtoint" if code == "ptrtoaddr" else code, value, type=cursor.type(), **attrs)


def widened(builder: Builder, value: Value, code: str) -> Value:
    """An integer, or a vector of them, as i64."""
    bits, number = scalar_of(value.type), number_in(value)
    assert isinstance(bits, IntType)
    if number is not None and bits != I1:
        return Constant(
            shaped_like(value.type, I64), value=number % 2**bits.bits if code == "zext" else number
        )
    return builder.cast(code if bits.bits < 64 else "trunc", value, shaped_like(value.type, I64))


@_reads("getelementptr")
def _gep(builder: Builder, code: str, cursor: Cursor) -> Value:
    cursor.words()
    element = cursor.type()
    pointer, *indices = cursor.indices()
    for position, counted in steps(element, indices):
        position = widened(builder, position, "sext")
        if isinstance(position.type, VectorType) and pointer.type == PTR and number_in(position) == 0:
            pointer = builder.splat(pointer, position.type.count)
        pointer = builder.gep(pointer, position, counted)
    return pointer


def _access(cursor: Cursor, words: list[str], type: Type) -> dict[str, Any]:
    """An alignment above the element's is dropped: a shadow or a NumPy array need not have it."""
    rest = cursor.tokens[cursor.position :]
    attrs: dict[str, Any] = {}
    if ordering := next((word for word in rest if word in _ORDERINGS), None):
        attrs["ordering"] = ordering
    if "volatile" in words:
        attrs["volatile"] = True
    if "align" in rest and (align := int(rest[rest.index("align") + 1])) < scalar_of(type).align:
        attrs["align"] = align
    return attrs


@_reads("load")
def _load(builder: Builder, code: str, cursor: Cursor) -> Value:
    words, type = cursor.words(), cursor.type()
    cursor.expect(",")
    return builder.load(cursor.typed(), type, **_access(cursor, words, type))


@_reads("store")
def _store(builder: Builder, code: str, cursor: Cursor) -> None:
    words, (value, pointer) = cursor.words(), cursor.operands(2)
    builder.store(value, pointer, **_access(cursor, words, value.type))


@_reads("atomicrmw")
def _atomicrmw(builder: Builder, code: str, cursor: Cursor) -> Value:
    words, (pointer, value) = cursor.words(), cursor.operands(2)
    return builder.op(code, pointer, value, operation=words[-1], **_access(cursor, words, value.type))


@_reads("cmpxchg")
def _cmpxchg(builder: Builder, code: str, cursor: Cursor) -> Value:
    words, operands = cursor.words(), cursor.operands(3)
    type = operands[1].type
    return packed(builder, builder.emit(code, operands, [type, I1], **_access(cursor, words, type)))


@_reads("fence")
def _fence(builder: Builder, code: str, cursor: Cursor) -> None:
    builder.emit(code, [], **_access(cursor, [], I8))


@_reads("alloca")
def _alloca(builder: Builder, code: str, cursor: Cursor) -> Value:
    cursor.words()
    element = cursor.type()
    (count,) = cursor.indices() or [index(1)]
    align = int(cursor.take()) if cursor.accept("align") else 0
    attrs: dict[str, Any] = {"align": align} if align > 16 else {}
    return builder.op(code, widened(builder, count, "zext"), type=PTR, element=element, **attrs)


@_reads("extractelement", "insertelement")
def _element(builder: Builder, code: str, cursor: Cursor) -> Value:
    operands = cursor.operands(2 if code == "extractelement" else 3)
    vector = operands[0].type
    return builder.op(code, *operands, type=scalar_of(vector) if code == "extractelement" else vector)


@_reads("shufflevector")
def _shuffle(builder: Builder, code: str, cursor: Cursor) -> Value:
    left, right, chosen = cursor.operands(3)
    assert isinstance(chosen.type, VectorType)
    mask = tuple(number_in(builder.lane(chosen, lane)) for lane in range(chosen.type.count))
    return builder.op(code, left, right, type=shaped_like(chosen.type, scalar_of(left.type)), mask=mask)


@_reads("extractvalue", "insertvalue")
def _member(builder: Builder, code: str, cursor: Cursor) -> Value:
    operands, indices = cursor.operands(1 if code == "extractvalue" else 2), []
    member = operands[0].type
    while cursor.accept(",") and cursor.next.isdigit():
        indices.append(int(cursor.take()))
        assert isinstance(member, StructType | ArrayType)
        member = member.fields[indices[-1]] if isinstance(member, StructType) else member.element
    type = member if code == "extractvalue" else operands[0].type
    return builder.op(code, *operands, type=type, indices=tuple(indices))


@_reads("call")
def _call(builder: Builder, code: str, cursor: Cursor) -> Value | None:
    """[byval] and [sret] give the pointee's type by argument position, and [align] a pointer's."""
    if "asm" in cursor.tokens:
        return read_assembly(builder, cursor)
    attrs: dict[str, Any] = {}
    types, callee, operands = cursor.call()
    arguments: list[Value] = []
    for argument, marks, _ in operands:
        for mark in marks.keys() & {"byval", "sret"}:
            attrs.setdefault(mark, {})[len(arguments)] = marks[mark]
        if "align" in marks and callee.name.startswith("llvm.masked."):
            attrs["align"] = marks["align"]
        arguments.append(argument)
    if isinstance(callee, Symbol) and not callee.offset:
        op = builder.emit("call", arguments, types, callee=callee.name, **attrs)
    else:
        op = builder.emit("call_indirect", [callee, *arguments], types, **attrs)
    return op.result if types else None

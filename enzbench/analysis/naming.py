"""What rules, reasons and the tape call a value: its variable, or else an expression in the user's terms."""

import re
from functools import lru_cache

from enzbench.analysis.indices import address
from enzbench.analysis.memory import MemoryObject
from enzbench.diagnostics import Span
from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Op, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS, CALLS
from enzbench.ir.types import F32, PTR, is_float
from enzbench.ir.variables import Version
from enzbench.rules.table import rule_name

DEPTH = 2  # Operations deeper than this in an expression are written "…".
_SIGNS = {"fadd": " + ", "fsub": " − ", "fmul": "·", "fdiv": "/", "add": " + ", "sub": " − ", "mul": "·"}
_SIGNS |= {"sdiv": " div ", "udiv": " div ", "srem": " mod ", "urem": " mod ", "and": " & ", "or": " | "}
_RELATIONS = {"eq": "=", "ne": "≠", "lt": "<", "le": "≤", "gt": ">", "ge": "≥"}
_SAME_NUMBER = frozenset({"zext", "sext", "trunc", "freeze"})
_NO_VERSION = Version()
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# The Python front end's names for the registers of an array or a tuple.
_PARTS = {r"\.item(\d+)": r"[\1]", r"\.len(\d)": r".shape[\1]", r"\.stride(\d)": r".strides[\1]"}
_PARTS |= {r"(.*)\.block$": r"memory of \1"}


def name_of(node: Value | MemoryObject) -> str:
    """All values of a variable have its name."""
    if isinstance(node, MemoryObject):
        return name_of(node.site.result) if node.site else node.name
    return _name(node, DEPTH, versions=False)


def version_name(value: Value) -> str:
    """As in a rule: the values of a variable that has several are numbered, as y₁ and y₂."""
    return _name(value, DEPTH, versions=True)


def term_name(value: Value) -> str:
    return factor(version_name(value))


def tangent_name(value: Value) -> str:
    name = version_name(value)
    return f"({name})′" if re.search("[ ·/]", _outermost(name)) else f"{name}′"


def adjoint_name(value: Value) -> str:
    name = version_name(value)
    is_letter = len(name.rstrip("₀₁₂₃₄₅₆₇₈₉")) == 1
    return f"{name[0]}\N{COMBINING MACRON}{name[1:]}" if is_letter else f"adj({name})"


def variable_name(value: Value) -> str:
    name = str(value.variable)
    for pattern, spelling in _PARTS.items() if "." in name else ():
        name = re.sub(pattern, spelling, name)
    return name


def cell_name(pointer: Value, size: int, mark: str = "") -> str:
    """`x[i + 1]` for an element of `size` bytes, as nearly as its address tells. `mark` follows the `x`."""
    root, offset = address(pointer)
    elements = offset.divided_by(size)
    step = pointer.op.operands if pointer.op and pointer.op.code == "gep" else None
    if step and step[0] is root and step[1].variable:
        position = variable_name(step[1])
    elif elements is not None and elements * size == offset and all(v.variable for v in offset.unknowns):
        position = elements.show(variable_name)
    else:
        position = "…"
    return f"{factor(_name(root, DEPTH - 1, versions=False))}{mark}[{position}]"


@lru_cache(maxsize=1024)
def factor(text: str) -> str:
    """`text`, in brackets if it would otherwise fall apart in a product or a quotient."""
    return f"({text})" if re.search("[ ·/]|^−", _outermost(text)) else text


def _outermost(text: str) -> str:
    depth, kept = 0, ""
    for character in text:
        depth += (character in "([⌊‹") - (character in ")]⌋›")
        kept += character * (depth == 0)
    return kept


def _name(value: Value, depth: int, versions: bool) -> str:
    if isinstance(value, Constant):
        return "a constant" if (number := number_in(value)) is None else f"{number:g}"
    if isinstance(value, Symbol):
        return value.name
    op, version = value.op, value.variable if isinstance(value.variable, Version) else _NO_VERSION
    subscript = str(version.number).translate(_SUBSCRIPTS) if versions and version.number else ""
    if value.variable:
        return variable_name(value) + subscript
    if is_named_in_ir(value):
        return f"%{value.name or (op.code if op else 'value')}"
    if op is None or op.regions or op.code in CALLS or op.code in ALLOCATIONS:
        return _described(value, briefly=versions or depth < DEPTH) + subscript
    if depth <= 0 and op.code != "load":
        return "…"
    text = _expression(op, depth, versions)
    # An expression with a part left out could be taken for one of its own operands.
    is_vague = subscript and depth == DEPTH and "…" in text.replace("[…]", "")
    return factor(text) + subscript if is_vague else text


def is_named_in_ir(value: Value) -> bool:
    """Whether the IR's name is the best there is, as when the user wrote the IR."""
    span = _span_of(value)
    return span.source.lang == "llvm" if span else value.name != "iv"


def _span_of(value: Value) -> Span | None:
    if value.op:
        return value.op.origin.span
    return value.variable.span if isinstance(value.variable, Version) else None


def _described(value: Value, briefly: bool) -> str:
    """What a loop, a branch, a call or an allocation gives: something within an expression of the source."""
    span = _span_of(value)
    if span is None:
        return "a counter"
    if value.name == "subcache" and value.op:  # A call that returns its tape first.
        if value is value.op.results[0]:
            return f"tape of {span.call}"
        if is_float(value.type):
            return span.call
    if value.type != PTR and not is_float(value.type):
        return f"count in {span.subject}"
    if briefly:
        return f"‹{span.subject}›"
    if value.type == PTR:
        return ("shadow of " if "'" in value.name else "memory for ") + span.subject
    return f"{'result' if value.op else 'partial result'} in {span.subject}"


def _expression(op: Op, depth: int, versions: bool) -> str:
    name = rule_name(op)
    if op.code == "load":
        return cell_name(op.operands[0], op.result.type.size)
    if op.code == "gep":
        return f"&{cell_name(op.result, op.attrs['element'].size or 1)}"
    if op.code in _SAME_NUMBER and not is_float(op.result.type):
        return _name(op.operands[0], depth, versions)
    operands = [_name(operand, depth - 1, versions) for operand in op.operands]
    operands = [factor(text) if " if " in text else text for text in operands]
    sign = _SIGNS.get(op.code)
    if sign in (" + ", " − "):
        return f"{operands[0]}{sign}{factor(operands[1]) if ' ' in operands[1] else operands[1]}"
    if op.code in ("icmp", "fcmp") and (relation := _RELATIONS.get(op.attrs["predicate"][-2:])):
        return f" {relation} ".join(operands)
    if sign:
        return sign.join(map(factor, operands))
    if op.code == "select":
        return f"{operands[1]} if {operands[0]} else {operands[2]}"
    if op.code == "fneg":
        return f"−{factor(operands[0])}"
    if op.code in ("fpext", "fptrunc", "sitofp", "uitofp"):
        name = "float32" if op.result.type == F32 else "float64"
    return f"{'int' if op.code in ('fptosi', 'fptoui') else name}({', '.join(operands)})"

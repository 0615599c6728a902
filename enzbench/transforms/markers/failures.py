"""Turns calls that never return (assert, abort, exit, a throw, a Rust panic) into Python's exceptions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from enzbench.ir.builder import Builder, undefined
from enzbench.ir.core import Constant, Module, Op, Symbol, Value
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.requests import BAD_ARGUMENT, THROW_INTO_TRY
from enzbench.ir.types import I64, PTR, IntType
from enzbench.transforms.markers.rewriting import callee_of, rewrite_callers

_ALLOCATE_EXCEPTION = "__cxa_allocate_exception"
_EXCEPTION_CONSTRUCTOR = re.compile(r"_ZNSt\w*(error|exception|argument|range|bad_\w+)C[12]E.*")
_ALWAYS_FAIL = re.compile(r"abort|_?[eE]xit|quick_exit|__assert_(fail|rtn)|_assert|__cxa_(throw|rethrow)")
_CPP_ERRORS = {
    "out_of_range": "IndexError",
    "invalid_argument": "ValueError",
    "domain_error": "ValueError",
    "length_error": "ValueError",
    "bad_alloc": "MemoryError",
    "bad_array_new_length": "MemoryError",
}
_CHECK_ARGUMENTS = "check the arguments of the call"
# A part of the callee's name, the error and its message. {0} and {1} are the call's first integers.
_BY_NAME = [
    (r"panic_bounds_check", "IndexError", "index {0} is out of bounds for length {1}"),
    (r"slice_\w*(fail|index)", "IndexError", "a slice's range is out of bounds"),
    (r"panic_const_(div|rem)_by_zero", "ZeroDivisionError", "integer division by zero"),
    (r"assert_failed", "AssertionError", "assertion failed"),
    (r"alloc_error|handle_error|capacity_overflow|bad_alloc", "MemoryError", "an allocation failed"),
    (r"panic|unwrap_failed|expect_failed", "NativeFault", "the Rust code panicked"),
    (r"^_?[eE]xit$|^quick_exit$", "NativeFault", "the program called exit({0})"),
    (r"^abort$|terminate|verbose_abort", "NativeFault", "the program called abort()"),
]


def raise_on_failure(module: Module) -> Module:
    failing = {
        name
        for name, declaration in module.declarations.items()
        if name != RAISE.name and ("noreturn" in declaration.attrs or _ALWAYS_FAIL.fullmatch(name))
    }
    preparing = {
        name
        for name in module.declarations
        if name == _ALLOCATE_EXCEPTION or _EXCEPTION_CONSTRUCTOR.fullmatch(name)
    }
    if not failing | preparing:
        return module
    module = module.copy()
    messages: dict[Value, str] = {}  # By exception object.

    def rewrite(builder: Builder, op: Op, operands: list[Value]) -> list[Value] | None:
        callee = callee_of(op)
        if callee == _ALLOCATE_EXCEPTION:
            return [builder.op("malloc", *operands, type=PTR, align=16)]
        if callee in preparing:
            messages[operands[0]] = next(_strings(module, operands), "")
        elif callee in failing:
            site = _site(module, op, operands, messages)
            integers = (
                value for value in operands if isinstance(value.type, IntType) and "{0}" in site.message
            )
            details = [builder.cast("sext", value, I64) for value in integers][:2]
            builder.raise_(module, site, *details)
        else:
            return None
        return [undefined(value.type) for value in op.results]

    rewrite_callers(module, failing | preparing, rewrite)
    return module


def _site(module: Module, op: Op, operands: list[Value], messages: dict[Value, str]) -> Site:
    callee, at = callee_of(op), op.origin.span
    texts = list(_strings(module, operands))
    if callee.startswith("__assert_") or callee == "_assert":
        condition = f": {texts[-1 if callee.endswith('rtn') else 0]}" if texts else ""
        return Site.at(at, "AssertionError", f"assertion failed{condition}", _CHECK_ARGUMENTS)
    if callee == BAD_ARGUMENT:
        return Site.at(at, "ValueError", "".join(texts), _CHECK_ARGUMENTS)
    if callee in ("__cxa_throw", THROW_INTO_TRY):
        type, message = _type_name(operands[1]), messages.get(operands[0])
        site = Site.at(
            at,
            _CPP_ERRORS.get(type, "NativeFault"),
            f"C++ threw {type}" + f": {message}" * bool(message),
            _CHECK_ARGUMENTS,
        )
        if callee == THROW_INTO_TRY:
            hint = "test for the case with `if`, or return a status"
            return replace(
                site, error="CompileError", message=f"{site.message}, and `catch` is not supported", hint=hint
            )
        return site
    for pattern, error, message in _BY_NAME:
        if re.search(pattern, callee):
            is_assertion = bool(texts) and texts[0].startswith("assertion failed")
            detail = f": {texts[0]}" if texts and "panic" in pattern else ""
            return Site.at(
                at, "AssertionError" if is_assertion else error, message + detail, _CHECK_ARGUMENTS
            )
    return Site.at(
        at, "NativeFault", f"the program called `{callee}`, which never returns", "return a value instead"
    )


def _type_name(type_info: Value) -> str:
    """The last part of the mangled name of a type's information."""
    name = type_info.name if isinstance(type_info, Symbol) else ""
    found = re.search(r"\d+([A-Za-z_]+?\w*?)E*$", re.sub(r"^_ZTIN?(St3__1|St)?", "", name))
    return found[1] if found else "an exception"


def _strings(module: Module, operands: list[Value]) -> Iterator[str]:
    """The constant strings among the operands. Braces would be taken for a message's placeholders."""
    for value in operands:
        variable = module.globals.get(value.name) if isinstance(value, Symbol) else None
        text = variable.initializer if variable and variable.constant else None
        if isinstance(text, Constant) and isinstance(text.value, bytes):
            yield (
                text.value.partition(b"\0")[0].decode(errors="replace").replace("{", "{{").replace("}", "}}")
            )

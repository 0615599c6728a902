"""Whether a piece of syntax is what a function was compiled from.

A file may have been edited since it was imported, so a name and a line prove nothing. The syntax is
compiled again, and the instructions are compared.
"""

import __future__

import ast
import dis
import re
import warnings
from bisect import bisect_left
from collections.abc import Hashable
from copy import copy
from inspect import CO_NEWLOCALS, CO_VARARGS, CO_VARKEYWORDS
from types import CodeType

from enzbench.frontends.python.reading.syntax import FunctionNode

# These depend on the layout of the lines, or on what else the module imports.
_PADDING = {"NOP", "EXTENDED_ARG", "PUSH_NULL"}
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR"}
_CLASS_PREFIX = re.compile(r"^_\w+?(?=__)")  # Python puts it before a private name in a method.


def is_source_of(node: FunctionNode, compiled: CodeType) -> bool:
    wanted = _meaning(compiled)
    # IPython's autoreload compiles a changed function from its syntax tree, printed afresh.
    return _recompiled(node, compiled) == wanted or _recompiled(_reprinted(node), compiled) == wanted


def is_instrumented(compiled: CodeType) -> bool:
    """Whether it has names that no text can spell, as when pytest has rewritten its assertions."""
    inner = (constant for constant in compiled.co_consts if isinstance(constant, CodeType))
    return any(name.startswith("@") for name in compiled.co_names) or any(map(is_instrumented, inner))


def _reprinted(node: FunctionNode) -> FunctionNode:
    return next(part for part in ast.walk(ast.parse(ast.unparse(node))) if isinstance(part, FunctionNode))


def _recompiled(node: FunctionNode, like: CodeType) -> Hashable:
    """The meaning of `node` inside a function that has the variables that `like` closes over."""
    module = ast.parse(f"def outer({', '.join(like.co_freevars)}): pass")
    (outer,) = module.body
    assert isinstance(outer, ast.FunctionDef)
    if isinstance(node, ast.Lambda):
        outer.body = [ast.copy_location(ast.Return(node), node)]
    else:
        renamed = copy(node)
        renamed.name = "<inner>"  # Under its own name it would hide the global that a recursive call reads.
        outer.body = [renamed]
    flags = like.co_flags & __future__.annotations.compiler_flag
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
    except SyntaxError:
        return None
    # Type parameters have a scope of their own, around the function's.
    inner = _last_function(_last_function(code))
    return _meaning(_last_function(inner) if getattr(node, "type_params", None) else inner)


def _last_function(code: CodeType) -> CodeType:
    """Any earlier ones are in its defaults or its decorators."""
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]


def _meaning(code: CodeType) -> Hashable:
    """Its parameters and its instructions, without their positions."""
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _PADDING]
    offsets = [each.offset for each in instructions]

    def operand(each: dis.Instruction) -> Hashable:
        if each.opcode in dis.hasjrel:
            return bisect_left(offsets, each.argval)
        if isinstance(each.argval, CodeType):  # The body of a class spells out where it stands.
            return _meaning(each.argval) if each.argval.co_flags & CO_NEWLOCALS else None
        if isinstance(each.argval, frozenset):
            return each.argval
        if each.opname == "KW_NAMES":  # Python 3.11 does not look them up.
            return repr(code.co_consts[each.arg or 0])
        return repr(each.argval) if each.opcode in dis.hasconst else _CLASS_PREFIX.sub("", str(each.argval))

    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    names = tuple(_CLASS_PREFIX.sub("", name) for name in code.co_varnames)
    steps = tuple((_SYNONYMS.get(each.opname, each.opname), operand(each)) for each in instructions)
    return counts, code.co_flags & (CO_VARARGS | CO_VARKEYWORDS), names, steps

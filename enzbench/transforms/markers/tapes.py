"""A tape that the user holds carries a seal, which says what function wrote it.

The two halves of a split derivative are asked for separately. If their markers differ, so do their
tapes, and reading one as the other would give a wrong answer without any sign.
"""

from enzbench.ir.builder import Builder, index
from enzbench.ir.core import Constant, Global, Module, Symbol, Value
from enzbench.ir.failure import Site
from enzbench.ir.types import I8, PTR


def seal_tape(builder: Builder, module: Module, writer: str, tape: Value) -> Value:
    sealed = builder.op("tape_alloc", index(2 * PTR.size), type=PTR, name="tape")
    builder.store(_seal(module, writer), sealed)
    builder.store(tape, builder.gep(sealed, index(1), PTR))
    return sealed


def open_tape(builder: Builder, module: Module, writer: str, sealed: Value) -> Value:
    site = Site.at(
        builder.origin.span,
        "SignatureError",
        "this tape does not come from a matching `__enzyme_augmentfwd`",
        "give both halves the same function, markers and width, within one call from Python",
    )
    builder.raise_if(builder.compare("eq", sealed, Constant(PTR, value=0)), module, site)
    builder.raise_if(builder.compare("ne", builder.load(sealed, PTR), _seal(module, writer)), module, site)
    return builder.load(builder.gep(sealed, index(1), PTR), PTR, "tape")


def _seal(module: Module, writer: str) -> Symbol:
    """The address of a global is unique, also among separately compiled functions."""
    name = f"{writer}.seal"
    module.globals.setdefault(name, Global(name, I8, Constant(I8, value=0), align=1))
    return Symbol(PTR, name)

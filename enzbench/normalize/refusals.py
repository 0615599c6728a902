"""What cannot be compiled stops only the calls that reach it.

It ends its block with an `unreachable` that holds the error, as [refusal]. If every call would get there, the
error is raised at once; `transforms/markers/refusals.py` has the others raised when they are reached.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from enzbench import diagnostics
from enzbench.diagnostics import CompileError
from enzbench.ir.builder import Builder, number_in
from enzbench.ir.cfg import Block, Graph
from enzbench.ir.core import Constant, Module, Op, Origin, Region
from enzbench.ir.failure import Site
from enzbench.ir.requests import DERIVATIVE, REFUSE


@contextmanager
def ending_if_refused(block: Block, builder: Builder) -> Iterator[None]:
    """For building the new operations of `block`."""
    try:
        yield
    except CompileError as error:
        with builder.at(Origin(error.at)):
            builder.emit("unreachable", [], refusal=error)
        block.edges, block.condition = [], None


def read_refusals(graph: Graph, module: Module) -> None:
    """Those of a front end, which can only write them as calls. It has warned of them already."""
    for block in graph.blocks if REFUSE in module.declarations else ():
        for position, op in enumerate(block.ops):
            if op.attrs.get("callee") == REFUSE:
                text = module.globals[op.operands[0].name].initializer
                assert isinstance(text, Constant) and isinstance(text.value, bytes)
                site = Site.decode(text.value)
                error = getattr(diagnostics, site.error)(site.message, op.origin.span, site.hint)
                block.ops[position:] = [
                    Op("unreachable", [], [], op.origin, {"refusal": error, "told": True})
                ]
                block.edges, block.condition = [], None


def refuse_inevitable(module: Module, entry: str) -> None:
    for op in inevitable(module, entry):
        if "refusal" in op.attrs:
            raise op.attrs["refusal"]


def inevitable(module: Module, entry: str) -> Iterator[Op]:
    """The operations that every call of `entry` runs, unless it fails first."""
    entered: set[str] = set()

    def in_function(name: str) -> Iterator[Op]:
        if name in module.functions and name not in entered:
            entered.add(name)
            yield from in_region(module.functions[name].body)

    def in_region(region: Region) -> Iterator[Op]:
        for op in region.ops:
            yield op
            callee = op.attrs.get("callee", "")
            if callee:
                yield from in_function(op.operands[0].name if callee.startswith(DERIVATIVE) else callee)
            elif op.code == "while" or (op.code == "for" and (number_in(op.operands[0]) or 0) > 0):
                yield from in_region(op.body)

    return in_function(entry)

"""Chooses the functions that can run in lanes, and readies them."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.indices import offsets_of
from enzbench.analysis.memory import MemoryObject, Storage, analyse_memory
from enzbench.analysis.references import references_of
from enzbench.diagnostics import describe
from enzbench.ir.builder import Builder, copy_function, index, number_in
from enzbench.ir.core import Function, Module, Op, Value
from enzbench.ir.opcodes import CALLS, Effect
from enzbench.ir.references import callees_of
from enzbench.ir.rewrite import rewrite
from enzbench.ir.types import I64, ArrayType, StructType, VectorType


def functions_in_lanes(module: Module, entry: str, opaque: Collection[str]) -> dict[str, Function]:
    """The entry and its callees. The rest are called lane by lane, as `opaque` ones are.

    A function with a custom rule must stay itself, or a later derivative would miss the rule.
    """
    excluded = {*opaque, *module.rules, *module.inactive}
    found, pending = {}, [entry]
    for name in pending:
        function = module.functions.get(name)
        if function and name not in found and name not in excluded and not _calls_with_structs(function):
            found[name] = _with_word_loops(function)
            pending += callees_of(function)
    return found


def _calls_with_structs(function: Function) -> bool:
    values = (value for op in function.body.walk() for value in (*op.operands, *op.results))
    return any(isinstance(value.type, StructType | ArrayType | VectorType) for value in values)


def _is_in_words(op: Op) -> bool:
    movable = op.code == "memcpy" or (op.code == "memset" and number_in(op.operands[1]) == 0)
    return movable and offsets_of(op.operands[2]).factor % I64.size == 0


def _with_word_loops(function: Function) -> Function:
    """Copying and zeroing become loops, which work whatever the layout of the lanes."""
    if not any(map(_is_in_words, function.body.walk())):
        return function
    function = copy_function(function)
    rewrite(function.body, lambda b, op: _word_loop(b, op) if _is_in_words(op) else None)
    return function


def _word_loop(builder: Builder, op: Op) -> list[Value]:
    to, source, size = op.operands

    def move(word: Value) -> None:
        copied = op.code == "memcpy"
        value = builder.load(builder.gep(source, word, I64), I64, "word", align=1) if copied else index(0)
        builder.store(value, builder.gep(to, word, I64), align=1)

    known = number_in(size)
    words = (
        builder.op("lshr", size, index(3), name="words") if known is None else index(int(known) // I64.size)
    )
    return builder.for_(words, [], move, op.code)


def interference(module: Module, function: str, shared: Collection[int]) -> str | None:
    """A warning, if one lane could read what another writes to a global or through a `shared` parameter."""
    memory = analyse_memory(module, function, disjoint=True)
    dependences = Dependences(memory, module.functions[function])

    def is_shared(target: MemoryObject) -> bool:
        return target.storage in (Storage.GLOBAL, Storage.OUTSIDE) or target.param in shared

    # Sums and atomic updates are made lane by lane, so that none is lost.
    ops = (op for reached in memory.functions for op in reached.body.walk())
    uses = [
        replace(use, targets=targets)
        for op in ops
        if op.code not in {*CALLS, "atomicrmw", "cmpxchg"}
        for use in references_of(op, memory)
        if (targets := {target: at for target, at in use.targets.items() if is_shared(target)})
    ]
    writes, reads = ([use for use in uses if use.effect is kind] for kind in (Effect.WRITES, Effect.READS))
    for write, read in product(writes, reads):
        if target := dependences.between(write, read, None).target:
            message = (
                f"all lanes write and read `{target.name}`, so the calls of this batch run one after another"
            )
            return describe(
                message, write.op.origin.span, "make it a local variable, or give each lane its own"
            )
    return None

"""The adjoint of `y[i] += v` empties a shadow cell and then adds its value back. This skips both."""

from enzbench.analysis.affine import address
from enzbench.ir.builder import number_in
from enzbench.ir.core import Op, Region
from enzbench.ir.opcodes import PURE
from enzbench.transforms.speed.streams import memory_class


def drop_give_backs(region: Region) -> list[Op]:
    """Returns the stores that it removed."""
    dropped: list[Op] = []
    emptied: dict[Op, Op] = {}  # By the load that took a cell's value, the store that zeroed it.
    previous = None
    for op in region.ops:
        taken = op.operands[0].op if op.code == "accumulate" else None
        if op.code == "store" and previous and _zeroes_what_was_loaded(op, previous):
            emptied = {previous: op}
        elif taken in emptied and taken and address(op.operands[1]) == address(taken.operands[0]):
            dropped += [emptied.pop(taken), op]
        elif op.code not in PURE and op.code != "accumulate" and memory_class(op) not in {"primal", "tape"}:
            emptied = {}  # Other sums may come between, in any order. Anything else might see the zero.
        previous = op
    gone = set(dropped)
    region.ops = [op for op in region.ops if op not in gone]
    nested = [store for op in region.ops for inner in op.regions for store in drop_give_backs(inner)]
    return dropped[::2] + nested


def _zeroes_what_was_loaded(store: Op, load: Op) -> bool:
    is_pair = (
        load.code == "load" and load.operands[0] is store.operands[1] and memory_class(store) == "shadow"
    )
    return is_pair and number_in(store.operands[0]) == 0 and load.result.type == store.operands[0].type

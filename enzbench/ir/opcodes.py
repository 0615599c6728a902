"""The table of operations: what each takes, what it gives, and what it does besides.

In the list that follows, an operation is `code(operands) -> results [attributes]`.

Normalised code holds scalars only: integers, floats and pointers. Vectors appear in what the
transforms generate, and aggregates only around calls of declarations.

Control
    if(condition) -> values         Two regions without parameters; each yields the results.
    for(count, *initial) -> final   One region: (i, *carried) yields the next carried values. `i` is an
        [descending]                i64 in 0..count-1, and a count below 1 runs no iteration.
    while(*initial) -> final        One region, run at least once: (*carried) yields (again, *next).
    unreachable()                   Ends a region that raises or aborts; its yields are undefined. An
        [refusal]                   `if` with such a region and an empty one is a *guard*.
    call(*arguments) -> values [callee]
    call_indirect(pointer, *arguments) -> values

Values, named and meant as in LLVM; [flags] is a tuple such as ("nsw",) or ("reassoc",)
    the codes in INTEGER, FLOAT, CASTS and LANES below, select, freeze
    icmp, fcmp [predicate]          shufflevector [mask]          extractvalue, insertvalue [indices]
    math(*operands) -> values [function]    C's math.h on any float type, named as for double: "sin",
                                    "fmax", "fma", "ldexp"; also "powi", "maximum" and "minimum" (NaN
                                    wins), "digamma", "polygamma"(n: i32, x). "frexp" has two results.
    intrinsic(*operands) -> values [function]    Any other pure LLVM intrinsic, without prefix or type
                                    suffix: "smax", "ctpop", "sadd.with.overflow" (two results).
    stop_gradient(x) -> x
    copy(x) -> x                    Only while a function is being normalised.

Memory; accesses may have [align], [ordering] if atomic, [volatile], and [scopes]
    gep(pointer, index) -> pointer [element]     pointer + index * element.size; the index is an i64.
    load(pointer) -> value          store(value, pointer)
    accumulate(value, pointer) [atomic]          *pointer += value; two of these may swap places.
    atomicrmw(pointer, value) -> old [operation]
    cmpxchg(pointer, expected, new) -> old, succeeded          fence()
    memcpy(to, from, bytes)         memmove(to, from, bytes)          memset(to, byte, bytes)
    masked_load(pointer, mask, otherwise) -> vector          masked_store(vector, pointer, mask)
    gather(pointers, mask, otherwise) -> vector              scatter(vector, pointers, mask)
    alloca(count) -> pointer [element]           Lives until its region ends.
    malloc(bytes) -> pointer [align, zeroed]     Never null: it raises MemoryError. With [rows], the lanes of
                                                 its shadow are never made adjacent.
    realloc(pointer, bytes) -> pointer           free(pointer)
    block_size(pointer) -> bytes                 The size asked of `malloc`; 0 for null.

Whole matrices
    the codes in `routines.py`, such as matrix_product and lu_solve [element]

The tape's arena
    tape_alloc(bytes) -> pointer [zeroed, slot]  Lives until a release of an earlier mark, or until the
                                    call from Python ends. With a `slot`, the runtime counts it as
                                    tape, under that label. A `malloc` or `free_later` may have one too.
    tape_mark() -> mark             tape_release(mark)          The mark is a pointer.
    free_later(pointer)             Frees a heap block when a `tape_alloc` made now would end.

A `memcpy` with [whole_argument] copies all of an argument, whose shadows may be shorter than that.
An `fmul` or `fdiv` with [strong] is zero if its first operand is, and so is its derivative by the second.
Arithmetic with [exact] rounds as it is written, even with `fastmath`.
[scopes] is (own, others): an access in scope `own` overlaps none in the scopes `others`.
A fused sum lists in [scratch] the blocks that each iteration could allocate for itself.
A loop with [remainder] runs only the few iterations that a wider copy of it left over.
A `for` may be [parallel], or a [team]: see `parallel.py`. An `accumulate` that is [own] adds to memory
that no other iteration of a parallel loop can reach; another may repeat a `store` that is [contended].
A loop may have [hints], a tuple of "no_vectorize", "no_unroll" and ("interleave", count).
"""

from dataclasses import dataclass
from enum import Flag, auto

from enzbench.ir.core import Op
from enzbench.ir.routines import ROUTINES


class Effect(Flag):
    NONE = 0
    # On the memory behind a pointer:
    READS = auto()
    WRITES = auto()
    ADDS = auto()  # Adds a float to it, in whichever order such additions come.
    FREES = auto()
    ALLOCATES = auto()
    # Of an operation as a whole:
    RAISES = auto()
    HANGS = auto()  # It may never end.
    OUTSIDE = auto()  # The world, or another thread, could notice how often and when it runs.
    CHANGES = WRITES | ADDS
    SEES = READS | ADDS


@dataclass(frozen=True)
class Operation:
    """A row of the table. In its types, `T` is any one type and `*` stands for any types at all.

    `mask` is an i1, and `pointers` a pointer, in each lane of `T`.
    """

    operands: tuple[str, ...]
    results: tuple[str, ...]
    uses: tuple[tuple[int, Effect], ...]  # By position among the operands and then the results.
    effects: Effect  # All of those, and its own.
    attribute: str  # One that it must have, if any.


TABLE: dict[str, Operation] = {}


def _define(codes: str, signature: str, effects: Effect = Effect.NONE, needs: str = "") -> frozenset[str]:
    operands, results = (side.split() for side in signature.split("->"))
    words = [word.split(":") for word in operands + results]
    uses = tuple((at, Effect[name.upper()]) for at, (_, *names) in enumerate(words) for name in names)
    for _, effect in uses:
        effects |= effect
    types = tuple(type for type, *_ in words)
    row = Operation(types[: len(operands)], types[len(operands) :], uses, effects, needs)
    TABLE.update(dict.fromkeys(codes.split(), row))
    return frozenset(codes.split())


_define("if for", "* -> *")
_define("while", "* -> *", Effect.HANGS)
_define("unreachable", "->", Effect.RAISES)
_define("call", "* -> *", needs="callee")  # What it does is up to its callee: see `effects.py`.
_define("call_indirect", "* -> *")

DIVISIONS = _define("sdiv udiv srem urem", "T T -> T")
INTEGER = _define("add sub mul shl lshr ashr and or xor", "T T -> T") | DIVISIONS
FLOAT = _define("fadd fsub fmul fdiv frem", "T T -> T") | _define("fneg", "T -> T")
CASTS = _define("trunc zext sext fptrunc fpext bitcast ptrtoint inttoptr", "* -> T")
CASTS |= _define("fptosi fptoui sitofp uitofp", "* -> T")
LANES = _define("insertelement extractelement", "* -> T") | _define("shufflevector", "* -> T", needs="mask")
LANES |= _define("insertvalue extractvalue", "* -> T", needs="indices")
_define("icmp fcmp", "T T -> mask", needs="predicate")
_define("select", "mask T T -> T")
_define("freeze stop_gradient copy", "T -> T")
_define("math intrinsic", "* -> *", needs="function")
_define("gep", "* -> T", needs="element")

_define("load", "ptr:reads -> T")
_define("store", "T ptr:writes ->")
_define("accumulate", "T ptr:adds ->")
_define("atomicrmw", "ptr:reads:writes T -> T", Effect.OUTSIDE, needs="operation")
_define("cmpxchg", "ptr:reads:writes T T -> T i1", Effect.OUTSIDE)
_define("fence", "->", Effect.OUTSIDE)
COPIES = _define("memcpy memmove", "ptr:writes ptr:reads i64 ->")
_define("memset", "ptr:writes i8 i64 ->")
_define("masked_load", "ptr:reads mask T -> T")
_define("masked_store", "T ptr:writes mask ->")
_define("gather", "pointers:reads mask T -> T")
_define("scatter", "T pointers:writes mask ->")

_define("alloca", "i64 -> ptr:allocates", needs="element")
_define("malloc tape_alloc", "i64 -> ptr:allocates")
_define("realloc", "ptr:reads:frees i64 -> ptr:allocates:writes")
_define("free free_later tape_release", "ptr:frees ->")
_define("block_size", "ptr -> i64", Effect.READS)  # It reads the runtime's own records, as the next does.
_define("tape_mark", "-> ptr", Effect.READS)

for _code, _routine in ROUTINES.items():
    _define(_code, _routine.signature, needs="element")


def _having(effects: Effect) -> frozenset[str]:
    return frozenset(code for code, row in TABLE.items() if row.effects & effects)


LOOPS = frozenset({"for", "while"})
CALLS = frozenset({"call", "call_indirect"})
ALLOCATIONS = _having(Effect.ALLOCATES)
# Their results depend on their operands alone, and they change nothing.
PURE = frozenset(TABLE) - _having(~Effect.NONE) - CALLS - {"if", "for"}
# They matter only through their results, and through what is nested in them.
REMOVABLE = frozenset(TABLE) - _having(~(Effect.READS | Effect.ALLOCATES)) - CALLS


def is_guard(op: Op) -> bool:
    """Whether `op` only tests something and, on one side, raises."""
    if op.code != "if" or op.results:
        return False
    then, otherwise = op.regions
    return (then.never_ends and not otherwise.ops) or (otherwise.never_ends and not then.ops)

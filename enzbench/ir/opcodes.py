"""The operations, as `code(operands) -> results [attributes]`.

Normalised code holds scalars only: integers, floats and pointers. Vectors appear in what the
transforms generate, and aggregates only around calls of declarations.

Control
    if(condition) -> values         Two regions without parameters; each yields the results.
    for(count, *initial) -> final   One region: (i, *carried) yields the next carried values. `i` is an
        [descending]                i64 in 0..count-1, and a count below 1 runs no iteration.
    while(*initial) -> final        One region, run at least once: (*carried) yields (again, *next).
    unreachable()                   Ends a region that raises or aborts; its yields are undefined. An
                                    `if` with such a region and an empty one is a *guard*.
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

The tape's arena
    tape_alloc(bytes) -> pointer [zeroed, slot]  Lives until a release of an earlier mark, or until the
                                    call from Python ends. `slot` describes it for a MemoryError;
                                    blocks without one (shadows, locals) are not counted as tape.
    tape_mark() -> mark             tape_release(mark)          The mark is a pointer.
    free_later(pointer)             Frees a heap block when a `tape_alloc` made now would end.

A `memcpy` with [whole_argument] copies all of an argument, whose shadows may be shorter than that.
An `fmul` or `fdiv` with [strong] is zero if its first operand is, and so is its derivative by the second.
[scopes] is (own, others): an access in scope `own` overlaps none in the scopes `others`.
A fused sum lists in [scratch] the blocks that each iteration could allocate for itself.
A loop may have [hints], a tuple of "no_vectorize", "no_unroll" and ("interleave", count).
"""

from enzbench.ir.core import Op

DIVISIONS = frozenset({"sdiv", "udiv", "srem", "urem"})
INTEGER = frozenset({"add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor"}) | DIVISIONS
FLOAT = frozenset({"fadd", "fsub", "fmul", "fdiv", "frem", "fneg"})
CASTS = frozenset({"trunc", "zext", "sext", "fptrunc", "fpext", "bitcast", "ptrtoint", "inttoptr"}) | {
    "fptosi",
    "fptoui",
    "sitofp",
    "uitofp",
}
LANES = frozenset({"insertelement", "extractelement", "shufflevector", "insertvalue", "extractvalue"})
LOOPS = frozenset({"for", "while"})
ALLOCATIONS = frozenset({"alloca", "malloc", "realloc", "tape_alloc"})
COPIES = frozenset({"memcpy", "memmove"})

# Their results depend on their operands alone, and they change nothing.
PURE = (
    INTEGER
    | FLOAT
    | CASTS
    | LANES
    | {"icmp", "fcmp", "select", "freeze", "gep", "math", "intrinsic", "stop_gradient"}
)


def is_guard(op: Op) -> bool:
    """Whether `op` only tests something and, on one side, raises."""
    if op.code != "if" or op.results:
        return False
    then, otherwise = op.regions
    return (then.never_ends and not otherwise.ops) or (otherwise.never_ends and not then.ops)

"""Finds a matrix product that is spelled as three loops, and has a routine compute it.

Its derivative is two more products, on BLAS. The loops stay too, for the sizes at which they are as good.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import permutations
from typing import NamedTuple

from enzbench.analysis.indices import Polynomial, address, polynomial
from enzbench.analysis.sums import keeps_its_order
from enzbench.ir.builder import Builder, constant, index, number_in
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.effects import effects_of, is_plain_access, is_speculatable
from enzbench.ir.opcodes import Effect
from enzbench.ir.prune import prune
from enzbench.ir.rewrite import renew_results, rewrite
from enzbench.ir.routines import ELEMENTS, Matrix, run
from enzbench.ir.types import I1, PTR
from enzbench.transforms.speed.subject import Subject

SHORTEST = 16  # With a shorter loop, the calls cost about as much as they save.
# A temporary may have this many elements, and this many more for each element of the factors.
_FREE_ELEMENTS, _GROWTH = 2**20, 8

_Branches = tuple[tuple[Value, bool], ...]  # Conditions, and the truth that each must have.


class _Grid(NamedTuple):
    """The cells that a load visits in two loops. The position is in bytes, and the strides in elements."""

    root: Value
    position: Polynomial
    rows: Op
    columns: Op
    down: Polynomial
    across: Polynomial

    def emit(self, b: Builder) -> Matrix:
        counts = self.rows.operands[0], self.columns.operands[0]
        return Matrix(
            b.gep(self.root, self.position.emit(b)), *counts, self.down.emit(b), self.across.emit(b)
        )


class _Product(NamedTuple):
    addition: Op  # Of one term, in the innermost loop.
    left: _Grid
    right: _Grid
    start: _Grid | None  # What the sums start from, unless that is zero.
    in_place: bool  # The nest does nothing but add to `start`. Otherwise the product needs a temporary.

    @property
    def needs(self) -> list[Polynomial]:
        """The routine is worth calling if none of these is negative."""
        loops = self.left.rows, self.right.columns, self.left.columns
        m, n, k = (polynomial(loop.operands[0]) for loop in loops)
        room = k * (m + n) * _GROWTH + _FREE_ELEMENTS - m * n
        return [m - SHORTEST, n - SHORTEST, k - SHORTEST, *[room] * (not self.in_place)]


def recognise_products(subject: Subject) -> None:
    options = subject.request.options
    if not options.fuse or options.checkpoint:
        return
    # All are found first, since that looks at the whole function.
    found = {op: dict(_products_in(op, subject)) for op in subject.function.body.walk() if op.code == "for"}

    def replace(b: Builder, nest: Op) -> Sequence[Value] | None:
        if not (ways := found.get(nest)):
            return None
        for product in ways:
            subject.decide("recognise a product", nest, _reason(product, subject))
        needs = dict.fromkeys(need for product in ways for need in product.needs if need.number is None)
        branches = dict.fromkeys(branch for way in ways.values() for branch in way)
        objections = [b.compare("slt", need.emit(b), index(0)) for need in needs]
        objections += [b.compare("ne", condition, constant(I1, truth)) for condition, truth in branches]
        with_routines = partial(_with_routines, b, nest, list(ways), subject)
        if not objections:
            return with_routines()
        # The copy is made first, since the other side edits the nest.
        return b.if_(reduce(partial(b.op, "or"), objections), lambda: b.copy(nest, {}).results, with_routines)

    if rewrite(subject.function.body, replace):
        prune(subject.function)


def _products_in(outer: Op, subject: Subject) -> Iterator[tuple[_Product, _Branches]]:
    for middle, around_middle, first in _loops_in(outer.body, outer, subject):
        for inner, around_inner, second in _loops_in(middle.body, outer, subject):
            product = _Nest([outer, middle, inner], around_middle, around_inner, subject).product()
            if product and all((need.number or 0) >= 0 for need in product.needs):
                yield product, first + second


def _loops_in(region: Region, nest: Op, subject: Subject) -> Iterator[tuple[Op, list[Op], _Branches]]:
    """Each with the operations beside it, and the branches to it, which are fixed throughout `nest`."""
    for at, op in enumerate(region.ops):
        if op.code == "for":
            yield op, region.ops, ()
        elif op.code == "if" and subject.dependences.nesting.exists_before(op.operands[0], nest):
            for side, truth in zip(op.regions, (True, False), strict=True):
                for loop, ops, branches in _loops_in(side, nest, subject):
                    around = [*region.ops[:at], *ops, *region.ops[at + 1 :]]
                    yield loop, around, ((op.operands[0], truth), *branches)


class _Nest:
    """Three counted loops, of which each runs in every iteration of the one before."""

    def __init__(self, loops: list[Op], in_outer: list[Op], in_middle: list[Op], subject: Subject) -> None:
        self.loops, self.in_outer, self.in_middle, self.subject = loops, in_outer, in_middle, subject
        self.outer, self.middle, self.inner = loops

    def product(self) -> _Product | None:
        if not (found := self._addition()) or not self._runs_in_full():
            return None
        addition, so_far, factors = found
        start = self._start(so_far)
        if repr(number_in(start)) == "0.0":  # Not -0.0.
            matrices = self._factors(factors, *self.loops)
            return matrices and _Product(addition, *matrices, None, False)
        if start is not so_far and (first := self._steady_grid(start, self.outer, self.middle)):
            matrices = self._factors(factors, *self.loops)
            return matrices and _Product(addition, *matrices, first, False)
        return self._in_place(addition, so_far, factors)

    def _addition(self) -> tuple[Op, Value, list[Value]] | None:
        """If all that the inner loop does is `s ± a * b`: that operation, `s`, and the two factors."""
        body, carried = self.inner.body, self.inner.carried
        changes = [op for op in body.ops if not (is_speculatable(op) or _is_plain(op, "load"))]
        if len(carried) == 1 and not changes:
            addition, sums = carried[0].next.op, [carried[0].param]
        elif not carried and len(changes) == 1 and _is_plain(changes[0], "store"):
            total, cell = changes[0].operands
            loads = (op for op in body.ops[: body.ops.index(changes[0])] if op.code == "load")
            addition, sums = total.op, [op.result for op in loads if address(op.operands[0]) == address(cell)]
        else:
            return None
        if (
            not addition
            or addition.code not in ("fadd", "fsub")
            or addition.result.type not in ELEMENTS.values()
        ):
            return None
        for so_far, term in [addition.operands, addition.operands[::-1]][: 1 + (addition.code == "fadd")]:
            if so_far in sums and term.op and term.op.code == "fmul" and not term.op.attrs.get("strong"):
                return addition, so_far, list(map(_unconverted, term.op.operands))
        return None

    def _runs_in_full(self) -> bool:
        """Whether the nest is a box that nothing can leave early, so that it reads all of each matrix."""
        stops = Effect.RAISES | Effect.HANGS | Effect.OUTSIDE
        return (
            self._exist_before([loop.operands[0] for loop in self.loops])
            and not any(loop.attrs.get("descending") for loop in self.loops)
            and not effects_of(self.outer, self.subject.module) & stops
        )

    def _start(self, so_far: Value) -> Value:
        """What the sum is when the inner loop begins, if we can tell."""
        if not so_far.op:
            return self.inner.carried[0].initial
        ops = self.in_middle
        for op in [op for op in ops[: ops.index(self.inner)] if not is_speculatable(op)][-1:]:
            is_same = _is_plain(op, "store") and address(op.operands[1]) == address(so_far.op.operands[0])
            if is_same and op.operands[0].type == so_far.type:
                return op.operands[0]
        return so_far

    def _in_place(self, addition: Op, so_far: Value, factors: list[Value]) -> _Product | None:
        """`c[i, j] += a[i, k] * b[k, j]`, with the loops in any order and nothing else in them."""
        others = (op for op in self.in_outer + self.in_middle if op not in self.loops)
        if any(loop.carried for loop in self.loops) or not all(
            is_speculatable(op) or _is_plain(op, "load") for op in others
        ):
            return None
        for i, j, k in permutations(self.loops):
            if (target := self._grid(so_far, i, j)) and (matrices := self._factors(factors, i, j, k)):
                is_apart = all(self.subject.dependences.across(loop).independent for loop in (i, j))
                return _Product(addition, *matrices, target, True) if is_apart else None
        return None

    def _factors(self, factors: list[Value], i: Op, j: Op, k: Op) -> tuple[_Grid, _Grid] | None:
        for a, b in permutations(factors):
            if (left := self._steady_grid(a, i, k)) and (right := self._steady_grid(b, k, j)):
                # A sliding window, as in a convolution, would be copied out to many times its size.
                slides = any(each.down in (each.across, -each.across) for each in (left, right))
                repeats = 0 in (left.down, left.across, right.down, right.across)
                return None if slides or repeats else (left, right)
        return None

    def _steady_grid(self, value: Value, rows: Op, columns: Op) -> _Grid | None:
        """As `_grid`, if nothing in the nest changes those cells."""
        if not value.op or not (grid := self._grid(value, rows, columns)):
            return None
        dependences = self.subject.dependences
        (read,), others = dependences.references(value.op), dependences.references_in([self.outer])
        return (
            grid if all(dependences.between(read, each, self.outer).independent for each in others) else None
        )

    def _grid(self, value: Value, rows: Op, columns: Op) -> _Grid | None:
        """If `value` is loaded in the nest, from an address that only these loops move, by fixed steps."""
        load, size = value.op, value.type.size
        if (
            not load
            or not _is_plain(load, "load")
            or load not in self.in_outer + self.in_middle + self.inner.body.ops
        ):
            return None
        root, position = address(load.operands[0])
        first = position.substitute({rows.counter: 0, columns.counter: 0})
        elements = position.divided_by(size)
        if elements is None or elements * size != position:
            return None
        down, across = elements.slope(rows.counter), elements.slope(columns.counter)
        if down is None or across is None:
            return None
        is_fixed = self._exist_before([root, *first.unknowns, *down.unknowns, *across.unknowns])
        return _Grid(root, first, rows, columns, down, across) if is_fixed else None

    def _exist_before(self, values: list[Value]) -> bool:
        return all(self.subject.dependences.nesting.exists_before(value, self.outer) for value in values)


def _is_plain(op: Op, code: str) -> bool:
    return op.code == code and is_plain_access(op)


def _unconverted(value: Value) -> Value:
    """A float that is widened and then narrowed again is the same float."""
    if value.op and value.op.code == "fptrunc" and (wide := value.op.operands[0].op) and wide.code == "fpext":
        return wide.operands[0] if wide.operands[0].type == value.type else value
    return value


def _is_ordered(product: _Product, subject: Subject) -> bool:
    return not subject.request.options.fastmath and keeps_its_order([product.addition])


def _with_routines(b: Builder, nest: Op, products: list[_Product], subject: Subject) -> list[Value]:
    """Emits the products, and then what is left of the nest, which looks its sums up."""
    results = {each.left.columns: (each, _multiply(b, each, subject)) for each in products}
    if products[0].in_place:
        return []

    def look_up(inside: Builder, loop: Op) -> list[Value] | None:
        if loop not in results:
            return None
        product, matrix = results[loop]
        i, j, element = product.left.rows.counter, product.right.columns.counter, product.addition.result.type
        total = inside.load(matrix.at(inside, i, j, element), element)
        for store in (op for op in loop.body.ops if op.code == "store"):
            root, position = address(store.operands[1])
            inside.store(total, inside.gep(root, position.emit(inside)))
        return [total] * len(loop.results)

    rewrite(nest.body, look_up)
    b.region.ops.append(nest)
    for _, matrix in results.values():
        b.emit("free", [matrix.pointer])
    return renew_results(nest)


def _multiply(b: Builder, product: _Product, subject: Subject) -> Matrix:
    element, left, right = product.addition.result.type, product.left.emit(b), product.right.emit(b)
    start = product.start and product.start.emit(b)
    if start and product.in_place:
        result = start
    else:
        size = left._replace(columns=right.columns).bytes(b, element)
        block = b.op("malloc", size, type=PTR, name="product", zeroed=not start)
        result = Matrix.by_rows(block, left.rows, right.columns)
        if start:
            run(b, "matrix_copy", element, result, start)
    code = "ordered_product" if _is_ordered(product, subject) else "matrix_product"
    run(b, code, element, result, left, right, 1.0 if product.addition.code == "fadd" else -1.0)
    for loop in (product.left.rows, product.right.columns, product.left.columns):
        if "parallel" in loop.attrs:
            b.region.ops[-1].attrs["parallel"] = loop.attrs["parallel"]
    return result


def _reason(product: _Product, subject: Subject) -> str:
    place = "" if product.in_place else ", into a temporary, unless that would dwarf the two matrices"
    order = " Each sum keeps its order, and so its rounding." * _is_ordered(product, subject)
    return (
        f"These three loops multiply two matrices. If each runs at least {SHORTEST} times, one step"
        f" computes the whole product{place}. Its derivative is products too.{order}"
    )

"""Iteration: counted loops, unrolled loops over tuples, and generators, which are loops in their consumer."""

import ast
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from enzbench.frontends.python.context import Context, NeedsConstant, PathEnded, StartAgain
from enzbench.frontends.python.reading import syntax
from enzbench.frontends.python.reading.syntax import Names
from enzbench.frontends.python.statements import flow, targets
from enzbench.frontends.python.statements.flow import Target
from enzbench.frontends.python.types.shapes import MAX_UNROLLED
from enzbench.frontends.python.values import arrays, fields, operators, sequences
from enzbench.frontends.python.values.model import ZERO, Array, Frame, Generator, Number, Range, Value
from enzbench.ir.parallel import INDEPENDENT, MARKER, PRANGE

MAX_UNROLLED_ARRAYS = 8


@dataclass(frozen=True)
class Loop:
    key: Hashable
    live: Names  # Before each iteration.
    assigned: Names
    body: Callable[[Value, Target], object]  # Given an item, and where `continue` leads.


def iterate(cx: Context, iterable: Value, loop: Loop) -> None:
    """Runs the body for each item, and goes on from where the items have run out."""
    iterable = sequences.iterated(cx, iterable)
    if isinstance(iterable, Generator):
        _generate(cx, iterable, iterable.first, 0, loop)
        return
    items = sequences.fixed_items(cx, iterable)
    if items is None and _site(cx, loop) in cx.unit.lessons.unrolled_loops and _is_short(cx, iterable):
        items = sequences.unpack(cx, iterable)
    done = Target(loop.live, cx.frame.pinned)
    if items is not None and _are_many_like_arrays(cx, items, loop):
        cx.unit.has_rolled_arrays = True
        _counted(cx, iterable, loop, done)
    elif items is not None and (len(items) <= MAX_UNROLLED or not isinstance(items[0], Number)):
        cx.frame.pinned += items
        _unrolled(cx, items, loop)
        flow.arrive(cx, done)
    else:
        _counted(cx, iterable, loop, done)
    flow.resume(cx, done, "for.end")


def _site(cx: Context, loop: Loop) -> Hashable:
    """The same for each copy of the loop, but not for each use of one in the library."""
    return loop.key, cx.code.place[1] if cx.in_library else None


def _is_short(cx: Context, iterable: Value) -> bool:
    count = sequences.as_sequence(cx, iterable).length().const
    return count is not None and count <= MAX_UNROLLED


def _are_many_like_arrays(cx: Context, items: tuple[Value, ...], loop: Loop) -> bool:
    """Each copy of a body that works on arrays has loops of its own, which take long to compile."""
    if len(items) <= MAX_UNROLLED_ARRAYS or cx.unit.lessons.unrolls_arrays:
        return False
    carried = (cx.frame.variables.get(name, ZERO) for name in loop.live & loop.assigned)
    forms = {isinstance(a, Array) and (a.dtype, len(a.shape), a.strides is None, a.is_list) for a in items}
    return (
        len(forms) == 1
        and False not in forms
        and all(isinstance(value, Number | Array) for value in carried)
        and _site(cx, loop) not in cx.unit.lessons.unrolled_loops
    )


def _unrolled(cx: Context, items: tuple[Value, ...], loop: Loop) -> None:
    for position, item in enumerate(items):
        again = Target(loop.live, cx.frame.pinned)
        with suppress(PathEnded), cx.within(position):
            loop.body(item, again)
            flow.arrive(cx, again)
        flow.resume(cx, again, "next")


def _counted(cx: Context, iterable: Value, loop: Loop, done: Target) -> None:
    first, length, item = ZERO, None, None
    site, could_unroll = _site(cx, loop), False
    if isinstance(iterable, Range) and sequences.bounds_of(cx, iterable)[2].const == 1:
        first, stop, _ = sequences.bounds_of(cx, iterable)
        length, item = (lambda: stop), (lambda i: i)
    else:
        sequence = sequences.as_sequence(cx, iterable)
        length, item = sequence.length, sequence.item
        cx.frame.pinned += sequence.sources

    def iteration(again: Target, i: Number | None) -> None:
        nonlocal could_unroll
        assert i is not None
        stop = length()
        cx.ints.note(i.ref, cx.ints.lowest(i), cx.ints.magnitude(i), below=stop)
        if first.const is not None and stop.const is not None and stop.const - first.const <= MAX_UNROLLED:
            cx.counters[i.ref] = site
            could_unroll = True
        more = cx.ints.compare("slt", i, stop)

        def arm(goes_on: bool) -> None:
            if not goes_on:
                flow.leave(cx, done)
            with cx.ints.assuming(more, bounds_loop=True):
                if isinstance(iterable, Range) and iterable.is_parallel:
                    marker = PRANGE if isinstance(loop.key, ast.For) else INDEPENDENT
                    position = cx.code.op("sub", i.ref, first.ref, flags=("nsw",))
                    cx.code.external(marker, [position], attrs=MARKER)
                loop.body(item(i), again)
                flow.arrive(cx, again)

        flow.branch(cx, more, ("for.body", "for.exit"), arm)

    try:
        flow.loop(cx, loop.key, loop.live, loop.assigned, iteration, first)
    except NeedsConstant:
        if not could_unroll or site in cx.unit.lessons.unrolled_loops:
            raise
        cx.unit.lessons.unrolled_loops.add(site)
        raise StartAgain from None


def scope_of(generator: Generator) -> Frame:
    """The frame with a comprehension's own variables."""
    node, outer = generator.node, generator.frame
    own = syntax.bound_in([clause.target for clause in node.generators] + [node.elt, *node.generators])
    return Frame(outer.code, outer.home, own, outer, is_comprehension=True)


@contextmanager
def inside(cx: Context, frame: Frame) -> Iterator[None]:
    """Evaluates in a comprehension's frame. What that allocates is the consumer's to free."""
    fields.hand_over(cx.frame, frame)
    cx.frames.append(frame)
    try:
        yield
    finally:
        cx.frames.pop()
        fields.hand_over(frame, cx.frame)
        cx.frame.loose += frame.loose
        frame.loose = []


def _generate(
    cx: Context, generator: Generator, iterable: Value, level: int, loop: Loop, scope: Frame | None = None
) -> None:
    node = generator.node
    clause, frame = node.generators[level], scope or scope_of(generator)

    def body(item: Value, again: Target) -> None:
        frame.variables = {k: v for k, v in frame.variables.items() if k in outer_names}
        with inside(cx, frame):
            targets.assign(cx, clause.target, item)
        for test in clause.ifs:
            with inside(cx, frame):
                passes = operators.truth(cx, cx.evaluate(test))
            cx.frame.pinned += tuple(frame.variables.values())
            _skip_unless(cx, passes, again)
        is_last = level + 1 == len(node.generators)
        with inside(cx, frame):
            value = arrays.settled(cx, cx.evaluate(node.elt if is_last else node.generators[level + 1].iter))
        cx.frame.pinned += tuple(frame.variables.values())
        if is_last:
            loop.body(value, again)
        else:
            _generate(cx, generator, value, level + 1, loop, frame)

    outer_names = set(frame.variables)
    with cx.within(node):
        iterate(cx, iterable, replace(loop, key=(loop.key, clause), body=body))


def _skip_unless(cx: Context, passes: Number, again: Target) -> None:
    kept = Target(again.live, cx.frame.pinned)
    flow.branch(cx, passes, ("filter.keep", "filter.skip"), lambda ok: flow.arrive(cx, kept if ok else again))
    flow.resume(cx, kept, "filter.keep")


def fixed_comprehension(cx: Context, generator: Generator) -> tuple[Value, ...] | None:
    """The items of a comprehension over tuples, if no filter has to wait until run time."""
    clauses, results = generator.node.generators, list[Value]()

    def runs_through(level: int, iterable: Value) -> bool:
        clause, items = clauses[level], sequences.fixed_items(cx, iterable)
        if items is None or (len(results) + len(items) > MAX_UNROLLED and sequences.are_alike(cx, items)):
            return False
        for position, item in enumerate(items):
            with cx.within(position):
                targets.assign(cx, clause.target, item)
                tests = (operators.truth(cx, cx.evaluate(test)).const for test in clause.ifs)
                verdict = next((passes for passes in tests if not passes), True)
                if verdict and clause is clauses[-1]:
                    results.append(arrays.settled(cx, cx.evaluate(generator.node.elt)))
                elif verdict is None or (
                    verdict and not runs_through(level + 1, cx.evaluate(clauses[level + 1].iter))
                ):
                    return False
        return True

    if clauses[1:] and generator.frame.code.file.is_library:  # As in a product, which is better a loop.
        return None
    rewind = cx.mark()
    with inside(cx, scope_of(generator)):
        if runs_through(0, generator.first):
            return tuple(results)
    rewind()
    return None

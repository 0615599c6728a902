"""The one way in which a pass edits a region."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from enzbench.ir.builder import Builder, twin
from enzbench.ir.core import Op, Origin, Region, Value

# Is offered an operation, and a builder that stands just before it and has its origin. It either returns
# None, and the operation stays, or emits what takes its place and returns the stand-ins for its results.
Rule = Callable[[Builder, Op], Sequence[Value] | None]


def rewrite(region: Region, rule: Rule, *, inner_first: bool = False) -> list[Op]:
    """Applies `rule` to every operation, and returns those that it replaced.

    What a rule emits is not offered again, and by default neither is what was nested in a replaced
    operation. Uses are renamed only at the end, so a rule sees each operation as the analyses did.
    """
    replaced: list[Op] = []
    renaming: dict[Value, Value] = {}

    def visit(region: Region) -> None:
        b = Builder(Region(), Origin())  # The region stays whole meanwhile, for the rule to analyse.
        for op in region.ops:
            for inner in op.regions if inner_first else ():
                visit(inner)
            b.origin, results = op.origin, op.results
            if (values := rule(b, op)) is None:
                for inner in () if inner_first else op.regions:
                    visit(inner)
                b.region.ops.append(op)
                continue
            replaced.append(op)
            for old, new in zip(results, values, strict=True):
                if new is not old:
                    renaming[old] = renaming.get(new, new)
                    inherit_names(new, old)
        region.ops = b.region.ops

    visit(region)
    replace_uses(region, renaming)
    return replaced


def renew_results(op: Op) -> list[Value]:
    """Gives `op` new results, for a rule that moves it to where the old ones' users could not see them."""
    op.results = [twin(result) for result in op.results]
    for result in op.results:
        result.op = op
    return list(op.results)


def inherit_names(new: Value, old: Value) -> None:
    if new.op:
        new.name, new.variable = new.name or old.name, new.variable or old.variable


def replace_uses(region: Region, renaming: Mapping[Value, Value]) -> None:
    for inner in region.regions() if renaming else ():
        inner.yields = [renaming.get(value, value) for value in inner.yields]
        for op in inner.ops:
            op.operands = [renaming.get(value, value) for value in op.operands]


@contextmanager
def at_start(region: Region, origin: Origin) -> Iterator[Builder]:
    """A builder whose operations come before all that `region` has."""
    b = Builder(Region(), origin)
    yield b
    region.ops[:0] = b.region.ops


@contextmanager
def at_end(region: Region, origin: Origin) -> Iterator[Builder]:
    """A builder whose operations come after all that `region` has, unless it never gets there."""
    yield Builder(Region() if region.never_ends else region, origin)

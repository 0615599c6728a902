"""Builds new IR. Every operation gets the builder's current origin."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from enzbench.ir.core import Constant, Function, Global, Module, Op, Origin, Region, Symbol, Value
from enzbench.ir.failure import RAISE, WARN, Site
from enzbench.ir.types import I1, I8, I32, I64, PTR, ArrayType, Type, VectorType, is_float, shaped_like

Renaming = MutableMapping[Value, Value]


def constant(type: Type, value: float) -> Constant:
    return Constant(type, value=float(value) if is_float(type) else int(value))


def index(value: int) -> Constant:
    return Constant(I64, value=value)


def undefined(type: Type) -> Constant:
    return Constant(type, value=None)


def number_in(value: Value) -> int | float | None:
    """The number that `value` always is, if it is a constant one."""
    return value.value if isinstance(value, Constant) and isinstance(value.value, int | float) else None


def twin(value: Value) -> Value:
    """A new value with the same type and names."""
    return Value(value.type, value.name, variable=value.variable)


class Builder:
    """Appends operations to a region."""

    def __init__(self, region: Region, origin: Origin) -> None:
        self.region = region
        self.origin = origin

    @contextmanager
    def at(self, origin: Origin) -> Iterator[None]:
        outer, self.origin = self.origin, origin
        try:
            yield
        finally:
            self.origin = outer

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self.region = self.region, region
        try:
            yield region
        finally:
            self.region = outer

    def emit(
        self, code: str, operands: Sequence[Value], types: Sequence[Type] = (), name: str = "", **attrs: Any
    ) -> Op:
        op = Op(code, list(operands), [Value(type, name) for type in types], self.origin, attrs)
        self.region.ops.append(op)
        return op

    def op(
        self, code: str, *operands: Value, type: Type | None = None, name: str = "", **attrs: Any
    ) -> Value:
        """An operation with one result, by default of its last operand's type."""
        return self.emit(code, operands, [type or operands[-1].type], name, **attrs).result

    def copy(self, op: Op, renaming: Renaming, origin: Origin | None = None) -> Op:
        """Appends a deep copy of `op` and records its results. Origins are kept unless one is given."""
        operands = [renaming.get(value, value) for value in op.operands]
        new = Op(
            op.code, operands, [twin(value) for value in op.results], origin or op.origin, dict(op.attrs)
        )
        new.regions = [copy_region(region, renaming, origin) for region in op.regions]
        renaming.update(zip(op.results, new.results, strict=True))
        self.region.ops.append(new)
        return new

    def compare(self, predicate: str, left: Value, right: Value, name: str = "") -> Value:
        code = "fcmp" if is_float(left.type) else "icmp"
        return self.op(code, left, right, type=shaped_like(left.type, I1), name=name, predicate=predicate)

    def select(self, condition: Value, then: Value, otherwise: Value, name: str = "") -> Value:
        return self.op("select", condition, then, otherwise, name=name)

    def cast(self, code: str, value: Value, type: Type, name: str = "") -> Value:
        return value if value.type == type else self.op(code, value, type=type, name=name)

    def add(self, left: Value, right: Value, name: str = "") -> Value:
        """The sum of two counts or indices, which cannot overflow."""
        a, b = number_in(left), number_in(right)
        if a is not None and b is not None:
            return constant(left.type, a + b)
        return right if a == 0 else left if b == 0 else self.op("add", left, right, name=name, flags=("nsw",))

    def multiply(self, left: Value, right: Value, name: str = "") -> Value:
        """The product of two counts or indices, which cannot overflow."""
        a, b = number_in(left), number_in(right)
        if a == 0 or b == 0 or (a is not None and b is not None):
            return constant(left.type, (a or 0) * (b or 0))
        return right if a == 1 else left if b == 1 else self.op("mul", left, right, name=name, flags=("nsw",))

    def bytes_of(self, allocation: Op, count: Value | None = None) -> Value:
        """The size of what `allocation` makes. `count` is this code's own version of its operand."""
        unit = allocation.attrs["element"].size if allocation.code == "alloca" else 1
        return self.multiply(count or allocation.operands[-1], index(unit))

    def gep(self, pointer: Value, position: Value, element: Type = I8, name: str = "") -> Value:
        if number_in(position) == 0:
            return pointer
        type = shaped_like(position.type, PTR) if pointer.type == PTR else pointer.type
        return self.op("gep", pointer, position, type=type, name=name, element=element)

    def load(self, pointer: Value, type: Type, name: str = "", **attrs: Any) -> Value:
        return self.op("load", pointer, type=type, name=name, **attrs)

    def store(self, value: Value, pointer: Value, **attrs: Any) -> None:
        self.emit("store", [value, pointer], **attrs)

    def call(
        self, callee: str, arguments: Sequence[Value], types: Sequence[Type], name: str = ""
    ) -> list[Value]:
        return self.emit("call", arguments, types, name, callee=callee).results

    def lane(self, vector: Value, lane: int, name: str = "") -> Value:
        assert isinstance(vector.type, VectorType)
        if isinstance(vector, Constant):
            value = vector.value
            return value[lane] if isinstance(value, tuple) else Constant(vector.type.element, value=value)
        return self.op("extractelement", vector, constant(I32, lane), type=vector.type.element, name=name)

    def vector(self, lanes: Sequence[Value], name: str = "") -> Value:
        type = VectorType(lanes[0].type, len(lanes))
        vector: Value = undefined(type)
        for lane, value in enumerate(lanes):
            vector = self.op("insertelement", vector, value, constant(I32, lane), type=type, name=name)
        return vector

    def splat(self, value: Value, count: int) -> Value:
        type = VectorType(value.type, count)
        if isinstance(value, Constant):
            return Constant(type, value=value.value)
        first = self.op("insertelement", undefined(type), value, constant(I32, 0), type=type)
        name = value.name and f"{value.name}.splat"
        return self.op("shufflevector", first, undefined(type), name=name, mask=(0,) * count)

    def structured(self, code: str, operands: Sequence[Value], regions: Sequence[Region], **attrs: Any) -> Op:
        """Appends an `if`, `for` or `while` whose regions are complete."""
        yields = regions[0].yields[1:] if code == "while" else regions[0].yields
        op = Op(code, list(operands), [twin(value) for value in yields], self.origin, attrs, list(regions))
        self.region.ops.append(op)
        return op

    def if_(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] = lambda: None,
    ) -> list[Value]:
        regions = [Region(), Region()]
        for region, build in zip(regions, (then, otherwise), strict=True):
            with self.inside(region):
                region.yields = list(build() or ())
        return self.structured("if", [condition], regions).results

    def for_(
        self,
        count: Value,
        initial: Sequence[Value],
        body: Callable[..., Sequence[Value] | None],
        label: str = "",
        **attrs: Any,
    ) -> list[Value]:
        """`body(i, *carried)` returns the next carried values."""
        with self.inside(Region([Value(I64, "iv"), *map(twin, initial)], label=label)) as region:
            region.yields = list(body(*region.params) or ())
        return self.structured("for", [count, *initial], [region], **attrs).results

    def while_(
        self, initial: Sequence[Value], body: Callable[..., Sequence[Value]], label: str = ""
    ) -> list[Value]:
        """`body(*carried)` returns whether to go again, then the next carried values."""
        with self.inside(Region([twin(value) for value in initial], label=label)) as region:
            region.yields = list(body(*region.params))
        return self.structured("while", initial, [region]).results

    def raise_(self, module: Module, site: Site, *details: Value) -> None:
        """Appends the call that fails. `details` are up to two i64 values for the site's message."""
        module.declarations[RAISE.name] = RAISE
        self.call(RAISE.name, [_site_in(module, site), *details, index(0), index(0)][:3], [])

    def warn(self, module: Module, site: Site) -> None:
        module.declarations[WARN.name] = WARN
        self.call(WARN.name, [_site_in(module, site)], [])

    def raise_if(self, condition: Value, module: Module, site: Site, *details: Value) -> None:
        """Appends a guard."""

        def fail() -> None:
            self.raise_(module, site, *details)
            self.emit("unreachable", [])

        self.if_(condition, fail)


def _site_in(module: Module, site: Site) -> Symbol:
    text = site.encode()
    name = module.unused_name(f"site{len(module.globals)}")
    type = ArrayType(I8, len(text))
    module.globals[name] = Global(name, type, Constant(type, value=text), constant=True, align=1)
    return Symbol(PTR, name)


def copy_region(region: Region, renaming: Renaming, origin: Origin | None = None) -> Region:
    """A deep copy. `renaming` replaces outer values, and learns the copy of each inner one."""
    new = Region([twin(value) for value in region.params], label=region.label)
    renaming.update(zip(region.params, new.params, strict=True))
    builder = Builder(new, Origin())
    for op in region.ops:
        builder.copy(op, renaming, origin)
    new.yields = [renaming.get(value, value) for value in region.yields]
    return new


def copy_function(function: Function) -> Function:
    """A deep copy, to be edited in place."""
    return replace(function, body=copy_region(function.body, {}))

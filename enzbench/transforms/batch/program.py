"""Batches a function and everything that it calls."""

from collections.abc import Collection
from dataclasses import dataclass

from enzbench.analysis.uniformity import Layout, Uniformity, analyse_uniformity
from enzbench.ir import opcodes
from enzbench.ir.builder import Builder
from enzbench.ir.core import Function, Module, Op, Origin, Region, Value
from enzbench.ir.prune import prune
from enzbench.ir.types import I1, I64
from enzbench.ir.watch import passed
from enzbench.normalize import scalarise
from enzbench.transforms.batch.arithmetic import batch_pure
from enzbench.transforms.batch.control import batch_control
from enzbench.transforms.batch.counterparts import Lanes
from enzbench.transforms.batch.memory import batch_access, batch_allocation
from enzbench.transforms.batch.prepare import functions_in_lanes
from enzbench.transforms.batch.utilisation import count_lanes
from enzbench.transforms.checks.runtime import UNSHARE


@dataclass(frozen=True)
class Batched:
    primal: Module  # Exactly what was analysed: `uniformity` and `Origin.primal` refer to it.
    module: Module  # The input's functions and the generated ones.
    entry: str
    uniformity: Uniformity
    names: dict[str, str]  # The batched counterpart of each function in `uniformity.functions`.
    warnings: tuple[str, ...] = ()


def batch(
    module: Module,
    function: str,
    per_lane: Collection[int],
    width: int,
    *,
    masked: bool = False,
    consecutive: int | None = None,
    opaque: Collection[str] = (),
    tally: str | None = None,
) -> Batched:
    """Adds `batch_<function>`, in which the parameters `per_lane` and all results are vectors.

    If `masked`, a last parameter says which lanes are live; one at least must be. The per-lane i64 at
    position `consecutive` stays a scalar, to which each lane adds its number. `opaque` functions are called
    lane by lane. `tally` names a global of two i64, in which the functions that it calls count their work.
    """
    primal = scalarise(module)
    functions = functions_in_lanes(primal, function, opaque)
    if not functions:
        function = _add_caller(primal, function)
        functions = functions_in_lanes(primal, function, opaque)
    primal.functions.update(functions)
    program = _Program(primal, analyse_uniformity(primal, functions, per_lane), width, tally)
    entry = program.counterpart(function, masked, consecutive, entry=True)
    passed("batch", program.module, [program.module.functions[name] for name in program.names.values()])
    names = {scalar: name for (scalar, _, _), name in reversed(program.names.items())}
    return Batched(primal, program.module, entry, program.facts, names)


def _add_caller(module: Module, name: str) -> str:
    """A function that cannot run in lanes is called by one that can."""
    callee = module.functions[name]
    builder = Builder(Region([Value(param.type, param.name) for param in callee.params]), Origin(callee.span))
    builder.region.yields = builder.call(name, builder.region.params, callee.result_types)
    caller = module.unused_name(f"call_{name}")
    module.functions[caller] = Function(caller, builder.region, callee.span)
    return caller


class _Program:
    def __init__(self, module: Module, facts: Uniformity, width: int, tally: str | None) -> None:
        self.module, self.facts, self.width, self.tally = module.copy(), facts, width, tally
        self.names: dict[tuple[str, bool, bool], str] = {}

    def counterpart(
        self, name: str, masked: bool, consecutive: int | None = None, *, entry: bool = False
    ) -> str:
        """It has its name before it has its body, so that it can call itself."""
        key: tuple[str, bool, bool] = name, masked, entry
        if key not in self.names:
            scalar = self.facts.functions[name]
            new = Function(
                self.module.unused_name(f"batch_{name}"), Region(label=scalar.body.label), scalar.span
            )
            new.attrs, new.source_name = set(scalar.attrs), scalar.source_name
            self.names[key], self.module.functions[new.name] = new.name, new
            lanes = Lanes(self.facts, self.width, Builder(new.body, Origin(scalar.span)))
            new.body.params = [*map(lanes.fresh, scalar.params)]
            if consecutive is not None:
                _count_up(lanes, scalar.params[consecutive], new.body.params, consecutive)
            if masked:
                lanes.mask = Value(lanes.wide(I1), "live")
                new.body.params.append(lanes.mask)
            _Emitter(self, lanes, None if entry else self.tally).region(scalar.body)
            returned = lanes.vector if entry else lanes.get
            with lanes.builder.inside(Region() if scalar.body.never_ends else new.body):
                new.body.yields = [*map(returned, scalar.body.yields)]
            prune(new)
        return self.names[key]


def _count_up(lanes: Lanes, param: Value, params: list[Value], position: int) -> None:
    first = params[position] = Value(I64, f"first.{param.name}")
    lanes.consecutive = param, first
    lanes.define(param, lanes.builder.op("add", lanes.spread(first), lanes.steps(1)))


class _Emitter:
    def __init__(self, program: _Program, lanes: Lanes, tally: str | None) -> None:
        self.program, self.lanes, self.facts, self.builder = program, lanes, program.facts, lanes.builder
        self.tally = tally

    def region(self, region: Region) -> None:
        owner = self.builder.origin
        for op in region.ops:
            self.builder.origin = op.derive(op.origin.role, self._note(op))
            if not self._in_lanes(op, region):
                self._one_by_one(op)
        self.builder.origin = owner
        if self.tally and not region.never_ends:
            count_lanes(self.lanes, region, self.tally)

    def _note(self, op: Op) -> str:
        if op.code in opcodes.ALLOCATIONS and (layout := self.facts.layout(op.result)) is not Layout.PUBLIC:
            return str(layout.value)
        return "; ".join(self.facts.why(op.results[0])[:3]) if op.results else ""

    def _in_lanes(self, op: Op, region: Region) -> bool:
        """Emits `op` once for all lanes, if that can be done."""
        lanes, facts = self.lanes, self.facts
        if op.regions:
            batch_control(lanes, op, self.region)
        elif op.code in opcodes.PURE:
            batch_pure(lanes, op)
        elif op.code in ("load", "store", "accumulate"):
            return batch_access(lanes, op, facts.diverges(region))
        elif op.code in opcodes.ALLOCATIONS:
            return batch_allocation(lanes, op)
        elif op.attrs.get("callee") in facts.functions:
            self._call(op, facts.functions[op.attrs["callee"]])
        elif op.code == "tape_release":
            # Other lanes may still need what lies above the mark; then an outer release frees it.
            mark = op.operands[0]
            if not facts.varies(mark) and (mark.op in region.ops or not facts.diverges(region)):
                self._once(op)
        elif self._is_uniform(op):
            self._once(op)
        else:
            return False
        return True

    def _is_uniform(self, op: Op) -> bool:
        if op.code in ("free", "free_later"):
            return self.facts.layout(op.operands[0]) in (Layout.SHARED, Layout.ADJACENT)
        if op.results:
            return not self.facts.varies(op.results[0])
        return op.code in ("unreachable", "fence")

    def _once(self, op: Op) -> None:
        self.builder.copy(op, self.lanes.values, self.builder.origin)

    def _one_by_one(self, op: Op) -> None:
        lanes, types = self.lanes, [result.type for result in op.results]
        vectors = lanes.one_by_one(
            [*map(lanes.get, op.operands)],
            types,
            lambda operands: self.builder.emit(op.code, operands, types, **op.attrs).results,
            backwards=op.attrs.get("callee") == UNSHARE,  # It undoes calls that each lane made in turn.
        )
        for result, vector in zip(op.results, vectors, strict=True):
            lanes.define(result, vector)

    def _call(self, op: Op, callee: Function) -> None:
        lanes = self.lanes
        arguments = [*map(lanes.like, callee.params, op.operands), *filter(None, [lanes.mask])]
        name = self.program.counterpart(callee.name, lanes.mask is not None)
        results = self.builder.call(name, arguments, [*map(lanes.type_of, callee.body.yields)])
        for result, counterpart in zip(op.results, results, strict=True):
            lanes.define(result, counterpart)

"""Assembles the sweeps into functions: `diffef`, and `augmented_f` where they are called separately."""

from collections.abc import Callable, Sequence

from enzbench.analysis.discarded import possibly_discarded
from enzbench.analysis.kinds import Kind
from enzbench.analysis.memory import MemoryObject
from enzbench.analysis.nesting import uses_in
from enzbench.analysis.overwrites import Overwrite, Overwrites
from enzbench.analysis.request import Mode, Use
from enzbench.ir.builder import constant, twin
from enzbench.ir.core import Function, Op, Region, Role, Value
from enzbench.ir.opcodes import Effect
from enzbench.ir.parallel import parallel_loops
from enzbench.ir.prune import prune
from enzbench.ir.types import PTR
from enzbench.plan.planner import plan_tape
from enzbench.plan.sweeps import Join, Sweeps
from enzbench.plan.tape import TapePlan
from enzbench.transforms.derivative import Decision
from enzbench.transforms.reverse.adjoints import ReverseSweep
from enzbench.transforms.reverse.kept import label_kept_blocks
from enzbench.transforms.reverse.lifetimes import extend_lifetimes, release_arena
from enzbench.transforms.reverse.sweep import ForwardSweep, Halves
from enzbench.transforms.reverse.taping import install_tape
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.entry import bind_entry_params
from enzbench.transforms.shadow.globals import own_globals, reset_shadow_globals


class ReverseMode:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.overwrites = Overwrites(context.activity.memory, context.request, context.needs_derivative)
        self.plans: dict[str, TapePlan] = {}
        self.decisions: list[Decision] = []
        # How to sweep particular loops forwards, and how to reverse them.
        self.forward_loops: dict[Op, Callable[[ForwardSweep, Op], Op]] = {}
        self.reverse_loops: dict[Op, Callable[[ReverseSweep, Op], None]] = {}
        self.discarded = possibly_discarded(context.activity)
        self._halves: dict[str, Halves] = {}
        self.revisited: set[MemoryObject] = set()  # Primal memory that the reverse sweep uses.
        results = zip(context.activity.functions[0].body.yields, context.request.results, strict=True)
        # The entry's parameters for the adjoint of each float result: one for each lane.
        self.seeds = [
            (result, [Value(result.type, "differeturn") for _ in range(context.request.width)])
            for result, use in results
            if use is not Use.CONSTANT and result.type != PTR
        ]

    def generate(self) -> list[Function]:
        """The entry function, after the augmented primal in split mode."""
        if self.context.request.mode is Mode.REVERSE:
            return [self._combined()]
        halves = self._split()
        return [halves.augmented, halves.reverse]

    def _combined(self) -> Function:
        context, primal = self.context, self.context.activity.functions[0]
        entry = context.new_function("diffe", primal)
        sweep = self._sweep_entry(entry)
        entry.body.yields = [sweep.of(result) for result in primal.body.yields if context.request.want_value]
        backward = Region()
        adjoints = self._reverse_entry(sweep, entry.params, backward)
        self.join(adjoints, entry.body, backward, Join.TOGETHER)
        if not primal.body.never_ends:
            entry.body.ops += backward.ops
        entry.body.yields += backward.yields
        self._finish([entry], whole=entry)
        release_arena(entry, context.module)
        return entry

    def _split(self) -> Halves:
        context, request, primal = self.context, self.context.request, self.context.activity.functions[0]
        halves = Halves(context.new_function("augmented_", primal), context.new_function("diffe", primal))
        sweep = self._sweep_entry(halves.augmented)
        yields = halves.augmented.body.yields = [
            sweep.of(v) for v in primal.body.yields if request.want_value
        ]
        for result, use in zip(primal.body.yields, request.results, strict=True):
            yields += sweep.parts(result) if result.type == PTR and use is not Use.CONSTANT else []
        # None of these is `noalias`: the tape may hold other pointers to the same memory.
        halves.reverse.body.params = [twin(param) for param in halves.augmented.params]
        self._join_halves(self._reverse_entry(sweep, halves.reverse.params, halves.reverse.body), halves)
        self._finish([halves.augmented, halves.reverse], whole=None)
        return halves

    def _new_sweep(self, primal: Function, into: Function) -> ForwardSweep:
        sweep = ForwardSweep(self.context, primal, into.body, self._halves_of)
        sweep.special = self.forward_loops
        return sweep

    def _new_adjoints(self, sweep: ForwardSweep, into: Region) -> ReverseSweep:
        into.label = f"invert{sweep.function.body.label or 'entry'}"
        sweep.b.region = into
        adjoints = ReverseSweep(sweep, self.discarded)
        adjoints.special = self.reverse_loops
        return adjoints

    def _sweep_entry(self, into: Function) -> ForwardSweep:
        sweep = self._new_sweep(self.context.activity.functions[0], into)
        bind_entry_params(sweep, into, with_floats=False)
        reset_shadow_globals(sweep)
        sweep.region(sweep.function.body)
        return sweep

    def _reverse_entry(self, sweep: ForwardSweep, params: list[Value], into: Region) -> ReverseSweep:
        """Emits the entry's reverse sweep, and appends its seeds to `params`."""
        request, primal, lanes = self.context.request, sweep.function, sweep.lanes
        adjoints = self._new_adjoints(sweep, into)
        for symbol, size in own_globals(self.context) if request.mode is Mode.SPLIT else ():
            adjoints.memory.clear(sweep.place(symbol), sweep.activity.kinds.layout([symbol], size), size)
        for result, seeds in self.seeds:
            params += seeds
            adjoints.add(result, lanes.join(seeds, "differeturn")[0])
        adjoints.region(primal.body)
        for param, use in zip(primal.params, request.params, strict=True):
            if use is not Use.CONSTANT and param.type != PTR:
                into.yields += lanes.split([adjoints.take(param)])
        return adjoints

    def _halves_of(self, callee: Function) -> Halves:
        if callee.name not in self._halves:
            new = self.context.new_function
            halves = Halves(new("augmented_", callee), new("diffe", callee))
            halves.augmented.attrs, halves.reverse.attrs = set(callee.attrs), set(callee.attrs)
            self._halves[callee.name] = halves  # Before its body, which may call it.
            self._derive_callee(callee, halves)
        return self._halves[callee.name]

    def _derive_callee(self, callee: Function, halves: Halves) -> None:
        augmented, reverse = halves.augmented, halves.reverse
        sweep = self._new_sweep(callee, augmented)
        augmented.body.params = sweep.doubled_twins(callee.params)
        sweep.bind(callee.params, augmented.params)
        sweep.region(callee.body)
        with sweep.finishing(callee.body):
            augmented.body.yields = sweep.doubled(callee.body.yields, callee.body.yields)
        reverse.body.params = [twin(param) for param in augmented.params]
        adjoints = self._new_adjoints(sweep, reverse.body)
        for result in filter(adjoints.has_adjoint, callee.body.yields):
            reverse.params.append(Value(sweep.lanes.type(result.type), "differeturn"))
            adjoints.add(result, reverse.params[-1])
        adjoints.region(callee.body)
        reverse.body.yields = [adjoints.take(param) for param in filter(adjoints.has_adjoint, callee.params)]
        self._join_halves(adjoints, halves)
        used = {*reverse.body.yields, *(value for op in reverse.body.ops for value, _ in uses_in(op))}
        halves.unused = frozenset(k for k, param in enumerate(reverse.params) if param not in used)

    def _join_halves(self, adjoints: ReverseSweep, halves: Halves) -> None:
        halves.reverse.params.append(Value(PTR, "tapeArg"))
        tape = self.join(adjoints, halves.augmented.body, halves.reverse.body, Join.APART)
        halves.augmented.body.yields.insert(0, tape or constant(PTR, 0))

    def join(
        self, adjoints: ReverseSweep, forward: Region, backward: Region, join: Join, within: Op | None = None
    ) -> Value | None:
        """Plans and installs the tape between two sweeps. Returns the pointer to it, if they are apart."""
        sweep = adjoints.sweep
        copies, read_again = adjoints.routines.provide(forward, backward, self.overwrites, within)
        self.revisited.update(read_again)
        prune(backward)
        sweeps = Sweeps(
            forward, backward, adjoints.mirrored, join, lambda op: self._overwrite(op, sweep, within)
        )
        plan, layout = plan_tape(
            sweeps, self.context.request.options.tape, is_parallel=bool(parallel_loops(sweep.function))
        )
        plan.blocks += copies
        plan.primal_of = {part: value for value, parts in sweep.shadow.items() for part in parts}
        plan.primal_of |= {copy: value for value, copy in sweep.primal.items()}
        self.plans.setdefault(sweep.function.name, TapePlan()).include([plan])
        own = dict(zip(forward.params, backward.params, strict=False)) if join is Join.APART else {}
        record = layout.records.get(None)
        if record:
            own[record.block] = backward.params[-1]
        install_tape(sweeps, plan, layout, own)
        self._note_revisits([*backward.walk(), *(forward.walk() if join is Join.REPLAYED else ())])
        return record.block if record else None

    def _overwrite(self, load: Op, sweep: ForwardSweep, within: Op | None) -> Overwrite | None:
        primal, activity = load.origin.primal, self.context.activity
        if primal is None or load.origin.role in (Role.ADJOINT, Role.TAPE_READ):  # In a fused loop.
            return Overwrite(activity.memory.outside, load)
        # The reverse sweep itself writes shadow cells that may hold floats.
        is_shadow = load.origin.role is Role.SHADOW
        if primal.code != "load" or (is_shadow and activity.kinds.at(primal.operands[0], 8) & Kind.REAL):
            return Overwrite(
                next(iter(activity.memory.pointees(primal.operands[0])), activity.memory.outside), primal
            )
        (read,) = self.overwrites.dependences[sweep.function].references(primal)
        return self.overwrites.after(read, sweep.function, within)

    def _note_revisits(self, ops: Sequence[Op]) -> None:
        memory = self.context.activity.memory
        for op in ops:
            primal = op.origin.primal
            if primal and primal.code == "call":
                if op.origin.role is Role.RECOMPUTED or primal.attrs["callee"] in memory.module.rules:
                    self.revisited.update(memory.handed_to(primal))
            elif primal and op.origin.role is Role.RECOMPUTED:
                self.revisited.update(memory.touched_by(primal, Effect.READS | Effect.CHANGES))

    def _finish(self, entries: Sequence[Function], whole: Function | None) -> None:
        memory = self.context.activity.memory
        generated = dict.fromkeys(entries, self.context.activity.functions[0].name)
        for name, halves in self._halves.items():
            generated |= dict.fromkeys([halves.augmented, halves.reverse], name)
        for function in generated:
            extend_lifetimes(function, self.revisited, memory, function is whole)
            prune(function)
        for name, blocks in label_kept_blocks(generated, self.revisited, memory).items():
            self.plans.setdefault(name, TapePlan()).blocks += blocks

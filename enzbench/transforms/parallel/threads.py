"""The pass that puts parallel loops on threads: it chooses how each sum is made safe, and says why."""

from collections.abc import Iterable
from dataclasses import replace

from enzbench.analysis.collisions import Collisions
from enzbench.analysis.dependence import Dependences
from enzbench.analysis.memory import analyse_memory
from enzbench.analysis.naming import cell_name
from enzbench.analysis.reductions import is_overwritten, reduction_of
from enzbench.analysis.references import Reference
from enzbench.analysis.updates import Updates, Way, choose_updates
from enzbench.ir.builder import Builder, copy_function
from enzbench.ir.core import Function, Module, Op, Role, Value
from enzbench.ir.effects import accesses, is_ordered
from enzbench.ir.opcodes import Effect
from enzbench.ir.options import Options
from enzbench.ir.parallel import parallel_loops
from enzbench.ir.references import called_from
from enzbench.ir.rewrite import rewrite
from enzbench.ir.watch import passed
from enzbench.transforms.derivative import Decision
from enzbench.transforms.parallel.copies import copies_for
from enzbench.transforms.parallel.derivatives import one_thread
from enzbench.transforms.parallel.products import PRODUCTS, cut_by_rows
from enzbench.transforms.parallel.shares import cut_into_shares
from enzbench.transforms.parallel.temporaries import move_temporaries_to_tape


def on_threads(module: Module, entry: str, options: Options) -> Module:
    """A module in which the loops that `entry` reaches are cut into shares."""
    module = module.copy()
    put_on_threads(module, [entry], options, ())
    return module


def put_on_threads(
    module: Module, entries: Iterable[str], options: Options, editable: Iterable[Function]
) -> list[Decision]:
    """Edits the module's tables. A function that is not `editable` is replaced by a copy."""
    reached = dict.fromkeys(function for entry in entries for function in called_from(module, entry))
    editable, decisions = set(editable), list[Decision]()
    names = [
        function.name for function in reached if any("parallel" in op.attrs for op in function.body.walk())
    ]
    for name in names:
        if module.functions[name] not in editable:
            module.functions[name] = copy_function(module.functions[name])
    # All is chosen before anything changes: a function that is cut up hides its sums from its callers.
    cutters = [_Cutter(module.functions[name], module, options, decisions) for name in names]
    for cutter in cutters:
        rewrite(cutter.function.body, cutter.cut)
    if names:
        passed("put on threads", module, [module.functions[name] for name in names])
    return decisions


class _Cutter:
    def __init__(
        self, function: Function, module: Module, options: Options, decisions: list[Decision]
    ) -> None:
        self.function, self.module, self.options, self.decisions = function, module, options, decisions
        self.dependences = Dependences(analyse_memory(module.copy(), function.name), function)
        loops = parallel_loops(function)
        self.chosen = {loop: found for loop in loops if (found := self._choose(loop))}
        for loop in loops:  # Also on one thread, since OpenMP's private blocks have moved into the loop.
            move_temporaries_to_tape(loop, module)

    def _choose(self, loop: Op) -> Updates | None:
        is_plain = [not is_overwritten(loop, column) for column in loop.carried]
        updates = choose_updates(self.dependences, loop, may_reorder=all(is_plain))
        if obstacle := self._obstacle(loop, updates):
            self.decisions.append(one_thread(loop, obstacle))
            return None
        sweep = "Its reversed iterations" if _is_adjoint(loop) else "Its iterations"
        reason = f"{sweep} are shared among threads, if there is enough work for more than one."
        self.decisions.append(Decision("parallel loop", loop.origin.span, reason))
        for one, way in updates.ways.items():
            self._explain(one, way, updates.causes[one])
        for call in (one.op for one in updates.by(Way.ATOMIC) if one.op.code == "call"):
            call.attrs["callee"] = self._with_atomic_sums(call)
        return updates

    def _obstacle(self, loop: Op, updates: Updates) -> str | None:
        if loop.attrs["parallel"].most(self.options) == 1:
            return "no more were asked for"
        if not all(reduction_of(loop, column) or is_overwritten(loop, column) for column in loop.carried):
            return "its derivative carries a value from one iteration to the next"
        atomic = [one.op for one in updates.by(Way.ATOMIC)]
        called = (op for call in atomic if call.code == "call" for op in self._ops_of(call))
        if any(_is_shared_sum(op) and op.code != "accumulate" for op in (*atomic, *called)):
            return "a whole matrix is added to memory that the iterations share"
        collisions = Collisions(self.dependences, loop)
        writes = (each for each in collisions.references if each.effect is Effect.WRITES and each.cells)
        if any(_is_plain_scratch(write, collisions) for write in writes):
            return "its iterations use the same scratch memory"
        return None

    def _ops_of(self, call: Op) -> list[Op]:
        return [op for each in called_from(self.module, call.attrs["callee"]) for op in each.body.walk()]

    def _with_atomic_sums(self, call: Op) -> str:
        """A copy of the callee, and of all that it calls, for threads to run at once."""
        functions = self.module.functions
        names = {each.name: f"{each.name}.atomic" for each in called_from(self.module, call.attrs["callee"])}
        for name, new in names.items():
            if new not in functions:
                functions[new] = replace(copy_function(functions[name]), name=new)
                for op in functions[new].body.walk():
                    op.attrs.pop("parallel", None)
                    if op.attrs.get("callee") in names:
                        op.attrs["callee"] = names[op.attrs["callee"]]
                    elif _is_shared_sum(op):
                        op.attrs["atomic"] = True
        return names[call.attrs["callee"]]

    def _explain(self, one: Reference, way: Way, cause: str) -> None:
        title, why = way.value
        op, primal = one.op, one.op.origin.primal
        is_shadow = op.origin.role in (Role.ADJOINT, Role.TANGENT)
        named = primal if primal and primal.code in ("load", "accumulate") else op
        if named.code in ("load", "accumulate"):
            (access,) = accesses(named)
            cell = cell_name(access.pointer, access.value.type.size if access.value else 8, "′" * is_shadow)
        else:
            cell = next(iter(one.targets)).name if one.targets else "memory"
        self.decisions.append(
            Decision(f"{title} update", op.origin.span, f"For `{cell}`, {why}. {cause}".strip())
        )
        op.origin = op.origin.noting(f"{op.origin.note} ({title})".strip())

    def cut(self, b: Builder, loop: Op) -> list[Value] | None:
        if loop.code in PRODUCTS and "parallel" in loop.attrs:
            reason = "The rows of this product are shared among threads, so each adds to cells of its own."
            self.decisions.append(Decision("parallel loop", loop.origin.span, reason))
            return cut_by_rows(b, loop, self.module, loop.attrs["parallel"].most(self.options))
        if not (updates := self.chosen.get(loop)):
            return None
        for one in updates.by(Way.ATOMIC):
            if one.op.code == "accumulate":
                one.op.attrs["atomic"] = True
        b.origin = loop.origin.noting("the loop is cut into shares, one or more for each thread")
        copies = copies_for(b, updates, loop, self.dependences, self.module)
        return cut_into_shares(
            b, loop, self.module, loop.attrs["parallel"].most(self.options), updates, copies
        )


def _is_adjoint(loop: Op) -> bool:
    return any(op.origin.role is Role.ADJOINT for op in loop.walk())


def _is_shared_sum(op: Op) -> bool:
    return any(access.effect is Effect.ADDS for access in accesses(op)) and not op.attrs.get("own")


def _is_plain_scratch(write: Reference, collisions: Collisions) -> bool:
    """The program's own writes were examined long ago. This is for one that a pass has added since."""
    if is_ordered(write.op) or write.op.attrs.get("own") or not collisions.have_one_address(write, write):
        return False
    return not collisions.verdict(write, write).independent

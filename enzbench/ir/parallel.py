"""The parallel loop, and how LLVM text asks for one.

A `for` with the attribute [parallel] means what any `for` does. The attribute only adds a promise: its
iterations may run in any order, or at once. So a pass that knows nothing of it stays right, and one that
drops it only costs time. Iterations may still meet in a carried reduction, an `accumulate` or an atomic.

A matrix product that has replaced such a loop keeps the attribute.

`transforms/parallel/shares.py` cuts such a loop into *shares*, under a `for` with the attribute [team], whose
iterations meet nowhere. `backend/teams.py` hands those to the pool.
"""

from dataclasses import dataclass

from enzbench.ir.builder import copy_function
from enzbench.ir.core import Function, Module, Op, Region
from enzbench.ir.options import Options
from enzbench.ir.references import called_from

# In LLVM text a loop is marked by a call in its body, which takes the iteration's number, from 0.
PRANGE = "enzbench.prange"  # void (i64). If the iterations depend on each other, the program is refused.
INDEPENDENT = "enzbench.independent"  # void (i64). Here it only warns, and runs on one thread.
WORKSHARING = "enzbench_omp_for"  # void (i64, i32). As the last, with the most threads, or 0.
PHASE = "enzbench_omp_phase"  # void (i64). It does not even warn, unless the dependence is proved.
# The rest of OpenMP: see `frontends/llvm/openmp.py`.
REGION = "enzbench_omp_region"  # void (). What is allocated from here to its loops is one thread's own.
TEAM = "enzbench_omp_team"  # void (i32 size). The function that it is in runs once for each member.
MEMBER, TEAM_SIZE, MAX_THREADS = "enzbench_omp_member", "enzbench_omp_team_size", "enzbench_omp_max_threads"
BARRIER, LOCK, UNLOCK = "enzbench_omp_barrier", "enzbench_omp_lock", "enzbench_omp_unlock"
MARKERS = frozenset({PRANGE, INDEPENDENT, WORKSHARING, PHASE, REGION, TEAM, MEMBER, TEAM_SIZE, MAX_THREADS})
MARKERS |= {BARRIER, LOCK, UNLOCK}
# The optimiser keeps such a call in its place, and moves the program's loads and stores past it.
MARKER = ("marker", "nomerge", "willreturn")
LIFETIME = "llvm.lifetime.start.p0"  # Kept beside markers, to tell whose a local variable is.

# The runtime's: see `runtime/guard/pool.c`.
THREADS, CPUS, RUN_SHARES = "enzbench_threads", "enzbench_cpus", "enzbench_run_shares"


@dataclass(frozen=True)
class Parallel:
    threads: int | None = None  # The option, if an inner transform was given one.
    asked: int | None = None  # By the program itself.

    def most(self, options: Options) -> int:
        """The most threads for the loop; 0 stands for one on each CPU."""
        return int(min(filter(None, [self.threads or options.threads, self.asked]), default=0))


def is_threaded(op: Op) -> bool:
    return "parallel" in op.attrs or "team" in op.attrs


def parallel_loops(function: Function) -> list[Op]:
    return [op for op in function.body.walk() if op.code == "for" and "parallel" in op.attrs]


def without_promises(module: Module) -> Module:
    """For code that was changed in ways that know nothing of threads."""
    module = module.copy()
    for name, function in module.functions.items():
        if any("parallel" in op.attrs for op in function.body.walk()):
            module.functions[name] = copy_function(function)
            for op in module.functions[name].body.walk():
                op.attrs.pop("parallel", None)
    return module


def ops_under(code: Op | Region, module: Module) -> list[Op]:
    """All that a region or an iteration may run, in its callees too, except on the way to raising."""
    names = dict.fromkeys(
        op.attrs["callee"] for op in code.walk() if op.attrs.get("callee") in module.functions
    )
    called = dict.fromkeys(function for name in names for function in called_from(module, name))
    regions = [code if isinstance(code, Region) else code.body, *(function.body for function in called)]
    for region in regions:
        regions += (inner for op in region.ops for inner in op.regions if not inner.never_ends)
    return [op for region in regions for op in region.ops]

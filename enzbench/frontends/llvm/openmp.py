"""OpenMP, as clang lowers it: each `parallel` region is a function, which `__kmpc_fork_call` starts.

A region is read in one of two ways. Most only share out loops, and never ask which thread they are on. Such
a region runs *once*, as the serial program would, and its loops are marked as parallel. Any other runs *by
member*: `transforms/parallel/members.py` makes it a loop over the members of a team.
`c_support/openmp.c` supplies the rest of the runtime for both.
"""

import re
from collections.abc import Sequence

from enzbench.frontends.llvm.glue import Glue
from enzbench.ir.builder import constant, number_in
from enzbench.ir.core import Declaration, Value
from enzbench.ir.parallel import MARKER, REGION, TEAM, WORKSHARING
from enzbench.ir.reader.lenient import symbol_in
from enzbench.ir.reader.listed import Call, FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.types import I32, I64

FORK = "__kmpc_fork_call"
_BY_MEMBER = -1  # As in openmp.c.
_STARTS_LOOP = re.compile(r"__kmpc_(for_static|dispatch)_init_\w+")
_ASKS_OF_TEAM = re.compile(r"omp_(get_thread_num|get_num_threads|in_parallel)|__kmpc_global_thread_num")
# What needs to know of the team must end up in the function that runs by member.
_NEEDS_TEAM = re.compile(rf"{_ASKS_OF_TEAM.pattern}|__kmpc_(barrier|single|reduce\w*|master|masked)")
_COUNTER = re.compile(r"  store (i\d+) %[\w.]+, ptr (%\.omp\.iv\d*),")
_CLANGS_VARIABLE = re.compile(r"#dbg_declare\(ptr %\.")  # It would lend its name to the user's counter.


def is_outlined(symbol: str) -> bool:
    """Whether clang made this function out of a part of another."""
    return bool(re.search(r"\.omp[_.]", symbol))


def lower_openmp(listing: Listing) -> None:
    if not any(name.startswith(("__kmpc_", "omp_")) for name in listing.functions):
        return
    regions = _Regions(listing)
    for function in list(listing.functions.values()):
        regions.start_those_in(function)
    for function in regions.running_once.values():
        _mark_loops(function, listing)
    for name, function in list(listing.functions.items()):
        if function.body and name not in regions.teams and (is_outlined(name) or regions.needs_team(name)):
            _always_inline(function, listing)
            function.body = [line for line in function.body if not _CLANGS_VARIABLE.search(line)]


class _Regions:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.running_once: dict[str, FunctionText] = {}
        self.teams: set[str] = set()  # Functions that run by member.

    def start_those_in(self, function: FunctionText) -> None:
        """Clang starts a region by a fork, or by a plain call where its `if` clause is false."""
        asked: Value = constant(I32, 0)
        is_serial = False
        for call in function.calls():
            if call.callee == "__kmpc_push_num_threads":
                asked = call.operands[2].value
            elif call.callee == FORK:
                _, _, region, *shared = (operand.value for operand in call.operands)
                self._start(call, symbol_in(region), asked, shared)
                asked = constant(I32, 0)
            elif call.callee.endswith("serialized_parallel"):
                is_serial = call.callee == "__kmpc_serialized_parallel"
                asked = constant(I32, 0) if not is_serial else asked
            elif is_serial and is_outlined(call.callee):
                self._start(call, call.callee, constant(I32, 1), [each.value for each in call.operands[2:]])

    def _start(self, call: Call, name: str, asked: Value, shared: Sequence[Value]) -> None:
        region, parts = self.listing.functions[name], self._parts_of(name)
        is_fixed = number_in(asked) is not None and "omp_set_num_threads" not in self.listing.functions
        runs_once = is_fixed and self._only_shares_loops(parts)
        glue = Glue(self.listing, f"{name}.start", None if runs_once else region)
        size, arguments = glue.param(I32, "asked"), [glue.param(value.type, "shared") for value in shared]
        if runs_once:
            self.running_once |= {part.name: part for part in parts}
            glue.call_flat([], REGION, [], MARKER)
        else:
            self.teams.add(glue.name)
            glue.call_flat([], TEAM, glue.call_flat([I32], "enzbench_omp_size_for", [size]))
        team = glue.slot(4, "team")
        glue.write(size if runs_once else constant(I32, _BY_MEMBER), team)
        glue.call_listed(region, [team, glue.slot(4, "unused"), *arguments])
        call.redirect(glue.finish([], attributes="" if runs_once else "noinline"), [asked, *shared])

    def _parts_of(self, region: str) -> list[FunctionText]:
        """With debug information, clang's function only calls a second one, which has the code."""
        function = self.listing.functions[region]
        inner = [call.callee for call in function.calls() if "omp_outlined_debug__" in call.callee]
        return [function, *(self.listing.functions[name] for name in inner)]

    def _only_shares_loops(self, parts: Sequence[FunctionText]) -> bool:
        calls = [call for part in parts for call in part.calls()]
        has_loops = any(_STARTS_LOOP.fullmatch(call.callee) for call in calls)
        has_counters = any(_COUNTER.match(line) for part in parts for line in part.body or ())
        reached = self.listing.reachable([parts[0].name])
        return has_loops and has_counters and not any(map(_ASKS_OF_TEAM.fullmatch, reached))

    def needs_team(self, name: str) -> bool:
        found, pending = {name, *self.teams}, [name]
        for each in pending:
            pending += (new := set(self.listing.references(each)) - found)
            found |= new
        return any(map(_NEEDS_TEAM.fullmatch, pending))


def _mark_loops(function: FunctionText, listing: Listing) -> None:
    """The marker goes where the counter steps. It is the first counter to be set after the loop's start."""
    listing.declare(Declaration(WORKSHARING, (I64, I32), (), attrs=frozenset(MARKER)))
    body, team, counter = list[str](), "", ""
    for line in function.body or ():
        start = re.search(rf"@{_STARTS_LOOP.pattern}\(ptr \S+, (i32 %[\w.]+)", line)
        if start or ".omp.sections.iv" in line:
            team, counter = start[2] if start else "", ""
        elif team and (store := _COUNTER.match(line)) and counter in ("", store[2]):
            if counter:
                where, own = (
                    re.sub(r".*?(, !dbg !\d+).*|.*", r"\1", line, count=1),
                    f"%omp.position.{len(body)}",
                )
                widening = "bitcast" if store[1] == "i64" else "zext nneg"
                body.append(f"  {own}.narrow = load {store[1]}, ptr {counter}{where}")
                body.append(f"  {own} = {widening} {store[1]} {own}.narrow to i64{where}")
                body.append(f"  call void @{WORKSHARING}(i64 {own}, {team}){where}")
            team, counter = "" if counter else team, store[2]
        body.append(line)
    function.body = body


def _always_inline(function: FunctionText, listing: Listing) -> None:
    if function.linkage != "weak":  # It has a custom rule, and must stay itself.
        attributes = re.sub(r"\b(noinline|optnone|alwaysinline)\b", "", listing.attributes_of(function))
        listing.set_attributes(function, f"alwaysinline {attributes}")

"""The stages of normalisation, in order."""

import re
from collections.abc import Collection, Mapping

from enzbench.diagnostics import Source
from enzbench.ir import llvm
from enzbench.ir.core import Module
from enzbench.ir.prune import prune
from enzbench.ir.reader import read
from enzbench.ir.reader.syntax import NAME, unquote
from enzbench.ir.references import reachable
from enzbench.ir.watch import passed
from enzbench.normalize.exponents import expose_scalings
from enzbench.normalize.indirect import devirtualise, wrap_library_functions
from enzbench.normalize.inputs import restate_inputs
from enzbench.normalize.library import lower_calls
from enzbench.normalize.loops import count_loops
from enzbench.normalize.refusals import read_refusals, refuse_inevitable
from enzbench.normalize.scalars import scalarise
from enzbench.normalize.stack import settle_stack
from enzbench.normalize.structure import structure
from enzbench.normalize.tidy import tidy

_DEFINED_GLOBAL = re.compile(rf"^@({NAME}) = (?!external |extern_weak )", re.MULTILINE)


def load(llvm: str, *, roots: Collection[str], sources: Mapping[str, Source], opt: int = 2) -> Module:
    """Verifies, optimises, reads, structures and scalarises LLVM text.

    The module has what `roots` reach, and the registrations of `ir/requests.py` and of Enzyme.
    `sources` maps file names in the debug information to the user's text.
    """
    return structured(optimise(llvm, roots=roots, sources=sources, opt=opt), roots=roots, sources=sources)


def optimise(text: str, *, roots: Collection[str], sources: Mapping[str, Source], opt: int = 2) -> str:
    """The first half of `load`: valid LLVM text, as the optimiser leaves it."""
    return llvm.optimise(text, roots, sources, opt)


def structured(optimised: str, *, roots: Collection[str], sources: Mapping[str, Source]) -> Module:
    """The second half of `load`, for what `optimise` returned."""
    kept = [*roots, *filter(llvm.is_registration, map(unquote, _DEFINED_GLOBAL.findall(optimised)))]
    module, graphs = read(optimised, kept, sources)
    graphs += wrap_library_functions(module, graphs)
    defined = {graph.function.name: graph for graph in graphs}
    for graph in graphs:
        read_refusals(graph, module)
        lower_calls(graph, defined, module)
    for graph in graphs:
        function = module.functions[graph.function.name] = structure(graph)
        settle_stack(function, graph.byval)
    passed("structure", module)
    module = scalarise(module)
    passed("scalarise", module)
    devirtualise(module)
    passed("devirtualise", module)
    restate_inputs(module)
    for function in module.functions.values():
        tidy(function)
        expose_scalings(function)
        prune(function)
    passed("tidy", module)
    for function in module.functions.values():
        if count_loops(function):
            tidy(function)
            prune(function)
    passed("count loops", module)
    for root in roots:
        refuse_inevitable(module, root)
    used = reachable(module, kept)
    for table in (module.functions, module.declarations, module.globals):
        for name in table.keys() - used:
            del table[name]
    return module

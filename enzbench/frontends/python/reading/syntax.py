"""What the syntax tree alone says about names: who binds them, who reads them, and for how long."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

Names = frozenset[str]
FunctionNode = ast.FunctionDef | ast.Lambda
COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)
NOTHING: Names = frozenset()
_EAGER_HERE = ("accumulate", "chain", "from_iterable")


@lru_cache(maxsize=1 << 14)
def children(node: ast.AST) -> tuple[ast.AST, ...]:
    """Remembered, since each question below walks the tree again, and `ast` is slow at that."""
    return tuple(ast.iter_child_nodes(node))


def walk(node: ast.AST) -> list[ast.AST]:
    nodes = [node]
    for each in nodes:
        nodes += children(each)
    return nodes


def body_of(function: FunctionNode) -> list[ast.stmt]:
    if isinstance(function, ast.Lambda):
        return [ast.copy_location(ast.Return(function.body), function.body)]
    return function.body


def parameters_of(function: FunctionNode) -> list[ast.arg]:
    given = function.args
    ordered = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter for parameter in ordered if parameter]


def defaults_of(function: FunctionNode) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def optional_parameters(function: FunctionNode) -> tuple[str, ...]:
    """The names that go with `defaults_of`."""
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    optional = positional[len(positional) - len(given.defaults) :]
    optional += [name for name, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value]
    return tuple(parameter.arg for parameter in optional)


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node, without looking into nested functions and comprehensions."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, FunctionNode):
            pending += [*defaults_of(node), *getattr(node, "decorator_list", ())]
        elif not isinstance(node, COMPREHENSIONS):
            pending += children(node)


@lru_cache(maxsize=1024)
def as_pairs(node: ast.DictComp) -> ast.GeneratorExp:
    """The generator of a dictionary's items. Lessons are kept by node, so it is the same each time."""
    pair = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node)
    return ast.copy_location(ast.GeneratorExp(pair, node.generators), node)


def bound_in(nodes: Iterable[ast.AST]) -> Names:
    names = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return frozenset(names)


def read_in(nodes: Iterable[ast.AST]) -> Names:
    """The names of this scope and of outer ones that the nodes read."""
    names: set[str] = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        elif isinstance(node, FunctionNode):
            names |= free_in(node)
        elif isinstance(node, COMPREHENSIONS):
            own = bound_in(clause.target for clause in node.generators)
            names |= (read_in(children(node)) - own) | read_in([node.generators[0].iter])
    return frozenset(names)


def declared(nodes: Iterable[ast.AST], *how: type[ast.Global | ast.Nonlocal]) -> Names:
    return frozenset(name for node in nodes if isinstance(node, how) for name in node.names)


def locals_of(function: FunctionNode) -> Names:
    body = body_of(function)
    outer = declared(in_scope(body), ast.Nonlocal, ast.Global)
    return (bound_in(body) | {parameter.arg for parameter in parameters_of(function)}) - outer


def free_in(function: FunctionNode) -> Names:
    body = body_of(function)
    return (read_in(body) | declared(in_scope(body), ast.Nonlocal)) - locals_of(function)


def rebound_in(function: FunctionNode) -> Names:
    """Its variables that may be assigned to again once a nested function that reads them exists."""
    nested = [node for node in walk(function) if isinstance(node, FunctionNode)][1:]
    loops = [node for node in in_scope(body_of(function)) if isinstance(node, ast.For | ast.While)]
    stores = [
        node
        for node in in_scope(body_of(function))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
    ]
    names: set[str] = set()
    for inner in nested:
        around = (loop.lineno for loop in loops if loop.lineno <= inner.lineno <= (loop.end_lineno or 0))
        start = min(around, default=inner.lineno)
        names |= free_in(inner) & {store.id for store in stores if store.lineno >= start}
    return frozenset(names)


def read_lazily(iterable: ast.expr, *, is_wrapped: bool = False) -> Names:
    """What Python reads item by item, and we at once: in `map`, `filter` or a wrapped generator."""
    match iterable:
        case ast.Call(ast.Name("map" | "filter"), arguments):
            return read_in(arguments)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments) if name in _EAGER_HERE:
            return read_in(arguments)
        case ast.Call(ast.Name("zip" | "enumerate"), arguments):
            return NOTHING.union(*(read_lazily(argument, is_wrapped=True) for argument in arguments))
        case ast.GeneratorExp() if is_wrapped:
            return read_in([iterable])
    return NOTHING


def is_live_view(iterable: ast.expr) -> bool:
    """Whether a loop over it may see what its own body changes."""
    match iterable:
        case (
            ast.Call(ast.Name("list" | "tuple" | "sorted" | "range"))
            | ast.Tuple()
            | ast.List()
            | ast.ListComp()
        ):
            return False
    return True


def changed_ahead(loop: ast.For) -> Names:
    """What a loop assigns to that a later item could depend on. An element at its own counter is safe."""
    sources = [*(n.generators[0].iter for n in walk(loop.iter) if isinstance(n, ast.GeneratorExp))]
    sources += [arg for n in walk(loop.iter) if isinstance(n, ast.Call) for arg in n.args]
    names = set(bound_in(loop.body)) - {source.id for source in sources if isinstance(source, ast.Name)}
    for node in in_scope(loop.body):
        match node:
            case ast.Subscript(ast.Name(name), key, ast.Store()):
                if getattr(key, "id", None) not in bound_in([loop.target]):
                    names.add(name)
    return frozenset(names)


def changed_in_place(function: FunctionNode) -> Names:
    """Names that look like lists that the function changes. It is a guess, and saves a second pass."""
    names = set()
    for node in walk(function):
        match node:
            case ast.Subscript(ast.Name(name), _, ast.Store()) | ast.Attribute(ast.Name(name), "append"):
                names.add(name)
    return frozenset(names)


@dataclass
class Liveness:
    """Which variables may still be read. The others are dropped, which frees their arrays."""

    always: Names  # Those that a nested function reads, whenever it is called.
    after: dict[ast.stmt, Names] = field(default_factory=dict)
    at_head: dict[ast.stmt, Names] = field(default_factory=dict)  # Of a loop, before each iteration.

    @classmethod
    def of(cls, function: FunctionNode, body: Sequence[ast.stmt]) -> "Liveness":
        nested = [node for node in walk(function) if isinstance(node, FunctionNode)][1:]
        liveness = cls(NOTHING.union(*map(free_in, nested), declared(in_scope(body), ast.Nonlocal)))
        if "super" in read_in(body):  # It takes the first argument without naming it.
            liveness.always |= {parameter.arg for parameter in parameters_of(function)[:1]}
        liveness._block(body, NOTHING, NOTHING, NOTHING, record=True)
        return liveness

    def _block(self, body: Sequence[ast.stmt], live: Names, done: Names, again: Names, record: bool) -> Names:
        """What is live before `body`, given what is live after it, after a break and after a continue."""
        for statement in reversed(body):
            if record:
                self.after[statement] = live | self.always
            live = self._statement(statement, live, done, again, record)
        return live

    def _statement(self, node: ast.stmt, live: Names, done: Names, again: Names, record: bool) -> Names:
        match node:
            case ast.Break():
                return done
            case ast.Continue():
                return again
            case ast.Return() | ast.Raise():
                return read_in([node])
            case ast.If(test, body, orelse):
                arms = [self._block(arm, live, done, again, record) for arm in (body, orelse)]
                return read_in([test]).union(*arms)
            case ast.With(items, body):
                return read_in(items) | self._block(body, live, done, again, record)
            case ast.For() | ast.While():
                return self._loop(node, live, self._block(node.orelse, live, done, again, record), record)
            case ast.Assign(targets):
                return (live - bound_in(targets)) | read_in([node])
        return live | read_in([node])

    def _loop(self, node: ast.For | ast.While, live: Names, exhausted: Names, record: bool) -> Names:
        # What a later iteration reads first, the first one does too: one pass finds the fixed point.
        head = self._block(node.body, NOTHING, live, NOTHING, record=False)
        if isinstance(node, ast.For):
            head = (head - bound_in([node.target])) | read_in([node.target]) | exhausted
            head |= read_in(part for part in walk(node.iter) if isinstance(part, ast.GeneratorExp))
        else:
            head |= read_in([node.test]) | exhausted
        if record:
            self.at_head[node] = head | self.always
            self._block(node.body, head, live, head, record)
        return head | read_in([node.iter]) if isinstance(node, ast.For) else head

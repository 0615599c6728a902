"""`Function`, and the base of the callables that transforms return."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import is_not
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from enzbench.api.callables import compiled_from
from enzbench.api.foreign import ForeignUnit
from enzbench.api.pickling import Portable
from enzbench.calling.assignments import write_back
from enzbench.calling.call import Call
from enzbench.calling.parameters import Parameters
from enzbench.calling.plan import Copies
from enzbench.calling.results import Answer
from enzbench.calling.shapes import as_python, floated, key_of
from enzbench.calling.shortcuts import Learner, shortcut
from enzbench.calling.trees import describe_value
from enzbench.diagnostics import CompileError, SignatureError
from enzbench.driver.cache import Specialisations, once
from enzbench.driver.job import primal_workspace
from enzbench.driver.stages import Stages
from enzbench.frontends.python import Described, Transformed, definition_of, shape_of
from enzbench.frontends.python.context import NeedsConstant
from enzbench.frontends.python.custom import NO_RULES, RULES, rule_holder
from enzbench.frontends.python.definition import returning_assignments
from enzbench.frontends.python.reading.annotations import signature
from enzbench.frontends.python.types.shapes import with_fixed_integers
from enzbench.frontends.signature import Array, Capture, Definition, Shape, Static
from enzbench.ir.options import Choices, Options

T = TypeVar("T")

_DEFAULTS = Options()


class Compiled(Learner, Described, Portable):
    """A callable that runs native code, and that otherwise behaves like a Python function."""

    __name__: str

    def __init__(self, name: str, doc: str | None) -> None:
        self.__name__ = self.__qualname__ = name
        self.__doc__ = doc
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_cache", "_entry", "_chained")
        }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)
        self._cache: dict[Any, Any] = {}
        self._forget()

    def _general(self, /, *args: Any, **kwargs: Any) -> Any:
        values = self.parameters.bind(args, kwargs)
        return self(*values) if kwargs and self.parameters.all_positional else self.apply(values)

    @abstractmethod
    def apply(self, values: Sequence[Any]) -> Any:
        """The result for `values`, one for each parameter."""

    @property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @property
    def __signature__(self) -> inspect.Signature:
        return self.parameters.signature

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<enzbench function {self.__name__}({', '.join(self.parameters.names)})>"


@dataclass(frozen=True)
class Foreign:
    """A function of a C, C++ or IR module."""

    unit: ForeignUnit
    name: str


class Function(Compiled):
    """A function that runs natively. It is compiled when first called, for the types of its arguments.

    `ez.compile`, `ez.jit` and `%%enzyme` make them.
    """

    def __init__(self, origin: "FunctionType | Foreign | Compiled", options: Options) -> None:
        self.origin, self.options = origin, options
        if isinstance(origin, Foreign):
            span = origin.unit.definitions[origin.name].span
            super().__init__(origin.name, f"Defined in {span}:\n\n    {span.source.line(span.line).strip()}")
        else:
            super().__init__(origin.__name__, origin.__doc__)

    @property
    def definition(self) -> Definition:
        return once(self._cache, "definition", self._define)

    def _define(self) -> Definition:
        origin = self.origin
        if isinstance(origin, Foreign):
            return origin.unit.definitions[origin.name]
        if isinstance(origin, Function):
            return definition_of(Transformed("call", origin.definition))
        return definition_of(origin)

    @property
    def description(self) -> Definition | Transformed:
        found = self.origin.description if isinstance(self.origin, Compiled) else self.definition
        if isinstance(found, Transformed):
            return replace(found, choices=self.options.updated(found.choices).choices)
        return found

    @property
    def choices(self) -> Choices:
        return self.options.choices

    @property
    def parameters(self) -> Parameters:
        origin = self.origin
        if isinstance(origin, Compiled):
            return origin.parameters
        # A plain function can be given other code and other defaults.
        made_from = () if isinstance(origin, Foreign) else (origin.__code__, *_defaults(origin))
        known, parameters = self._cache.get("parameters", (None, None))
        if known is None or len(known) != len(made_from) or any(map(is_not, known, made_from)):
            parameters = self._parameters()
            self._cache["parameters"] = made_from, parameters
        return cast(Parameters, parameters)

    def _parameters(self) -> Parameters:
        span = self.definition.span
        if isinstance(self.origin, Foreign):
            stages = self.stages()
            return Parameters.declared(self.__name__, span, stages.arguments, stages.result)
        return Parameters(self.__name__, span, signature(self.origin, follow_wrapped=False))

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        """Something made from this function, kept for as long as the function is."""
        return once(self._cache, key, build)

    def with_options(self, changes: Mapping[str, Any]) -> "Function":
        options = self.options.updated(changes) if changes else self.options
        if options is self.options or options == self.options:
            return self
        return once(self._cache, options, lambda: Function(self.origin, options))

    def for_report(self) -> "Function":
        """Fusing the sweeps would erase the tape that a report is about, so there it has to be asked for."""
        return self if "fuse" in self.options.given else self.with_options({"fuse": False})

    def apply(self, values: Sequence[Any]) -> Any:
        call = self.call(values)
        if call.callee.assigns:
            assigning = once(self._cache, "assigning", lambda: _Assigning(self.origin, self.options))
            value, assignments = assigning.apply(values)
            write_back(call, assignments)
            return value
        space, entry = primal_workspace(call, Copies.NONE), call.callee.primal
        value = space.run(entry).value()
        self._learn(shortcut(space.plan, call, entry, self.parameters.arity(len(values)), Answer.value))
        return value

    def call(self, values: Sequence[Any], floats: Mapping[int, Any] | None = None) -> Call[Stages]:
        """Compiles for `values` if need be, and converts them.

        `floats` has the arguments to be differentiated, in which integers become floats. Each maps to
        True, or for a tuple perhaps to a tuple with None for the items that stay as they are.
        """
        floats = floats or {}
        if isinstance(self.origin, Foreign):
            ruled: Function = self.differentiable if floats else self
            if ruled is not self:
                return ruled.call(values, floats)
            return Call(self.stages(), values, floats)
        if (foreign := self._foreign_core()) is not None:
            return Call(self.stages([*map(as_python, foreign.default_shapes(), values)]), values)
        try:
            shapes = [shape_of(value) for value in values]
        except SignatureError as error:
            raise SignatureError(error.message, self.parameters.span, error.hint) from None

        def reading(keeps_counts: bool) -> list[Shape]:
            return [
                floated(shape, values[k], floats[k], keeps_counts=keeps_counts) if k in floats else shape
                for k, shape in enumerate(shapes)
            ]

        return Call(self._as_integers_require(reading, values), values)

    def _as_integers_require(self, reading: Callable[[bool], list[Shape]], values: Sequence[Any]) -> Stages:
        """The function may turn out to need a tuple's integers as integers, or even to need their values."""
        shapes, known = reading(False), self._cache.setdefault("integers", {})
        keeps_counts, fixes = known.get(key := tuple(map(key_of, shapes)), (False, False))
        while True:
            shapes = reading(True) if keeps_counts else shapes
            fixed = list(map(with_fixed_integers, shapes, values)) if fixes else shapes
            try:
                return self._with_room_for_floats(fixed, values)
            except CompileError as error:
                if not keeps_counts and list(map(key_of, reading(True))) != list(key):
                    keeps_counts = True
                elif isinstance(error, NeedsConstant) and not fixes:
                    fixes = True
                else:
                    known.pop(key, None)
                    raise
                known[key] = keeps_counts, fixes

    def _with_room_for_floats(self, shapes: Sequence[Shape], values: Sequence[Any]) -> Stages:
        """Unlike an array, a list of integers can take a float. So one that is written holds floats."""
        stages = self.stages(shapes)
        widened = [
            floated(shape, value)
            if isinstance(value, list) and isinstance(shape, Array) and parts[0] in stages.written
            else shape
            for shape, value, parts in zip(shapes, values, stages.input_parts, strict=False)
        ]
        if any(map(is_not, widened, shapes)):
            with suppress(CompileError):  # Its items are used as indices, say.
                return self.stages(widened)
        return stages

    @property
    def differentiable(self) -> "Function":
        """Itself, unless it is a C function with a rule in Python: a Python caller is what applies that."""
        if isinstance(self.origin, Foreign) and rule_holder(self.definition)[RULES] is not NO_RULES:
            return once(self._cache, "ruled", lambda: Function(self, self.options))
        return self

    @property
    def guards(self) -> list[Capture]:
        """What `differentiable` depends on."""
        if not isinstance(self.origin, Foreign):
            return []
        holder = rule_holder(self.definition)
        return [Capture(RULES, holder, Static(holder[RULES]))]

    @property
    def declares_types(self) -> bool:
        """Whether the source, and not the call, decides the types of the arguments."""
        return isinstance(self.origin, Foreign) or self._foreign_core() is not None

    def _foreign_core(self) -> Definition | None:
        """The C, C++ or IR function at the bottom of a stack of transforms."""
        if not isinstance(self.origin, Compiled):
            return None
        core = _innermost(self.description)
        return core if core.python is None else None

    def stages(self, shapes: Sequence[Shape] | None = None) -> Stages:
        """The program for arguments of these shapes, by default the declared or guessed ones."""
        known: Specialisations[Stages] = once(self._cache, "programs", lambda: Specialisations(self._lower))
        if isinstance(self.origin, Foreign):
            return known[()]
        return known[self.definition.default_shapes() if shapes is None else self.parameters.gather(shapes)]

    def _lower(self, shapes: Sequence[Shape]) -> Stages:
        program = self.definition.lower(shapes, self.options)
        arguments: Sequence[Any] = program.signature.arguments
        if not isinstance(self.origin, Foreign):
            arguments = self.parameters.spread(arguments)
        state = self.origin.unit.state if isinstance(self.origin, Foreign) else None
        return Stages(self.__name__, self.definition.span, program, arguments, self.options, state)


class _Assigning(Function):
    """A function that assigns to its caller's objects. The assignments are a second result."""

    def _define(self) -> Definition:
        return returning_assignments(super()._define())


class Transform(Compiled):
    """What a transform returns. A subclass gives its `kind`, and `apply`."""

    def __init__(self, kind: str, function: Function, doc: str, **details: Any) -> None:
        """`details` are the fields of a `Transformed` besides its kind and its function."""
        self.kind, self.function, self.details = kind, function, details
        super().__init__(f"{kind}_{function.__name__}", "\n\n".join(filter(None, [doc, function.__doc__])))

    @property
    def description(self) -> Transformed:
        return Transformed(self.kind, self.function.description, self.choices, **self.details)

    @property
    def choices(self) -> Choices:
        return self.function.choices

    @property
    def parameters(self) -> Parameters:
        return self.function.parameters

    @property
    def __signature__(self) -> inspect.Signature:
        return self.parameters.signature.replace(return_annotation=inspect.Signature.empty)

    def as_function(self) -> Function:
        """The transform as compiled code, which can be transformed in turn."""
        return once(self._cache, "function", lambda: Function(self, self.function.options))


def as_function(f: Any, options: Mapping[str, Any] | None = None) -> Function:
    """The `Function` for anything that a transform accepts, with `options` overriding its own."""
    if isinstance(f, Transform):
        f = f.as_function()
    elif callable(f) and not isinstance(f, Function | type):
        f = compiled_from(f, lambda plain: Function(plain, _DEFAULTS))
    if not isinstance(f, Function):
        raise SignatureError(
            f"expected a function, but got {describe_value(f)}", hint="define one with `def`"
        )
    return f.with_options(options or {})


def _defaults(function: FunctionType) -> tuple[Any, ...]:
    return *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()


def _innermost(description: Definition | Transformed) -> Definition:
    return _innermost(description.inner) if isinstance(description, Transformed) else description

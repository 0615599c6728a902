"""From a Python call, with keywords and defaults, to one list of arguments."""

import inspect
import keyword
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from enzbench.diagnostics import SignatureError, Span
from enzbench.frontends.signature import Argument, Record, Shape

Argnums = int | str | Sequence[int | str]


@dataclass(frozen=True)
class Arity:
    """How many arguments may be passed by position."""

    fewest: int
    most: int
    defaults: tuple[Any, ...]  # One for every argument, keyword-only ones too; anything if it is required.


class Parameters:
    """Arguments are counted as the caller passes them: each item of `*args` is one."""

    def __init__(self, name: str, span: Span, signature: inspect.Signature) -> None:
        # A decorator's wrapper takes `**keywords`. In compiled code there are none.
        named = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        signature = signature.replace(parameters=named)
        self.name, self.span, self.signature = name, span, signature
        self.names = list(signature.parameters)
        kinds = [parameter.kind for parameter in signature.parameters.values()]
        rest = inspect.Parameter.VAR_POSITIONAL
        self._rest = kinds.index(rest) if rest in kinds else None
        self.all_positional = all(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)

    @classmethod
    def declared(cls, name: str, span: Span, arguments: Sequence[Argument], result: Argument) -> Self:
        """For C, C++ and IR. The declared types become annotations."""
        parameters: dict[str, inspect.Parameter] = {}
        for number, argument in enumerate(arguments):
            label = argument.name if argument.name.isidentifier() else f"arg{number}"
            while keyword.iskeyword(label) or label in parameters:
                label += "_"
            parameters[label] = inspect.Parameter(
                label, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=_annotation(argument)
            )
        return cls(
            name, span, inspect.Signature([*parameters.values()], return_annotation=_annotation(result))
        )

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any] | None = None) -> Sequence[Any]:
        if self.all_positional and not kwargs and len(args) == len(self.names):
            return args
        try:
            bound = self.signature.bind(*args, **kwargs or {})
        except TypeError as error:
            hint = f"call it as {self.name}({', '.join(self.names)})"
            raise SignatureError(f"`{self.name}`: {error}", self.span, hint) from None
        bound.apply_defaults()
        values = list(bound.arguments.values())
        if self._rest is not None:
            values[self._rest : self._rest + 1] = values[self._rest]
        return values

    def arity(self, count: int) -> Arity | None:
        """The calls without keywords that `bind` turns into `count` values, if there are any."""
        parameters = [*self.signature.parameters.values()]
        if self._rest is not None:
            parameters[self._rest : self._rest + 1] = [parameters[self._rest]] * (count - len(parameters) + 1)
        most = sum(parameter.kind is not parameter.KEYWORD_ONLY for parameter in parameters)
        required = [
            number for number, parameter in enumerate(parameters) if parameter.default is parameter.empty
        ]
        fewest = max(required, default=-1) + 1
        return (
            Arity(fewest, most, tuple(parameter.default for parameter in parameters))
            if fewest <= most
            else None
        )

    def gather(self, shapes: Sequence[Shape]) -> tuple[Shape, ...]:
        """One shape for each parameter, as a front end wants them."""
        if self._rest is None:
            return tuple(shapes)
        start, end = self._rest, self._rest + len(shapes) - len(self.names) + 1
        return (*shapes[:start], Record(tuple(shapes[start:end])), *shapes[end:])

    def spread(self, arguments: Sequence[Argument]) -> list[Argument]:
        """Undoes `gather`."""
        spread = list(arguments)
        if self._rest is not None and isinstance((rest := arguments[self._rest]).shape, Record):
            items = [Argument(f"{rest.name}[{k}]", shape) for k, shape in enumerate(rest.shape.fields)]
            spread[self._rest : self._rest + 1] = items
        return spread

    def positions(self, argnums: Argnums, count: int | None = None) -> tuple[int, ...]:
        """Numbers from 0, given numbers (negative ones too) or names. `count` is how many a call passed."""
        chosen = argnums if isinstance(argnums, tuple | list | range) else [argnums]
        if not chosen:
            raise SignatureError("argnums is empty", hint="choose at least one argument")
        if count is None and self._rest is None:
            count = len(self.names)
        return tuple(self._position(argnum, count) for argnum in chosen)

    def _position(self, argnum: Any, count: int | None) -> int:
        if isinstance(argnum, str):
            if argnum in self.names[: self._rest]:
                return self.names.index(argnum)
        elif not hasattr(argnum, "__index__") or isinstance(argnum, bool):
            raise SignatureError(
                f"argnums holds {argnum!r}", hint="give an integer, a name or a tuple of them"
            )
        elif count is None:
            return int(argnum)
        elif -count <= argnum < count:
            return int(argnum) % count
        raise SignatureError(
            f"`{self.name}` has no argument {argnum!r}",
            self.span,
            hint=f"its arguments, counted from 0, are ({', '.join(self.names)})",
        )


def _annotation(argument: Argument) -> Any:
    return argument.declared or inspect.Parameter.empty

"""How the objects of the public API describe themselves, so that compiled code can call them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from enzbench.frontends.signature import Definition
from enzbench.ir.options import Choices

F = TypeVar("F", bound=Callable[..., Any])

# Functions of the API that compiled code may call, such as `ez.grad`, with the name of each.
TRANSFORMS: dict[Callable[..., Any], str] = {}


@dataclass(frozen=True)
class Transformed:
    """The callable that a transform returns."""

    kind: str  # "grad", "value_and_grad", "jacobian", "hessian", "batch"; or "call", which only calls.
    inner: "Definition | Transformed"
    choices: Choices = ()  # The options that it was given.
    argnums: int | tuple[int, ...] = 0
    mode: str = "auto"
    width: int | None = None
    in_axes: int | tuple[int | None, ...] | None = 0
    has_aux: bool = False


class Described(ABC):
    """The base of `ez.Function` and of what the transforms return."""

    @property
    @abstractmethod
    def description(self) -> Definition | Transformed: ...

    @property
    @abstractmethod
    def choices(self) -> Choices:
        """The options that it was given."""


def transform(function: F) -> F:
    """Lets compiled code call a transform of the API, which is known by its name."""
    TRANSFORMS[function] = function.__name__
    return function

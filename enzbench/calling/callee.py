"""What a caller has to know about a compiled program."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from enzbench.calling.floats import holds_floats
from enzbench.calling.trees import Part, parts_of
from enzbench.diagnostics import SignatureError, Span
from enzbench.frontends.signature import Argument, Pointer, Signature, Static


class Callee(ABC):
    def __init__(self, name: str, span: Span, signature: Signature, arguments: Sequence[Argument]) -> None:
        self.name, self.span = name, span
        self.arguments = tuple(arguments)  # As the caller counts them: `*args` is spread out.
        self.result, self.captures = signature.result, signature.captures
        self.knows_layouts = signature.knows_layouts
        self.changes_arguments, self.assigns = signature.changes_arguments, signature.assigns
        self.passed = [capture for capture in self.captures if not isinstance(capture.shape, Static)]
        # The arguments, then the captured variables that are passed like them.
        self.inputs = (
            *self.arguments,
            *(Argument(str(capture.name), capture.shape) for capture in self.passed),
        )
        self.input_parts = parts_of(self.inputs)
        self.parts = [part for parts in self.input_parts for part in parts if part.shape.leaves]
        self.result_parts = parts_of([self.result])[0]
        # The results that have a derivative. A C pointer has no known size, and so has none.
        self.float_results = [
            part
            for part in self.result_parts
            if not isinstance(part.shape, Pointer) and holds_floats(part.shape)
        ]
        self.returns_arrays = any(part.is_memory for part in self.float_results)

    @property
    @abstractmethod
    def written(self) -> frozenset[Part]:
        """The memory that the primal may write."""

    @property
    @abstractmethod
    def floats_behind(self) -> Mapping[int, np.dtype[Any]]:
        """By position, the pointers through which one type of float is loaded and stored, and no other."""

    def parts_at(self, positions: Collection[int]) -> frozenset[Part]:
        return frozenset(part for part in self.parts if part.position in positions)

    def refusal(self, message: str, hint: str = "") -> SignatureError:
        return SignatureError(message, self.span, hint)

    @contextmanager
    def quoted(self) -> Iterator[None]:
        """Makes each refusal of an argument quote the function's first line."""
        try:
            yield
        except SignatureError as error:
            raise self.refusal(error.message, error.hint) from None

    def require_derivable_result(self) -> None:
        """Refuses a function whose derivative would come out as nothing at all."""
        if any(isinstance(part.shape, Pointer) and holds_floats(part.shape) for part in self.result_parts):
            raise self.refusal(
                f"`{self.name}` returns a pointer to memory of unknown size",
                hint="let it write into an argument, and use ez.autodiff",
            )
        if not self.float_results:
            what = "no floats" if self.result.shape.leaves else "nothing"
            raise self.refusal(
                f"`{self.name}` returns {what}, so it has no derivative",
                hint="return a float, or use ez.autodiff for a function that writes into its arguments",
            )

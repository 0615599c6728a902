"""The arguments of one call, converted and flattened for one compiled program."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from enzbench.api.aliasing import copies_of, overlapping
from enzbench.api.conversion import Buffer, describe_value, split, to_array, to_number, to_pointer
from enzbench.api.parts import NDArray, Part, holds_floats, join, named_like
from enzbench.api.pipeline import Stages
from enzbench.api.results import number_of, read_result
from enzbench.api.shapes import value_of
from enzbench.backend.entry import Operand
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer, Scalar, Static


class Call:
    """`leaves` has one operand for each IR parameter. A *position* is an index into it."""

    def __init__(self, stages: Stages, values: Sequence[Any], floats: Collection[int] = ()) -> None:
        """`floats` are the numbers of the arguments that will be differentiated."""
        self.stages = stages
        self.values = [*values, *map(value_of, stages.passed)]
        self.leaves: list[Operand] = []
        self.buffers: dict[int, Buffer] = {}
        try:
            for number, (argument, value) in enumerate(zip(stages.inputs, self.values, strict=True)):
                items = split(argument.name, argument.shape, value)
                for part, item in zip(stages.input_parts[number], items, strict=True):
                    self._append(part, item, number in floats)
        except SignatureError as error:
            raise self.refusal(error.message, error.hint) from None
        self.arrays = {at: buffer.array for at, buffer in self.buffers.items() if buffer.array is not None}

    def _append(self, part: Part, value: Any, floats: bool) -> None:
        shape = part.shape
        if isinstance(shape, Scalar):
            self.leaves.append(to_number(part, shape.dtype, value))
        elif isinstance(shape, Pointer):
            element = self.stages.floats_behind.get(part.position) if shape.element is None else None
            if element and _is_plain_numbers(value):
                shape = Pointer(element)
            self.leaves.append(self._keep(part, to_pointer(part, shape, value, floats=floats)).operand)
        elif isinstance(shape, Array):
            array = self._keep(part, to_array(part, shape, value)).array
            assert array is not None
            self.leaves += (array, *array.shape)
            if not shape.contiguous:
                self.leaves += (stride // array.itemsize for stride in array.strides)

    def _keep(self, part: Part, buffer: Buffer) -> Buffer:
        if buffer.array is not None and buffer.converted:
            # What is passed twice is converted once, so that the two still alias.
            for other in self.buffers.values():
                if other.given is buffer.given and other.array is not None and other.converted:
                    buffer = other if other.array.dtype == buffer.array.dtype else buffer
        self.buffers[part.position] = buffer
        return buffer

    def refusal(self, message: str, hint: str = "") -> SignatureError:
        return SignatureError(message, self.stages.span, hint)

    def run(self) -> Any:
        """Runs the primal on the caller's own memory."""
        as_given = all(
            array.flags.writeable and not self.buffers[position].converted
            for position, array in self.arrays.items()
        )
        converted = [] if as_given else self.lend(self.stages.written)
        try:
            return self._run_primal(self.leaves)
        finally:
            for buffer in converted:
                buffer.write_back()

    def run_on_copies(self) -> Any:
        written = self.stages.written if self.buffers else frozenset()
        return self._run_primal(self.private_leaves(written, overlapping(self.arrays, written)))

    def _run_primal(self, leaves: Sequence[Operand]) -> Any:
        with self.stages.primal.run(leaves) as run:
            return self.read(run.results)

    def read(self, flat: Sequence[Any]) -> Any:
        return read_result(self.stages.result, self.stages.result_parts, flat)

    def lend(self, written: Iterable[int]) -> list[Buffer]:
        """Makes sure that the caller will see what is `written`. Returns the buffers to write back."""
        buffers = {position: self.buffers[position] for position in written if position in self.arrays}
        for position, buffer in buffers.items():
            self._require_aliases_kept(position)
            try:
                buffer.require_writable(self.stages.parts[position].name)
            except SignatureError as error:
                raise self.refusal(error.message, error.hint) from None
        return [buffer for buffer in buffers.values() if buffer.converted]

    def private_leaves(
        self, written: Collection[int], groups: Sequence[Sequence[int]], *, everything: bool = False
    ) -> list[Operand]:
        """The leaves, with copies of the arrays that are `written` or in one of the overlapping `groups`."""
        for position in written:
            self._require_copyable(position)
            self._require_aliases_kept(position)
        alone = set(self.arrays if everything else written).intersection(self.arrays).difference(*groups)
        leaves = list(self.leaves)
        for group in (*groups, *([position] for position in alone)):
            for position, copy in zip(group, copies_of([self.arrays[at] for at in group]), strict=True):
                leaves[position] = copy
        return leaves

    def _require_copyable(self, position: int) -> None:
        buffer = self.buffers[position]
        if buffer.address or buffer.holds_pointers:
            why = "its size is unknown" if buffer.address else "it holds pointers"
            raise self.refusal(
                f"`{self.stages.parts[position].name}` may be written, and cannot be copied because {why}",
                hint="ez.autodiff works in place, with shadows that you provide",
            )

    def _require_aliases_kept(self, written: int) -> None:
        """Converting an array parts it from those that it overlapped, which matters if one is written."""
        buffer = self.buffers[written]
        for position, other in self.buffers.items():
            if (
                other is not buffer
                and (buffer.converted or other.converted)
                and buffer.original is not None
                and other.original is not None
                and np.shares_memory(buffer.original, other.original)
            ):
                first, second = (self.stages.parts[at].name for at in (written, position))
                raise self.refusal(
                    f"`{first}` may be written and overlaps `{second}`, but one of them needs converting",
                    hint="pass contiguous arrays of the right type, or a copy of one of them",
                )

    def differentiable(self, part: Part) -> bool:
        """Whether the value given for `part` holds floats."""
        if not isinstance(part.shape, Pointer):
            return holds_floats(part.shape)
        buffer = self.buffers[part.position]
        if buffer.array is None:
            return bool(buffer.address) and holds_floats(part.shape)
        untyped = part.shape.element is None and not buffer.holds_pointers
        return holds_floats(Pointer(buffer.array.dtype) if untyped else part.shape)

    def float_parts(self, argnum: int) -> list[Part]:
        return [part for part in self.stages.input_parts[argnum] if self.differentiable(part)]

    def chosen_parts(self, argnums: Iterable[int]) -> list[Part]:
        """The parts of the arguments to differentiate by, each of which must hold some float."""
        parts = []
        for argnum in dict.fromkeys(argnums):
            if not (found := self.float_parts(argnum)):
                argument = self.stages.arguments[argnum]
                declared = f" ({argument.declared})" if argument.declared else ""
                if isinstance(argument.shape, Static):
                    raise self.refusal(
                        f"`{argument.name}` is {describe_value(argument.shape.value)}, with no derivative",
                        hint="pass a number, an array, or a tuple or named tuple of them",
                    )
                raise self.refusal(
                    f"`{argument.name}`{declared} holds no floats, so it has no derivative",
                    hint="choose another argument, with `argnums`",
                )
            parts += found
        return parts

    def like_argument(self, argnum: int, derivatives: Mapping[int, Any]) -> Any:
        """Derivatives, given by position, in the form of an argument. What has none is None."""

        def dress(part: Part) -> Any:
            if not part.shape.leaves or part.position not in derivatives:
                return None
            if isinstance(part.shape, Scalar):
                return number_of(part.shape.dtype, derivatives[part.position])
            derivative: NDArray = derivatives[part.position]
            return self.buffers[part.position].dress(derivative)

        tree = join(self.stages.arguments[argnum].shape, map(dress, self.stages.input_parts[argnum]))
        return named_like(self.values[argnum], tree)


def _is_plain_numbers(value: Any) -> bool:
    """Structs and bytes are taken as they are laid out, but an array of numbers means those numbers."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.itemsize > 1
    return isinstance(value, list | tuple)

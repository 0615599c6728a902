"""The arguments of one call, taken apart and converted for one compiled program."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from enzbench.backend.entry import Operand
from enzbench.calling.callee import Callee
from enzbench.calling.conversion import Buffer, to_array, to_number, to_pointer
from enzbench.calling.floats import holds_floats
from enzbench.calling.generators import Generators
from enzbench.calling.trees import Part, describe_value, objects_in, split
from enzbench.diagnostics import SignatureError
from enzbench.frontends.signature import Array, Pointer, Scalar, Static

C = TypeVar("C", bound=Callee)


class Call(Generic[C]):
    def __init__(self, callee: C, values: Sequence[Any], floats: Collection[int] = ()) -> None:
        """`floats` are the numbers of the arguments that will be differentiated."""
        self.callee = callee
        self.values = [*values, *(capture.read() for capture in callee.passed)]
        self.primals: dict[Part, Operand] = {}  # A number, an array or an address.
        self.sizes: dict[Part, list[int]] = {}  # The lengths, and perhaps the strides, that follow an array.
        self.buffers: dict[Part, Buffer] = {}
        self.lent: dict[Part, list[Buffer]] = {}  # The lanes of each shadow that the caller provides.
        self.generators = Generators()
        with callee.quoted():
            if callee.changes_arguments:
                self._require_distinct_objects()
            for number, (argument, value) in enumerate(zip(callee.inputs, self.values, strict=True)):
                items = split(argument.name, argument.shape, value)
                for part, item in zip(callee.input_parts[number], items, strict=True):
                    self._convert(part, item, number in floats)
        self.arrays = {part: each.array for part, each in self.buffers.items() if each.array is not None}
        self.opaque = frozenset(part for part, buffer in self.buffers.items() if buffer.opacity)

    def _require_distinct_objects(self) -> None:
        """To compiled code, a dictionary or a dataclass in two places of a tree is two objects."""
        holders = (getattr(capture.holder, "target", capture.holder) for capture in self.callee.captures)
        statics = (getattr(capture.shape, "value", None) for capture in self.callee.captures)
        seen = {id(known): "a global" for known in (*holders, *statics)}
        arguments: set[int] = set()
        for number, (argument, value) in enumerate(zip(self.callee.inputs, self.values, strict=True)):
            is_argument = number < len(self.callee.arguments)
            for name, node in objects_in(argument.name, argument.shape, value):
                keys = {id(node), id(getattr(node, "__dict__", node))}
                if met := keys & (seen.keys() if is_argument else arguments):
                    raise SignatureError(
                        f"`{name}` is the same object as {seen[met.pop()]}, and the function may change it",
                        hint="pass a copy, made with copy.copy",
                    )
                seen |= dict.fromkeys(keys, f"`{name}`")
                arguments |= keys if is_argument else set()

    def _convert(self, part: Part, value: Any, floats: bool) -> None:
        shape = part.shape
        if isinstance(shape, Scalar):
            self.primals[part] = to_number(part, shape.dtype, value)
        elif isinstance(shape, Pointer):
            element = self.callee.floats_behind.get(part.position) if shape.element is None else None
            if element and _is_plain_numbers(value):
                shape = Pointer(element)
            self._keep(part, to_pointer(part, shape, value, floats=floats))
        elif isinstance(shape, Array):
            is_state = shape.is_generator
            self._keep(
                part, self.generators.borrow(part, value) if is_state else to_array(part, shape, value)
            )
            array = self.primals[part]
            strides = () if shape.contiguous else array.strides
            self.sizes[part] = [*array.shape, *(stride // array.itemsize for stride in strides)]

    def _keep(self, part: Part, buffer: Buffer) -> None:
        if buffer.array is not None and buffer.converted:
            # What is passed twice is converted once, so that the two still alias.
            for other in self.buffers.values():
                if other.given is buffer.given and other.array is not None and other.converted:
                    buffer = other if other.array.dtype == buffer.array.dtype else buffer
        self.buffers[part], self.primals[part] = buffer, buffer.operand

    def require_aliases_kept(self, written: Part) -> None:
        """Converting an array parts it from those that it overlapped, which matters if one is written."""
        buffer = self.buffers[written]
        for part, other in self.buffers.items():
            if (
                other is not buffer
                and (buffer.converted or other.converted)
                and buffer.original is not None
                and other.original is not None
                and np.shares_memory(buffer.original, other.original)
            ):
                raise self.callee.refusal(
                    f"`{written.name}` may be written and overlaps `{part.name}`, "
                    "but one of them needs converting",
                    hint="pass contiguous arrays of the right type, or a copy of one of them",
                )

    def require_no_generator(self, why: str) -> None:
        for loan in self.generators.loans.values():
            raise self.callee.refusal(
                f"`{loan.part.name}` is a random generator, but {why}",
                hint="pass an integer seed, and call np.random.default_rng(seed) inside the function",
            )

    def differentiable(self, part: Part) -> bool:
        """Whether the value given for `part` holds floats."""
        if not isinstance(part.shape, Pointer):
            return holds_floats(part.shape)
        buffer = self.buffers[part]
        if buffer.array is None:
            return bool(buffer.address) and holds_floats(part.shape)
        untyped = part.shape.element is None and not buffer.holds_pointers
        return holds_floats(Pointer(buffer.array.dtype) if untyped else part.shape)

    def float_parts(self, argnum: int) -> list[Part]:
        return [part for part in self.callee.input_parts[argnum] if self.differentiable(part)]

    def chosen_parts(self, argnums: Iterable[int]) -> tuple[Part, ...]:
        """The parts of the arguments to differentiate by, each of which must hold some float."""
        parts = []
        for argnum in dict.fromkeys(argnums):
            if not (found := self.float_parts(argnum)):
                argument = self.callee.arguments[argnum]
                declared = f" ({argument.declared})" if argument.declared else ""
                if isinstance(argument.shape, Static):
                    raise self.callee.refusal(
                        f"`{argument.name}` is {describe_value(argument.shape.value)}, with no derivative",
                        hint="pass a number, an array, or a tuple, list, dictionary or dataclass of them",
                    )
                raise self.callee.refusal(
                    f"`{argument.name}`{declared} holds no floats, so it has no derivative",
                    hint="choose another argument, with `argnums`",
                )
            parts += found
        return tuple(parts)


def _is_plain_numbers(value: Any) -> bool:
    """Structs and bytes are taken as they are laid out, but an array of numbers means those numbers."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.itemsize > 1
    return isinstance(value, list | tuple)

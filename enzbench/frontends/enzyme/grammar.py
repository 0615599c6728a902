"""Reads the operands of an `__enzyme_*` call against the source signature of its function."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from enzbench.diagnostics import SignatureError, Span
from enzbench.frontends.llvm.abi import Passed, Prototype, SourceType, claim
from enzbench.frontends.signature import Pointer, Record
from enzbench.ir.core import Value
from enzbench.ir.options import MAX_WIDTH
from enzbench.ir.reader.lenient import integer_in
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.requests import Sweep
from enzbench.ir.types import PTR, FloatType, IntType, Type, is_float

Token = Operand | str  # A string is a marker's name without "enzyme_".

TAPE = SourceType(Pointer(None), "void *", PTR.size)
FORWARDS = (Sweep.FORWARD, Sweep.SPLIT_FORWARD)
SECOND_SWEEPS = (Sweep.SPLIT_REVERSE, Sweep.SPLIT_FORWARD)


class Activity(Enum):
    CONST = "const"
    OUT = "out"
    DUP = "dup"
    NO_NEED = "dupnoneed"
    SCALAR = "scalar"
    VECTOR = "vector"


_ACTIVITIES = {activity.value: activity for activity in Activity}
_STRIDED = {"dupv": Activity.DUP, "dupnoneedv": Activity.NO_NEED, "buffer": Activity.VECTOR}
_RETURNS = ("primal_return", "const_return", "active_return", "dup_return", "noret")
_FLAGS = (*_RETURNS, "nofree", "runtime_activity", "strong_zero")
_SETTINGS = ("width", "allocated", "tape")
MARKERS = (*_ACTIVITIES, *_STRIDED, *_FLAGS, *_SETTINGS, "interleave", "not_overwritten", "byref")


@dataclass(frozen=True)
class Given:
    """What the call gives for one source argument."""

    parameter: Passed
    activity: Activity
    value: Passed
    shadows: tuple[Passed, ...] = ()  # One for each lane; in a batch, the lanes themselves.
    stride: Value | None = None  # With it there is one shadow, and the lanes are this many bytes apart.
    not_overwritten: bool = False


@dataclass
class Invocation:
    sweep: Sweep
    prototype: Prototype
    width: int = 1
    flags: set[str] = field(default_factory=set)
    arguments: list[Given] = field(default_factory=list)
    seeds: list[Passed] = field(default_factory=list)  # One for each lane, or one that holds them all.
    result_shadows: list[Value] = field(default_factory=list)  # Point to the seeds of a large struct.
    tape: Passed | None = None
    tape_storage: Value | None = None

    @property
    def differentiates_result(self) -> bool:
        return "const_return" not in self.flags and any(map(is_float, self.prototype.result.type.leaves))


def read_call(sweep: Sweep, prototype: Prototype, tokens: Sequence[Token], at: Span | None) -> Invocation:
    """Some operands are optional. Each reading needs a different number of them, so at most one fits."""
    has_result_shadow = prototype.result.indirect and sweep not in (*FORWARDS, Sweep.BATCH)
    errors = []
    for result_shadow in (False, True)[: 1 + has_result_shadow]:
        for integer_shadows in (True, False):
            try:
                reader = _Reader(Invocation(sweep, prototype), list(tokens), at, integer_shadows)
                return reader.read(result_shadow)
            except SignatureError as error:
                errors.append(error)
    raise errors[0]


@dataclass
class _Reader:
    call: Invocation
    tokens: list[Token]
    at: Span | None
    integer_shadows: bool  # Whether an unmarked pointer to integers has a shadow.

    def read(self, result_shadow: bool) -> Invocation:
        self._take_settings()
        call = self.call
        if result_shadow:
            call.result_shadows = [
                self._value("the result's shadow", TAPE).parts[0].value for _ in range(call.width)
            ]
        shadows = self
        if "interleave" in self.tokens:
            middle = self.tokens.index("interleave")
            shadows = _Reader(call, self.tokens[middle + 1 :], self.at, self.integer_shadows)
            self.tokens = self.tokens[:middle]
        for parameter in call.prototype.arguments:
            call.arguments.append(self._argument(parameter, shadows))
        if call.sweep is Sweep.SPLIT_REVERSE and call.differentiates_result and not result_shadow:
            call.seeds = shadows._seeds()
        if call.sweep in SECOND_SWEEPS and not call.tape_storage:
            call.tape = shadows._value("the tape", TAPE)
        if self.tokens or shadows.tokens:
            raise self._error("this call has more operands than the function needs")
        return call

    def _error(self, message: str, hint: str = "") -> SignatureError:
        rule = {
            Sweep.BATCH: "each argument needs one value per lane, or `enzyme_scalar` before it",
            Sweep.FORWARD: "each float or pointer needs a tangent after it, or `enzyme_const` before it",
        }.get(self.call.sweep, "each pointer needs a shadow after it, or `enzyme_const` before it")
        return SignatureError(message, self.at, hint or f"the function is `{self.call.prototype}`; {rule}")

    def _take_settings(self) -> None:
        """These markers may stand between any two arguments, and apply to the whole call."""
        settings: dict[str, Value] = {}
        tokens, self.tokens = iter(self.tokens), []
        for token in tokens:
            if not isinstance(token, str) or (token in MARKERS and token not in _FLAGS + _SETTINGS):
                self.tokens.append(token)
            elif token in _FLAGS:
                self.call.flags.add(token)
            elif token not in MARKERS:
                nearest = difflib.get_close_matches(token, MARKERS, n=1, cutoff=0)[0]
                raise self._error(f"`enzyme_{token}` is not a marker", f"did you mean `enzyme_{nearest}`?")
            elif token not in settings and isinstance(value := next(tokens, None), Operand):
                settings[token] = value.value
            else:
                raise self._error(f"`enzyme_{token}` may appear once, followed by its value")
        width = integer_in(settings["width"]) if "width" in settings else 1
        if width is None or not 1 <= width <= MAX_WIDTH:
            raise self._error(
                "`enzyme_width` needs a constant", f"write a number from 1 to {MAX_WIDTH} after it"
            )
        allocated = integer_in(settings["allocated"]) if "allocated" in settings else None
        if allocated is not None and allocated < TAPE.size:
            message = f"the tape needs {TAPE.size} bytes, but `enzyme_allocated` gives it {allocated}"
            raise self._error(message, "ask `__enzyme_augmentsize` for the size")
        if "tape" in settings and settings["tape"].type != PTR:
            raise self._error("`enzyme_tape` must be followed by a pointer")
        self.call.width, self.call.tape_storage = width, settings.get("tape")
        self._check_return_markers()

    def _check_return_markers(self) -> None:
        call = self.call
        name, leaves = call.prototype.name, call.prototype.result.type.leaves
        if "primal_return" in call.flags and (not leaves or call.sweep is Sweep.SPLIT_REVERSE):
            why = "`__enzyme_reverse` does not compute it" if leaves else f"`{name}` returns nothing"
            raise self._error(f"`enzyme_primal_return` asks for the result, but {why}", "remove the marker")
        if "active_return" in call.flags and not any(map(is_float, leaves)):
            raise self._error(f"`enzyme_active_return` needs `{name}` to return a float", "remove the marker")

    def _argument(self, parameter: Passed, shadows: "_Reader") -> Given:
        activity, stride, not_overwritten = None, None, False
        while self.tokens and isinstance(marker := self.tokens[0], str) and marker != "byref":
            del self.tokens[0]
            not_overwritten |= marker == "not_overwritten"
            activity = _ACTIVITIES.get(marker) or _STRIDED.get(marker) or activity
            if marker in _STRIDED:
                stride = self._integer(f"the stride after `enzyme_{marker}`")
        name = f"`{parameter.name}`"
        value = self._value(name, parameter.type, parameter)
        if activity is None and shadows is not self:
            activity = self.call.arguments[-1].activity if self.call.arguments else Activity.DUP
        activity = activity or self._default_activity(value)
        self._check_activity(parameter, activity, stride)
        lanes = 1 if stride else self.call.width
        if activity is Activity.VECTOR:
            others = [self._value(f"lane {n} of {name}", parameter.type, parameter) for n in range(1, lanes)]
            return Given(parameter, activity, value, (value, *others), stride)
        what = f"the {'tangent' if self.call.sweep in FORWARDS else 'shadow'} of {name}"
        lanes *= activity in (Activity.DUP, Activity.NO_NEED)
        twins = tuple(shadows._value(what, parameter.type, parameter) for _ in range(lanes))
        return Given(parameter, activity, value, twins, stride, not_overwritten)

    def _default_activity(self, value: Passed) -> Activity:
        shape, leaves = value.type.shape, value.type.leaves
        if self.call.sweep is Sweep.BATCH:
            return Activity.VECTOR
        if isinstance(shape, Pointer) and shape.element is not None and shape.element.kind in "biu":
            return Activity.DUP if self.integer_shadows or shape.holds_pointers else Activity.CONST
        if PTR not in leaves and not any(map(is_float, leaves)):
            return Activity.CONST
        by_value = PTR not in leaves and not is_borrowed(value)
        return Activity.OUT if by_value and self.call.sweep not in FORWARDS else Activity.DUP

    def _check_activity(self, parameter: Passed, activity: Activity, stride: Value | None) -> None:
        marker, name, leaves = f"`enzyme_{activity.value}`", f"`{parameter.name}`", parameter.type.leaves
        batched = self.call.sweep is Sweep.BATCH
        if batched != (activity in (Activity.SCALAR, Activity.VECTOR)):
            raise self._error(f"{marker} is {'not' if batched else 'only'} for `__enzyme_batch`")
        if stride and not isinstance(parameter.type.shape, Pointer):
            raise self._error(f"a stride is given for {name}, which is not a pointer")
        if activity is not Activity.OUT:
            return
        if self.call.sweep in FORWARDS:
            raise self._error(
                f"{marker} on {name} is for reverse mode", f"write `enzyme_dup, {parameter.name}, tangent`"
            )
        if PTR in leaves or not any(map(is_float, leaves)):
            hint = "give it a shadow with `enzyme_dup`" if PTR in leaves else "mark it `enzyme_const`"
            raise self._error(f"{marker} is for floats, but {name} is `{parameter.type.declared}`", hint)

    def _seeds(self) -> list[Passed]:
        result, width = self.call.prototype.result.type, self.call.width
        first = self.tokens[0] if self.tokens else None
        if width > 1 and (first == "byref" or (isinstance(first, Operand) and first.pointee("byval"))):
            offsets = tuple(lane * result.size + offset for lane in range(width) for offset in result.offsets)
            array = SourceType(
                Record((result.shape,) * width), f"{result.declared}[{width}]", width * result.size, offsets
            )
            return [self._value("the seeds", array)]
        return [self._value("the result's seed", result) for _ in range(width)]

    def _integer(self, what: str) -> Value:
        token = self.tokens.pop(0) if self.tokens else ""
        if isinstance(token, str) or not isinstance(token.type, IntType):
            raise self._error(f"{what} must be an integer")
        return token.value

    def _value(self, what: str, type: SourceType, parameter: Passed | None = None) -> Passed:
        if self.tokens[:1] == ["byref"]:
            del self.tokens[0]
            if (size := integer_in(self._integer("the size after `enzyme_byref`"))) != type.size:
                raise self._error(f"`enzyme_byref` gives {size} bytes for {what}, which has {type.size}")
            pointer = self._value(f"the pointer to {what}", TAPE).parts[0]
            return Passed(what, type, (pointer,), indirect=True)
        operands = []
        for token in self.tokens[: max(1, len(type.leaves))]:
            if isinstance(token, str):
                break
            operands.append(token)
        passed = claim(what, type, operands, even_if_empty=bool(parameter and parameter.parts))
        if (
            isinstance(type.shape, Record)
            and passed.parts
            and operands[0].type == PTR
            and PTR not in type.leaves
        ):
            passed = Passed(what, type, (operands[0],), indirect=True)  # The address of a struct serves too.
        if type.leaves and not passed.parts:
            found = (
                f"`enzyme_{self.tokens[0]}` stands in its place" if self.tokens else "the call ends before it"
            )
            raise self._error(f"{what} is missing: {found}")
        if not self._fits(passed, parameter):
            given = _in_words(passed.parts[0])
            raise self._error(f"{what} must be `{type.declared}`, but the call gives {given}")
        del self.tokens[: len(passed.parts)]
        return passed

    def _fits(self, passed: Passed, parameter: Passed | None) -> bool:
        if not passed.parts:
            return True
        first = passed.parts[0]
        if copied := first.pointee("byval"):
            return passed.indirect and copied.size == passed.type.size
        if not isinstance(passed.type.shape, Record):
            return _converts(first.type, passed.type.leaves[0], first)
        if passed.indirect or not parameter or parameter.indirect:
            return True
        return [part.type for part in passed.parts] == [part.type for part in parameter.parts]


def is_borrowed(value: Passed) -> bool:
    """Whether the call gives the address of the user's own variable, rather than a copy."""
    return value.indirect and not value.parts[0].pointee("byval")


def _converts(given: Type, wanted: Type, operand: Operand) -> bool:
    if wanted == PTR:
        return given == PTR or integer_in(operand.value) == 0
    return isinstance(given, IntType) or (isinstance(given, FloatType) and isinstance(wanted, FloatType))


def _in_words(operand: Operand) -> str:
    type = operand.type
    if operand.pointee("byval") or not (type == PTR or isinstance(type, IntType | FloatType)):
        return "another struct"
    return "a pointer" if type == PTR else "an integer" if isinstance(type, IntType) else f"a {type}"

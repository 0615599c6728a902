"""How LLVM text asks the engine for something. `transforms.markers` carries the requests out.

A *nested derivative* is a call of a declaration whose name says what is wanted:

    %r = call { double, double } @"enzbench.derivative?of=f&sweep=reverse&..."(ptr @f, double %x, double 1.0)

After the function come the operands of `transforms/derivative.py`, and the results are the ones listed
there: void, one scalar, or a literal struct. The function must be defined, with a flat signature.

A *registration* is a constant global with external linkage, named by a prefix below and any suffix:

    @"enzbench.rule.f" = constant [5 x ptr] [ptr @f, ptr @partials, ptr null, ptr null, ptr null]

A function with a rule, or an inactive one, must be defined `weak` and `noinline`: then the optimiser
can neither dissolve it into its callers nor draw conclusions from its body.
"""

import json
from dataclasses import dataclass, fields
from enum import Enum
from urllib.parse import parse_qsl, urlencode

from enzbench.ir.options import Choices

PREFIX = "enzbench."  # Globals named so are roots: they are kept, with everything that they refer to.
DERIVATIVE = "enzbench.derivative?"
_OPTION = "option."

# [5 x ptr]: the function, then the partials, forward, augmented and reverse of a `CustomRule`, or null.
RULE = "enzbench.rule."
INACTIVE = "enzbench.inactive."  # ptr: a function or a global.
SHADOW = "enzbench.shadow."  # [2 x ptr]: a global and its shadow.

# Declarations. ptr (i64 bytes) allocates on the tape's arena.
TAPE_ALLOC = "enzbench.tape_alloc"
SERIES_LENGTH = "enzbench.series_length"  # i64 (i64 n, i64 k) is n, plus k for each differentiation.
INTERPRET = "enzbench_interpret"  # void (i64 callback, ptr given, ptr answer) runs an `ez.external`.
REFUSE = "enzbench.refuse"  # void (ptr site) stands for code that a front end could not compile.
BAD_ARGUMENT = "enzbench.bad_argument"  # void (ptr message) raises a ValueError.
THROW_INTO_TRY = "enzbench.throw_into_try"  # As __cxa_throw, where the program might have caught it.

# For the declaration of a nested derivative. Merged calls would no longer name their function.
DERIVATIVE_ATTRIBUTES = ("nomerge", "nounwind")


class Sweep(Enum):
    FORWARD = "forward"
    REVERSE = "reverse"  # Both sweeps.
    AUGMENTED = "augmented"  # The first half of split mode.
    SPLIT_REVERSE = "split_reverse"  # The second half. Every other field must equal the first half's.
    # As FORWARD, with a last operand: the tape of RECORD, whose operands and results are AUGMENTED's.
    SPLIT_FORWARD = "split_forward"
    RECORD = "record"
    # No derivative. An "active" parameter has one operand for each lane, and a "constant" one is shared
    # by all of them. Each result comes once for each lane.
    BATCH = "batch"


@dataclass(frozen=True)
class NestedRequest:
    """An `analysis.request.Request` that is written in the program."""

    of: str  # The function's name. It keeps declarations of different types apart; the operand decides.
    sweep: Sweep
    params: tuple[str, ...]  # Values of `analysis.request.Use`: "constant", "active", ...
    results: tuple[str, ...]
    width: int = 1
    want_value: bool = True
    strong_zero: bool = False
    overwritten: tuple[int, ...] = ()
    choices: Choices = ()  # Its other options are those of the program.

    @property
    def symbol(self) -> str:
        """The name of the declaration to call. It needs quotes in LLVM text, but no escapes."""
        query = {field.name: _words(getattr(self, field.name)) for field in fields(self)}
        del query["choices"]
        query |= {_OPTION + name: json.dumps(value, default=int) for name, value in self.choices}
        return DERIVATIVE + urlencode(query, safe=",")

    @classmethod
    def parse(cls, symbol: str) -> "NestedRequest":
        query = dict(parse_qsl(symbol.removeprefix(DERIVATIVE), keep_blank_values=True))
        lists = {key: tuple(filter(None, text.split(","))) for key, text in query.items()}
        return cls(
            of=query["of"],
            sweep=Sweep(query["sweep"]),
            params=lists["params"],
            results=lists["results"],
            width=int(query["width"]),
            want_value=query["want_value"] == "True",
            strong_zero=query["strong_zero"] == "True",
            overwritten=tuple(map(int, lists["overwritten"])),
            choices=tuple(
                (key.removeprefix(_OPTION), json.loads(text))
                for key, text in query.items()
                if key.startswith(_OPTION)
            ),
        )


def _words(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value.value if isinstance(value, Enum) else value)

"""What a caller asks to have differentiated, in terms of IR parameters."""

from dataclasses import dataclass, field
from enum import Enum

from enzbench.ir.options import Options
from enzbench.ir.types import Type


class Mode(Enum):
    FORWARD = "forward"
    REVERSE = "reverse"  # Both sweeps in one function.
    SPLIT = "split"  # One function for each sweep.


class Use(Enum):
    """The part that one parameter or result plays. Floats are CONSTANT or ACTIVE; integers CONSTANT.

    Pointers that overlap written memory must be ACTIVE: what goes in by one may come out by another.
    """

    CONSTANT = "constant"  # No shadow. Active data stored behind such a pointer loses its derivative.
    ACTIVE = "active"  # For a pointer, Enzyme's Duplicated: its memory is an input and an output.
    NO_NEED = "no need"  # As ACTIVE, but the primal's final contents are not wanted.
    INPUT = "input"  # Its memory is an input only: nobody seeds or reads what the function leaves there.
    SCRATCH = "scratch"  # Neither input nor output, but it has a zeroed shadow for data passing through.


@dataclass(frozen=True)
class Request:
    function: str
    mode: Mode
    params: tuple[Use, ...]
    results: tuple[Use, ...]
    width: int = 1
    options: Options = field(default_factory=Options)
    want_value: bool = True  # If not, the primal's results are left out, with the work that only they need.
    disjoint: bool = False  # No memory that the function writes is reached through two parameters.
    # Split mode: the pointer parameters whose memory the caller may change between the sweeps.
    overwritten: frozenset[int] = frozenset()
    # The float type behind each pointer parameter, where the caller knows it. May be left empty.
    elements: tuple[Type | None, ...] = ()
    # The runtime will know the extent of every INPUT pointer and of its shadows, as in a call from Python.
    known_extents: bool = False

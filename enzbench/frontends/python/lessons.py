"""What one attempt at a program passes on to the next."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from enzbench.diagnostics import CompileError
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.values.model import Cell, Reference
from enzbench.frontends.signature import Capture


@dataclass
class Assigned:
    """An object from outside, and those of its attributes or keys that the program assigns to."""

    target: Any
    reference: Reference
    names: list[Any] = field(default_factory=list)


@dataclass
class Lessons:
    """An attempt assumes the cheapest form of each value. If that is wrong, the next one knows."""

    cells: dict[Hashable, Cell] = field(default_factory=dict)
    changing_lists: set[Hashable] = field(default_factory=set)
    # Lists that are wanted item by item, each with the refusal that holds if that fails.
    followed_lists: dict[Hashable, CompileError | None] = field(default_factory=dict)
    unfollowed_lists: set[Hashable] = field(default_factory=set)
    attributes: dict[type, dict[str, None]] = field(default_factory=dict)  # In the order of their first use.
    shared_fields: dict[type, list[Any]] = field(default_factory=dict)  # These must live on the heap.
    assigned: dict[int, Assigned] = field(default_factory=dict)  # By `id`.
    own_methods: set[str] = field(default_factory=set)  # Of the user's classes, with the name of an array's.
    interpreted_rules: set[int] = field(default_factory=set)  # Of externals, that do not compile. By `id`.
    changing_boxes: set[Hashable] = field(default_factory=set)
    shared: dict[Code, frozenset[str]] = field(default_factory=dict)  # Variables that must live on the heap.
    unrolled_loops: set[Hashable] = field(default_factory=set)
    captures: dict[Hashable, Capture] = field(default_factory=dict)
    holders: dict[Hashable, Any] = field(default_factory=dict)  # For captures that have none of their own.
    shared_captures: dict[Hashable, tuple[Capture, ...]] = field(default_factory=dict)  # With its rules.
    hidden_classes: set[type] = field(default_factory=set)  # An int held as a float, a tuple as a list.
    stored: set[Hashable] = field(default_factory=set)  # Assignments whose arrays cannot stay lazy.
    has_large_integers: bool = False
    fixes_numbers: bool = False  # Global numbers are constants, since the caller cannot pass them.
    fixes_integers: bool = False  # Global integers are constants, since a key or a length depends on one.
    has_closed_objects: bool = False  # It reads a global dictionary or dataclass.
    opens_objects: bool = False  # Such ones are passed whole, since the program needs them as trees.
    closes_objects: bool = False  # They are known by identity whatever else holds, since one is changed.
    hides_writes: bool = False  # An operator or a property changes an array.
    knows_layouts: bool = False
    keeps_counts: bool = False  # An inner transform leaves integers beside floats as they are.
    unrolls_arrays: bool = False  # A loop over many arrays needs a copy of its body for each.

    def remedies(self) -> "Lessons":
        """Only those that were not learnt from the program's values, for a fresh start."""
        kept = ("knows_layouts", "keeps_counts", "unrolls_arrays", "opens_objects", "fixes_integers")
        return Lessons(**{name: getattr(self, name) for name in kept})

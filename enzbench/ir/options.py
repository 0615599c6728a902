"""The options that every transform takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

from enzbench.diagnostics import SignatureError

TAPE_POLICIES = ("mincut", "all", "recompute")
MAX_WIDTH = 64
MAX_THREADS = 256

Choices = tuple[tuple[str, Any], ...]  # Names of options with their values, in a form that can be hashed.


@dataclass(frozen=True)
class Options:
    opt: int = 2
    fastmath: bool = False
    checks: bool = True
    strong_zero: bool = False
    tape: str = "mincut"
    checkpoint: int | None = None
    atomic: bool = False
    fuse: bool = True
    threads: int | None = None  # None is one for each CPU of whichever process runs the code.
    # Those that the user chose. The rest yield to an outer transform.
    given: frozenset[str] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        if self.opt not in range(4):
            raise SignatureError(f"opt is {self.opt!r}", hint="choose 0, 1, 2 or 3")
        if self.tape not in TAPE_POLICIES:
            raise SignatureError(f"tape is {self.tape!r}", hint=f"choose one of {', '.join(TAPE_POLICIES)}")
        if self.checkpoint is not None and not (
            hasattr(self.checkpoint, "__index__") and self.checkpoint > 0
        ):
            raise SignatureError(
                f"checkpoint is {self.checkpoint!r}", hint="give a number of snapshots, 1 or more, or None"
            )
        if self.threads is not None and not (
            hasattr(self.threads, "__index__") and 1 <= self.threads <= MAX_THREADS
        ):
            raise SignatureError(
                f"threads is {self.threads!r}", hint=f"choose an integer from 1 to {MAX_THREADS}"
            )
        for name, default in DEFAULTS.items():
            if isinstance(default, bool) and getattr(self, name) not in (True, False):
                raise SignatureError(f"{name} is {getattr(self, name)!r}", hint="choose True or False")

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        """A pickle of format 1 does not say which were given: take those that differ from their defaults."""
        changed = frozenset(name for name, value in DEFAULTS.items() if state.get(name, value) != value)
        vars(self).update({**DEFAULTS, "given": changed, **state})

    @property
    def choices(self) -> Choices:
        return tuple((name, getattr(self, name)) for name in sorted(self.given))

    def updated(self, changes: Mapping[str, Any] | Choices) -> "Options":
        changes = dict(changes)
        for name in changes:
            if name not in DEFAULTS:
                guess = "".join(f"did you mean `{close}`? " for close in get_close_matches(name, DEFAULTS, 1))
                raise SignatureError(
                    f"there is no option `{name}`", hint=f"{guess}The options are {', '.join(DEFAULTS)}"
                )
        return replace(self, **changes, given=self.given.union(changes))


DEFAULTS = {each.name: each.default for each in fields(Options) if each.name != "given"}

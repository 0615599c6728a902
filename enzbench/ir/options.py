"""The options that every transform takes."""

from dataclasses import dataclass

from enzbench.diagnostics import SignatureError

TAPE_POLICIES = ("mincut", "all", "recompute")
MAX_WIDTH = 64


@dataclass(frozen=True)
class Options:
    opt: int = 2
    fastmath: bool = False
    checks: bool = True
    strong_zero: bool = False
    tape: str = "mincut"
    checkpoint: int | None = None
    atomic: bool = False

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

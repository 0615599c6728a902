"""Numbers that differ from one student to the next."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

VARIABLE = "ENZBENCH_SEED"

_typed = ""


def set_seed(seed: str | int) -> None:
    """Chooses whose numbers `vary` gives, unless a hub or the grader has done so in `ENZBENCH_SEED`."""
    global _typed
    _typed = str(seed)


def vary(name: str, usual: T, choices: Iterable[T]) -> T:
    """`usual` if there is no seed, and otherwise one of `choices`.

    It depends on the seed and on `name` alone: not on the machine, nor on the order in which cells run.
    """
    seed = unicodedata.normalize("NFC", os.environ.get(VARIABLE) or _typed).strip().casefold()
    if not seed:
        return usual
    options = list(choices)
    digest = hashlib.sha256(f"{seed}\n{name}".encode()).digest()
    return options[int.from_bytes(digest) % len(options)]

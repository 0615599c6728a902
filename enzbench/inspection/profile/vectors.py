"""Which places LLVM turned into vector code, read from the optimised module."""

import re
from typing import NamedTuple

from enzbench.backend.jit import Library
from enzbench.backend.lines import Place

_LOCATION = re.compile(r"^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)", re.MULTILINE)
_WORK = re.compile(
    r"  (?:%\S+ = )?(?:tail )?(?:f[a-z]{3}|call|load|store) .*?<(\d+) x (?:double|float)>.*!dbg (!\d+)"
)


class Vectors(NamedTuple):
    lanes: int
    is_loop: bool  # The loop vectoriser made them.


def vectors_in(library: Library) -> dict[Place, Vectors]:
    numbers = {node: int(number) for node, number in _LOCATION.findall(library.optimised)}
    found: dict[Place, Vectors] = {}
    block = ""
    for line in library.optimised.splitlines():
        if not line.startswith(" "):
            block = line
        elif (work := _WORK.match(line)) and (number := numbers.get(work[2])):
            place, vectors = library.lines.places[number - 1], Vectors(int(work[1]), "vector.body" in block)
            if vectors.is_loop or not place.routine:  # Even one number's `sin` is a call of vector code.
                found[place] = max(found.get(place, vectors), vectors)
    return found

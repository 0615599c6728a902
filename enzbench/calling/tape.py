"""Split mode: the forward sweep runs once, and the reverse sweep as often as it is asked for."""

import threading

import numpy as np

from enzbench.backend.entry import Entry
from enzbench.calling.results import Outcome, read, returned_shadow
from enzbench.calling.tangents import Forms
from enzbench.calling.workspace import Lanes, Workspace


class Tape:
    def __init__(self, space: Workspace, augmented: Entry, reverse: Entry) -> None:
        self.space, self._reverse = space, reverse
        try:
            self._run = run = augmented.run(space.operands())  # It stays open: it owns the tape.
        finally:
            space.call.generators.move_on(space.primals)
        self._tape, values, shadows = space.plan.recorded(run.results)
        results = {part: read(part, words) for part, words in values.items()}
        self.recorded = Outcome(space.call, results, {}, run.results)
        self._lock = threading.Lock()  # The tape refers to one set of shadows.
        self._returned = {
            part: [returned_shadow(part, values[part], lane) for lane in lanes]
            for part, lanes in shadows.items()
        }
        # Those of the seeds of the float results.
        self.forms: Forms = {
            part: ((space.plan.width, *(self._returned[part][0].shape if part.is_memory else ())), part.dtype)
            for part in space.plan.callee.float_results
        }

    @property
    def bytes(self) -> int:
        return self._run.tape_bytes

    def pull(self, seeds: Lanes) -> Outcome:
        space = self.space
        with self._lock:
            for part, shadow in space.shadows.items():
                shadow[...] = seeds.get(part, 0)
            self._seed_returned_arrays(seeds)
            flat = self._reverse(*space.operands(seeds), self._tape)
            adjoints = space.derivatives(*space.plan.results(flat))
            return Outcome(space.call, self.recorded.results, adjoints, flat)

    def _seed_returned_arrays(self, seeds: Lanes) -> None:
        # They may overlap, so their seeds add up.
        for shadows in self._returned.values():
            for shadow in shadows:
                shadow[...] = 0
        for part, shadows in self._returned.items():
            for shadow, seed in zip(shadows, seeds[part], strict=True):
                if shadow.flags.c_contiguous:
                    shadow += seed
                else:
                    np.add.at(shadow, tuple(np.indices(shadow.shape)), seed)

"""The general path: follows a plan for one call, whatever its arguments are like."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.backend.entry import Entry, Operand
from enzbench.calling.aliasing import copies_of, lanes_of, zeros_like
from enzbench.calling.call import Call
from enzbench.calling.lending import converted_outputs
from enzbench.calling.plan import Copies, Plan, Shadow
from enzbench.calling.results import Outcome, read, returned_shadow
from enzbench.calling.trees import NDArray, Part

Lanes = Mapping[Part, NDArray]  # Tangents, seeds or adjoints. Each has a leading axis of lanes.


class Workspace:
    """The copies and the shadows of one call."""

    def __init__(self, plan: Plan, call: Call[Any], seeds: Lanes) -> None:
        """`seeds` has the tangents of the active parts, or in reverse mode the seeds of the outputs."""
        self.plan, self.call, self.seeds = plan, call, seeds
        self.primals = dict(call.primals)
        self.shadows: dict[Part, NDArray] = {}
        self._converted = converted_outputs(plan, call) if plan.copies is Copies.NONE else []
        if plan.copies is not Copies.NONE:
            self._copy()
        if plan.mode is not None:
            self._allocate_shadows()

    def _in_groups(self, parts: Sequence[Part]) -> list[list[Part]]:
        """Those of `parts` that are arrays, each with the others that it overlaps."""
        arrays = [part for part in parts if part in self.call.arrays]
        groups = [found for group in self.plan.groups if (found := [p for p in group if p in arrays])]
        return groups + [[part] for part in arrays if not any(part in group for group in groups)]

    def _copy(self) -> None:
        call = self.call
        for part in filter(self.plan.written.__contains__, call.buffers):
            if why := call.buffers[part].opacity:
                raise call.callee.refusal(
                    f"`{part.name}` may be written, and cannot be copied because {why}",
                    hint="ez.autodiff works in place, with shadows that you provide",
                )
            call.require_aliases_kept(part)
        for group in self._in_groups([leaf.part for leaf in self.plan.leaves if leaf.copied]):
            self.primals.update(zip(group, copies_of([call.arrays[part] for part in group]), strict=True))

    def _allocate_shadows(self) -> None:
        fresh = []
        for leaf in self.plan.leaves:
            part = leaf.part
            if leaf.shadow is Shadow.TANGENT and _laid_out_like(self.seeds[part], self.primals[part]):
                self.shadows[part] = self.seeds[part]
            elif leaf.shadow in (Shadow.ZEROS, Shadow.TANGENT, Shadow.COPIED_TANGENT):
                fresh.append(part)
        for group in self._in_groups(fresh):
            shadows = zeros_like([self.primals[part] for part in group], self.plan.width)
            self.shadows.update(zip(group, shadows, strict=True))
            for part in filter(self.seeds.__contains__, group):
                if len(group) > 1 and self.plan.mode is Mode.FORWARD:
                    self._merge_tangent(part)
                else:
                    self.shadows[part][...] = self.seeds[part]

    def _merge_tangent(self, part: Part) -> None:
        shadow, tangent = self.shadows[part], self.seeds[part]
        if np.any((shadow != 0) & (tangent != 0) & (shadow != tangent)):
            raise self.call.callee.refusal(
                f"`{part.name}` overlaps another argument, with other tangents",
                hint="give the shared elements the same tangent in both, or pass a copy",
            )
        np.copyto(shadow, tangent, where=tangent != 0)

    def operands(self, seeds: Lanes | None = None) -> list[Operand]:
        """With `seeds`, those of the numbers that the function returns come last."""
        lanes: dict[Part, list[Operand]] = {
            part: lanes_of(shadow) if part.is_memory else shadow.tolist()
            for part, shadow in self.shadows.items()
        }
        lanes |= {part: [shadow.operand for shadow in lent] for part, lent in self.call.lent.items()}
        operands = self.plan.operands(self.primals, self.call.sizes, lanes, 0)
        if seeds:
            operands += [seed for part in self.plan.seeded for seed in seeds[part].tolist()]
        return operands

    def run(self, entry: Entry, *extra: Operand) -> Outcome:
        """`extra` operands come last, for an entry that takes more than the plan says."""
        try:
            with entry.run([*self.operands(self.seeds), *extra]) as run:
                values, returned = self.plan.results(run.results)
                results = {part: read(part, words) for part, words in values.items()}
                derivatives = self.derivatives(values, returned)
                return Outcome(self.call, results, derivatives, run.results)
        finally:
            for buffer in self._converted:
                buffer.write_back()
            self.call.generators.move_on(self.primals)

    def derivatives(self, values: Mapping[Part, list[Any]], returned: Mapping[Part, list[Any]]) -> Lanes:
        """Those that were `returned`, and those that are left in the shadows."""
        found = {
            part: np.array([returned_shadow(part, values[part], lane) for lane in lanes])
            if part.is_memory
            else np.array(lanes, part.dtype)
            for part, lanes in returned.items()
        }
        plan = self.plan
        outputs = () if plan.callee.float_results else plan.written
        for part in filter(self.shadows.__contains__, outputs if plan.mode is Mode.FORWARD else plan.active):
            is_shared = plan.mode is Mode.SPLIT or any(part in group for group in plan.groups)
            found[part] = self.shadows[part].copy() if is_shared else np.ascontiguousarray(self.shadows[part])
        return found


def _laid_out_like(lanes: NDArray, primal: Operand) -> bool:
    return not isinstance(primal, np.ndarray) or (
        lanes.dtype == primal.dtype
        and lanes.flags.aligned
        and primal.flags.c_contiguous
        and lanes[0, ...].flags.c_contiguous
    )

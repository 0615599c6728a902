"""A batched function beside its scalar original, with the reason why each value is uniform or per lane."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from enzbench.analysis.naming import name_of
from enzbench.api.batch import DEFAULT_WIDTH, Batch, batch_job
from enzbench.diagnostics import SignatureError
from enzbench.driver.batch import BatchJob
from enzbench.inspection.explain.derivative import functions_in
from enzbench.ir.core import Op, Region, Value
from enzbench.ir.writer import Line, listing
from enzbench.transforms.batch import batch


class BatchExplanation:
    """With examples, the code is that which runs them. The loop that feeds it items is left out."""

    def __init__(
        self, mapped: Batch, examples: Sequence[Any] | None, width: int | None, **options: Any
    ) -> None:
        self.function, self.in_axes = mapped.function.with_options(options), mapped.in_axes
        self.width = width or mapped.width or DEFAULT_WIDTH
        self.job: BatchJob | None = None
        if examples is None:
            self.stages = self.function.stages()
            self.batched = batch(self.stages.module, self.stages.entry, self._per_lane(), self.width)
        else:
            self.job = batch_job(
                self.function, self.function.parameters.bind(examples), self.in_axes, self.width
            )
            self.stages, self.batched = self.job.stages, self.job.batched
        self.roots = [self.batched.names.get(self.stages.entry, self.batched.entry)]

    def _per_lane(self) -> list[int]:
        count = len(self.stages.arguments)
        axes = self.in_axes if isinstance(self.in_axes, Sequence) else [self.in_axes] * count
        if len(axes) != count:
            message = f"in_axes has {len(axes)} entries, but `{self.stages.name}` has {count} arguments"
            raise SignatureError(message, self.stages.span, "give an axis, or None, for each argument")
        mapped = (
            parts for parts, axis in zip(self.stages.input_parts, axes, strict=False) if axis is not None
        )
        return [part.position for parts in mapped for part in parts if part.shape.leaves]

    @cached_property
    def scalar_listing(self) -> list[Line]:
        return listing(self.batched.primal, roots=[self.stages.entry], fastmath=self.stages.options.fastmath)

    @cached_property
    def batched_listing(self) -> list[Line]:
        return listing(self.batched.module, roots=self.roots, fastmath=self.stages.options.fastmath)

    @cached_property
    def _scalar_ops(self) -> set[Op]:
        return {op for function in functions_in(self.scalar_listing) for op in function.body.walk()}

    def subjects(self, op: Op) -> list[Hashable]:
        scalar: Op | None = op
        while scalar is not None and scalar not in self._scalar_ops:
            scalar = scalar.origin.primal
        return [] if scalar is None else [scalar]

    def varies(self, op: Op) -> bool:
        """Whether a scalar operation has anything that differs between lanes."""
        uniformity = self.batched.uniformity
        if op.regions:
            return any(map(uniformity.diverges, op.regions))
        return any(map(uniformity.varies, op.results or op.operands))

    def reasons(self, item: Value | Region) -> list[str]:
        """The analysis's chain, as far as an argument. Beyond that lies the loop that fetches items."""
        uniformity = self.batched.uniformity
        arguments = self.batched.primal.functions[self.stages.entry].params
        if item not in uniformity.reasons:
            return [f"{_subject(item)} is the same in every lane"]
        chain: list[str] = []
        link: Hashable = item
        while link is not None:
            if isinstance(link, Value) and link in arguments:
                return [*chain, f"{_subject(link)} is a per-lane argument"]
            chain.append(f"{_subject(link)} {uniformity.reasons[link].text}")
            link = uniformity.reasons[link].because
        return chain

    def why_varies(self, op: Op) -> list[str]:
        uniformity = self.batched.uniformity
        if not self.varies(op):
            return ["It runs once for all lanes"]
        region = next(filter(uniformity.diverges, op.regions), None)
        return self.reasons(region or next(filter(uniformity.varies, op.results or op.operands)))

    def why(self, name: str) -> str:
        names: dict[Value, str] = {
            value: text for line in self.scalar_listing for value, text in line.defines
        }
        bare = name.strip().removeprefix("%")
        values = [v for v in names if v.variable == name] or [
            v for v in names if names[v][1:].strip('"') == bare
        ]
        if not values:
            known = list(dict.fromkeys(value.variable for value in names if value.variable))
            message = f"`{self.stages.name}` has no variable or IR value called `{name}`"
            raise SignatureError(message, hint=f"ask about one of {', '.join(known)}")
        return "\n\n".join(dict.fromkeys("\n".join(self.reasons(value)) for value in values))


def _subject(item: Hashable) -> str:
    if isinstance(item, Value):
        return f"`{name_of(item)}`"
    return "the code here" if isinstance(item, Region) else "its memory"

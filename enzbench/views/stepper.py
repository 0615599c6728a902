"""A trace, in the compact form that the page's stepper replays."""

from collections.abc import Iterable, Sequence
from typing import Any

from enzbench.inspection.trace.steps import Arrays, Content, Frame, Reading, SourceStep, Step, Trace
from enzbench.ir.core import Constant, Op, Role, Symbol, Value
from enzbench.ir.writer import Line
from enzbench.views.highlight import plain_llvm
from enzbench.views.links import Links
from enzbench.views.prose import mathematics

MAX_FRAMES = 8  # Of a deep recursion, the innermost calls are shown.
ARRAY_ENDS = 24  # Of a long array, this many cells are kept at each end.


def numbered_ops(trace: Trace) -> dict[Op, int]:
    return {op: number for number, op in enumerate(dict.fromkeys(step.op for step in trace.steps))}


def stepper_data(trace: Trace, listing: Sequence[Line], links: Links) -> dict[str, Any]:
    """A step is [operation, number, operands, results, writes, tape bytes, sweep, frames]."""
    labels = _Labels(listing)
    ops: dict[int, dict[str, Any]] = {}
    variants: dict[tuple[Op, bool], int] = {}
    numbers = numbered_ops(trace)
    steps: list[list[Any]] = []
    frames: dict[tuple[Any, ...], int] = {}

    def in_source(step: SourceStep) -> list[Any]:
        shown = [frames.setdefault(_frame(frame), len(frames)) for frame in step.frames[-MAX_FRAMES:]]
        return [step.tape_bytes, step.sweep, shown]

    for step, source in zip(trace.steps, trace.in_source[1:-1], strict=True):
        variant = variants.setdefault((step.op, step.begins), len(variants))
        if variant not in ops:
            ops[variant] = _operation(step, labels, links) | {"row": numbers[step.op]}
        writes = [[write.array, write.index, _shown(write.content)] for write in step.writes]
        operands, results = _contents(_named(step.operands)), _contents(step.results)
        steps.append([variant, step.number, operands, results, writes, *in_source(source)])
    returned = [f"{labels.names.get(r.value, 'constant')} = {_shown(r.content)}" for r in trace.results]
    steps.append(["Finished", trace.total, [], returned, [], *in_source(trace.in_source[-1])])
    snapshots = {position: step.arrays for position, step in enumerate(trace.steps) if step.arrays}
    snapshots[len(trace.steps)] = trace.after
    shadows = {write.array: write.shadow for step in trace.steps for write in step.writes}
    shadows |= {name: name in trace.shadows for name in trace.before}
    return {
        "steps": steps,
        "ops": ops,
        "before": _cells(trace.before),
        "snapshots": {position: _cells(arrays) for position, arrays in snapshots.items()},
        "shadows": [name for name, is_shadow in shadows.items() if is_shadow],
        "tables": _tables([*trace.before, *[name for name in shadows if name not in trace.before]]),
        "total": trace.total,
        "turn": trace.turn,
        "peak": trace.tape_peak,
        "frames": list(frames),
    }


class _Labels:
    """What the stepper calls each operation and value of a listing."""

    def __init__(self, listing: Sequence[Line]) -> None:
        self.lines: dict[Op, str] = {}
        self.names: dict[Value, str] = {}
        for line in listing:
            self.names |= {value: plain_llvm(name) for value, name in line.defines}
            if line.op and not line.op.regions and (line.defines or line.op not in self.lines):
                self.lines[line.op] = plain_llvm(line.text).strip()

    def of(self, readings: Iterable[Reading]) -> list[str]:
        return [self.names.get(reading.value, reading.value.name) for reading in readings]


def _frame(frame: Frame) -> tuple[Any, ...]:
    """Its title, its variables and their derivatives. Arrays have tables of their own."""
    numbers = [
        tuple(
            f"{name}{mark} = {_shown(n)}" for name, n in known.items() if isinstance(n, int | float | complex)
        )
        for mark, known in (("", frame.values), ("'", frame.adjoints))
    ]
    return frame.function + (f", line {frame.span.line}" if frame.span else ""), *numbers


def _operation(step: Step, labels: _Labels, links: Links) -> dict[str, Any]:
    op, origin = step.op, step.op.origin
    ending = "The branch ends" if op.code == "if" else "The loop ends"
    return {
        "text": labels.lines.get(op, "An iteration begins" if step.begins else ending),
        "role": origin.role.value,
        "note": mathematics(origin.note) if origin.role in (Role.ADJOINT, Role.TANGENT) else "",
        "where": f"line {origin.span.line}" if origin.span else "",
        "line": links.line(origin.span) if origin.span else "",
        "stage": ("The call begins" if step.begins else "The call returns") * (op.code == "call"),
        "reads": labels.of(_named(step.operands)),
        "sets": labels.of(step.results),
    }


def _named(readings: Iterable[Reading]) -> list[Reading]:
    return [reading for reading in readings if not isinstance(reading.value, Constant | Symbol)]


def _contents(readings: Iterable[Reading]) -> list[str]:
    return [_shown(reading.content) for reading in readings]


def _shown(content: Content | complex) -> str:
    if isinstance(content, tuple):
        return f"⟨{', '.join(map(_shown, content))}⟩"
    return f"{content:.6g}" if isinstance(content, float | complex) else str(content)


def _cells(arrays: Arrays) -> dict[str, dict[int, str]]:
    def kept(size: int) -> list[int]:
        return sorted({*range(size)[:ARRAY_ENDS], *range(size)[-ARRAY_ENDS:]})

    return {name: {at: _shown(array[at].item()) for at in kept(array.size)} for name, array in arrays.items()}


def _tables(names: Sequence[str]) -> list[list[str]]:
    """Each array with its shadows, which are named after it."""
    tables: dict[str, list[str]] = {}
    for name in names:
        tables.setdefault(name.partition("'")[0], []).append(name)
    return [sorted(table) for table in tables.values()]

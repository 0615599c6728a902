"""A trace, in the compact form that the page's stepper replays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from enzbench.inspection.trace_steps import Arrays, Content, Reading, Step, Trace
from enzbench.ir.core import Constant, Op, Role, Symbol, Value
from enzbench.ir.types import PTR
from enzbench.ir.writer import Line
from enzbench.views.highlight import plain_llvm
from enzbench.views.links import Links
from enzbench.views.prose import mathematics

ARRAY_ENDS = 24  # Of a long array, this many cells are kept at each end.


def numbered_ops(trace: Trace) -> dict[Op, int]:
    return {op: number for number, op in enumerate(dict.fromkeys(step.op for step in trace.steps))}


def stepper_data(trace: Trace, listing: Sequence[Line], entry: str, links: Links) -> dict[str, Any]:
    """A step is [operation, number, operands, results, writes, tape bytes]. The last is the return."""
    lines: dict[Op, str] = {}
    names: dict[Value, str] = {}
    for line in listing:
        names |= {value: plain_llvm(name) for value, name in line.defines}
        if line.op and (line.defines or line.op not in lines) and not line.op.regions:
            lines[line.op] = plain_llvm(line.text).strip()
    ops: dict[int, dict[str, Any]] = {}
    variants: dict[tuple[Op, bool], int] = {}
    numbers = numbered_ops(trace)
    steps: list[list[Any]] = []
    for step in trace.steps:
        variant = variants.setdefault((step.op, step.begins_iteration), len(variants))
        if variant not in ops:
            ops[variant] = _operation(step, lines, names, links) | {"row": numbers[step.op]}
        writes = [[write.array, write.index, _shown(write.content)] for write in step.writes]
        operands, results = _contents(_named(step.operands)), _contents(step.results)
        steps.append([variant, step.number, operands, results, writes, step.tape_bytes])
    returned = [f"{names.get(r.value, 'constant')} = {_shown(r.content)}" for r in trace.results]
    steps.append(["Finished", trace.total, [], returned, [], steps[-1][-1] if steps else 0])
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
        "entry": entry,
    }


def _operation(
    step: Step, lines: Mapping[Op, str], names: Mapping[Value, str], links: Links
) -> dict[str, Any]:
    op, origin = step.op, step.op.origin

    def labels(readings: Iterable[Reading]) -> list[tuple[str, str]]:
        return [_label(reading.value, names) for reading in readings]

    moment = "An iteration begins" if step.begins_iteration else f"The {op.code} ends"
    return {
        "text": lines.get(op, moment),
        "role": origin.role.value,
        "note": mathematics(origin.note) if origin.role in (Role.ADJOINT, Role.TANGENT) else "",
        "where": f"line {origin.span.line}" if origin.span else "",
        "line": links.line(origin.span) if origin.span else "",
        "scope": step.function,
        "reads": labels(_named(step.operands)),
        "sets": labels(step.results),
    }


def _label(value: Value, names: Mapping[Value, str]) -> tuple[str, str]:
    """A value's printed name, and the variable that the stepper lists it under, if any."""
    listed = value.name.partition(".")[0] if "'" in value.name else value.variable
    if not listed and value.op is None:
        listed = value.name
    return names.get(value, value.name), "" if value.type == PTR else listed


def _named(readings: Iterable[Reading]) -> list[Reading]:
    return [reading for reading in readings if not isinstance(reading.value, Constant | Symbol)]


def _contents(readings: Iterable[Reading]) -> list[str]:
    return [_shown(reading.content) for reading in readings]


def _shown(content: Content) -> str:
    if isinstance(content, tuple):
        return f"⟨{', '.join(map(_shown, content))}⟩"
    return f"{content:.6g}" if isinstance(content, float) else str(content)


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

"""The panes of code: source, LLVM IR and the readable form, as rows that link to their relatives."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from markupsafe import Markup

from enzbench.diagnostics import Source, Span
from enzbench.inspection.explain.derivative import functions_in
from enzbench.ir.core import Function, Op, Role
from enzbench.ir.opcodes import is_guard
from enzbench.ir.writer import Line
from enzbench.views.highlight import highlight, highlight_llvm, plain_llvm
from enzbench.views.links import Links
from enzbench.views.prose import mathematics
from enzbench.views.readable.printer import readable

MAX_ROWS = 8000  # In one pane of the page.
PLAIN_ROWS = 300  # In the plain copies of a listing that a notebook keeps as well.

# The word in the margin, so that colour is never the only sign of a role.
MARGINS = {
    "primal": "",
    "tangent": "tan",
    "adjoint": "adj",
    "shadow": "shd",
    "tape write": "put",
    "tape read": "get",
    "recomputed": "rec",
    "check": "chk",
    "mask": "msk",
    "uniform": "uni",
    "per lane": "vec",
}


@dataclass(frozen=True)
class Row:
    text: str
    ops: tuple[Op, ...] = ()  # The operations that it shows.
    things: tuple[Hashable, ...] = ()  # What it is about, in the primal.
    span: Span | None = None
    role: str = ""
    note: str = ""

    @property
    def is_rule(self) -> bool:
        return bool(self.note) and self.role in (Role.ADJOINT.value, Role.TANGENT.value)


@dataclass
class Code:
    rows: list[Row]
    lang: str
    margins: list[str] = field(default_factory=list)  # Line numbers; by default, the roles.

    def margin(self, position: int) -> str:
        if self.margins:
            return self.margins[position]
        return MARGINS.get(self.rows[position].role, "").ljust(3)

    @cached_property
    def has_margin(self) -> bool:
        return bool(self.margins) or any(row.role not in ("", "check") for row in self.rows)

    @property
    def roles(self) -> list[str]:
        present = {row.role for row in self.rows}
        return [role for role in MARGINS if role in present]


Subjects = Callable[[Op], Iterable[Hashable]]


def source_code(excerpts: Sequence[tuple[Source, Sequence[int]]]) -> Code:
    rows, numbers = [], []
    for source, lines in excerpts:
        if len(excerpts) > 1:
            rows.append(Row(f"{'//' if source.lang in ('c', 'cpp') else '#'} {source.name}"))
            numbers.append("")
        rows += [Row(source.line(line).rstrip().expandtabs(4), span=Span(source, line)) for line in lines]
        numbers += map(str, lines)
    width = max(map(len, numbers), default=0)
    return Code(rows, excerpts[0][0].lang if excerpts else "python", [n.rjust(width) for n in numbers])


def llvm_code(lines: list[Line], subjects: Subjects, *, generated: bool) -> Code:
    """The functions of a listing. In the primal itself, a line is about the value that it defines."""
    rows: list[Row] = []
    guards = (op for function in functions_in(lines) for op in function.body.walk() if is_guard(op))
    checks = {op for guard in guards for op in guard.walk()}
    for line in lines:
        if line.function is None:
            continue
        if line.op is None:
            rows += [Row("")] if rows and line.text.startswith("define") else []
            rows.append(Row(line.text))
            continue
        row = _row(line.text, (line.op,), subjects, generated)
        own = () if generated else tuple(value for value, _ in line.defines)
        rows.append(replace(row, things=(*own, *row.things), role="check" if line.op in checks else row.role))
    return Code(rows, "llvm")


def readable_code(functions: Iterable[Function], subjects: Subjects) -> Code:
    rows: list[Row] = []
    for function in functions:
        rows += [Row("")] if rows else []
        rows += [_row(statement.text, statement.ops, subjects, True) for statement in readable(function)]
    return Code(rows, "python")


def _row(text: str, ops: tuple[Op, ...], subjects: Subjects, generated: bool) -> Row:
    if not ops:
        return Row(text)
    origin = ops[0].origin
    things = tuple(thing for op in ops for thing in subjects(op))
    if not generated:
        return Row(text, ops, things, origin.span, "check" if origin.role is Role.CHECK else "")
    return Row(text, ops, things, origin.span, origin.role.value, origin.note)


def code_text(code: Code) -> Iterator[str]:
    for position, row in enumerate(code.rows):
        text = plain_llvm(row.text) if code.lang == "llvm" else row.text
        rule = f"  ; {row.note}" if code.lang == "llvm" and _ends_rule(code.rows, position) else ""
        yield (f"{code.margin(position)}  " * code.has_margin + text + rule).rstrip()


def shortened(lines: Iterable[str], most: int | None) -> list[str]:
    kept = list(lines)
    if most is not None and len(kept) > most:
        kept[most:] = [f"… and {len(kept) - most:,} more lines: print the report to see them all"]
    return kept


def code_html(code: Code, links: Links, stepped: Mapping[Op, int]) -> Markup:
    """`stepped` numbers the operations that the stepper may point at."""
    rows = code.rows[:MAX_ROWS]
    texts = [row.text for row in rows]
    pieces = highlight_llvm(texts) if code.lang == "llvm" else highlight(texts, code.lang)
    html = []
    for position, (row, piece) in enumerate(zip(rows, pieces, strict=True)):
        margin = f"<samp>{code.margin(position)} </samp>" if code.has_margin else ""
        rule = _rule(rows, position) if code.lang == "llvm" else ""
        html.append(f"<div{''.join(_attributes(row, links, stepped))}>{margin}{piece}{rule}</div>")
    if hidden := len(code.rows) - len(rows):
        html.append(f"<div><em>… and {hidden:,} more lines: print the report to see them all</em></div>")
    return Markup("".join(html))


def _attributes(row: Row, links: Links, stepped: Mapping[Op, int]) -> Iterator[str]:
    if row.role and row.role != "primal":
        yield f' class="ez-{row.role.replace(" ", "-")}"'
    yield links.attributes(row.things, [row.span])
    if row.note:
        yield f' data-n="{links.note("Rule" if row.is_rule else row.role.capitalize(), row.note)}"'
    # A loop or a branch has many rows. The stepper points at those that open a block.
    pointed = [op for op in row.ops if op in stepped and (not op.regions or row.text.endswith(":"))]
    if numbers := [str(stepped[op]) for op in pointed]:
        yield f' data-o="{" ".join(numbers)}"'


def _ends_rule(rows: Sequence[Row], position: int) -> bool:
    """A rule that takes several rows is written once, after the last."""
    row = rows[position]
    return row.is_rule and not any(other.note == row.note for other in rows[position + 1 : position + 2])


def _rule(rows: Sequence[Row], position: int) -> str:
    return f"  <cite>{mathematics(rows[position].note)}</cite>" if _ends_rule(rows, position) else ""

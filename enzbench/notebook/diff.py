"""What differs between two listings, other than the names of their values and labels."""

import re
import struct
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

# What only one of LLVM's printer and ours writes, and numbers that point to such lines.
_PRINTERS_NOTES = re.compile(
    r"^(?:; |source_filename|target |attributes #).*| +; preds = .*|, ![\w.]+ !\d+| #\d+"
    r"| local_unnamed_addr| nounwind",
    re.MULTILINE,
)
# A value or a label where it is used, a label where it is defined, or a label of assembly.
_NAME = re.compile(r"""%(?:"[^"]*"|[-\w.$']+)|^(?:"[^"]*"|[-\w.$']+)(?=:)|\.L[\w.]+""")
_FLOAT = re.compile(r"(?<![\w.%])(?:\d+\.\d+(?:e[-+]?\d+)?|0x[0-9A-F]{16})\b")
_LABEL = re.compile(r"\.L[\w.]+")

Change = tuple[str, str]  # " ", "-" or "+", and a line.


def changes(before: str, after: str, lang: str) -> list[Change]:
    """Every line of both. One that is in both is given as `after` spells it."""
    pattern = _NAME if lang == "llvm" else _LABEL  # In assembly, what follows a % is a register.
    old, new = _essence(before), _essence(after)
    old_shapes, new_shapes = (
        [_FLOAT.sub(_number, pattern.sub("%", line)) for line in lines] for lines in (old, new)
    )
    pairs = [
        (start + step, other + step)
        for start, other, size in SequenceMatcher(None, old_shapes, new_shapes).get_matching_blocks()
        for step in range(size)
    ]
    return list(_merged(old, new, _consistent(pairs, _names(old, pattern), _names(new, pattern))))


def _number(literal: re.Match[str]) -> str:
    """The two printers spell one float in different ways."""
    text = literal[0]
    return repr(struct.unpack(">d", bytes.fromhex(text[2:]))[0] if text.startswith("0x") else float(text))


def _essence(text: str) -> list[str]:
    return [line.rstrip() for line in _PRINTERS_NOTES.sub("", text).splitlines() if line.strip()]


Name = tuple[int, str]  # The line where its function starts, and its spelling.


def _names(lines: Sequence[str], pattern: re.Pattern[str]) -> list[list[Name]]:
    names, function = [], 0
    for number, line in enumerate(lines):
        function = number if line.startswith("define") else function
        names.append([(function, name.lstrip("%").strip('"')) for name in pattern.findall(line)])
    return names


def _consistent(
    pairs: Sequence[tuple[int, int]], old: Sequence[list[Name]], new: Sequence[list[Name]]
) -> Iterator[tuple[int, int]]:
    """Lines of one shape are the same only if one renaming, that of each name's first pair, fits them all."""
    renamed: dict[Name, Name] = {}
    origins: dict[Name, Name] = {}
    for first, second in pairs:
        names = list(zip(old[first], new[second], strict=True))
        for was, now in names:
            if was not in renamed and now not in origins:
                renamed[was], origins[now] = now, was
        if all(renamed.get(was) == now for was, now in names):
            yield first, second


def _merged(old: Sequence[str], new: Sequence[str], pairs: Iterator[tuple[int, int]]) -> Iterator[Change]:
    removed = added = 0
    for first, second in [*pairs, (len(old), len(new))]:
        yield from (("-", line) for line in old[removed:first])
        yield from (("+", line) for line in new[added:second])
        yield from ((" ", line) for line in new[second : second + 1])
        removed, added = first + 1, second + 1

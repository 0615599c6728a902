"""Which of a notebook's names a cell binds and which it reads, without running it."""

import re
from collections.abc import Iterator
from symtable import Symbol, SymbolTable, symtable

from IPython.core.inputtransformer2 import TransformerManager

_MAGIC = re.compile(r"^[ \t]*%%.*", re.M)


def bound(source: str) -> set[str]:
    if (table := _table(source)) is None:
        return _functions(source)
    return {each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()}


def read(source: str) -> set[str]:
    if (table := _table(source)) is None:
        return _functions(source)
    return {each.get_name() for each in _symbols(table) if each.is_global() and each.is_referenced()}


def _table(source: str) -> SymbolTable | None:
    try:
        python = TransformerManager().transform_cell(_MAGIC.sub("", source))  # type: ignore[no-untyped-call]
        return symtable(python, "cell", "exec")
    except (SyntaxError, ValueError):
        return None


def _symbols(table: SymbolTable) -> Iterator[Symbol]:
    yield from table.get_symbols()
    for inner in table.get_children():
        yield from _symbols(inner)


def _functions(source: str) -> set[str]:
    """In C or IR, any name before a parenthesis may be that of a function."""
    return set(re.findall(r"([^\W\d]\w*) *\(", source)) if _MAGIC.search(source) else set()

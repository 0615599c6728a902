"""Tab completion on the magic's own line."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher

from enzbench.api.function import Compiled, as_function
from enzbench.diagnostics import EnzymeError

# A definition in Python, and one in C, C++ or LLVM IR. The cell may be unfinished, so it is not compiled.
_PARAMETERS = r"\s*\(((?:[^()]|\([^()]*\))*)\)"
_PYTHON = re.compile(rf"^def\s+(\w+){_PARAMETERS}", re.MULTILINE)
_BRACED = re.compile(rf"^\w[^(){{}};=]*?[\s*&@](\w+){_PARAMETERS}[^{{}};]*\{{", re.MULTILINE)
# What stands in a list of parameters besides the names and, in C, the types before them.
_BRACKETED = re.compile(r"\[[^][]*\]|<[^<>]*>|\([^()]*\)|#.*|//.*|/\*.*?\*/")


def option_matcher(choices: Mapping[str, Sequence[str] | None], namespace: Mapping[str, Any]) -> Any:
    """Completes options, their values, functions and arguments. Inside --at's quotes, Python does."""

    def words_after(previous: str) -> Iterable[str]:
        if (values := choices.get(previous)) is not None:
            return values
        functions = [
            name
            for name, value in namespace.items()
            if isinstance(value, Compiled | FunctionType) and not name.startswith("_")
        ]
        return [*choices, *(functions if previous == "%enzyme" else ())]

    def match(context: CompletionContext) -> SimpleMatcherResult:
        line = context.text_until_cursor
        if not re.match(r"\s*%%?enzyme\s", line) or line.count('"') % 2 or line.count("'") % 2:
            return {"completions": []}
        *_, previous, last = re.split(r"[\s=]+", line)
        typed = last.rpartition(",")[2]
        if previous == "--wrt":
            words = [
                word for word in _arguments(context.full_text, namespace) if word not in last.split(",")[:-1]
            ]
        else:
            words = list(words_after(previous))
        found = [SimpleCompletion(word, type="param") for word in words if word.startswith(typed)]
        return {"completions": found, "matched_fragment": typed, "suppress": True}

    return context_matcher(priority=100, identifier="enzbench.options")(match)


def _arguments(cell: str, namespace: Mapping[str, Any]) -> Sequence[str]:
    """Those of the function that the magic names, or else of the last one in the cell."""
    line, _, body = cell[cell.index("%enzyme") :].partition("\n")
    defined = dict(_PYTHON.findall(body) or _BRACED.findall(body)) if "%%enzyme" in cell else {}
    words = re.sub(r"""--(?:wrt|out)[ =]\S*|"[^"]*"|'[^']*'""", "", line).split()
    if named := [word for word in words if word in defined]:
        return _names_in(defined[named[0]])
    for word in words:
        if isinstance(function := namespace.get(word), Compiled | FunctionType):
            with suppress(EnzymeError):
                return as_function(function).parameters.names
    return _names_in([*defined.values()][-1]) if defined else ()


def _names_in(parameters: str) -> list[str]:
    count = 1
    while count:
        parameters, count = _BRACKETED.subn("", parameters)
    # Python's annotation follows the name, and C's type comes before it.
    declared = (re.split(r"=|(?<!:):(?!:)", each)[0] for each in parameters.split(","))
    return [words[-1] for each in declared if (words := re.findall(r"\w+", each)) and words != ["void"]]

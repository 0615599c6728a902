"""Tab completion on the magic's own line."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher

from enzbench.api.function import Compiled


def option_matcher(choices: Mapping[str, Sequence[str] | None], namespace: Mapping[str, Any]) -> Any:
    """Completes options, their values and function names. Inside --at's quotes, Python's completion stays."""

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
        found = [
            SimpleCompletion(word, type="param") for word in words_after(previous) if word.startswith(typed)
        ]
        return {"completions": found, "matched_fragment": typed, "suppress": True}

    return context_matcher(priority=100, identifier="enzbench.options")(match)

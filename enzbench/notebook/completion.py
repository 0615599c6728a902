"""Tab completion on the magic's own line."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult

from enzbench.api.function import Compiled


class OptionMatcher:
    """Completes options, their values and function names. Inside --at's quotes, Python's completion stays."""

    matcher_api_version = 2
    matcher_identifier = "enzbench.options"
    matcher_priority = 100

    def __init__(self, choices: Mapping[str, Sequence[str] | None], namespace: Mapping[str, Any]) -> None:
        self.choices, self.namespace = choices, namespace

    def __call__(self, context: CompletionContext) -> SimpleMatcherResult:
        line = context.text_until_cursor
        if not re.match(r"\s*%%?enzyme\s", line) or line.count('"') % 2 or line.count("'") % 2:
            return {"completions": []}
        *before, typed = re.split(r"[\s=]+", line)
        typed = typed.rpartition(",")[2]
        found = [
            SimpleCompletion(word, type="param")
            for word in self._words_after(before[-1])
            if word.startswith(typed)
        ]
        return {"completions": found, "matched_fragment": typed, "suppress": True}

    def _words_after(self, previous: str) -> Iterable[str]:
        if (values := self.choices.get(previous)) is not None:
            return values
        functions = [
            name
            for name, value in self.namespace.items()
            if isinstance(value, Compiled | FunctionType) and not name.startswith("_")
        ]
        return [*self.choices, *(functions if previous == "%enzyme" else ())]

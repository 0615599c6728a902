"""Functions travel as source, so each process compiles for its own CPU."""

import io
import linecache
import pickle
from functools import lru_cache
from types import CodeType
from typing import Any

import cloudpickle

from enzbench.diagnostics import EnzymeError

FORMAT = 1


class Portable:
    """Pickles, with plain `pickle` too, together with the functions that it names and their text."""

    def __reduce__(self) -> tuple[Any, ...]:
        stream = io.BytesIO()
        pickler = _Pickler(stream)
        pickler.dump(self)
        return restore, (FORMAT, stream.getvalue(), tuple(sorted(pickler.texts.items())))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.texts: dict[str, str] = {}

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Portable):
            # It is made blank and filled in afterwards, as it may be a global of its own function.
            return object.__new__, (type(value),), value.__getstate__()
        if isinstance(value, CodeType):
            self.texts[value.co_filename] = "".join(linecache.getlines(value.co_filename))
        return super().reducer_override(value)


@lru_cache(maxsize=32)  # A worker that is sent one function with every task compiles it once.
def restore(version: int, *contents: Any) -> Any:
    if version != FORMAT:
        raise EnzymeError(
            f"this function was pickled in format {version}, but this enzbench reads format {FORMAT}",
            hint="install the same version of enzbench everywhere",
        )
    payload, texts = contents
    for filename, text in texts:
        if text and not linecache.getlines(filename):
            linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    return pickle.loads(payload)

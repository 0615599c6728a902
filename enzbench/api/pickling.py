"""Functions travel as source, so each process compiles for its own CPU."""

import io
import linecache
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from enzbench.diagnostics import EnzymeError, Source
from enzbench.frontends.python.reading.annotations import has_readable_annotations, without_annotations
from enzbench.frontends.python.reading.source import code_of
from enzbench.frontends.python.reading.texts import KEPT_SOURCE, is_from_magic

# Format 1 lacks two fields of `Options`, which fills them in. Before 3, C and C++ had no `Project`.
FORMAT = 3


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
        self._read: dict[str, Source] = {}  # As the front end read it, before any edit of the file.

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Portable):
            # It is made blank and filled in afterwards, as it may be a global of its own function.
            return object.__new__, (type(value),), value.__getstate__()
        if isinstance(value, FunctionType):
            if is_from_magic(value):
                with suppress(EnzymeError):
                    code_of(value)  # Only this process can find its text.
            self._read |= vars(value).get(KEPT_SOURCE, {})
            if not has_readable_annotations(value):  # cloudpickle would read them.
                return super().reducer_override(without_annotations(value))
        if isinstance(value, CodeType):
            # cloudpickle drops the file's name, by which the front end finds the text.
            make, arguments = self.dispatch_table[CodeType](value)
            return _filed_code, (make, arguments, self._file(value.co_filename))
        return super().reducer_override(value)

    def _file(self, path: str) -> str:
        """Notes the text of a file or cell, under a name that no other text has in any process."""
        source = self._read.get(path) or Source(PurePath(path).name, "".join(linecache.getlines(path)))
        name = f"{sha256(source.text.encode()).hexdigest()[:16]}/{source.name}"
        self.texts[name] = source.text
        return name


def _filed_code(make: Callable[..., CodeType], arguments: tuple[Any, ...], filename: str) -> CodeType:
    return make(*arguments).replace(co_filename=filename)


@lru_cache(maxsize=32)  # A worker that is sent one function with every task compiles it once.
def restore(version: int, *contents: Any) -> Any:
    if version not in range(1, FORMAT + 1):
        raise EnzymeError(
            f"this function was pickled in format {version}, but this enzbench reads formats 1 to {FORMAT}",
            hint="install the same version of enzbench everywhere",
        )
    payload, texts = contents
    for filename, text in texts:
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    return pickle.loads(payload)

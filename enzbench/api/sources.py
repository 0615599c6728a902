"""From text to `Function`s."""

import builtins
import linecache
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import CodeType, FunctionType, ModuleType
from typing import Any

from enzbench.api.foreign import ForeignUnit
from enzbench.api.function import Foreign, Function, as_function
from enzbench.calling.trees import describe_value
from enzbench.diagnostics import CompileError, SignatureError, Source, Span
from enzbench.driver.stages import warn
from enzbench.frontends.c.project import Project
from enzbench.frontends.python import transform
from enzbench.frontends.python.custom import RULES, rule_holder
from enzbench.frontends.text import clean_text
from enzbench.ir.options import Options

LANGUAGES = {"python": "Python", "c": "C", "cpp": "C++", "llvm": "LLVM IR"}
_SPELLINGS = {"py": "python", "c++": "cpp", "cxx": "cpp", "ll": "llvm", "ir": "llvm"}

# Lines that only one language has. They are consulted only when compiling has failed.
_TELLTALES = {
    "llvm": r"^\s*(define|declare)\b.*@",
    "cpp": r"\bstd::|^\s*(template\s*<|(namespace|class)\s+\w+\s*\{|using\s+namespace\b|#\s*include\s*<\w+>)",
    "c": r"^\s*#\s*include\s*[<\"]|^\s*(static\s+|extern\s+)?(double|float|void|int|long)[\s*]+\w+\s*\(",
    "python": r"^\s*(def\s+\w+\s*\(.*:|import\s+\w+(\s+as\s+\w+)?\s*$|from\s+[\w.]+\s+import\b)",
}


@dataclass(frozen=True)
class Defined:
    """What a piece of source defines."""

    functions: dict[str, Function]  # In order.
    default: str | None  # The one to explain if none is named.


def compile_source(source: Source, options: Options, namespace: dict[str, Any], project: Project) -> Defined:
    """Binds a `Function` in `namespace` for each function of `source`. Python source is run there first."""
    if source.lang not in ("c", "cpp") and not project.is_empty:
        raise SignatureError(
            f"include folders, macros and more sources are for C and C++, not for {LANGUAGES[source.lang]}",
            hint='leave them out, or use `--lang c`, or lang="c" in ez.compile',
        )
    text = clean_text(source)
    source = replace(source, text=_dedent(text) if source.lang == "python" else text)
    try:
        if source.lang == "python":
            code = _parse(source)
        else:
            unit = ForeignUnit(source, project)
    except CompileError as error:
        raise _with_language_hint(error, source) from None
    if source.lang == "python":
        defined = _run_python(code, options, namespace)
    else:
        warn(unit.warnings)
        defined = Defined(
            {name: Function(Foreign(unit, name), options) for name in unit.definitions}, unit.default
        )
    namespace.update(defined.functions)
    return defined


def _dedent(text: str) -> str:
    """Removes the indent of the first statement. Comments and the insides of strings may have less."""
    first = re.search(r"^([ \t]*)[^#\s]", text, re.MULTILINE)
    if first is None or not first[1]:
        return text
    return re.sub(f"^{first[1]}", "", text, flags=re.MULTILINE)


def _with_language_hint(error: CompileError, source: Source) -> CompileError:
    lang = next(
        (lang for lang, sign in _TELLTALES.items() if re.search(sign, source.text, re.MULTILINE)), None
    )
    if lang in (None, source.lang) or (lang, source.lang) == ("c", "cpp"):
        return error
    hint = f'this looks like {LANGUAGES[str(lang)]}: use `--lang {lang}`, or lang="{lang}" in ez.compile'
    return CompileError(error.message, error.at, hint)


def _parse(source: Source) -> CodeType:
    """Compiles Python, and leaves its text where tracebacks and the front end look for it."""
    text = "\n" * (source.first_line - 1) + source.text
    filename, number = source.name, 1
    while filename in linecache.cache:
        number += 1
        filename = f"version {number}/{source.name}"  # Messages show the last component only.
    try:
        code = builtins.compile(text, filename, "exec", dont_inherit=True)
    except SyntaxError as error:
        span = Span(source, error.lineno or source.first_line, error.offset or 0, error.end_offset or 0)
        raise CompileError(error.msg, span) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise CompileError(
            f"Python cannot read {source.name}: {str(error) or 'it is nested too deeply'}"
        ) from None
    linecache.cache[filename] = (len(text), None, [line + "\n" for line in text.split("\n")], filename)
    _forget_after(list(_codes_in(code)), filename)
    return code


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _forget_after(codes: list[CodeType], filename: str) -> None:
    """Drops the text with the last function that came from it, so that re-running a cell costs no memory."""
    alive = list(range(len(codes)))

    def count_down() -> None:
        alive.pop()
        if not alive:
            linecache.cache.pop(filename, None)

    for code in codes:
        weakref.finalize(code, count_down)


def _run_python(code: CodeType, options: Options, namespace: dict[str, Any]) -> Defined:
    exec(code, namespace)
    found = []
    for name in code.co_names:
        value: Any = namespace.get(name)
        plain = value.origin if isinstance(value, Function) else value
        if isinstance(plain, FunctionType) and plain.__code__.co_filename == code.co_filename:
            found.append((plain.__code__.co_firstlineno, name, plain, value))
    found.sort(key=lambda entry: entry[0])
    functions = {
        name: Function(plain, options) if value is plain else value.with_options(dict(options.choices))
        for _, name, plain, value in found
    }
    rules = [rule for _, _, plain, _ in found for rule in vars(rule_holder(plain)[RULES]).values()]
    candidates = [name for _, name, plain, _ in found if plain not in rules] or [*functions]
    return Defined(functions, candidates[-1] if candidates else None)


def compile(
    source: str,
    lang: str = "python",
    *,
    include: Iterable[str | os.PathLike[str]] = (),
    define: Mapping[str, str | float | None] | None = None,
    sources: Iterable[str | os.PathLike[str]] = (),
    **options: Any,
) -> ModuleType:
    """A module with a `Function` for each function in `source`. `lang` is "python", "c", "cpp" or "llvm".

    Python source is run as ordinary Python first. Native code is generated when a function is first used.
    C and C++ may have folders to `include` headers from, macros to `define`, and more `sources` to link.
    """
    if not isinstance(source, str):
        hint = (
            "read the file with .read_text()"
            if isinstance(source, os.PathLike)
            else "for a function, use ez.jit"
        )
        raise SignatureError(f"ez.compile takes source text, but got {describe_value(source)}", hint=hint)
    language = _SPELLINGS.get(str(lang).lower(), str(lang).lower())
    if language not in LANGUAGES:
        raise SignatureError(f"lang is {lang!r}", hint=f"choose one of {', '.join(LANGUAGES)}")
    module = ModuleType(f"<{LANGUAGES[language]} source>")
    text = Source(f"{LANGUAGES[language]} source", source, language)
    compile_source(text, Options().updated(options), vars(module), Project.of(include, define, sources))
    return module


@transform
def jit(f: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A `Function` that runs `f` as native code. Use it as `@ez.jit`, or as `@ez.jit(fastmath=True)`."""
    if f is None:
        Options().updated(options)
        return lambda f: as_function(f, options)
    return as_function(f, options)

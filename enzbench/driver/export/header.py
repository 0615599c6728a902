"""The C header of an exported function. Of the user's text, only identifiers reach it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

import numpy as np

from enzbench.backend.standalone import ObjectFile
from enzbench.backend.targets import Target
from enzbench.driver.export.wrapper import Parameter, Wrapper
from enzbench.frontends.signature import Array, Pointer
from enzbench.ir.core import Value

# The keywords of C and C++, and what their headers and compilers define as macros.
RESERVED = re.compile(
    r"alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|class|compl|concept|const"
    r"|const(eval|expr|init)|continue|co_(await|return|yield)|decltype|default|delete|do|double|else|enum"
    r"|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|namespace|new|noexcept"
    r"|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|register|requires|restrict|return|short"
    r"|signed|sizeof|static|static_assert|struct|switch|template|this|thread_local|throw|true|try|typedef"
    r"|typeid|typename|typeof|union|unsigned|using|virtual|void|volatile|while|xor|xor_eq|\w+_cast"
    r"|(u?int|char)\d+_t|wchar_t|main|complex|errno|linux|unix|std(in|out|err)|I|NULL|EOF|NAN|INFINITY"
)
_PLAIN_POINTER = re.compile(r"((const|unsigned|signed|char|short|int|long|float|double) )+\*")
_WIDTH = 100


def header(name: str, wrapper: Wrapper, made: ObjectFile, target: Target) -> str:
    prefix, names = name.upper(), _names(wrapper.parameters)
    declared = [f"{_type(each)} {names[each.value]}".replace("* ", "*") for each in wrapper.parameters]
    rows = [
        f"    {text}{',' * (k + 1 < len(declared))}{_remark(each, names, name)}"
        for k, (each, text) in enumerate(zip(wrapper.parameters, declared, strict=True))
    ]
    codes = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _identifier(error)).upper() for error in made.errors]
    lengths = [
        "/* The lengths of the axes of each array that this thread's last call returned, in order. */",
        f"const int64_t *{name}_lengths(void);\n",
    ]
    lines = [
        _comment(_notes(name, wrapper, made, target)),
        f"#ifndef {name}_H_FROM_ENZBENCH\n#define {name}_H_FROM_ENZBENCH\n",
        "#include <stdbool.h>\n#include <stdint.h>\n",
        *(f"#define {prefix}_{code} {number}" for number, code in enumerate(["OK", *codes])),
        '\n#ifdef __cplusplus\nextern "C" {\n#endif\n',
        f"int {name}(\n" + "\n".join(rows) + "\n);\n" if rows else f"int {name}(void);\n",
        "/* Why this thread's last call failed, and at which line. After a success, a warning or nothing. */",
        f"const char *{name}_message(void);\n",
        *(lengths if wrapper.lengths else []),
        "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
    ]
    return "\n".join(lines)


def _notes(name: str, wrapper: Wrapper, made: ObjectFile, target: Target) -> Iterator[str]:
    yield f"Exported by enzbench, for {target.title} ({target.triple})."
    if made.blas:
        needed = ", ".join(made.blas)
        yield f"Link {name}.o with -llapack -lblas -lm. It calls, with 32-bit integers: {needed}."
    else:
        yield f"Link {name}.o with -lm."
    if target.triple.startswith("wasm"):
        yield f"A failure traps, after which {name}_message() still says why."
    else:
        yield f"It returns {name.upper()}_OK or one of the codes below."
    yield (
        "Arrays lie by rows, without gaps. A complex one has the two parts of each element side by side. "
        "What is written must not overlap anything else. Pass NULL for a result that you do not want."
    )
    if wrapper.takes_turns:
        yield "It has variables of its own that may change, so calls from several threads take turns."
    else:
        yield "Several threads may call it at once."
    if made.recurses:
        yield f"It recurses, in at most {wrapper.stack >> 10} KB of stack."


def _comment(paragraphs: Iterator[str]) -> str:
    return "/* " + "\n *\n * ".join("\n * ".join(wrap(text, _WIDTH)) for text in paragraphs) + "\n */"


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")


def _names(parameters: Sequence[Parameter]) -> dict[Value, str]:
    names: dict[Value, str] = {}
    axes = Counter[Any]()
    for each in parameters:
        name = re.sub(r"^(?![A-Za-z])", "arg", _identifier(re.sub(r"^return\b", "result", each.part.name)))
        if each.role == "length":
            name += "_length" if len(each.part.shape.leaves) == 2 else f"_length{axes[each.part]}"
            axes[each.part] += 1
        name += "_gradient" * (each.role == "gradient")
        while RESERVED.fullmatch(name) or name in names.values():
            name += "_"
        names[each.value] = name
    return names


def _number_type(dtype: np.dtype[Any] | None) -> str:
    if dtype is None or dtype.kind not in "biufc":
        return "void"
    if dtype.kind in "fc":
        return "double" if np.finfo(dtype).bits == 64 else "float"
    return "bool" if dtype.kind == "b" else f"{dtype.name}_t"


def _type(parameter: Parameter) -> str:
    part, role = parameter.part, parameter.role
    if role == "length":
        return "int64_t"
    if not isinstance(part.shape, Pointer):
        if role == "argument" and not isinstance(part.shape, Array):
            return _number_type(part.dtype)
        return f"{'const ' * (not parameter.is_written)}{_number_type(part.dtype)} *"
    if role == "gradient":
        return f"{_number_type(part.shape.element)} *"
    if _PLAIN_POINTER.fullmatch(
        part.declared
    ):  # C tells `long` from `long long`, and `char` from both its kinds.
        return part.declared + "*" * (role == "result")
    return f"{'const ' * part.shape.const}{_number_type(part.shape.element)} *{'*' * (role == 'result')}"


def _remark(parameter: Parameter, names: dict[Value, str], function: str) -> str:
    shape = parameter.part.shape
    if parameter.role == "gradient":
        text = "is added to" + ("; never NULL" if isinstance(shape, Pointer) else "")
    elif parameter.role == "result" and isinstance(shape, Pointer):
        text = "do not free it"
    elif parameter.role == "result" and isinstance(shape, Array):
        if all(value in names for length in parameter.shape for value in length.unknowns):
            text = f"shape ({', '.join(length.show(names.__getitem__) for length in parameter.shape)})"
        else:
            text = f"for its shape, pass NULL and ask {function}_lengths()"
    else:
        return ""
    return f"  /* {text.replace('·', ' * ').replace('−', '-')} */"

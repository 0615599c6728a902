"""Edits to LLVM's print-out that keep its optimiser from changing a derivative or hiding a bug.

An optimiser preserves values, not derivatives. Under `x == 1.5` it writes 1.5 for `x`, whose derivative
is then 0; it turns `x < 0 ? -x : x` into `fabs` and `pow(x, 0.5)` into `sqrt`, which differ at a kink.
So comparisons of floats and functions with kinks become calls that it can move, merge and delete, but
not understand.
"""

import re

PREFIX = "enzbench.shield."
_PURE = "speculatable memory(none) nounwind willreturn nosync nofree"
_KINKED = "fabs|sqrt|pow|powi|copysign|hypot|fdim|fmax|fmin|(?:max|min)(?:num|imum|imumnum)"
_KINKED_DECLARATION = re.compile(
    r"^(declare [^@\n]*)"
    rf"@((?:llvm\.(?:vector\.reduce\.f)?(?:{_KINKED}|max|min)\.\w[\w.]*)|(?:{_KINKED})[fl]?)(\(.*\)).*",
    re.MULTILINE,
)
_FLAGS = r"(?:(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )"
_TYPE = r"(?:<\d+ x \w+>|\w+)"
_OPERAND = r'(?:%"[^"]*"|<[^>]*>|splat \([^)]*\)|[-\w$.%+]+)'
_FCMP = re.compile(rf"= fcmp {_FLAGS}*(\w+) ({_TYPE}) ({_OPERAND}), ({_OPERAND})(?=,|$)", re.MULTILINE)
_FASTMATH = re.compile(rf" (f(?:add|sub|mul|div|rem|neg|ptrunc|pext)|call|select|phi) ({_FLAGS}+)")
_RESTORED_FCMP = re.compile(
    rf"= (?:tail )?call [^@\n]*@{re.escape(PREFIX)}fcmp\.(\w+)\.\w+"
    rf"\(({_TYPE}) (?:noundef )?({_OPERAND}), \2 (?:noundef )?({_OPERAND})\)(?: #\d+)?"
)
# Separately compiled functions share a mutable global, so the optimiser must not fold or split it.
_LOCAL_MUTABLE = re.compile(
    r'^(@(?:"[^"]*"|\S+) = )(?:private|internal|common|weak\w*|linkonce\w*) (?=[\w() ]*\bglobal )',
    re.MULTILINE,
)
_ATTRIBUTE_GROUP = re.compile(r"^(attributes #\d+ = \{)(.*) \}$", re.MULTILINE)
# What ties code to a CPU or loosens its arithmetic, forbids optimising, or lets an endless loop vanish.
_UNWANTED = re.compile(r' (?:"(?!alloc-family)[^"]*"(?:="[^"]*")?|mustprogress\b|optnone\b|strictfp\b)')


def shield(text: str) -> str:
    """`text` with opaque calls, and without fast-math flags or attributes of a particular machine."""
    code, mark, metadata = text.partition("\n!")
    declarations: dict[str, None] = {}

    def comparison(match: re.Match[str]) -> str:
        predicate, type, left, right = match.groups()
        result = re.sub(r"\w+(>?)$", r"i1\1", type)
        callee = f"@{PREFIX}fcmp.{predicate}.{re.sub('[<> ]', '', type)}"
        declarations[f"declare {result} {callee}({type}, {type}) {_PURE}\n"] = None
        return f"= call {result} {callee}({type} {left}, {type} {right})"

    code = _hide_kinks(_FCMP.sub(comparison, code))
    code = re.sub(r" nofpclass\([^)]*\)", "", _FASTMATH.sub(_harmless_flags, code))
    code = _ATTRIBUTE_GROUP.sub(_portable_attributes, _LOCAL_MUTABLE.sub(r"\1", code))
    metadata = metadata.replace('!"llvm.loop.', '!"ignored.loop.')
    return code + "\n" + "".join(declarations) + mark + metadata


def unshield(text: str) -> str:
    """Optimised text with its comparisons and functions back in their usual form."""
    text = re.sub(
        rf"^(; Function Attrs.*\n)?declare .*@{re.escape(PREFIX)}fcmp\..*\n", "", text, flags=re.MULTILINE
    )
    return _RESTORED_FCMP.sub(r"= fcmp \1 \2 \3, \4", text).replace("@" + PREFIX, "@")


def _hide_kinks(code: str) -> str:
    names = [match[2] for match in _KINKED_DECLARATION.finditer(code)]
    if not names:
        return code
    code = _KINKED_DECLARATION.sub(rf"\1@\2\3 {_PURE}", code)
    outside_strings = rf'"[^"]*"|@({"|".join(map(re.escape, names))})(?![-\w$.])'
    return re.sub(outside_strings, lambda match: f"@{PREFIX}{match[1]}" if match[1] else match[0], code)


def _harmless_flags(match: re.Match[str]) -> str:
    """Without `nsz`, LLVM reorders nothing before we differentiate; but it may vectorise the sum later."""
    kept = match[1] in ("fadd", "fmul") and ("reassoc" in match[2] or "fast" in match[2])
    return f" {match[1]} {'reassoc ' * kept}"


def _portable_attributes(match: re.Match[str]) -> str:
    kept = _UNWANTED.sub("", match[2])
    # `llvm.optimise` marks every definition so. Runaway recursion must stay recursion, to be reported.
    kept = kept.replace(" null_pointer_is_valid", ' null_pointer_is_valid "disable-tail-calls"="true"')
    return f"{match[1]}{kept or ' nounwind'} }}"

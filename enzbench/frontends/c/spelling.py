"""What is changed in the user's text, or added after it, before clang reads it. No line moves."""

import re
from collections.abc import Collection

from enzbench.frontends.c.driver import COMMENTS_AND_STRINGS

_ATTRIBUTES = re.compile(r"__attribute__\s*\(\(.*?\)\)+|\[\[.*?\]\]")
_ENZYME_ATTRIBUTE = re.compile(
    r"\benzyme(_|::)(inactive|nofree|shouldrecompute|function_like|shadow)\b(?:\s*\(([^()]*)\))?"
)
_BEFORE_BODY = r"\b(\w+)\s*\((?:[^;{}()]|\([^;{}()]*\))*\)[\w\s>:*&<-]{0,80}\{"
_DISCARDABLE = re.compile(
    rf"(template\s*<[^;{{}}]{{0,200}}?)?\b(?:static|inline|constexpr)\b[^;{{}}()=]{{0,200}}?{_BEFORE_BODY}"
)
_TEMPLATE = re.compile(rf"\btemplate\s*<\s*(?:class|typename)\s+\w+\s*>[^;{{}}()=]{{0,200}}?{_BEFORE_BODY}")


def respelled(text: str) -> str:
    # A line directive would take the code after it out of the cell.
    text = re.sub(r"^[ \t]*#[ \t]*(line\b|\d).*", "", text, flags=re.MULTILINE)
    return _with_variable_markers(_with_annotations(text))


def _with_annotations(text: str) -> str:
    """Stock clang drops Enzyme's attributes, but keeps `annotate`."""

    def annotation(found: re.Match[str]) -> str:
        separator, name, argument = found.groups()
        detail = f", {'&' * (name == 'shadow')}{argument}" if argument else ""
        return f'{"clang::" * (separator == "::")}annotate("enzyme_{name}"{detail})'

    return _ATTRIBUTES.sub(lambda group: _ENZYME_ATTRIBUTE.sub(annotation, group[0]), text)


def _with_variable_markers(text: str) -> str:
    """Clang would replace a constant marker by its value, which means nothing."""
    return re.sub(r"\bconst(expr)?(?=\s+int\s+enzyme_)", lambda found: " " * len(found[0]), text)


def has_discarded_functions(text: str, emitted: Collection[str]) -> bool:
    """Whether the text seems to define a static or inline function that clang left out, as unused."""
    code = COMMENTS_AND_STRINGS.sub(" ", text)
    return any(not template and name not in emitted for template, name in _DISCARDABLE.findall(code))


def instantiations(text: str, emitted: Collection[str]) -> str:
    """Code that uses, with `double`, each function template of one type that nothing else uses."""
    code = COMMENTS_AND_STRINGS.sub(" ", text)
    outermost = (
        t for t in _TEMPLATE.finditer(code) if code.count("{", 0, t.start()) == code.count("}", 0, t.start())
    )
    names = dict.fromkeys(template[1] for template in outermost)
    return "".join(f"\nauto enzbench_{name} = &{name}<double>;" for name in names if name not in emitted)

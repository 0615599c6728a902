"""Lesson 1: from source to SSA."""

import re

from enzbench.api.sources import compile
from enzbench.course.answers import Code, close, names, number, points, variables
from enzbench.course.verdict import Hint
from enzbench.views.report import explain


def evaluate(answer: object, f: Code, x: float, n: int) -> str:
    given = number(answer)
    if close(given, f(x, n)):
        return "The loop evaluates 1 + x + … + xⁿ by Horner's rule."
    if close(given, f(x, n - 1)):
        raise Hint("That is one iteration short. The function returns `%a.next`, not `%a`.")
    if close(given, f(x, n + 1)):
        raise Hint("That is one iteration too many. The `icmp` compares `%i.next` with `%n`, not `%i`.")
    raise Hint(
        "Make a table with a row for each visit to `loop`. In the first row, each phi takes the value "
        "beside `%entry`; in each later row, the value beside `%loop` from the row above."
    )


def phis(answer: object, f: Code) -> str:
    given = names(answer, variables(f))
    body = explain(f, opt=0, show="ir").primal_ir.partition("\nfor.body:")[2].partition("\nfor.end:")[0]
    carried = set(re.findall(r"%([a-z]+)\S* = phi", body))
    if extra := given - carried:
        raise Hint(
            f"`{min(extra)}` needs no phi. Does an iteration ever read a value of it that the iteration "
            "before assigned?"
        )
    if carried - given == {"i"}:
        raise Hint("One is missing, and no line of the body assigns it. What counts the iterations?")
    if carried - given:
        raise Hint("Something is missing. Find each variable that the body reads first and assigns later.")
    return "These variables are the loop's state. In lesson 6 they are what goes on the tape."


def write(answer: object, f: Code) -> str:
    if not isinstance(answer, str):
        raise Hint("The answer should be the IR as a string, in triple quotes.")
    compiled = getattr(compile(answer, lang="llvm"), f.__name__, None)
    if compiled is None:
        raise Hint(f"The IR should define `@{f.__name__}`.")
    for x, y in points([(3.0, 1.0), (1.0, 3.0), (2.0, 2.0), (0.0, 0.0), (-3.0, -3.0), (1e-7, 0.0)], -9, 9):
        if not close(compiled(x, y), f(x, y)):
            raise Hint(
                f"For x = {x} and y = {y} the IR returns {compiled(x, y)}, and Python {f(x, y)}. Check the "
                "comparison (`ogt` is >), the order of the labels in `br` (true first), and the phi's pairs."
            )
    code = re.sub(";.*", "", answer)
    if not re.search(r"=\s*phi\b", code) or not re.search(r"\bbr\s+i1\b", code):
        raise Hint("The values are right. Now do it with a branch and a `phi`.")
    return "The engine can differentiate your IR like any other: try it in a `%%enzyme --lang llvm` cell."

"""What a lesson's `claim` blocks can use. It runs in the lesson's kernel."""

import re

import enzbench as ez
from enzbench.course.lessons.threads import updates  # noqa: F401

_text = ""  # The lesson's.
_output = ""  # Of the cells since the last claim.


def says(*phrases):
    """Give it figures from the engine, and the test fails if either they or the text change."""
    for phrase in phrases:
        assert phrase in " ".join(_text.split()), f"the lesson does not say: {phrase}"


def shown():
    return _output


def section(title, report=None):
    """A part of the last report that has one."""
    *_, last = re.findall(rf"^{title}\n-+\n(.*?)(?=^[^\n]+\n-+$|\Z)", report or _output, re.M | re.S)
    return last


def primal():
    return section("Primal IR")


def marked(role, report=None):
    """The lines of IR that have `role` in their margin."""
    listing = section("Batched IR" if role == "msk" else "Shadow IR", report)
    return "\n".join(re.findall(rf"^{role} (.*)", listing, re.M))


def measured():
    return re.search(r"Measured: (\S+) bytes", section("Tape"))[1]


def opcodes(ir):
    return re.findall(r"^ +(?:%\S+ = )?([a-z]+) ", ir, re.M)


def phis(ir):
    return [name + prime for name, prime in re.findall(r"%([a-z]+)[.\d]*('?) = phi", ir)]


def active(report):
    return {entry.name for entry in report.activity if entry.active}


def saved_by(f, *args, **options):
    return {slot.name for slot in ez.explain(f, *args, show=(), **options).tape.slots if slot.bytes}

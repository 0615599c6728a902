"""The explorer's controls, and the configuration that they stand for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import Function
from enzbench.calling.parameters import Argnums
from enzbench.cli.session import examples_for
from enzbench.diagnostics import EnzymeError, SignatureError
from enzbench.frontends.signature import Capture
from enzbench.inspection.examples import Example
from enzbench.ir.options import TAPE_POLICIES
from enzbench.notebook.live import Functions, is_public
from enzbench.views.timing import WIDTHS

MAX_LITERAL = 60  # Characters. A longer example is shown by name.


@dataclass(frozen=True)
class Configuration:
    """Everything that the controls choose."""

    job: Example  # It keeps the code and the globals that it was made with.
    examples: Sequence[Any] | None
    mode: str
    active: tuple[str, ...]
    described: Mapping[str, str]  # Each control's label and value.


class Controls:
    """Calls `changed` once for each change that the user makes."""

    def __init__(
        self,
        functions: Functions,
        examples: Sequence[Any],
        mode: Mode,
        argnums: Argnums | None,
        width: int,
        namespace: Mapping[str, Any],
    ) -> None:
        """The examples' text is evaluated in `namespace`."""
        self.changed: Callable[[], None] = lambda: None
        self._functions, self._namespace = functions, namespace
        self._known = functions.current()
        first = self._known[functions.first]
        self._named: dict[str, Any] = {}  # Examples that no variable of the notebook holds.
        self._typed = {first.__name__: self._spell(first.parameters.names, examples)}
        self._changes: dict[str, dict[str, Any]] = {}  # What the controls made of each function's options.
        self._captures: Sequence[Capture] | None = None  # Unknown while the function does not compile.
        self._is_updating = False
        self._inactive: dict[str, set[str]] = {}  # By function.
        if argnums is not None:
            chosen = first.parameters.positions(argnums)
            self._inactive[first.__name__] = {
                name for n, name in enumerate(first.parameters.names) if n not in chosen
            }
        self.function = _dropdown("Function", self._known, first.__name__)
        self.mode = _dropdown("Mode", [choice.value for choice in Mode], mode.value)
        self.width = _dropdown("Width", sorted({*WIDTHS, width}), width)
        self.opt = _dropdown("Opt", range(4), first.options.opt)
        self.tape = _dropdown("Tape", TAPE_POLICIES, first.options.tape)
        self.examples = widgets.Text(
            self._typed[first.__name__],
            description="Example",
            continuous_update=False,
            layout={"flex": "1 1 20em", "width": "auto"},
            style={"description_width": "4.6em"},
        )
        self.function.style.description_width = self.examples.style.description_width
        self.active = widgets.HBox(layout={"flex_flow": "row wrap"})
        self._settings = [self.function, self.mode, self.width, self.opt, self.tape]
        self.function.observe(self._switch_function, "value")
        for control in (self.mode, self.width, self.examples):
            control.observe(self._on_change, "value")
        for control in (self.opt, self.tape):
            control.observe(self._on_option, "value")
        self.rows = [
            row(*self._settings),
            row(self.examples, widgets.Label("Active", layout={"margin": "2px 4px 2px 14px"}), self.active),
        ]

    def read(self) -> Configuration:
        """Also brings the controls up to date: the examples decide which arguments hold floats, say."""
        self._captures = None
        function = self._read_function()
        name, text = self.function.value, self.examples.value.strip()
        self.examples.placeholder = (
            f"{', '.join(function.parameters.names)} in Python, or empty to run nothing"
        )
        examples = examples_for(function, text, {**self._namespace, **self._named}) if text else None
        job = Example(function, examples)
        self._captures = job.stages.captures
        floats = [job.stages.arguments[argnum].name for argnum in job.argnums]
        self._show_boxes(floats, self._inactive.setdefault(name, set()))
        active = tuple(box.description for box in self.active.children if box.value)
        if floats and not active:
            raise SignatureError("no argument is active", hint="tick at least one")
        described = {control.description: str(control.value) for control in self._settings}
        described |= {"Active": ", ".join(active), "Example": text or "none"}
        job = Example(function, examples, self.mode.value, active or None, self.width.value)
        return Configuration(job, examples, self.mode.value, active, described)

    def _read_function(self) -> Function:
        self.list_functions()
        name = self.function.value
        if name not in self._known:
            raise SignatureError(f"`{name}` is not a function any more", hint="run the cell that defines it")
        function = self._known[name].with_options(self._changes.get(name, {})).for_report()
        with self._updating():
            self.opt.value, self.tape.value = function.options.opt, function.options.tape
        return function

    def list_functions(self) -> None:
        self._known = self._functions.current()
        chosen = self.function.value
        if (names := tuple(dict.fromkeys([*self._known, chosen]))) != self.function.options:
            with self._updating():
                self.function.options = names
                self.function.value = chosen

    def dependencies(self) -> list[Any]:
        """The present value of all in the notebook that `read` depended on, as of `list_functions`."""
        if self._captures is None:
            return [id(value) for name, value in self._namespace.items() if is_public(name)]
        variables = map(self._namespace.get, re.findall(r"\w+", self.examples.value))
        return [self._known.get(self.function.value), *variables, *map(Capture.read, self._captures)]

    @contextmanager
    def _updating(self) -> Iterator[None]:
        """For changes that are not the user's."""
        self._is_updating = True
        try:
            yield
        finally:
            self._is_updating = False

    def _show_boxes(self, names: Sequence[str], inactive: set[str]) -> None:
        wanted = [(name, name not in inactive) for name in names]
        if wanted == [(box.description, box.value) for box in self.active.children]:
            return
        old = self.active.children
        layout = {"width": "auto", "margin": "2px 8px"}
        self.active.children = [
            widgets.Checkbox(value, description=name, indent=False, layout=layout) for name, value in wanted
        ]
        for box in self.active.children:
            box.observe(self._on_tick, "value")
        for box in old:
            box.close()

    def _on_tick(self, change: Any) -> None:
        self._inactive[self.function.value] ^= {change.owner.description}
        self.changed()

    def _on_change(self, _change: Any) -> None:
        if not self._is_updating:
            self.changed()

    def _on_option(self, change: Any) -> None:
        if not self._is_updating:
            self._changes.setdefault(self.function.value, {})[change.owner.description.lower()] = change.new
            self.changed()

    def _switch_function(self, change: Any) -> None:
        """Each function remembers its examples. A new one with the same parameters inherits them."""
        if self._is_updating:
            return
        self._typed[change.old] = self.examples.value
        inherited = self.examples.value if self._are_alike(change.old, change.new) else ""
        with self._updating():
            self.examples.value = self._typed.get(change.new, inherited)
        self.changed()

    def _are_alike(self, *names: str) -> bool:
        try:
            return len({tuple(self._known[name].parameters.names) for name in names}) == 1
        except (EnzymeError, KeyError):  # `read` will show it.
            return False

    def _spell(self, parameters: Sequence[str], examples: Sequence[Any]) -> str:
        """Python for the examples: a variable's name, or else a short and exact literal, or a new name."""
        words = []
        for number, value in enumerate(examples):
            if (word := self._holder(value) or _literal(value)) is None:
                names = [*parameters[number : number + 1], f"example{number}"]
                word = next((name for name in names if name not in self._namespace), names[-1])
                self._named[word] = value
            words.append(word)
        return ", ".join(words)

    def _holder(self, value: Any) -> str | None:
        """The variable that the running cell passed. Others may share the object, as all share a 2."""
        cell = self._namespace.get("_ih", [""])[-1]
        holders = [name for name, other in self._namespace.items() if other is value and is_public(name)]
        mentioned = [name for name in reversed(re.findall(r"\w+", cell)) if name in holders]
        is_shared = value is None or isinstance(value, int | str)
        return next(iter(mentioned if is_shared else mentioned + holders), None)


def row(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(
        children, layout={"flex_flow": "row wrap", "align_items": "center", "overflow": "visible"}
    )


def _dropdown(label: str, choices: Any, value: Any) -> widgets.Dropdown:
    return widgets.Dropdown(
        options=list(choices),
        value=value,
        description=label,
        layout={"width": "max-content", "margin": "2px 16px 2px 2px"},
        style={"description_width": "initial"},
    )


def _literal(value: Any) -> str | None:
    if type(value) in (bool, int) or (isinstance(value, float) and np.isfinite(value)):
        return str(value)
    is_plain = (
        type(value) is np.ndarray
        and value.dtype == float
        and value.base is None
        and 0 < value.size < MAX_LITERAL
    )
    if is_plain and np.isfinite(value).all() and len(text := f"np.array({value.tolist()})") <= MAX_LITERAL:
        return text
    return None

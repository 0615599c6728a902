"""The explorer's controls, and the configuration that they stand for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import ipywidgets as widgets
import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import Foreign, Function, as_function
from enzbench.calling.parameters import Argnums
from enzbench.cli.session import examples_for
from enzbench.diagnostics import EnzymeError, SignatureError
from enzbench.inspection.examples import Example
from enzbench.ir.options import TAPE_POLICIES

WIDTHS = (1, 2, 4, 8, 16)
MAX_LITERAL = 60  # Characters. A longer example is shown by name.


@dataclass(frozen=True)
class Configuration:
    """Everything that the controls choose."""

    function: Function  # With its options.
    examples: Sequence[Any] | None
    mode: str
    active: tuple[str, ...]
    width: int
    described: Mapping[str, str]  # Each control's label and value.

    def job(self) -> Example:
        return Example(self.function, self.examples, self.mode, self.active or None, self.width)


class Controls:
    """Calls `changed` once for each change that the user makes."""

    def __init__(
        self,
        first: Function,
        examples: Sequence[Any],
        mode: Mode,
        argnums: Argnums | None,
        width: int,
        namespace: Mapping[str, Any],
    ) -> None:
        """The examples' text is evaluated in `namespace`."""
        self.changed: Callable[[], None] = lambda: None
        self._options, self._namespace = dict(first.choices), namespace
        self._functions = _neighbours(first) | {first.__name__: first}
        self._named: dict[str, Any] = {}
        self._typed = {first.__name__: self._spell(first.parameters.names, examples)}
        self._inactive: dict[str, set[str]] = {}  # By function.
        if argnums is not None:
            chosen = first.parameters.positions(argnums)
            self._inactive[first.__name__] = {
                name for n, name in enumerate(first.parameters.names) if n not in chosen
            }
        self.function = _dropdown("Function", self._functions, first.__name__)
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
        for control in (*self._settings[1:], self.examples):
            control.observe(self._on_change, "value")
        self.rows = [
            row(*self._settings),
            row(self.examples, widgets.Label("Active", layout={"margin": "2px 4px 2px 14px"}), self.active),
        ]

    def read(self) -> Configuration:
        """Also brings the check boxes up to date, since the examples decide which arguments hold floats."""
        name, text = self.function.value, self.examples.value.strip()
        options = self._options | {"opt": self.opt.value, "tape": self.tape.value}
        function = self._functions[name].with_options(options).for_report()
        self.examples.placeholder = (
            f"{', '.join(function.parameters.names)} in Python, or empty to run nothing"
        )
        examples = examples_for(function, text, {**self._namespace, **self._named}) if text else None
        job = Example(function, examples)
        floats = [job.stages.arguments[argnum].name for argnum in job.argnums]
        self._show_boxes(floats, self._inactive.setdefault(name, set()))
        active = tuple(box.description for box in self.active.children if box.value)
        if floats and not active:
            raise SignatureError("no argument is active", hint="tick at least one")
        described = {control.description: str(control.value) for control in self._settings}
        described |= {"Active": ", ".join(active), "Example": text or "none"}
        return Configuration(function, examples, self.mode.value, active, self.width.value, described)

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
        self.changed()

    def _switch_function(self, change: Any) -> None:
        """Each function remembers its examples. A new one with the same parameters inherits them."""
        self._typed[change.old] = self.examples.value
        text = self._typed.get(
            change.new, self.examples.value if self._are_alike(change.old, change.new) else ""
        )
        if text == self.examples.value:
            self.changed()
        self.examples.value = text

    def _are_alike(self, *names: str) -> bool:
        try:
            return len({tuple(self._functions[name].parameters.names) for name in names}) == 1
        except EnzymeError:  # `read` will show it.
            return False

    def _spell(self, parameters: Sequence[str], examples: Sequence[Any]) -> str:
        """Python for the examples: a literal where that is short and exact, or else a name."""
        words = []
        for number, value in enumerate(examples):
            if (word := _literal(value)) is None:
                known = [name for name, other in self._namespace.items() if other is value and name[0] != "_"]
                names = [*known, *parameters[number : number + 1], f"example{number}"]
                word = next(name for name in names if self._named.get(name, value) is value)
                self._named[word] = value
            words.append(word)
        return ", ".join(words)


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


def _neighbours(function: Function) -> dict[str, Function]:
    """The other functions of its C module, or of its notebook."""
    origin = function.origin
    if isinstance(origin, Foreign):
        return {
            name: Function(Foreign(origin.unit, name), function.options) for name in origin.unit.definitions
        }
    if not isinstance(origin, FunctionType):
        return {}
    return {
        name: as_function(value)
        for name, value in origin.__globals__.items()
        if not name.startswith("_")
        and (
            isinstance(value, Function)
            or (isinstance(value, FunctionType) and value.__globals__ is origin.__globals__)
        )
    }

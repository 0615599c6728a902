"""What every kind of report has, ready for either the page or the terminal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

from markupsafe import Markup

from enzbench.backend.targets import TARGETS
from enzbench.diagnostics import EnzymeError
from enzbench.driver.stages import Stages
from enzbench.inspection.check.verdict import Check
from enzbench.inspection.explain.stages import StageTexts
from enzbench.inspection.quiet import discarding_output
from enzbench.ir.core import Op
from enzbench.views.code import Code, Row
from enzbench.views.links import Links
from enzbench.views.timing import Timing

T = TypeVar("T")


class Contents(ABC):
    """Each part is made when it is first needed."""

    template: str
    summary: list[str]
    warnings: Sequence[str]

    def __init__(
        self, stages: Stages, texts: StageTexts, show: Collection[str], examples: Sequence[Any] | None
    ) -> None:
        self.stages, self.texts, self.show, self.examples = stages, texts, show, examples
        self.name = stages.name
        self.omissions: dict[str, str] = {}  # Why a view that was asked for is not there.
        self.waiting: dict[str, Callable[[], None]] = {}  # The measurements that are put off, by title.
        self._measured: dict[str, Any] = {}
        self._is_draft = False

    @property
    @abstractmethod
    def results(self) -> list[tuple[str, str]]:
        """What the examples gave, as labels and text."""

    @property
    @abstractmethod
    def timing(self) -> Timing | None: ...

    @abstractmethod
    def measurements(self) -> Sequence[object]:
        """Every part that is `measured`, the most wanted first."""

    @abstractmethod
    def data(self, links: Links) -> dict[str, Any]:
        """For the page's script."""

    @property
    def timing_picture(self) -> Markup:
        return Markup(self.timing.to_html() if self.timing else "")

    @property
    def check(self) -> Check | None:
        return None

    @property
    def stepped(self) -> Mapping[Op, int]:
        """The operations that the stepper may point at, numbered."""
        return {}

    @property
    def options(self) -> list[str]:
        """The optimisation level, and the options that are not at their defaults."""
        options = self.stages.options
        words = [
            f"-O{options.opt}",
            "" if options.checks else "no checks",
            "" if options.tape == "mincut" else f"tape={options.tape}",
            f"checkpoint={options.checkpoint}" if options.checkpoint else "",
            f"threads={options.threads}" if options.threads else "",
            "fuse" if options.fuse and "fuse" in options.given else "",
        ]
        return [
            *filter(None, words),
            *(name for name in ("fastmath", "strong_zero", "atomic") if getattr(options, name)),
        ]

    @cached_property
    def assemblies(self) -> dict[str, Code]:
        """By the target's title."""
        if "assembly" not in self.show:
            return {}
        texts = {"Assembly: host": self.texts.assembly("host")}
        with ThreadPoolExecutor(2) as pool:
            texts |= zip(
                (target.title for target in TARGETS.values()),
                pool.map(self.texts.assembly, TARGETS),
                strict=True,
            )
        return {
            title: Code([Row(line) for line in text.splitlines()], "gas") for title, text in texts.items()
        }

    def measured(self, view: str | None, title: str, run: Callable[[Sequence[Any]], T]) -> T | None:
        """A part that needs runs of its own. If it is refused, the rest of the report still stands."""
        if self.examples is None or (view and view not in self.show):
            return None
        if title not in self._measured:
            if self._is_draft:
                self.waiting[title] = partial(self._measure, title, run)
            else:
                self._measure(title, run)
        return self._measured.get(title)

    def _measure(self, title: str, run: Callable[[Sequence[Any]], object]) -> None:
        try:
            with discarding_output():
                self._measured[title] = run(self.examples or ())
        except EnzymeError as refusal:
            self._measured[title], self.omissions[title] = None, refusal.message
        self.waiting.pop(title, None)

    @property
    def finished(self) -> int:
        """How many measurements have been made."""
        return len(self._measured)

    @contextmanager
    def as_draft(self) -> Iterator[None]:
        """Meanwhile, a measurement is absent until its entry in `waiting` has been called."""
        self._is_draft = True
        try:
            self.measurements()
            yield
        finally:
            self._is_draft, self.waiting = False, {}

"""`ez.check`: forward mode, reverse mode and finite differences, held against each other."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzbench.analysis.request import Mode
from enzbench.api.function import as_function
from enzbench.api.inplace import Const
from enzbench.calling.parameters import Argnums
from enzbench.calling.trees import NDArray, Part
from enzbench.diagnostics import EnzymeError, NoDerivativeError, SignatureError
from enzbench.inspection.check import causes
from enzbench.inspection.check.causes import Finding
from enzbench.inspection.check.runs import Experiment
from enzbench.inspection.check.slopes import Slopes, Verdict, measure
from enzbench.inspection.examples import Example
from enzbench.inspection.quiet import discarding_output
from enzbench.ir.core import Module, Value
from enzbench.ir.types import F32

ONE_BY_ONE = 16  # A larger array is moved along random directions, which are halved to find a fault.
RANDOM_DIRECTIONS = 2
_HEADINGS = {
    Verdict.NOISY: "finite differences have too much rounding noise to confirm the derivative {}",
    Verdict.UNRESOLVED: "the function is too sensitive for finite differences to confirm the derivative {}",
    Verdict.KINK: "the derivative {} is a convention, because the function has a kink there",
    Verdict.ONE_SIDED: "the derivative {} is one-sided, because the function jumps or ends there",
    Verdict.NO_SLOPE: "there is no derivative {}, because the function jumps, ends or is infinitely steep",
    Verdict.DISAGREES: "the methods disagree about the derivative {}",
}


class Check:
    """What `ez.check` found. Printing it gives each finding, with its line and a remedy."""

    def __init__(self, name: str, compared: Sequence[str], findings: Sequence[Finding]) -> None:
        self._findings = list(dict.fromkeys(findings))
        self.ok = not any(finding.is_fault for finding in findings)
        methods = " and ".join(filter(None, [", ".join(compared), "finite differences"]))
        verdict = f"{methods} agree" if not findings else f"{methods} agree, with a remark"
        self.summary = f"{name}: {verdict if self.ok else 'the derivative fails the check'}"

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join([self.summary, *map(str, self._findings)])


def check(f: Callable[..., Any], /, *args: Any, argnums: Argnums | None = None, **options: Any) -> Check:
    """Compares forward mode, reverse mode and finite differences at `args`, which are left as they are.

    `argnums` defaults to every argument that holds floats; one in `ez.Const` is left out, and has no
    shadow. A kink, or noise in the differences, is reported but is no failure.
    """
    constants = [number for number, arg in enumerate(args) if isinstance(arg, Const)]
    values = [arg.value if isinstance(arg, Const) else arg for arg in args]

    def job(mode: Mode, **changes: Any) -> Example:
        return Example(as_function(f, options | changes), values, mode.value, argnums, constants=constants)

    experiment = Experiment(job(Mode.FORWARD), job(Mode.REVERSE))
    with discarding_output(), np.errstate(all="ignore"):
        checker = _Checker(experiment, lambda mode: job(mode, strong_zero=True))
        findings = list(checker.findings())
    return Check(experiment.stages.name, [f"{mode.value} mode" for mode in checker.modes], findings)


@dataclass(frozen=True)
class _Trial:
    """The slope of the weighted outputs along one direction, by each method."""

    direction: NDArray
    claims: dict[Mode, float]
    slopes: Slopes
    verdict: Verdict


class _Checker:
    def __init__(self, experiment: Experiment, with_strong_zero: Callable[[Mode], Example]) -> None:
        self.experiment, self.with_strong_zero = experiment, with_strong_zero
        self.span = experiment.stages.span
        self.value = experiment.value(experiment.point)
        if not experiment.active or not (self.value.size or experiment.stages.float_results):
            verb = "gives" if experiment.active else "takes"
            raise SignatureError(
                f"`{experiment.stages.name}` {verb} no floats, so it has no derivative",
                self.span,
                hint="an integer is a constant: write 2.0 rather than 2",
            )
        self.random = np.random.default_rng(0)
        # Unequal weights, so that errors in different outputs do not cancel.
        self.weights = self.random.uniform(0.5, 1.5, self.value.size) if self.value.size != 1 else np.ones(1)
        self.modes: list[Mode] = []
        self.gradient = np.empty(0)

    def findings(self) -> Iterator[Finding]:
        yield from self._find_modes()
        varied = (node.type for node in self.derivative.activity.varied if isinstance(node, Value))
        self.epsilon = float(np.finfo(np.float32 if F32 in varied else np.float64).eps)
        if not np.isfinite(self.value).all():
            yield causes.non_finite_value(self.experiment.jobs[self.modes[0]])
            return
        if Mode.REVERSE in self.modes:
            self.gradient = self.experiment.gradient(self.weights)
        everywhere = np.ones_like(self.experiment.point)
        for mode in reversed(self.modes):
            if not math.isfinite(self._claim(mode, everywhere)):
                yield causes.non_finite_derivative(self.experiment.jobs[mode], self._strong_zero_helps(mode))
                return
        for part in self.experiment.active:
            yield from self._check_argument(part)

    def _find_modes(self) -> Iterator[Finding]:
        """A custom rule may serve one mode only."""
        only = self.experiment.stages.only_mode
        for mode in (Mode.FORWARD, Mode.REVERSE):
            if only not in (None, mode):
                message = f"{mode.value} mode is not checked: a custom rule serves only the other"
                yield Finding(message, self.span, f"give each such function a {mode.value} rule too", False)
                continue
            try:
                self.derivative = self.experiment.jobs[mode].derivative
                self.modes.append(mode)
            except NoDerivativeError as error:
                if mode is only or (mode is Mode.REVERSE and not self.modes):
                    raise
                yield Finding(
                    f"{mode.value} mode is not checked: {error.message}", error.at, error.hint, False
                )

    def _strong_zero_helps(self, mode: Mode) -> bool:
        job = self.with_strong_zero(mode)
        other = Experiment(job, job)
        result = (
            other.gradient(self.weights) if mode is Mode.REVERSE else other.tangent(np.ones_like(other.point))
        )
        return bool(np.isfinite(result).all())

    def _claim(self, mode: Mode, direction: NDArray, module: Module | None = None) -> float:
        if mode is Mode.FORWARD:
            return float(self.weights @ self.experiment.tangent(direction, module))
        gradient = self.gradient if module is None else self.experiment.gradient(self.weights, module)
        return float(gradient @ direction)

    def _try(self, direction: NDArray) -> _Trial:
        point = self.experiment.point

        def change(step: float) -> float:
            try:
                return float(self.weights @ (self.experiment.value(point + step * direction) - self.value))
            except (EnzymeError, ArithmeticError, LookupError, ValueError, AssertionError, RecursionError):
                return math.nan  # The step left the function's domain.

        claims = {mode: self._claim(mode, direction) for mode in self.modes}
        size, rounding = (
            np.abs(point[direction != 0]).mean(),
            self.epsilon * (self.weights @ np.abs(self.value)),
        )
        slopes = measure(change, float(size), float(rounding), self.epsilon, claims[self.modes[-1]])
        verdict = max(map(slopes.judge, claims.values()), key=list(Verdict).index)
        return _Trial(direction, claims, slopes, verdict)

    def _narrowed(self, trial: _Trial) -> _Trial:
        """Halves a direction for as long as one half has the same verdict."""
        while len(moved := np.flatnonzero(trial.direction)) > 1:
            for half in np.array_split(moved, 2):
                direction = np.zeros_like(trial.direction)
                direction[half] = trial.direction[half] if len(half) > 1 else 1
                if (smaller := self._try(direction)).verdict is trial.verdict or not smaller.verdict.ok:
                    trial = smaller
                    break
            else:
                break
        return trial

    def _directions(self, inputs: NDArray) -> Iterator[NDArray]:
        groups = [[index] for index in inputs] if len(inputs) <= ONE_BY_ONE else [inputs] * RANDOM_DIRECTIONS
        for group in groups:
            direction, count = np.zeros_like(self.experiment.point), len(group)
            direction[group] = (
                self.random.uniform(0.5, 1, count) * self.random.choice([-1, 1], count) if count > 1 else 1
            )
            yield direction

    def _check_argument(self, part: Part) -> Iterator[Finding]:
        trials = [self._try(direction) for direction in self._directions(self.experiment.inputs_of(part))]
        if not trials:
            return
        worst = max(trials, key=lambda trial: list(Verdict).index(trial.verdict))
        if worst.verdict not in (Verdict.AGREES, Verdict.NOISY, Verdict.UNRESOLVED):
            worst = self._narrowed(worst)
        if worst.verdict is not Verdict.AGREES:
            yield self._describe(part, worst)
        if worst.verdict is Verdict.DISAGREES:
            yield from self._blame(part, worst)
        elif not any(claim for trial in trials for claim in trial.claims.values()):
            yield from self._explain_zero(part)

    def _describe(self, part: Part, trial: _Trial) -> Finding:
        moved, slopes = np.flatnonzero(trial.direction), trial.slopes
        if len(moved) == 1:
            where = f"by {self.experiment.name_of(moved[0])} at {self.experiment.point[moved[0]]:.6g}"
        else:
            where = f"along a random direction in {part.name}"
        where += ", for a random weighting of the outputs" if self.value.size > 1 else ""
        claims = ", ".join(f"{mode.value} mode gives {claim:.9g}" for mode, claim in trial.claims.items())
        central = f"finite differences give {slopes.central.slope:.9g} ± {slopes.central.uncertainty:.1g}"
        sides = " and ".join(
            f"{f'slope {side.slope:.6g}' if math.isfinite(side.slope) else 'no finite slope'} on the {name}"
            for name, side in (("left", slopes.left), ("right", slopes.right))
        )
        measured = central if trial.verdict in (Verdict.NOISY, Verdict.DISAGREES) else sides
        if trial.verdict is Verdict.UNRESOLVED:
            measured = "even the smallest step leaves the range in which the function is nearly straight"
        heading = _HEADINGS[trial.verdict].format(where)
        return Finding(f"{heading}:\n    {claims};\n    {measured}", is_fault=not trial.verdict.ok)

    def _blame(self, part: Part, trial: _Trial) -> Iterator[Finding]:
        mode = next(mode for mode, claim in trial.claims.items() if not trial.slopes.judge(claim).ok)

        def agrees_with(module: Module) -> bool:
            return trial.slopes.judge(self._claim(mode, trial.direction, module)).ok

        found = list(
            causes.wrong_rules(
                self.experiment.jobs[mode].derivative, self.experiment.stages.module, agrees_with
            )
        )
        hidden = filter(causes.hides_a_slope, causes.barriers(self.derivative, part))
        found += [causes.barrier(flow, part, is_fault=True) for flow in hidden]
        yield from found or [
            Finding(
                "no custom rule or stopped derivative explains it",
                self.span,
                "look for a branch on equality, state kept between calls, or arithmetic on a float's bits",
            )
        ]

    def _explain_zero(self, part: Part) -> Iterator[Finding]:
        activity = self.derivative.activity
        param = activity.functions[0].params[part.position]
        flows = causes.barriers(self.derivative, part)
        if activity.is_active(param):
            return  # It just happens to be zero at this point.
        if flows:
            yield causes.barrier(flows[0], part, is_fault=False)
            return
        others = [p for p in self.experiment.stages.parts if p not in self.experiment.active]
        constant = ", ".join(f"`{other.name}`" for other in others)
        hint = f"constant here, as integers or by choice: {constant}" if others else ""
        yield Finding(
            f"the derivative by `{part.name}` is zero, because no output depends on it",
            self.span,
            hint,
            False,
        )

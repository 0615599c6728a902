"""A compiled function as one step of a JAX program: a callback, whose `custom_vjp` is another callback.

JAX may run the two far apart, or the second not at all, so no tape is kept between them: the second runs both
sweeps. Outside `jit` and `vmap` the numbers are at hand, and our code is called directly.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.tree_util import DictKey, GetAttrKey

from enzbench.analysis.request import Mode
from enzbench.api.function import Compiled, Function
from enzbench.api.gradients import Gradient, Pullback, grad
from enzbench.calling.call import Call
from enzbench.calling.plan import Copies
from enzbench.calling.results import Outcome, read
from enzbench.diagnostics import EnzymeError, SignatureError
from enzbench.driver.job import Job
from enzbench.driver.request import Goal
from enzbench.frontends.signature import Pointer

Arrays = Sequence[Any]  # Of JAX or NumPy, or just their shapes and types.
_SHAPES_HINT = "give ez.to_jax a `result_like`, such as result_like=lambda x: x"


def as_step(function: Function, result_like: Callable[..., Any] | None) -> Callable[..., Any]:
    def step(*args: Any, **kwargs: Any) -> Any:
        values = function.parameters.bind(args, kwargs)
        result = jax.eval_shape(lambda: result_like(*args, **kwargs)) if result_like else None
        return _Step(function, values, jax.tree.map(_form_of, result)).run()

    step.__name__ = step.__qualname__ = function.__name__
    step.__doc__, vars(step)["__signature__"] = function.__doc__, function.__signature__
    return step


class _Step:
    """One call. JAX sees only its own arrays among the arguments, as a flat list of *inputs*."""

    def __init__(self, function: Function, values: Sequence[Any], result: Any) -> None:
        """`result` has the shapes and types of the result, or is None until they are known."""
        self.function, self.result = function, result
        found, self.structure = jax.tree_util.tree_flatten_with_path(tuple(values))
        self.leaves = [None if isinstance(leaf, jax.Array) else _copy(leaf) for _, leaf in found]
        self.paths = [path for path, leaf in found if isinstance(leaf, jax.Array)]
        self.inputs = [leaf for _, leaf in found if isinstance(leaf, jax.Array)]
        self.forms = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in self.inputs]

    def run(self) -> Any:
        def forward(*inputs: Any) -> tuple[Any, Any]:
            values = [each.value for each in inputs]
            # JAX keeps the keys of a dictionary as they are, where it would trace a list of numbers.
            return self._value(*values), (values, {k: () for k, each in enumerate(inputs) if each.perturbed})

        step = jax.custom_vjp(lambda *inputs: self._value(*inputs))
        step.defvjp(forward, lambda kept, seeds: self._adjoints(kept[0], kept[1], seeds), symbolic_zeros=True)
        inputs, self.inputs = self.inputs, []  # A callback outlives the trace, and must not hold its tracers.
        return step(*inputs)

    def _values(self, inputs: Arrays) -> Sequence[Any]:
        """The arguments, with arrays that the function may overwrite."""
        remaining = iter(inputs)
        leaves = [np.array(next(remaining))[()] if leaf is None else _copy(leaf) for leaf in self.leaves]
        values: Sequence[Any] = self.structure.unflatten(leaves)
        return values

    @cached_property
    def _made_up(self) -> Sequence[Any]:
        return self._values([_made_up(form) for form in self.forms])

    def _value(self, *inputs: Any) -> Any:
        if not _is_traced(inputs):
            values = self._values(inputs)
            self._require_result(values)
            result = jax.tree.map(jax.numpy.asarray, _call(self.function, values))
            self.result = jax.tree.map(_form_of, result)
            return result
        self._require_result(self._made_up)
        call = self.function.call(self._made_up)
        _ = call.callee.primal  # A refusal is best raised now, as itself.
        self.result = self._result_forms(call) if self.result is None else self.result
        forms, structure = jax.tree.flatten(self.result)

        def value(*inputs: Any) -> Arrays:
            leaves: Arrays = jax.tree.leaves(_call(self.function, self._values(inputs)))
            if (found := [np.shape(leaf) for leaf in leaves]) != (told := [form.shape for form in forms]):
                raise SignatureError(
                    f"`{self.function.__name__}` returned the shapes {found}, but JAX expects {told}",
                    self.function.parameters.span,
                    f"under jit and vmap, shapes cannot depend on traced values; or {_SHAPES_HINT}",
                )
            return leaves

        return structure.unflatten(_on_host(value, forms, inputs))

    def _require_result(self, values: Sequence[Any]) -> None:
        call = self.function.call(values)
        call.require_no_generator("JAX runs the function again for its derivative")
        stages = call.callee
        if not stages.result.shape.leaves or any(isinstance(p.shape, Pointer) for p in stages.result_parts):
            raise stages.refusal(
                f"`{stages.name}` returns no numbers or arrays, and JAX's arrays cannot be written",
                hint="call it from a Python function that makes the output with np.zeros, and returns it",
            )

    def _result_forms(self, call: Call[Any]) -> Any:
        parts = call.callee.result_parts
        if not any(part.is_memory for part in parts):
            zeros = {part: read(part, [0] * len(part.shape.leaves)) for part in parts}
            return jax.tree.map(_form_of, Outcome(call, zeros, {}, ()).value())
        try:
            return jax.tree.map(_form_of, _call(self.function, self._made_up))
        except (ArithmeticError, AssertionError, EnzymeError, LookupError, RuntimeError, ValueError) as error:
            message = f"JAX needs the shape of the result, but `{call.callee.name}` fails on made-up numbers"
            raise call.callee.refusal(message, _SHAPES_HINT) from error

    def _adjoints(self, inputs: Arrays, active: Sequence[int], cotangent: Any) -> tuple[Any, ...]:
        argnums = tuple(sorted({self.paths[k][0].idx for k in active}))
        forms, structure = jax.tree.flatten(self.result)
        seeds = [
            np.zeros(form.shape, form.dtype) if _is_zero(seed) else seed
            for form, seed in zip(forms, jax.tree.leaves(cotangent), strict=True)
        ]
        is_number = self.result is forms[0] and not forms[0].shape and forms[0].dtype.kind == "f"
        pull, count = _Pull(self.function, argnums, is_number), len(inputs)

        def adjoints(*arrays: Any) -> Arrays:
            # For complex numbers, JAX's cotangents are the conjugates of ours.
            seed = structure.unflatten([np.conj(seed) for seed in map(np.asarray, arrays[count:])])
            found = pull(self._values(arrays[:count]), seed)
            return [np.conj(_follow(found, self.paths[k])) for k in active]

        if _is_traced([*inputs, *seeds]):
            _ = pull.job(self._made_up).entries  # A refusal is best raised now, as itself.
        found = _on_host(adjoints, [self.forms[k] for k in active], [*inputs, *seeds])
        return tuple(map(dict(zip(active, found, strict=True)).get, range(count)))


class _Pull:
    """Both sweeps, by some of the arguments. For one number they are a gradient, which may need no tape."""

    def __init__(self, function: Function, argnums: tuple[int, ...], is_number: bool) -> None:
        self.function, self.argnums, self.gradient = function.differentiable, argnums, None
        if is_number and not function.options.strong_zero:
            self.gradient = cast(Gradient, grad(function, argnums))

    def job(self, values: Sequence[Any]) -> Job:
        if self.gradient:
            return self.gradient.job(values)
        call = self.function.call(values, dict.fromkeys(self.argnums, True))
        call.callee.require_derivable_result()
        return Job(call.callee, Goal(Mode.SPLIT, call.chosen_parts(self.argnums), copies=Copies.ALL), call)

    def __call__(self, values: Sequence[Any], seed: Any) -> Any:
        if not self.gradient:
            return Pullback(self.job(values).record(), len(values))(seed)
        gradients = jax.tree.map(lambda leaf: leaf * seed, _call(self.gradient, values))
        return dict(zip(self.argnums, gradients, strict=True))


def _on_host(compute: Callable[..., Arrays], forms: Arrays, inputs: Arrays) -> Arrays:
    """Under `vmap` the inputs arrive with more axes. One callback loops over all the items."""
    if not _is_traced(inputs):
        pairs = zip(compute(*inputs), forms, strict=True)
        return [jax.numpy.asarray(result, form.dtype) for result, form in pairs]
    shapes = [each.shape for each in inputs]

    def for_each_item(*given: Any) -> Arrays:
        batch = np.broadcast_shapes(*(a.shape[: a.ndim - len(s)] for a, s in zip(given, shapes, strict=True)))
        arrays = [np.broadcast_to(a, batch + shape) for a, shape in zip(given, shapes, strict=True)]
        outputs = [np.empty(batch + form.shape, form.dtype) for form in forms]
        for item in np.ndindex(batch):
            for output, result in zip(outputs, compute(*(array[item] for array in arrays)), strict=True):
                output[item] = result
        return outputs

    results: Arrays = jax.pure_callback(for_each_item, list(forms), *inputs, vmap_method="expand_dims")
    return results


def _call(function: Compiled, values: Sequence[Any]) -> Any:
    return function(*values) if function.parameters.all_positional else function.apply(values)


def _follow(tree: Any, path: Sequence[Any]) -> Any:
    """A derivative need not have its argument's classes: that of a list of numbers is an array."""
    for key in path:
        if isinstance(key, GetAttrKey):
            tree = getattr(tree, key.name)
        else:
            tree = tree[key.key if isinstance(key, DictKey) else key.idx]
    return tree


def _made_up(form: Any) -> Any:
    """Numbers that most functions accept: between 0 and 1, and as a square matrix positive definite."""
    if not jax.numpy.issubdtype(form.dtype, np.inexact):
        return np.full(form.shape, not form.shape, form.dtype)  # A count of 1, or indices of 0.
    if len(form.shape) > 1 and form.shape[-1] == form.shape[-2]:
        return np.full(form.shape, 0.25 + np.eye(form.shape[-1]) / 2, form.dtype)
    return np.random.default_rng(0).uniform(0.25, 0.75, form.shape).astype(form.dtype)


def _form_of(leaf: Any) -> Any:
    return jax.ShapeDtypeStruct(np.shape(leaf), jax.numpy.result_type(leaf))


def _copy(leaf: Any) -> Any:
    return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def _is_traced(arrays: Arrays) -> bool:
    return any(isinstance(array, jax.core.Tracer) for array in arrays)


def _is_zero(seed: Any) -> bool:
    return isinstance(seed, SymbolicZero) or seed.dtype == jax.dtypes.float0

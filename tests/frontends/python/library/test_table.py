"""Every function of the library against the real one, and its first two derivatives against mpmath."""

import ast
import cmath
import inspect
import itertools
import math
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy import fft, linalg, special

import enzbench as ez
from enzbench.frontends.python.calls import registry
from tests.frontends.python.library import complex_table, precise, table

pytestmark = pytest.mark.filterwarnings("ignore")

REAL = {"math": math, "np": np, "special": special, "linalg": linalg, "cmath": cmath, "fft": fft}
IMPORTS = "import cmath, math\nimport numpy as np\nfrom scipy import fft, linalg, special\n"
HELPERS = """
arctangents = np.vectorize(math.atan)

def written(a, write):
    copy = a.copy()
    write(copy)
    return copy

def described(r):
    '''The same kind of value for every row. Writing to the result shows whether it is a view.'''
    elements, dtype = np.ravel(r).astype(float), np.asarray(r).dtype
    if isinstance(r, np.ndarray):
        overwrite(r)
    return elements, np.array(np.shape(r), int), dtype.kind == 'f', dtype.kind == 'b', dtype.itemsize

def described_complex(r):
    elements, dtype = np.ravel(r).astype(complex), np.asarray(r).dtype
    if isinstance(r, np.ndarray):
        overwrite(r)
    return elements, np.array(np.shape(r), int), dtype.kind == 'c', dtype.itemsize

def described_number(r):
    return float(r), np.result_type(r).kind == 'f', np.result_type(r).itemsize

def weighted(r):
    return np.sum(np.ravel(r) * (np.arange(np.size(r)) * 3 % 7 - 2.5))

def weighted_complex(r):
    return (weighted(r) * (0.8 - 0.6j)).real

def overwrite(r):
    r[...] = 1
"""
ARRAYS = table.ARRAYS | table.FINITE


def rows(text, smooth=False):
    found = [row.strip() for row in text.split(";")]
    return [row.lstrip("!") for row in found if not (smooth and row.startswith("!"))]


def program(expressions, setup, wrap, names=REAL):
    """`f(A, row)` as Python runs it and compiled. One program serves many rows, since compiling is slow."""
    cases = "".join(f"    if row == {k}:\n        return {wrap}({e})\n" for k, e in enumerate(expressions))
    source = f"{HELPERS}\ndef f(A, row):\n{setup}\n{cases}    raise IndexError('no such row')\n"
    plain = dict(names)
    exec(source, plain)
    plain["overwrite"] = overwrite_even_if_read_only
    return plain["f"], ez.compile(IMPORTS + source, "python").f


def overwrite_even_if_read_only(r):
    r.flags.writeable = True
    r[...] = 1


def outcome(f, *args):
    try:
        return f(*args)
    except (ArithmeticError, ValueError) as error:
        return error


def is_close(got, want, rtol, atol=0):
    return np.shape(got) == np.shape(want) and np.allclose(got, want, rtol, atol, equal_nan=True)


def assert_none(wrong):
    assert not wrong, "\n".join(f"{row}: {len(cases)} such as {cases[:3]}" for row, cases in wrong.items())


def check_numbers(text, dtype):
    expressions, edges = rows(text), np.array(table.EDGES[dtype].split(), dtype)
    plain, compiled = program(expressions, "    a, b = A[0], A[1]", "described_number")
    wrong = {}
    for k, row in enumerate(expressions):
        for pair in itertools.product(edges, edges if re.search(r"\bb\b", row) else edges[:1]):
            point = np.array(pair)
            want = outcome(plain, point, k)
            # Where `math` raises, compiled code gives infinity or NaN.
            if isinstance(want, Exception) or (row in table.UNRELIABLE and table.UNRELIABLE[row](*pair)):
                continue
            got = outcome(compiled, point, k)
            if isinstance(got, Exception) or not numbers_agree(row, point, got, want):
                wrong.setdefault(row, []).append(f"{point}: {got}, not {want}")
    assert_none(wrong)


def numbers_agree(row, point, got, want):
    if got[1:] != want[1:] and not (point.dtype == np.uint8 and got[1] and want[1]):
        return False  # But of bytes NumPy makes the shortest float that holds them, and we a double.
    limits = np.finfo(f"f{want[2]}" if want[1] else float)
    if want[1] and abs(got[0]) > float(limits.max):
        return want[0] == got[0] * math.inf
    return is_close(
        got[0], want[0], max(table.TOLERANCES.get(row, 0), 8 * float(limits.eps)), float(limits.tiny)
    )


@pytest.mark.parametrize("dtype", table.EDGES)
@pytest.mark.parametrize("group", table.NUMBERS)
def test_values_of_numbers(group, dtype):
    check_numbers(table.NUMBERS[group], dtype)


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_values_of_integers(dtype):
    check_numbers(table.INTEGERS, dtype)


def strided(rows):
    return np.repeat(np.array(rows, float), 2, 1)[:, ::2]


def fortran(rows):
    return np.array(rows, float, order="F")


def inputs(kind, group):
    """Ways to make `A`, which share one compiled program."""
    if kind == "float64":
        awkward = [] if group in table.FINITE else table.AWKWARD
        return [lambda rows=rows: np.array(rows, float) for rows in [table.ORDINARY, *awkward]]
    if kind == "strided":
        return [lambda: strided(table.ORDINARY), lambda: fortran(table.ORDINARY)]
    return [lambda: np.array(table.BYTES if kind == "uint8" else table.ORDINARY, kind)]


@pytest.mark.parametrize(
    ("group", "kind"),
    [(group, kind) for kind, groups in {"float64": ARRAYS, **table.ALSO}.items() for group in groups],
)
def test_values_and_views_of_arrays(group, kind):
    expressions = rows(ARRAYS[group])
    plain, compiled = program(expressions, table.SETUP, "described")
    wrong = {}
    for (k, row), make in itertools.product(enumerate(expressions), inputs(kind, group)):
        ours, theirs = make(), make()
        got, want = outcome(compiled, ours, k), outcome(plain, theirs, k)
        if not arrays_agree(got, want, kind):
            wrong.setdefault(row, []).append(f"{make().tolist()}: {got}, not {want}")
        elif not is_close(ours, theirs, 0):
            wrong.setdefault(row, []).append(f"after a write to the result, A is {ours}, not {theirs}")
    assert_none(wrong)


def arrays_agree(got, want, kind):
    if isinstance(want, Exception) or isinstance(got, Exception):
        return isinstance(got, type(want))
    same_type = got[2:] == want[2:] or (kind == "uint8" and got[2] and want[2])
    rtol = 2e-5 if kind == "float32" else 1e4 * np.finfo(f"f{want[4]}").eps if want[2] else 0
    return same_type and is_close(got[1], want[1], 0) and is_close(got[0], want[0], min(rtol, 1e-3))


def compare_derivatives(expressions, setup, wrap, points, agree):
    exact, compiled = program(expressions, setup, wrap, precise.NAMES)
    gradient, wrong = ez.grad(compiled, checks=False), {}  # That is quicker to compile.
    for k, row in enumerate(expressions):
        compared = 0
        for x in map(np.array, points):
            direction = np.cos(np.arange(1, x.size + 1)).reshape(x.shape)
            if want := precise.derivatives(lambda A: exact(A, k), x, direction):  # noqa: B023
                got = ez.jvp(gradient, (x, k), (direction, None))
                compared += 1
                if not agree(row, x, got, want):
                    wrong.setdefault(row, []).append(f"{x}: {got}, not {want}")
        assert compared > len(points) // 4, f"mpmath found no derivative of {row}"
    assert_none(wrong)


@pytest.mark.parametrize("group", table.NUMBERS)
def test_derivatives_of_numbers(group):
    def agree(row, x, got, want):
        # Where the curvature passes through zero, it is exact only relative to the slope.
        floor = 1e-14 * np.abs(want[0]).max() / max(1, np.abs(x).max())
        rtol = table.TOLERANCES.get(row, 1e-11)
        return is_close(got[0], want[0], rtol, 1e-70) and is_close(got[1], want[1], 10 * rtol, floor + 1e-70)

    expressions = rows(table.NUMBERS[group], smooth=True)
    if expressions:
        compare_derivatives(expressions, "    a, b = A[0], A[1]", "1.0 * ", table.POINTS, agree)


@pytest.mark.parametrize("group", [group for group in ARRAYS if rows(ARRAYS[group], smooth=True)])
def test_derivatives_of_arrays(group):
    def agree(row, x, got, want):
        return all(is_close(*pair, 1e-10, 1e-13) for pair in zip(got, want, strict=True))

    compare_derivatives(rows(ARRAYS[group], smooth=True), table.SETUP, "weighted", [table.ORDINARY], agree)


# ---- The table is complete


EVERYTHING = [*table.NUMBERS.values(), table.INTEGERS, *ARRAYS.values(), *complex_table.EVERYTHING]


def names_in_table(groups=EVERYTHING):
    """Each `np.linalg.det`, `np.add.at` and `.sum` that a row names."""
    trees = map(ast.parse, [*rows(";".join(groups)), "np.vectorize"])  # That is used in HELPERS.
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    spelled = {ast.unparse(node): node.attr for node in nodes}
    return {
        name if re.fullmatch(rf"({'|'.join(REAL)})[\w.]*", name) else f".{end}"
        for name, end in spelled.items()
    }


def test_every_listed_function_has_a_row():
    manual = (Path(__file__).parents[4] / "docs" / "python.md").read_text(encoding="utf-8")
    section = manual.partition("\n## NumPy\n")[2].partition("\n## ")[0]
    lines = re.findall(r"^\| (`math`) \| (.*)", manual, re.M) + re.findall(
        r"^\| (.+?) \| (.*`.*)", section, re.M
    )
    prefixes = {
        "`math`": "math",
        "`np.linalg`": "np.linalg",
        "`scipy.special`": "special",
        "`scipy.linalg`": "linalg",
    }
    listed = [
        (prefixes.get(topic, "np"), name)
        for topic, cell in lines
        for name in " ".join(re.findall(r"`([\w.@ ]+)`", cell)).split()
        if name not in ("@", "_like")
    ]
    known = names_in_table()
    assert len(listed) > 150
    assert not [
        f"{prefix}.{name}"
        for prefix, name in listed
        if f"{prefix}.{name}" not in known
        and (hasattr(np, name) or prefix != "np" or f".{name}" not in known)
    ]


def real_function(key):
    """What a key of the registry stands for, if that is in math, NumPy or SciPy."""
    if not isinstance(key, str):
        is_ours = isinstance(key, np.ufunc) or re.match("c?math|numpy", str(getattr(key, "__module__", "")))
        return key if is_ours and not (isinstance(key, type) and issubclass(key, np.generic)) else None
    owner, _, name = key.rpartition(".")
    packages = {"scipy.special": special, "scipy.linalg": linalg, "scipy.fft": fft, "numpy.fft": np.fft}
    home = packages.get(owner) or getattr(np, owner, None)
    return getattr(home, name, None) if home else None


def functions_in(groups):
    called = [
        real_function(f"ndarray{name}") if name[0] == "." else eval(name, dict(REAL))
        for name in names_in_table(groups)
    ]
    return [function for function in called if callable(function)]


def test_every_registered_function_has_a_row():
    called = functions_in(EVERYTHING)
    assert not [key for key in registry.keys() if real_function(key) not in [None, *called]]  # noqa: SIM118


def implementations():
    for key in registry.keys():  # noqa: SIM118
        found = registry.implementation_of(key)
        ours = found.scalar if isinstance(found, registry.Elementwise) else found
        if real_function(key) and inspect.isfunction(ours):
            yield key, real_function(key), ours


def test_no_parameter_is_dropped():
    """A keyword that an implementation lacks is refused. So it only has to read those that it has."""
    unread = set()
    for _, _, ours in implementations():
        tree = ast.parse(textwrap.dedent(inspect.getsource(ours)))
        read = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        unread |= {
            f"{ours.__name__}({name})" for name in inspect.signature(ours).parameters if name not in read
        }
    assert unread == {"argsort(stable)", "einsum(optimize)"}  # Always stable; any order gives the same sum.


def test_options_are_in_the_real_order():
    """So that an argument given by position is never taken for another."""
    wrong = []
    for key, real, ours in implementations():
        theirs = outcome(inspect.signature, real)
        if isinstance(theirs, Exception):
            continue
        names = [name for name, p in theirs.parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
        for k, (name, parameter) in enumerate(inspect.signature(ours).parameters.items()):
            is_option = (
                parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.default is not parameter.empty
            )
            if is_option and name in theirs.parameters and names[k : k + 1] not in ([], [name]):
                wrong.append(f"{key}: {name} in the place of {names[k]}")
    assert not wrong

import ctypes
import math

import llvmlite.binding as llvm
import numpy as np
import pytest

from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Module, Origin, Region, Value
from enzbench.ir.types import F32, F64, I1, I32, I64, PTR, VectorType
from enzbench.ir.verifier import verify
from enzbench.ir.writer import listing, write
from tests.normalize.native import Native


def module_of(build, *types, name="f"):
    builder = Builder(Region([Value(type, "x") for type in types]), Origin())
    builder.region.yields = list(build(builder, *builder.region.params) or ())
    return Module({name: Function(name, builder.region)})


def accepted(text):
    llvm.parse_assembly(text).verify()
    return text


@pytest.mark.parametrize("type", [F64, F32])
@pytest.mark.parametrize("number", [0.1, -0.0, 1e-310, 1e22, 1e300, math.inf, -math.inf, math.nan, 3.0])
def test_a_float_constant_keeps_its_bits(type, number):
    ctype = ctypes.c_double if type == F64 else ctypes.c_float
    text = write(module_of(lambda b: [constant(type, number)]))
    assert repr(Native(text).function("f", ctype)()) == repr(ctype(number).value)


@pytest.mark.parametrize("descending", [False, True])
def test_a_for_loop_runs_its_count_in_its_direction(descending):
    def digits(b, count):
        def step(i, number):
            return [b.add(b.multiply(number, index(10)), i)]

        return b.for_(count, [index(9)], step, descending=descending)

    f = Native(write(module_of(digits, I64))).function("f", ctypes.c_int64, ctypes.c_int64)
    assert [f(-(2**63)), f(0), f(1), f(3)] == [9, 9, 90, 9210 if descending else 9012]


@pytest.mark.parametrize("descending", [False, True])
def test_llvm_vectorises_a_for_loop(descending):
    def scale(b, x, n):
        b.for_(
            n,
            [],
            lambda i: b.emit("accumulate", [constant(F64, 2), b.gep(x, i, F64)]).results,
            descending=descending,
        )

    module = llvm.parse_assembly(write(module_of(scale, PTR, I64)))
    machine = llvm.Target.from_default_triple().create_target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    builder.getModulePassManager().run(module, builder)
    assert "x double>" in str(module)


@pytest.mark.parametrize("atomic", [False, True])
def test_accumulate_adds_each_lane_to_its_cell(atomic):
    def add(b, x):
        b.emit("accumulate", [b.vector([constant(F64, k) for k in (1, 2, 3)]), x], atomic=atomic)

    cells = np.full(4, 0.5)
    Native(write(module_of(add, PTR))).function("f", None, ctypes.c_void_p)(cells.ctypes.data)
    assert cells.tolist() == [1.5, 2.5, 3.5, 0.5]


def test_stack_memory_of_a_loop_body_is_given_back():
    def fill(b, n):
        b.for_(n, [], lambda i: b.store(i, b.op("alloca", n, type=PTR, element=I64), volatile=True))
        return [n]

    assert Native(write(module_of(fill, I64))).function("f", ctypes.c_int64, ctypes.c_int64)(10_000) == 10_000


def test_each_line_knows_its_operation_and_the_names_it_defines():
    names = ["x'", "x'", 'é "q"', "3", "x" * 2000, "x" * 2000 + "y"]
    module = module_of(lambda b, x: [b.op("fneg", x, name=name) for name in names], F64)
    lines = listing(module)
    assert "".join(line.text + "\n" for line in lines) == accepted(write(module))
    negations = [line for line in lines if line.op]
    assert [line.op for line in negations] == module.functions["f"].body.ops
    assert [line.defines[0][1] for line in negations[:2]] == ['''%"x'"''', '''%"x'.1"''']


def test_roots_decide_what_is_written_and_what_is_visible():
    module = module_of(lambda b: b.call("used", [], [I64]))
    for name in ("used", "unused"):
        module.functions |= module_of(lambda b: [index(1)], name=name).functions
    text = accepted(write(module, roots=["f"]))
    assert "define i64 @f" in text and "define internal i64 @used" in text and "unused" not in text


def test_a_function_called_cos_does_not_replace_libms():
    module = module_of(
        lambda b, x: [b.op("fadd", *b.call("cos", [x], [F64]), b.op("math", x, function="cos"))], F64
    )
    module.functions |= module_of(lambda b, x: [x], F64, name="cos").functions
    f = Native(write(module, roots=["f"])).function("f", ctypes.c_double, ctypes.c_double)
    assert f(2) == 2 + math.cos(2)


def test_fastmath_never_gives_up_nan_or_infinity():
    module = module_of(lambda b, x: [b.op("math", b.op("fadd", x, x, flags=("nnan",)), function="exp")], F64)
    assert accepted(write(module, fastmath=True)).count("reassoc nsz arcp contract afn") == 2
    assert "nnan" not in write(module) + write(module, fastmath=True)


def test_scopes_hints_and_vector_operations_are_valid():
    def body(b, x, n):
        def step(i):
            vector = b.splat(b.load(b.gep(x, i, F64), F64, scopes=("a", ("b",))), 4)
            mask = b.compare("olt", b.op("math", vector, function="erf"), vector)
            b.emit(
                "scatter", [b.op("masked_load", x, mask, vector), b.splat(x, 4), mask], scopes=("b", ("a",))
            )
            fraction, exponent = b.emit(
                "math", [vector], [vector.type, VectorType(I32, 4)], function="frexp"
            ).results
            b.op("math", exponent, fraction, function="polygamma")
            b.emit("free", [b.op("malloc", n, type=PTR, zeroed=True)])
            b.op("tape_alloc", n, type=PTR, slot='x "é"', zeroed=True)

        b.for_(n, [], step, hints=("no_unroll", ("interleave", 2)))

    module = module_of(body, PTR, I64)
    verify(module)
    text = accepted(write(module))
    assert text.count("!alias.scope") == 2 and "llvm.loop.interleave.count" in text


def hidden_value(b, x):
    inner = []
    b.if_(constant(I1, 1), lambda: inner.append(b.op("fneg", x)))
    return inner


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (hidden_value, "not visible"),
        (lambda b, x: [b.op("fadd", x, constant(F32, 1))], r"\(double, float\)"),
        (lambda b, x: b.if_(constant(I1, 1), lambda: [x], lambda: []), "a region is"),
        (lambda b, x: b.call("f", [], [F64]), "its types are"),
        (lambda b, x: [b.op("math", x)], "lacks an attribute"),
    ],
)
def test_the_verifier_names_what_is_wrong(build, complaint):
    with pytest.raises(AssertionError, match=complaint):
        verify(module_of(build, F64))

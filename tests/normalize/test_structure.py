"""Control-flow graph to regions and back must not change what a program computes."""

import ctypes
import os
import random

import pytest

from enzbench.ir.opcodes import is_guard
from tests.normalize.native import Native, codes, normalised, round_trip

ROUNDS = int(os.environ.get("ENZBENCH_FUZZ_ROUNDS", "1"))
VARIABLES = "abc"


def random_graph(seed):
    """Blocks that jump anywhere, so most graphs are irreducible. Fuel ends every run."""
    rng = random.Random(seed)
    count = rng.choice([3, 5, 8, 14, 40])
    backward = rng.choice([0, 0.1, 0.5])
    lines = [f"define i64 @f{seed}(i64 %x) {{", "entry:"]
    for variable in (*VARIABLES, "fuel"):
        lines += [
            f"%{variable} = alloca i64",
            f"store i64 {60 if variable == 'fuel' else '%x'}, ptr %{variable}",
        ]
    lines.append("br label %b0")
    for k in range(count):

        def target(k=k):
            ahead = rng.randint(k + 1, min(count, k + 4))
            return f"label %again{rng.randint(0, k)}" if rng.random() < backward else f"label %b{ahead}"

        left, right, changed = (rng.choice(VARIABLES) for _ in range(3))
        lines += [
            f"again{k}: %fuel{k} = load i64, ptr %fuel",
            f"%less{k} = add i64 %fuel{k}, -1",
            f"store i64 %less{k}, ptr %fuel",
            f"%more{k} = icmp sgt i64 %fuel{k}, 0",
            f"br i1 %more{k}, label %b{k}, label %b{count}",
            f"b{k}: %l{k} = load i64, ptr %{left}",
            f"%r{k} = load i64, ptr %{right}",
            f"%m{k} = mul i64 %l{k}, {rng.choice([1, 3, 6364136223846793005])}",
            f"%v{k} = add i64 %m{k}, {rng.choice([f'%r{k}', 1, 12345])}",
            f"store i64 %v{k}, ptr %{changed}",
            f"%s{k} = urem i64 %v{k}, 7",
            f"%c{k} = icmp ult i64 %s{k}, {rng.randint(1, 6)}",
            f"%never{k} = icmp eq i64 %v{k}, 987654321",
            rng.choices(
                [
                    f"br i1 %c{k}, {target()}, {target()}",
                    f"br {target()}",
                    f"switch i64 %s{k}, {target()} [ i64 0, {target()} i64 2, {target()} i64 3, {target()} ]",
                    f"br i1 %never{k}, label %fail, {target()}",
                    f"br i1 %c{k}, label %return{k}, {target()}",
                ],
                [8, 2, 2, 1, 2],
            )[0],
            f"return{k}: ret i64 %v{k}",
        ]
    lines += [f"b{count}:", *(f"%{v}.end = load i64, ptr %{v}" for v in VARIABLES)]
    lines += ["%ab = xor i64 %a.end, %b.end", "%all = sub i64 %ab, %c.end", "ret i64 %all"]
    return "\n".join([*lines, "fail: call void @abort()", "unreachable", "}"])


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("batch", range(ROUNDS))
def test_random_graphs_compute_the_same(opt, batch):
    seeds = range(60 * batch, 60 * batch + 60)
    text = "\n".join([*map(random_graph, seeds), "declare void @abort() noreturn"])
    original, structured = Native(text), round_trip(text, [f"f{seed}" for seed in seeds], opt)
    for seed in seeds:
        before, after = (
            n.function(f"f{seed}", ctypes.c_int64, ctypes.c_int64) for n in (original, structured)
        )
        assert [*map(after, range(-20, 20))] == [*map(before, range(-20, 20))], seed


def chain(length, leave):
    blocks = [
        f"b{k}: %c{k} = icmp eq i64 %x, {k * k}\n%v{k} = mul i64 %x, {k}\n"
        f"br i1 %c{k}, label %leave{k}, label %b{k + 1}\n"
        f"leave{k}: {leave.format(k=k)}"
        for k in range(length)
    ]
    return "\n".join(
        ["define i64 @f(i64 %x) {", *blocks, f"b{length}: ret i64 -1", "}", "declare void @abort()"]
    )


def depth(region):
    return max((1 + depth(inner) for op in region.ops for inner in op.regions), default=0)


def test_a_thousand_early_returns_do_not_nest_deeply():
    text = chain(1000, "ret i64 %v{k}")
    function = normalised(text).functions["f"]
    assert depth(function.body) <= 13
    assert len(codes(function)) < 8000
    f = round_trip(text).function("f", ctypes.c_int64, ctypes.c_int64)
    assert [f(4), f(999**2), f(5)] == [8, 999**3, -1]


def test_a_thousand_guards_follow_one_another():
    function = normalised(chain(1000, "call void @abort()\nunreachable")).functions["f"]
    assert depth(function.body) == 1
    assert sum(map(is_guard, function.body.ops)) == 1000


def test_a_shared_failure_inside_a_loop_is_a_guard_and_no_exit():
    function = normalised("""
        define void @f(ptr %x, i64 %n, i64 %size) {
        entry: br label %loop
        loop: %i = phi i64 [0, %entry], [%next, %store]
          %negative = icmp slt i64 %size, 0
          br i1 %negative, label %fail, label %test
        test: %inside = icmp ult i64 %i, %size
          br i1 %inside, label %store, label %fail
        store: %p = getelementptr i64, ptr %x, i64 %i
          store i64 %i, ptr %p
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        fail: %which = phi i64 [-1, %loop], [%i, %test]
          call void @complain(i64 %which)
          unreachable
        done: ret void
        }
        declare void @complain(i64)""").functions["f"]
    (loop,) = [op for op in function.body.ops if op.regions]
    assert loop.code == "for" and not loop.results
    assert [is_guard(op) for op in loop.body.ops if op.regions] == [True, True]


@pytest.mark.parametrize("opt", [0, 2])
def test_an_endless_loop_stays(opt):
    text = """define i64 @f() mustprogress {
        entry: br label %loop
        loop: %i = phi i64 [0, %entry], [%next, %loop]
          %next = add i64 %i, 2
          %done = icmp eq i64 %next, 7
          br i1 %done, label %end, label %loop, !llvm.loop !0
        end: ret i64 1
        }
        !0 = distinct !{!0, !1}
        !1 = !{!"llvm.loop.mustprogress"}"""
    assert "while" in codes(normalised(text, opt=opt).functions["f"])

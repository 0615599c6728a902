"""Counted loops: that they are found, that their counts stay simple, and that they are right."""

import ctypes
import itertools
import operator
import os
import random
from dataclasses import dataclass

import pytest

from enzbench.ir.writer import write
from tests.normalize.native import Native, codes, normalised

ROUNDS = int(os.environ.get("ENZBENCH_FUZZ_ROUNDS", "1"))
RELATIONS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge, "ne": operator.ne}


@dataclass(frozen=True)
class Loop:
    """`for (i = start; i + ahead <predicate> bound; i += step)`, hashing every `i` and the last one."""

    bits: int
    predicate: str
    step: int
    form: str  # "top", "bottom" or "guarded".
    flag: str = "nsw"
    ahead: int = 0
    start: int | None = None  # None: an argument.
    bound: int | None = None

    def text(self, name="f"):
        t = f"i{self.bits}"
        start = "%a" if self.start is None else self.start
        bound = "%b" if self.bound is None else self.bound

        def test(value, label):
            return f"""%{label}.v = add {self.flag} {t} {value}, {self.ahead}
                %{label} = icmp {self.predicate} {t} %{label}.v, {bound}"""

        body = f"""%wide = {"sext" if self.bits < 64 else "bitcast"} {t} %i to i64
            %scaled = mul i64 %h, 31
            %h.next = add i64 %scaled, %wide
            %next = add {self.flag} {t} %i, {self.step}"""
        phis = f"""%i = phi {t} [{start}, %entry], [%next, %body]
            %h = phi i64 [7, %entry], [%h.next, %body]"""
        if self.form == "top":
            blocks = f"""br label %head
                head: {phis}\n{test("%i", "go")}
                br i1 %go, label %body, label %end
                body: {body}
                br label %head
                end: %last = phi {t} [%i, %head]
                %hash = phi i64 [%h, %head]"""
        else:
            guarded = self.form == "guarded"
            enter = (
                f"{test(start, 'enter')}\nbr i1 %enter, label %body, label %end"
                if guarded
                else "br label %body"
            )
            blocks = f"""{enter}
                body: {phis}\n{body}\n{test("%next", "go")}
                br i1 %go, label %body, label %end
                end: %last = phi {t} [%next, %body]{f", [{start}, %entry]" * guarded}
                %hash = phi i64 [%h.next, %body]{", [7, %entry]" * guarded}"""
        return f"""define i64 @{name}({t} %a, {t} %b) {{
            entry: {blocks}
            %last.wide = {"sext" if self.bits < 64 else "bitcast"} {t} %last to i64
            %result = xor i64 %hash, %last.wide
            ret i64 %result
            }}"""

    def run(self, a, b):
        """The result by simulation, or None if the loop is long or its behaviour undefined."""
        i, bound = (
            signed(x if own is None else own, self.bits) for x, own in ((a, self.start), (b, self.bound))
        )
        read = (lambda x: x % 2**self.bits) if self.predicate[0] == "u" else (lambda x: signed(x, self.bits))
        total = 7
        for trip in range(300):
            if trip or self.form != "bottom":
                if self.flag and signed(i + self.ahead, self.bits) != i + self.ahead:
                    return None
                if not RELATIONS[self.predicate[-2:]](read(i + self.ahead), read(bound)):
                    return signed(total ^ i, 64)
            total, i = total * 31 + i, i + self.step
            if self.flag and signed(i, self.bits) != i:
                return None
            i = signed(i, self.bits)
        return None


def signed(number, bits):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def random_loop(rng):
    predicate = rng.choice(["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ne"])
    direction = -1 if "g" in predicate else rng.choice([1, -1]) if predicate == "ne" else 1
    return Loop(
        rng.choice([8, 32, 64]),
        predicate,
        direction * rng.choice([1, 1, 1, 2, 3, 4, -1]),
        rng.choice(["top", "bottom", "guarded"]),
        rng.choice(["nsw", ""]),
        rng.choice([0, 0, 1, -1]),
        rng.choice([None, None, 0, 1, 12]),
        rng.choice([None, None, None, 0, 1, 12, -1]),
    )


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("batch", range(ROUNDS))
def test_random_loops_match_a_simulation(opt, batch):
    rng = random.Random(batch)
    loops = {f"f{k}": random_loop(rng) for k in range(150)}
    loops["lags_and_wraps"] = Loop(8, "sgt", -1, "top", "", ahead=-1, bound=1)
    module = normalised("\n".join(loop.text(name) for name, loop in loops.items()), list(loops), opt)
    native = Native(write(module))
    for name, loop in loops.items():
        f = native.function(name, *[ctypes.c_int64] * 3)
        edge = 2 ** (loop.bits - 1) if loop.bits < 64 else 100
        for a, b in itertools.product(
            [-edge, 3 - edge, -2, -1, 0, 1, 2, 9, 12, edge - 2, edge - 1], repeat=2
        ):
            if (expected := loop.run(a, b)) is not None:
                assert f(a, b) == expected, (loop, a, b)


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("form", ["top", "guarded"])
@pytest.mark.parametrize(
    ("predicate", "step", "ahead"),
    [("slt", 1, 0), ("slt", 1, 1), ("sle", 3, 0), ("sgt", -1, 0), ("sge", -2, 0)],
)
def test_a_counted_loop_is_a_bare_for_that_carries_only_its_sum(bits, form, predicate, step, ahead):
    function = normalised(Loop(bits, predicate, step, form, ahead=ahead).text()).functions["f"]
    (loop,) = [op for op in function.body.walk() if op.code in ("for", "while")]
    assert loop.code == "for" and loop in function.body.ops
    assert len(loop.carried) == 1
    assert not (loop.operands[0].op and loop.operands[0].op.attrs.get("function") == "smax")


@pytest.mark.parametrize("opt", [0, 2])
def test_the_count_of_a_loop_to_n_is_n(opt):
    function = normalised(Loop(64, "slt", 1, "top", start=0).text(), opt=opt).functions["f"]
    (loop,) = [op for op in function.body.ops if op.code == "for"]
    assert loop.operands[0] is function.params[1]


def test_an_unsigned_counter_that_cannot_fall_below_zero_is_not_counted():
    assert "while" in codes(normalised(Loop(64, "uge", -1, "top", "", bound=0).text()).functions["f"])


@pytest.mark.parametrize(("first", "carried", "total"), [(0, 1, 0 + 1 + 2), (5, 2, 5 + 1 + 2)])
def test_a_variable_that_lags_behind_the_counter_is_not_carried(first, carried, total):
    module = normalised(f"""
        define i64 @f(i64 %n) {{
        entry: br label %loop
        loop: %j = phi i64 [1, %entry], [%next, %loop]
          %i = phi i64 [{first}, %entry], [%j, %loop]
          %s = phi i64 [0, %entry], [%sum, %loop]
          %sum = add i64 %s, %i
          %next = add nsw i64 %j, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done: ret i64 %sum
        }}""")
    assert [len(op.carried) for op in module.functions["f"].body.ops if op.regions] == [carried]
    assert Native(write(module)).function("f", ctypes.c_int64, ctypes.c_int64)(4) == total


POINTER_WALK = """
    define double @f(ptr %begin, ptr %end) {
    entry: %empty = icmp eq ptr %begin, %end
      br i1 %empty, label %done, label %loop
    loop: %p = phi ptr [%begin, %entry], [%next, %loop]
      %s = phi double [0.0, %entry], [%sum, %loop]
      %v = load double, ptr %p
      %sum = fadd double %s, %v
      %next = getelementptr inbounds double, ptr %p, i64 1
      %last = icmp eq ptr %next, %end
      br i1 %last, label %done, label %loop
    done: %total = phi double [0.0, %entry], [%sum, %loop]
      ret double %total
    }"""


def test_a_pointer_that_walks_an_array_becomes_an_index():
    module = normalised(POINTER_WALK)
    assert [op.code for op in module.functions["f"].body.ops if op.regions] == ["for"]
    assert [len(op.carried) for op in module.functions["f"].body.ops if op.regions] == [1]
    f = Native(write(module)).function("f", ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p)
    data = (ctypes.c_double * 3)(1, 2, 4)
    start = ctypes.addressof(data)
    assert [f(start, start + 8 * n) for n in range(4)] == [0, 1, 3, 7]


def test_a_loop_of_two_trips_is_counted_after_llvm_made_its_counter_a_flag():
    module = normalised(
        Loop(32, "slt", 1, "top", start=0, bound=2).text().replace("[7,", "[%x,").replace("i32 %a", "i64 %x"),
        opt=2,
    )
    assert "while" not in codes(module.functions["f"])
    assert Native(write(module)).function("f", ctypes.c_int64, ctypes.c_int64)(5) == (5 * 31 * 31 + 1) ^ 2

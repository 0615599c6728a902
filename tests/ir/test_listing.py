"""A listing takes apart what the engine cannot run, and writes it back as LLVM had it."""

import pytest

import enzbench as ez
from enzbench.ir.llvm import parsed
from enzbench.ir.reader.lenient import elements, integer_in, symbol_in
from enzbench.ir.reader.listing import Listing

TEXT = """
%"pair, (a)" = type { half, fp128 }
@0 = global i32 0
@table = constant { ptr, [2 x i64], half }
    { ptr @0, [2 x i64] [i64 7, i64 ptrtoint (ptr @f to i64)], half 1.0 }
declare void @"odd (name)"(...)
declare void @other(...)
define fastcc %"pair, (a)" @f(ptr byval(%"pair, (a)") align 16 %p, x86_fp80 %x) {
  call void (...) @"odd (name)"(half 1.5, x86_fp80 0xK3FFF8000000000000001, x86_fp80 %x, ptr noundef @0,
      <2 x half> splat (half 2.0), i64 add (i64 ptrtoint (ptr @0 to i64), i64 1), ptr inttoptr (i64 3 to ptr),
      ptr getelementptr (i8, ptr @table, i64 8), { i8, float } { i8 -1, float 0.5 })
  %pair = load %"pair, (a)", ptr %p
  ret %"pair, (a)" %pair
}
"""


def printed(text):
    with parsed(text, {}) as module:
        return Listing(str(module), {})


def test_a_header_keeps_its_types_and_attributes():
    f = printed(TEXT).functions["f"]
    pointer, number = f.params
    assert (f.convention, str(f.results[0]), str(number.type)) == ("fastcc ", '%"pair, (a)"', "x86_fp80")
    assert pointer.pointee("byval") == f.results[0]
    assert f.results[0].offsets == [0, 16]


def test_a_constant_is_taken_apart_through_casts():
    cells = list(elements(printed(TEXT).initializer("table")))
    assert [(symbol_in(cell), integer_in(cell)) for cell in cells] == [
        ("0", None),
        ("", 7),
        ("f", None),
        ("", None),
    ]


def test_arguments_are_written_back_unchanged():
    listing = printed(TEXT)
    (before,) = listing.functions["f"].calls()
    assert before.callee == "odd (name)"
    before.redirect("other", [operand.value for operand in before.operands])
    (after,) = printed(str(listing)).functions["f"].calls()
    assert after.line.partition("@other")[2] == before.line.partition('(name)"')[2].replace("noundef ", "")


def test_glue_refers_to_symbols_that_have_only_numbers():
    text = """
    @0 = constant double 3.0
    @enzyme_const = external global i32
    declare double @__enzyme_autodiff(...)
    define internal double @1(double %x, ptr %k) {
      %factor = load double, ptr %k
      %y = fmul double %x, %factor
      ret double %y
    }
    define double @slope(double %x) {
      %d = call double (...) @__enzyme_autodiff(ptr @1, double %x, ptr @enzyme_const, ptr @0)
      ret double %d
    }"""
    assert ez.compile(text, lang="llvm").slope(2.0) == pytest.approx(3)

import ctypes

import pytest

from enzbench.diagnostics import CompileError, Source
from enzbench.ir.core import Symbol
from enzbench.normalize import load, optimise
from tests.normalize.native import codes, normalised, round_trip

CELL = Source("Cell In[1]", "first\nsecond\nthird", "c")
DEBUG = """
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!1}
    !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
    !1 = !{i32 2, !"Debug Info Version", i32 3}
    !2 = !DIFile(filename: "célula.c", directory: "")
    !3 = !DIFile(filename: "header.h", directory: "")
    !4 = distinct !DISubprogram(name: "energy", file: !2, line: 1,
                               unit: !0, type: !9, spFlags: DISPFlagDefinition)
    !5 = distinct !DISubprogram(name: "helper", file: !3, line: 70,
                               unit: !0, type: !9, spFlags: DISPFlagDefinition)
    !6 = !DILocation(line: 2, column: 3, scope: !4)
    !7 = !DILocation(line: 71, scope: !5, inlinedAt: !8)
    !8 = !DILocation(line: 3, scope: !4)
    !9 = !DISubroutineType(types: !{})
    !10 = !DILocalVariable(name: "speed", scope: !4, file: !2, line: 2)
"""


def with_lines(body, rest=""):
    text = f"define double @f(double %x, ptr %p) !dbg !4 {{\n{body}\n}}\n{rest}\n{DEBUG}"
    return load(text, roots=["f"], sources={"célula.c": CELL}, opt=0)


def test_operations_get_the_users_lines_and_variables():
    function = with_lines("""
        %a = fmul double %x, %x, !dbg !6
          #dbg_value(double %a, !10, !DIExpression(), !6)
        %b = fadd double %a, %x, !dbg !7
        ret double %b""").functions["f"]
    square, total = function.body.ops
    assert (function.source_name, function.span.line) == ("energy", 1)
    assert (square.origin.span.line, square.origin.span.column, square.result.variable) == (2, 3, "speed")
    assert total.origin.span.line == 3


@pytest.mark.parametrize(
    ("line", "rest", "message"),
    [
        ('%a = call double asm "nop", "=x"()', "", "inline assembly"),
        ("%a = va_arg ptr %p, double", "", "va_arg"),
        ("%h = fptrunc double %x to half, !dbg !6\n%a = fpext half %h to double", "", "half"),
        ("%a = call double @llvm.experimental.constrained.sqrt.f64(double %x, metadata !\"round.dynamic\", "
         'metadata !"fpexcept.strict") strictfp', "", "constrained"),
        ("%a = call double @g(i32 1)", "define double @g(double %x) { ret double %x }", "does not match"),
        ("%a = call double @malloc(double %x)", "declare double @malloc(double)", "wrong types"),
        ("%a = fadd double %a, %x", "", "invalid LLVM IR"),
    ],
)  # fmt: skip
def test_what_is_unsupported_or_invalid_is_refused_at_its_line(line, rest, message):
    with pytest.raises(CompileError, match=message) as error:
        with_lines(f"{line}, !dbg !6\nret double %a", rest)
    assert error.value.at.line == 2


def test_a_syntax_error_in_pasted_text_names_its_line():
    text = "define double @f() {\n  ret double %missing\n}"
    with pytest.raises(CompileError, match="undefined value") as error:
        load(text, roots=["f"], sources={"cell": Source("cell", text, "llvm", first_line=2)})
    assert error.value.at.line == 3


def test_globals_aliases_and_constant_expressions():
    text = r"""
        target triple = "wasm32-unknown-unknown"
        %"a struct" = type <{ i8, [2 x i32] }>
        @.text = constant [9 x i8] c"@fabs \22\5C\00"
        @table = constant { ptr, %"a struct" } { ptr getelementptr (i8, ptr @.text, i64 6),
                                                 %"a struct" <{ i8 1, [2 x i32] [i32 20, i32 -300] }> }
        @other = alias i8, ptr @table
        define i64 @f(i64 %k) {
          %quote = load ptr, ptr @other
          %at = getelementptr i8, ptr %quote, i64 %k
          %char = load i8, ptr %at
          %cell = getelementptr { ptr, %"a struct" }, ptr @table, i32 0, i32 1, i32 1, i64 %k
          %number = load i32, ptr %cell, align 1
          %a = sext i8 %char to i64
          %b = sext i32 %number to i64
          %sum = add i64 %a, %b
          %address = ptrtoint ptr %quote to i64
          %offset = sub i64 %address, ptrtoint (ptr @.text to i64)
          %all = mul i64 %sum, %offset
          ret i64 %all
        }"""
    for opt in (0, 2):
        f = round_trip(text, opt=opt).function("f", ctypes.c_int64, ctypes.c_int64)
        assert [f(0), f(1)] == [6 * (ord('"') + 20), 6 * (ord("\\") - 300)]


def test_mutable_globals_and_registrations_survive_the_optimiser():
    module = normalised(
        """@never_written = internal global double 2.0
        @unused = global double 1.0
        @__enzyme_register_gradient_g = internal global ptr @g
        define internal void @g() { ret void }
        define void @dropped() { ret void }
        define double @f() { %v = load double, ptr @never_written\nret double %v }""",
        opt=2,
    )
    assert module.globals.keys() == {"never_written", "__enzyme_register_gradient_g"}
    assert module.functions.keys() == {"f", "g"}
    assert isinstance(module.functions["f"].body.ops[0].operands[0], Symbol)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("%c = fcmp oeq double %x, 1.5\n%y = fmul double %x, %x\n"
         "%r = select i1 %c, double %x, double %y", None),
        ("%c = fcmp fast olt double %x, 0.0\n%n = fneg fast double %x\n"
         "%r = select fast i1 %c, double %n, double %x",
         ["fcmp", "fneg", "select"]),
        ("%r = call fast double @pow(double %x, double 0.5)", ["pow"]),
        ("%s = call fast double @llvm.sqrt.f64(double %x)\n%r = fmul fast double %s, %s",
         ["sqrt", "fmul", "fcmp", "select"]),  # The choice at zero is our own.
        ("%r = call double @llvm.maxnum.f64(double %x, double %x)", ["fmax"]),
    ],
)  # fmt: skip
def test_the_optimiser_cannot_rewrite_a_kink(body, kept):
    text = f"define double @f(double %x) {{\n{body}\nret double %r\n}}\ndeclare double @pow(double, double)"
    function = normalised(text, opt=2).functions["f"]
    if kept:
        assert sorted(codes(function)) == sorted(kept)
    else:
        assert function.body.yields[0].op.operands[1] is function.params[0]
    assert "shield" not in optimise(text, roots=["f"], sources={})

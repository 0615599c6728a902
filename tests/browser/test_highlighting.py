"""The JupyterLab extension colours a cell in the language that --lang names."""

from playwright.sync_api import expect

C = """%%enzyme --lang c --at "np.ones(3), 3"
#include <math.h>
/* for each element */
double total(const double *x, long n) {
  double s = 0;
  while (n--) s += sin(x[n]);
  return s; // done
}"""
CPP = """# A comment above the magic
%%enzyme square --lang=cpp
template <class T> T twice(T x) { return x + x; } // generic
double square(double x) { return twice(x) * x / 2; }"""
LLVM = """%%enzyme --lang llvm
define double @square(double %x) {
entry:
  %y = fmul double %x, 2.0 ; twice
  ret double %y
}"""
PYTHON = """%%enzyme
def f(x):  # one
    return x // 2"""


def token(cell, text):
    return cell.locator(".cm-line span").get_by_text(text, exact=True).first


def style_of(cell, text):
    return token(cell, text).get_attribute("class")


def test_each_language_is_highlighted_and_follows_edits(lab):
    notebook = lab.new(PYTHON, C, CPP, LLVM, "%%enzyme\nint n = 4; // 2")
    python, c, cpp, llvm, undeclared = map(notebook.cell, range(5))
    comment, keyword = style_of(python, "# one"), style_of(python, "return")
    assert comment != keyword

    for cell, comment_text, keyword_text in [
        (c, "/* for each element */", "const"),
        (cpp, "// generic", "template"),
        (llvm, "; twice", "fmul"),
    ]:
        expect(token(cell, comment_text)).to_have_class(comment)
        expect(token(cell, keyword_text)).to_have_class(keyword)

    undeclared.locator(".cm-line").first.click()
    lab.page.keyboard.press("End")
    lab.page.keyboard.type(" --lang c")
    expect(token(undeclared, "// 2")).to_have_class(comment)
    lab.page.keyboard.press("Backspace")
    expect(token(undeclared, "// 2")).to_have_count(0)

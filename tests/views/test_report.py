"""What a `Report` says about a derivative, against what the program is known to do."""

import base64
import gzip
import json
import math
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import graphviz
import llvmlite.binding as llvm
import numpy as np
import pytest
from nbconvert.filters import clean_html

import enzbench as ez
from enzbench.views.graphs.svg import _laid_out
from tests.views.programs import UNTIMED, energy, long_source, newton, power, squash, staircase


def bundle(html):
    """What the page keeps for its script."""
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'text/plain">(.*?)<', html)[1])))


def pictures(html):
    return [svg for part in bundle(html)["parts"] if isinstance(part, dict) for svg in part["pictures"]]


@pytest.mark.parametrize(
    ("mode", "entry"), [("reverse", "diffe"), ("forward", "fwddiffe"), ("split", "augmented_")]
)
def test_both_modules_are_valid_llvm(mode, entry):
    report = ez.explain(squash, mode=mode, width=2)
    llvm.parse_assembly(report.primal_ir).verify()
    shadow = llvm.parse_assembly(report.shadow_ir)
    shadow.verify()
    assert any(function.name.startswith(entry) for function in shadow.functions)
    assert "Shadow IR" in report.to_html()


def test_activity_follows_argnums():
    def verdicts(**choice):
        return {entry.name: entry.active for entry in ez.explain(staircase, opt=0, **choice).activity}

    names = ("x", "y", "product", "step")
    assert [verdicts()[name] for name in names] == [True, True, True, False]
    assert [verdicts(argnums=1)[name] for name in names] == [False, True, True, False]


def test_why_gives_both_chains_or_the_step_that_stops_them():
    report = ez.explain(staircase, opt=0)
    assert re.search(
        r"is active.*is a differentiated input.*is a differentiated output", report.why("product"), re.S
    )
    assert re.search(
        r"is constant.*floor.*x \(line \d+\) is a differentiated input", report.why("step"), re.S
    )


def test_why_takes_every_listed_name_and_suggests_one_for_a_typo():
    report = ez.explain(squash)
    for entry in report.activity:
        assert ("is active" if entry.active else "is constant") in report.why(entry.name)
    with pytest.raises(ez.SignatureError, match="ask about one of rate"):
        report.why("rote")


def test_why_explains_a_variable_that_was_optimised_away():
    f = ez.compile("def f(x):\n    unused = x * 3\n    return x * x").f
    assert "no value of its own" in ez.explain(f).why("unused")


def test_the_activity_graph_is_drawn_without_dot_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    report = ez.explain(squash)
    graph = report.activity_graph()
    assert isinstance(graph, graphviz.Digraph)
    assert "subgraph cluster" in graph.source
    assert "for i, line" in graph._repr_mimebundle_()["image/svg+xml"]
    with open(graph.render(tmp_path / "activity", format="png"), "rb") as picture:
        assert picture.read(4) == b"\x89PNG"
    assert "for i, line" in pictures(report.to_html())[0]


def test_the_activity_graph_joins_lines_and_unfolds_each_into_its_ir():
    source = """import math
def f(x, k, unused):
    a = 0.0
    b = 1.0
    for i in range(len(x)):
        a += math.sin(x[i])
        b *= k
    return a / b"""
    pages = [ElementTree.fromstring(svg) for svg in pictures(ez.explain(ez.compile(source).f).to_html())]
    nodes = {node.get("data-i"): node for node in pages[0].iterfind("*[@data-i]")}
    names = {number: node[1].text.partition(":")[0] for number, node in nodes.items()}
    edges = {
        tuple(map(names.get, edge.get("data-ends").split())) for edge in pages[0].iterfind("*[@data-ends]")
    }
    assert edges == {("x[ ]", "6"), ("k", "7"), ("6", "8"), ("7", "8"), ("8", "result")}
    assert "unused" in names.values()
    (sine,) = (node for node in nodes.values() if node[1].text == "6: a += math.sin(x[i])")
    unfolded = "".join(pages[int(sine.get("data-open"))].itertext())
    assert "sin(" in unfolded
    assert "* k" not in unfolded


def test_a_sanitised_export_has_the_text_and_no_code():
    html = ez.explain(squash, np.ones(3), 0.5, show=UNTIMED)._repr_html_()
    shown = Tags(re.sub(r'<a class="anchor-link">.*?</a>', "", clean_html(html), flags=re.S)).text
    assert "x[i] = math.sin(x[i] * rate)" in shown
    assert not re.search(r"</\w+>|<img|querySelector|display:", shown)
    assert html.count("-->") == 1, "only the end of the live report may close its comment"


def test_the_other_views_survive_a_layout_that_takes_too_long(monkeypatch):
    monkeypatch.setattr("enzbench.views.graphs.dot.LAYOUT_SECONDS", 0)
    _laid_out.cache_clear()
    html = ez.explain(squash).to_html()
    assert "could not lay this graph out" in html
    assert "d_x[i]" in html


def test_without_examples_nothing_is_run():
    f = ez.compile("def f(x):\n    assert x != x\n    return x * x").f
    report = ez.explain(f)
    assert report.tape.bytes is None
    assert "Stepper" not in report.to_html().split("<script")[0]
    with pytest.raises(AssertionError):
        ez.explain(f, 1.0)


def test_examples_are_left_alone_and_give_the_gradient():
    x = np.array([0.5, 2.0])
    text = str(ez.explain(squash, x, 1.0, show=UNTIMED))
    assert x.tolist() == [0.5, 2.0]
    assert f"∂squash/∂x = [{math.sin(1):.6g}, {math.sin(4):.6g}]" in text


def test_examples_bring_the_check():
    assert "finite differences agree" in ez.explain(staircase, 1.5, 2.0, show="tape").to_html()
    assert "kink" in str(ez.explain(ez.compile("def f(x):\n    return abs(x)").f, 0.0, show="tape"))


def test_the_profile_has_a_row_for_each_source_line_and_bars_to_scale():
    source = """def f(x):
    a = x * x

    b = x[:10] * x[:10]
    x[:] = 0.0
    return (a * a).sum() + (b * b).sum()"""
    report = ez.explain(ez.compile(source).f, np.ones(1000), show="profile")
    rows = re.findall(r'<div class="ez-bars" data-l="0:(\d+)">(.*?)</div>', report.to_html())
    assert [line for line, _ in rows] == [*"123456"]
    drawn = {
        int(n): float(bar[1]) for n, row in rows if (bar := re.search(r"ez-saved.*?length: ([\d.]+)", row))
    }
    most = max(row.tape_bytes for row in report.profile)
    held = {row.line: row.tape_bytes / most for row in report.profile if row.tape_bytes}
    assert len(held) > 1
    assert drawn == pytest.approx(held, abs=1e-3)


def test_show_chooses_views():
    report = ez.explain(squash, show="tape")
    for text in (str(report), report.to_html()):
        assert "Tape" in text
        assert "Primal IR" not in text
    with pytest.raises(ez.SignatureError, match="no view called 'graph'"):
        ez.explain(squash, show=["graph"])


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


MARKUP = r"</script><blink>&amp;\N{{x}}"
MARKED_UP = {
    "python": f"def f(é):\n    # {MARKUP}\n    return é * é",
    "c": f"double f(double x) {{ return x * x; /* {MARKUP} */ }}",
    "llvm": f"""define double @f(double %"{MARKUP}", i64 %n) {{
        entry:
          br label %"<blink>"
        "<blink>":
          %i = phi i64 [0, %entry], [%j, %"<blink>"]
          %"</text><blink>" = phi double [%"{MARKUP}", %entry], [%"`<blink>`", %"<blink>"]
          %"`<blink>`" = fmul double %"</text><blink>", %"</text><blink>"
          %j = add i64 %i, 1
          %more = icmp slt i64 %j, %n
          br i1 %more, label %"<blink>", label %end
        end:
          ret double %"`<blink>`"
        }}""",
}


@pytest.mark.parametrize("lang", MARKED_UP)
def test_markup_in_the_source_stays_text(lang):
    examples = (1.5, 2) if lang == "llvm" else (1.5,)
    report = ez.explain(ez.compile(MARKED_UP[lang], lang).f, *examples, show=UNTIMED, opt=0)
    html = report.to_html()
    page = Tags(re.sub("<noscript>.*?</noscript>", "", html))  # As a browser that runs scripts reads it.
    assert MARKUP in page.text
    assert "blink" not in page.tags
    assert page.tags.count("script") == 2
    for svg in [*pictures(html), report.activity_graph().pipe("svg")]:
        assert not any("blink" in element.tag for element in ElementTree.fromstring(svg).iter())
    data = bundle(html)
    listings = Tags("".join(part for part in data["parts"] if isinstance(part, str)))
    assert MARKUP in listings.text
    assert not {"blink", "script"} & set(listings.tags)
    typeset = [text for _, text in data["notes"]] + [op["note"] for op in data["trace"]["ops"].values()]
    typeset += [text for fact in data["facts"].values() for _, text, _ in fact["rows"]]
    assert set(Tags("".join(typeset)).tags) <= {"code", "var"}


def test_a_short_cell_gives_a_small_page():
    assert len(ez.explain(squash, np.linspace(0, 1, 1000), 2.0, show=UNTIMED).to_html().encode()) < 250_000


def test_a_long_function_folds_and_stays_under_three_megabytes():
    html = ez.explain(ez.compile(long_source(300)).long).to_html()
    assert len(html.encode()) < 3_000_000
    activity, control_flow, cut = (
        part["pictures"] for part in bundle(html)["parts"] if isinstance(part, dict)
    )
    assert max(svg.count("ez-node") for svg in [*control_flow, *cut]) < 50
    assert "data-open" in control_flow[0]
    assert activity[0].count("data-open") > 200


def test_a_recursive_call_opens_its_function():
    graphs = pictures(ez.explain(power, 0.5, 3, show=UNTIMED).to_html())
    assert any(re.search(r'data-open="\d+"><rect [^>]*><text [^>]*>[^<]*power\(…\)', svg) for svg in graphs)


def test_the_stages_go_from_the_front_end_to_assembly():
    stages = ez.explain(energy).stages
    assert list(stages) == [
        "front end",
        "optimised",
        "structured",
        "differentiated",
        "optimised again",
        "assembly",
    ]
    assert "diffe" not in stages["structured"]
    assert all("diffe" in stages[title] for title in list(stages)[3:])


def test_assembly_uses_each_targets_vectors():
    report = ez.explain(ez.compile("def f(x, y):\n    return x * y").f, mode="forward", width=8)
    registers = {"sse2": "%xmm", "avx2": "%ymm", "avx512": "%zmm", "aarch64": ".2d", "wasm": "f64x2.mul"}
    for target, sign in registers.items():
        assert sign in report.assembly(target)
    with pytest.raises(ez.SignatureError, match="choose one of host"):
        report.assembly("z80")


@pytest.mark.parametrize("examples", [(), (np.linspace(1, 900, 16), 1e-4)])
def test_a_batch_tells_uniform_from_per_lane(examples):
    report = ez.explain(ez.batch(newton, in_axes=(0, None), width=4), *examples, show="ir")
    llvm.parse_assembly(report.batched_ir).verify()
    assert "same in every lane" in report.why("limit")
    assert report.why("x").endswith("`a` is a per-lane argument")
    batched = str(report).split("Batched IR")[1]
    assert re.search(r"^uni .* fmul double", batched, re.M)
    assert re.search(r"^vec .* fdiv <4 x double>", batched, re.M)
    assert re.search(r"^msk ", batched, re.M)

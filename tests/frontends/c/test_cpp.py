"""C++: its library, its names and its failures. Clang is slow on C++, so each program is compiled once."""

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.programs import differences

LIBRARY = r"""
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <sstream>
#include <string>
#include <vector>

template <class T, int N> struct Vec {
    std::array<T, N> at{};
    Vec operator+(const Vec &other) const { Vec sum; for (int i = 0; i < N;
        i++) sum.at[i] = at[i] + other.at[i]; return sum; }
    T norm() const { return std::sqrt(std::inner_product(at.begin(), at.end(), at.begin(), T(0))); }
};
double classes(const double *x) { return (Vec<double, 2>{{x[0], x[1]}} + Vec<double, 2>{{x[2],
    x[3] * x[0]}}).norm(); }

double sorted(const double *x) {
    std::vector<double> v(x, x + 4);
    std::sort(v.begin(), v.end());
    std::partial_sum(v.begin(), v.end(), v.begin(), std::multiplies<>());
    std::transform(v.begin(), v.end(), v.begin(), [&](double e) { return std::exp(e * x[0]); });
    return v[0] + 2 * v[1] + *std::max_element(v.begin(), v.end());
}
double complexes(const double *x) {
    std::complex<double> z(x[0], x[1]), w(x[2], x[3]);
    return std::abs(std::exp(z * w) / (z + 1.0)) + std::norm(std::conj(w) * z) + std::arg(w);
}
double matrices(const double *x) {
    std::vector<std::vector<double>> m(2, std::vector<double>(2, x[0]));
    m[1][0] = x[1]; m.push_back({x[2], x[3]}); m.erase(m.begin());
    return m[0][0] * m[1][1] - m[0][1] * m[1][0];
}
double shared_parts(const double *x) {
    std::map<int, std::shared_ptr<double>> parts;
    for (int i = 0; i < 4; i++) parts[i] = std::make_shared<double>(x[0] * i);
    parts[7] = parts[2];
    *parts[7] *= x[1];
    double sum = 0;
    for (auto &[key, part] : parts) sum += *part * *part;
    return sum;
}
long copied_precision() { std::ostringstream a, b; a.precision(3); b.copyfmt(a); return b.precision(); }
double closures(const double *x) {
    std::function<double(double)> g = [k = x[0]](double t) { return k * t * t; };
    auto twice = [g](double t) { return g(g(t)); };
    return twice(x[1]) + g(x[2]);
}
double maps(const double *x) {
    std::map<std::string, double> named{{"mass", x[0]}, {"a name that is too long to be stored inline",
        x[1]}};
    named["speed" + std::to_string(1)] = x[2];
    named["mass"] *= x[3];
    double product = 1;
    for (auto &[name, value] : named) product *= value + name.size();
    return product;
}
struct Node { virtual ~Node() = default; virtual double value() const = 0; };
struct Leaf : Node { double v; Leaf(double v) : v(v) {} double value() const override { return v; } };
struct Product : Node {
    std::shared_ptr<Node> a, b;
    Product(std::shared_ptr<Node> a, std::shared_ptr<Node> b) : a(a), b(b) {}
    double value() const override { return a->value() * b->value(); }
};
double owners(const double *x) {
    auto leaf = std::make_shared<Leaf>(x[0]);
    std::unique_ptr<Node> tree = std::make_unique<Product>(leaf, std::make_shared<Product>(leaf,
        std::make_shared<Leaf>(x[1])));
    return tree->value() * (dynamic_cast<Product *>(tree.get()) && !dynamic_cast<Leaf *>(tree.get()) ?
        x[2] : 0);
}
std::vector<double> weights{1, 2, 3, 4};
double statics(const double *x) {
    static const std::vector<double> offsets(4, 0.5);
    double sum = 0;
    for (int i = 0; i < 4; i++) sum += weights[i] * std::pow(x[i] + offsets[i], 2);
    return sum;
}

double report(double x) {
    std::ostringstream name;
    name << "x" << 1;
    std::cout << name.str() << " = " << x << ", " << std::fixed << std::setprecision(2) <<
        std::setw(6) << x * x
              << std::defaultfloat << ' ' << std::complex<double>(1, 2) << std::boolalpha << true <<
                  std::endl;
    return x * x;
}
double element(const std::vector<double> &v, int i) {
    return v.at(i);
}
std::vector<double> squares(std::vector<double> v) { for (double &e : v) e *= e; v.push_back(v[0]);
    return v; }
void halve(std::vector<double> &v) { for (double &e : v) e /= 2; }
void extend(std::vector<double> &v) { v.push_back(1); }
double root(double x) {
    if (x < 0) throw std::domain_error("negative {x}");
    return std::sqrt(x);
}
double guarded(double x) { try { return x < 9 ? x * x : throw 1; } catch (int) { return 0; } }
std::tuple<double, int> ends(std::span<const double> v, std::array<double, 2> w) {
    return {v.front() * w[0] + v.back() * w[1], v.size()};
}
std::string label() { return "x"; }
"""
X = np.array([0.7, -0.4, 1.3, 0.2])


@pytest.fixture(scope="module")
def library():
    return ez.compile(LIBRARY, lang="cpp")


def by_hand(x):
    z, w, products = complex(*x[:2]), complex(*x[2:]), np.exp(np.cumprod(np.sort(x)) * x[0])
    return {
        "classes": np.hypot(x[0] + x[2], x[1] + x[3] * x[0]),
        "sorted": products[0] + 2 * products[1] + products.max(),
        "complexes": abs(np.exp(z * w) / (z + 1)) + abs(w * z) ** 2 + np.angle(w),
        "matrices": x[1] * x[3] - x[0] * x[2],
        "closures": x[0] ** 3 * x[1] ** 4 + x[0] * x[2] ** 2,
        "maps": (x[0] * x[3] + 4) * (x[1] + 43) * (x[2] + 6),
        "owners": x[0] ** 2 * x[1] * x[2],
        "statics": np.arange(1, 5) @ (x + 0.5) ** 2,
    }


@pytest.mark.parametrize("name", by_hand(X))
def test_the_standard_library(library, name):
    f, expected = getattr(library, name), differences(lambda x: by_hand(x)[name], X)
    value, gradient = ez.value_and_grad(f)(X)
    assert value == pytest.approx(by_hand(X)[name])
    assert gradient == pytest.approx(expected, abs=1e-7)
    assert ez.jvp(f, (X,), (X,), opt=0)[1] == pytest.approx(expected @ X)


def test_cout_prints_once(library, capsys):
    assert ez.grad(library.report)(1.5) == 3
    assert capsys.readouterr().out == "x1 = 1.5,   2.25 (1,2)true\n"


def test_arrays_stand_for_vectors(library):
    assert library.squares([1.0, 3.0]).tolist() == [1, 9, 1]
    assert ez.jacobian(library.squares)(np.array([1.0, 3.0])).tolist() == [[2, 0], [0, 6], [2, 0]]
    assert ez.grad(library.element)(X, 2).tolist() == [0, 0, 1, 0]
    halved = X.copy()
    library.halve(halved)
    assert halved == pytest.approx(X / 2)
    with pytest.raises(ValueError, match="`v` was resized"):
        library.extend(halved)


def test_spans_arrays_and_tuples(library):
    assert library.ends(np.array([1.0, 2, 3]), (10, 100)) == (310, 3)


def test_a_class_that_python_cannot_make_is_refused(library):
    with pytest.raises(ez.CompileError, match="cannot pass or receive a `string`"):
        library.label()


def test_a_throw_raises_at_the_users_line(library):
    with pytest.raises(IndexError, match=r"return v\.at\(i\)"):
        library.element(X, 4)
    with pytest.raises(ValueError, match=r"(?s)domain_error: negative \{x\}.*if \(x < 0\) throw"):
        ez.grad(library.root)(-1.0)
    assert ez.grad(library.root)(4.0) == 0.25


def test_a_catch_is_refused_when_it_would_matter(library):
    assert ez.grad(library.guarded)(3.0) == 6
    with pytest.raises(ez.CompileError, match="`catch` is not supported"):
        library.guarded(10.0)


def test_names_of_overloads_templates_and_namespaces():
    module = ez.compile(
        """
        float scale(float x) { return 2 * x; }
        double scale(double x) { return 3 * x; }
        template <class T> T cube(T x) { return x * x * x; }
        namespace shapes { inline double area(double r) { return r * r; } }
        struct Spring { double k; double force(double x) { return k * x; }
        static double rest() { return 1; } };
        """,
        lang="cpp",
    )
    assert [
        module.scale(1),
        module.scale_float(1),
        ez.grad(module.cube)(2.0),
        module.area(3),
        module.rest(),
    ] == [3, 2, 12, 9, 1]
    assert not hasattr(module, "force")


def test_enzyme_with_templates_lambdas_and_attributes():
    module = ez.compile(
        """
        extern int enzyme_dup;
        constexpr int enzyme_const = 0;
        template <class R, class... T> R __enzyme_autodiff(void *, T...);
        template <class... T> double gradient(T &&...all) { return __enzyme_autodiff<double>(all...); }
        [[enzyme::inactive]] double frozen(double x) { return x; }
        struct Model { double w; double loss(double x) const { return w * w * x * frozen(x); } };
        double loss(const Model &model, double x) { return model.loss(x); }
        void run(double *out) {
            Model model{2}, shadow{0};
            out[0] = __enzyme_autodiff<double>((void *)loss, enzyme_dup, &model, &shadow, 3.0);
            out[1] = shadow.w;
            out[2] = gradient((void *)+[](float x, double y) { return x * y * y; }, enzyme_const, 2.f, 5.0);
        }
        """,
        lang="cpp",
    )
    out = np.zeros(3)
    module.run(out)
    assert out.tolist() == [12, 36, 20]


def test_enzymes_own_header():
    module = ez.compile(
        """
        #include <array>
        #include <enzyme/enzyme>
        using namespace enzyme;
        using Pair = std::array<double, 2>;
        double product(double x, double y) { return x * x * y; }
        void run(double *out) {
            auto [adjoints, value] = autodiff<ReverseWithPrimal>(product, Active<double>(2),
                Active<double>(5));
            out[0] = get<0>(adjoints), out[1] = get<1>(adjoints), out[2] = value;
            out[3] = get<0>(autodiff<Forward>(product, Const<double>{2}, Duplicated<double>{5, 10}));
            out[4] = get<0>(get<0>(autodiff<Reverse>(product, Const<double>{3}, Active<double>{5})));
            Pair p{1, 2}, dp{};
            autodiff<Reverse>([k = 3.0](const Pair &v) { return k * v[0] * v[1];
                }, Duplicated<Pair &>{p, dp});
            out[5] = dp[0];
        }
        """,
        lang="cpp",
    )
    out = np.zeros(6)
    module.run(out)
    assert out.tolist() == [20, 4, 20, 40, 9, 6]


def test_a_count_of_owners_beside_a_float_is_no_derivative(library):
    x, y = X[:2]
    assert ez.grad(library.shared_parts)(X) == pytest.approx([20 * x + 16 * x * y * y, 16 * x * x * y, 0, 0])


def test_a_stream_takes_anothers_format(library):
    assert library.copied_precision() == 3

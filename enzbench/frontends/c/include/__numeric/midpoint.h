// Beside a huge number libc++'s `midpoint` does not halve a tiny one, which doubles its slope.
#pragma once
#pragma GCC system_header
#include_next <__numeric/midpoint.h>

_LIBCPP_BEGIN_NAMESPACE_STD
template <class T> constexpr T __midpoint(T a, T b) {
    constexpr T half = numeric_limits<T>::max() / 2;
    return std::__fp_abs(a) <= half && std::__fp_abs(b) <= half ? (a + b) / 2 : a / 2 + b / 2;
}
template <> constexpr float midpoint(float a, float b) noexcept { return std::__midpoint(a, b); }
template <> constexpr double midpoint(double a, double b) noexcept { return std::__midpoint(a, b); }
_LIBCPP_END_NAMESPACE_STD

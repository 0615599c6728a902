// At the origin libc++'s `hypot` of three numbers takes the root of zero, whose slope is infinite.
#pragma once
#pragma GCC system_header
#include <__config>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __math {
template <class T>
    requires true
T __hypot(T x, T y, T z);
}
_LIBCPP_END_NAMESPACE_STD

#include_next <__math/hypot.h>

_LIBCPP_BEGIN_NAMESPACE_STD
namespace __math {
template <class T>
    requires true
T __hypot(T x, T y, T z) {
    T squares = x * x + y * y + z * z;
    if (squares > T(1e-30) && squares < T(1e30)) return __math::sqrt(squares);
    // The inner `hypot` has a kink where both its operands are zero, so it gets one that is not, if any.
    return x == 0 && y == 0 ? __math::hypot(__math::hypot(z, y), x) : __math::hypot(__math::hypot(x, y), z);
}
}
_LIBCPP_END_NAMESPACE_STD

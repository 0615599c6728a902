// libc++ sorts plain numbers in its compiled library. This sends them to its general sort.
#pragma once
#pragma GCC system_header
#include <__config>

_LIBCPP_BEGIN_NAMESPACE_STD
template <class Compare, class Iterator> inline void __sort(Iterator, Iterator, Compare);
_LIBCPP_END_NAMESPACE_STD

#include_next <__algorithm/sort.h>

_LIBCPP_BEGIN_NAMESPACE_STD
template <class Compare, class Iterator> inline void __sort(Iterator first, Iterator last, Compare) {
    auto less = [](auto a, auto b) { return a < b; };
    std::__sort_dispatch<_ClassicAlgPolicy>(first, last, less);
}
_LIBCPP_END_NAMESPACE_STD

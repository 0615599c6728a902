// Stands in for libc++'s list of the members of std::string that live in its compiled library.
// With the list empty they are instantiated in the cell, like any other template.
#pragma once
#define _LIBCPP_STRING_V1_EXTERN_TEMPLATE_LIST(Func, CharT)
#define _LIBCPP_STRING_UNSTABLE_EXTERN_TEMPLATE_LIST(Func, CharT)
